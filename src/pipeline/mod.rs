//! The one way from text to a result, which the command and the library share.

mod builder;
mod options;
mod profile;
mod reading;

pub use builder::{Builder, convert};
pub use options::Options;
pub use profile::Profile;
pub use reading::{Observer, collect, parallel_reader};

pub use crate::collect::Collector;
