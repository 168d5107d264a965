//! The one way from text to a result, which the command and the library share.

mod builder;
mod options;
mod patterns;
mod profile;
mod reading;
#[cfg(feature = "cli")]
pub mod totals;

pub use builder::{Builder, convert};
pub use options::Options;
pub use patterns::{check_patterns, pattern_warnings};
pub use profile::Profile;
pub use reading::{Observer, collect, parallel_reader};

pub use crate::collect::Collector;

/// The most threads that parse or write. Joining lines and building stacks runs on one thread,
/// and more would only wait for it.
pub const MOST_JOBS: usize = 8;
