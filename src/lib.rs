//! Turns Linux `perf script` text into a [Firefox Profiler](https://profiler.firefox.com) profile.
//!
//! [`convert`] does it in one call. For more control, a [`Reader`] lends one [`Record`] at a
//! time, and a [`Builder`] makes a profile of those that it is given.
//!
//! ```no_run
//! use std::fs::File;
//!
//! let options = perf_gecko::Options::default().event("cycles");
//! for warning in perf_gecko::convert(File::open("perf.txt")?, File::create("out.json")?, &options)? {
//!     eprintln!("{warning}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builder;
#[cfg(feature = "cli")]
mod cli;
mod collect;
#[cfg(feature = "cli")]
mod debug_info;
mod diagnostics;
mod error;
mod gecko;
mod input;
mod intern;
mod json;
mod model;
mod profile;
mod record;
#[cfg(feature = "cli")]
mod report;
mod scan;
mod script;
mod symbols;
mod text;

pub use builder::{Builder, Options, convert};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_command_line;
pub use error::Error;
pub use record::{Frame, Record, Sample};
pub use script::Reader;
