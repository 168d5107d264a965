//! Counts what was wrong with the text, by kind.

use crate::diagnostics::{InputWarning, Occurrences};
use crate::input::{LINE_LIMIT, NOISE_LIMIT};
use crate::text::excerpt;

/// The outer frames of a deeper stack are skipped.
pub const STACK_LIMIT: usize = 65_536;

/// The most lines of perf's standard error that a warning quotes.
const QUOTE_LIMIT: usize = 4;

/// The faults that a reader has met so far.
#[derive(Debug, Default)]
pub struct Problems {
    stderr_lines: Occurrences,
    stderr_quotes: Vec<String>,
    skipped_lines: Occurrences,
    first_skipped: String,
    pub(super) long_lines: Occurrences,
    pub(super) deep_stacks: Occurrences,
    pub(super) deferred_chains: Occurrences,
    /// The line in which the input broke off.
    pub(super) cut_at: Option<u64>,
    /// The line at which reading stopped, after too much that was not perf's.
    pub(super) stopped_at: Option<u64>,
}

impl Problems {
    /// Notes a line of perf's standard error.
    pub(super) fn perf_said(&mut self, line: u64, message: &[u8]) {
        self.stderr_lines.add(1, line);
        let (quotes, quote) = (&mut self.stderr_quotes, excerpt(message));
        let says_nothing = quote == "Warning:" || quote.starts_with("[ perf record: ");
        if quotes.len() < QUOTE_LIMIT && !says_nothing && !quotes.contains(&quote) {
            quotes.push(quote);
        }
    }

    /// Notes `count` lines that belong to no record, of which the first is `text`. Whether a line
    /// is skipped may be decided after a later one's fate, so calls can come out of order.
    pub(super) fn skip(&mut self, count: u64, line: u64, text: &[u8]) {
        let is_first = self.skipped_lines.count == 0 || line < self.skipped_lines.first_line;
        self.skipped_lines.add(count, line);
        if is_first {
            (self.skipped_lines.first_line, self.first_skipped) = (line, excerpt(text));
        }
    }

    /// Whether any of the input is missing from the records.
    pub fn skipped_something(&self) -> bool {
        let is_harmless = |warning: &_| matches!(warning, InputWarning::PerfStderr { .. });
        !self.input_warnings().iter().all(is_harmless)
    }

    /// Why reading stopped before the end of the input, if it did.
    pub fn stopped_early(&self) -> Option<InputWarning> {
        self.stopped_at.map(|line| InputWarning::StoppedEarly { line, limit: NOISE_LIMIT })
    }

    /// One warning for each kind of fault, apart from [`Self::stopped_early`].
    pub fn input_warnings(&self) -> Vec<InputWarning> {
        use InputWarning::*;
        let met = |occurrences: Occurrences| Some(occurrences).filter(|met| met.count > 0);
        let (quotes, excerpt) = (self.stderr_quotes.clone(), self.first_skipped.clone());
        let warnings = [
            (!quotes.is_empty()).then_some(PerfStderr { lines: self.stderr_lines, quotes }),
            met(self.skipped_lines).map(|lines| SkippedLines { lines, excerpt }),
            met(self.long_lines).map(|lines| LongLines { lines, limit: LINE_LIMIT }),
            met(self.deep_stacks).map(|stacks| DeepStacks { stacks, limit: STACK_LIMIT }),
            met(self.deferred_chains).map(|stacks| DeferredChains { stacks }),
            self.cut_at.map(|line| CutOff { line }),
        ];
        warnings.into_iter().flatten().collect()
    }
}
