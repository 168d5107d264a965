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

// Without the command, parts of the shared tables have no reader.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod advice;
#[cfg(feature = "cli")]
mod analysis;
#[cfg(feature = "cli")]
mod cli;
mod collect;
#[cfg(feature = "cli")]
mod debug_info;
mod diagnostics;
mod error;
mod input;
mod intern;
mod measure;
mod model;
mod output;
mod pipeline;
mod record;
mod scan;
mod script;
mod settings;
mod source_files;
mod store;
mod symbols;
mod text;
mod timeline;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_command_line;
pub use error::Error;
pub use measure::Weight;
pub use pipeline::{Builder, Options, convert};
pub use record::{
    Branch, BranchKind, Frame, HeaderField, Record, RecordKind, Sample, SampleId, SideBand, Value,
};
pub use script::{Line, Reader, SampleLine, parse_line};
pub use settings::Format;
