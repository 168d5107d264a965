//! Connects the stages, from text to a result. The command and the library both go through here.

mod builder;
mod options;
mod patterns;
mod profile;
mod reading;
#[cfg(feature = "cli")]
pub mod totals;

pub use builder::{Builder, convert};
pub use options::Options;

// The command drives the stages itself.
#[cfg(feature = "cli")]
pub use {
    crate::collect::Collector,
    patterns::{check_patterns, pattern_warnings},
    profile::Profile,
    reading::{collect, parallel_reader},
};

/// The most threads that parse or write. Joining lines and building stacks runs on one thread,
/// and more would only wait for it.
pub const MOST_JOBS: usize = 8;
