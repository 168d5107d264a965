//! Counts what was wrong with the text, by kind, and judges whether it is perf's text at all.
//!
//! With few `-F` fields, a sample is as little as a word above some addresses, and noise or another
//! tool's stacks can pass for that. So a text is taken for perf's only if it has a sample that
//! nothing else would print, or else more samples than lines that could not be read.

use super::pending::PendingRecord;
use crate::diagnostics::{Occurrences, Warning, WarningKind};
use crate::error::Error;
use crate::error::opening::EMPTY_INPUT;
use crate::input::{LINE_LIMIT, NOISE_LIMIT};
use crate::text::{excerpt, plural, printable};

/// The outer frames of a deeper stack are skipped.
pub const STACK_LIMIT: usize = 65_536;

/// The most lines of perf's standard error that a warning quotes.
const QUOTE_LIMIT: usize = 4;

/// The faults that a reader has met so far.
#[derive(Debug, Default)]
pub struct Problems {
    sample_count: u64,
    /// Whether any sample was [certain](PendingRecord::is_certain) to be perf's.
    has_certain_sample: bool,
    /// The samples whose lines have something in front, as those of a log do.
    prefixed_samples: Occurrences<u64>,
    first_prefix: Vec<u8>,
    /// How many bytes could not be read, since the last sample of a text that is perf's.
    pub(super) unparsed_bytes: usize,
    stderr_lines: Occurrences<u64>,
    stderr_quotes: Vec<String>,
    skipped_lines: Occurrences<u64>,
    first_skipped: String,
    pub(super) long_lines: Occurrences<u64>,
    pub(super) deep_stacks: Occurrences<u64>,
    pub(super) deferred_chains: Occurrences<u64>,
    /// The line in which the input broke off.
    pub(super) cut_at: Option<u64>,
    /// The line at which reading stopped, after too much that was not perf's.
    pub(super) stopped_at: Option<u64>,
}

impl Problems {
    pub(super) fn count_sample(&mut self, sample: &PendingRecord) {
        self.sample_count += 1;
        self.has_certain_sample = self.has_certain_sample || sample.is_certain();
        if let Some(prefix) = sample.prefix() {
            if self.prefixed_samples.count == 0 {
                self.first_prefix = prefix.into();
            }
            self.prefixed_samples.add(1, sample.first_line);
        }
        if self.is_understood() && !self.is_prefixed() {
            self.unparsed_bytes = 0;
        }
    }

    fn is_understood(&self) -> bool {
        self.has_certain_sample || self.sample_count > self.skipped_lines.count
    }

    fn is_prefixed(&self) -> bool {
        self.prefixed_samples.count > self.sample_count / 2
    }

    /// Fails if the samples so far were only mistaken for such, or were misread.
    pub(super) fn check_samples(&self) -> Result<(), Error> {
        let why = if self.is_prefixed() {
            format!(
                "Its lines have something in front of perf's text, as in a log: `{}` at line {}. \
                 Take that off, for example with `cut -b {}-`",
                printable(&self.first_prefix),
                self.prefixed_samples.first,
                self.first_prefix.len() + 1
            )
        } else if self.sample_count > 0 && !self.is_understood() {
            format!(
                "It is not `perf script` text: {} could not be read, first line {}: `{}`. Give \
                 the perf.data, or the output of `perf script -F +pid`",
                plural(self.skipped_lines.count, "line"),
                self.skipped_lines.first,
                self.first_skipped
            )
        } else {
            return Ok(());
        };
        Err(Error::NoSamples(format!("{EMPTY_INPUT} {why}")))
    }

    /// Notes a line of perf's standard error.
    pub(super) fn perf_said(&mut self, line: u64, message: &[u8]) {
        self.stderr_lines.add(1, line);
        let (quotes, quote) = (&mut self.stderr_quotes, excerpt(message));
        let says_nothing = quote == "Warning:" || quote.starts_with("[ perf record: ");
        if quotes.len() < QUOTE_LIMIT && !says_nothing && !quotes.contains(&quote) {
            quotes.push(quote);
        }
    }

    /// Notes `count` lines that belong to no record, of which the first is `text`. Calls can come
    /// out of order, because the assembler holds unknown lines back until it knows what they were.
    pub(super) fn skip(&mut self, count: u64, line: u64, text: &[u8]) {
        let is_first = self.skipped_lines.count == 0 || line < self.skipped_lines.first;
        self.skipped_lines.add(count, line);
        if is_first {
            (self.skipped_lines.first, self.first_skipped) = (line, excerpt(text));
        }
    }

    /// Why reading stopped before the end of the input, if it did.
    pub fn stopped_early(&self) -> Option<Warning> {
        let (line, mebibytes) = (self.stopped_at?, NOISE_LIMIT >> 20);
        let message = format!(
            "stopped reading at line {line}, after {mebibytes} MiB without a line of `perf script` \
             text. Check what is piped in"
        );
        Some(Warning::new(WarningKind::StoppedEarly, message))
    }

    /// One warning for each kind of fault, apart from [`Self::stopped_early`].
    pub fn input_warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if !self.stderr_quotes.is_empty() {
            let Occurrences { count, first } = self.stderr_lines;
            let (lines, quotes) = (plural(count, "line"), self.stderr_quotes.join(" / "));
            let message = format!("perf said ({lines} from line {first}): {quotes}");
            warnings.push(Warning::new(WarningKind::PerfMessages, message));
        }
        if let Some(Occurrences { count, first }) = self.skipped_lines.if_any() {
            let message = format!(
                "skipped {} that could not be read as `perf script` text, first at line \
                 {first}: `{}`. Keep other output out of the pipe, or print the text again",
                plural(count, "line"),
                self.first_skipped
            );
            warnings.push(Warning::new(WarningKind::SkippedLines, message));
        }
        if let Some(Occurrences { count, first }) = self.long_lines.if_any() {
            let message = format!(
                "skipped the end of {} longer than {} MiB, first at line {first}. perf prints \
                 nothing so long: check that the text kept its line ends",
                plural(count, "line"),
                LINE_LIMIT >> 20
            );
            warnings.push(Warning::new(WarningKind::LongLines, message));
        }
        if let Some(Occurrences { count, first }) = self.deep_stacks.if_any() {
            let message = format!(
                "skipped the outer frames of {} deeper than {STACK_LIMIT}, first at line \
                 {first}. `perf script --max-stack N` prints fewer",
                plural(count, "stack")
            );
            warnings.push(Warning::new(WarningKind::DeepStacks, message));
        }
        if let Some(Occurrences { count, first }) = self.deferred_chains.if_any() {
            let message = format!(
                "skipped {} printed apart from the samples, first at line {first}. \
                 Leave out `--no-merge-callchains`",
                plural(count, "user stack")
            );
            warnings.push(Warning::new(WarningKind::DeferredChains, message));
        }
        if let Some(line) = self.cut_at {
            let message = format!(
                "the input is cut off at line {line}, so the rest of the recording is missing. \
                 If that was not intended, print or copy the text again"
            );
            warnings.push(Warning::new(WarningKind::CutOff, message));
        }
        warnings
    }
}
