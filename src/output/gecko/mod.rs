//! Writes a timeline in the Gecko profile format, version 29.
//!
//! The format has no weights: every row of samples counts 1.

mod ordered;
mod profile;
mod tables;
mod thread;
mod waits;
mod warnings;

pub use profile::write;
pub use warnings::warnings;
