//! What the user asked for.

mod filter;

pub use filter::Filter;

use crate::symbols::Naming;

/// Everything that decides what a result holds.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub naming: Naming,
    pub filter: Filter,
    /// The event that supplies the samples.
    pub event: Option<String>,
    /// One row for each sample, and no rows or tracks besides.
    pub plain: bool,
    pub grouping: Grouping,
    pub max_samples: Option<usize>,
}

/// Which threads share a track.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    Thread,
    /// Threads whose names are equal but for a trailing number.
    Name,
    Process,
    Cpu,
}
