//! Writes a timeline in the Gecko profile format, version 29.
//!
//! The format has no weights: every row of samples counts 1, so the timeline makes rows that
//! weigh alike.

mod ordered;
mod profile;
mod tables;
mod thread;

pub use profile::write;
