//! What a source of records is: `perf script` text, or a perf.data.

#[cfg(feature = "cli")]
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::record::Record;

/// Lends one record at a time. All that follows a source is written once, for any of them.
pub trait Source {
    /// Gives `None` at the end of the input.
    fn next_record(&mut self) -> Result<Option<Record<'_>>, Error>;

    /// Tells how the reading went, once it has ended.
    #[cfg(feature = "cli")]
    fn finish(self: Box<Self>) -> Outcome;
}

/// What was wrong with an input.
#[cfg(feature = "cli")]
pub struct Outcome {
    pub warnings: Vec<Warning>,
    /// Whether any of the warnings is about a part that was left out.
    pub has_skipped: bool,
    /// Why the input could be read only in part.
    pub failure: Option<String>,
}
