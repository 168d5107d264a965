//! What was wrong with the text.

use std::fmt;

use super::occurrences::Occurrences;
use crate::text::plural;

/// One kind of fault in the input, with all the places where it was met.
#[derive(Clone, Debug, PartialEq)]
pub enum InputWarning {
    /// perf's standard error was mixed into the text. `quotes` are its first distinct lines.
    PerfStderr { lines: Occurrences, quotes: Vec<String> },
    /// Lines that belong to no record. `excerpt` is the start of the first.
    SkippedLines { lines: Occurrences, excerpt: String },
    /// Lines or payloads of more than `limit` bytes.
    LongLines { lines: Occurrences, limit: usize },
    /// Stacks of more than `limit` frames.
    DeepStacks { stacks: Occurrences, limit: usize },
    /// User stacks that perf printed as records of their own.
    DeferredChains { stacks: Occurrences },
    /// The input ends in the middle of this line.
    CutOff { line: u64 },
    /// Reading stopped at this line, after `limit` bytes in a row that were not perf's.
    StoppedEarly { line: u64, limit: usize },
}

impl fmt::Display for InputWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PerfStderr { lines, quotes } => write!(
                f,
                "perf said ({} from line {}): {}",
                plural(lines.count, "line"),
                lines.first_line,
                quotes.join(" / ")
            ),
            Self::SkippedLines { lines, excerpt } => write!(
                f,
                "skipped {} that could not be read as `perf script` text, first at line {}: \
                 `{excerpt}`. Keep other output out of the pipe, or print the text again",
                plural(lines.count, "line"),
                lines.first_line
            ),
            Self::LongLines { lines, limit } => write!(
                f,
                "skipped the end of {} longer than {} MiB, first at line {}. perf prints nothing \
                 so long: check that the text kept its line ends",
                plural(lines.count, "line"),
                limit >> 20,
                lines.first_line
            ),
            Self::DeepStacks { stacks, limit } => write!(
                f,
                "skipped the outer frames of {} deeper than {limit}, first at line {}. \
                 `perf script --max-stack N` prints fewer",
                plural(stacks.count, "stack"),
                stacks.first_line
            ),
            Self::DeferredChains { stacks } => write!(
                f,
                "skipped {} printed apart from the samples, first at line {}. \
                 Leave out `--no-merge-callchains`",
                plural(stacks.count, "user stack"),
                stacks.first_line
            ),
            Self::CutOff { line } => write!(
                f,
                "the input is cut off at line {line}, so the last sample may be incomplete. \
                 If that was not intended, print or copy the text again"
            ),
            Self::StoppedEarly { line, limit } => write!(
                f,
                "stopped reading at line {line}, after {} MiB without a line of `perf script` text. \
                 Check what is piped in",
                limit >> 20
            ),
        }
    }
}
