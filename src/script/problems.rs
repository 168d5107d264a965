//! What was wrong with the text, counted by kind.

use crate::input::{LINE_LIMIT, NOISE_LIMIT};
use crate::text::{excerpt, plural};

use super::assembler::STACK_LIMIT;

/// How often one kind of thing happened, and where first.
#[derive(Default)]
pub struct Tally {
    pub count: u64,
    line: u64,
    text: String,
}

impl Tally {
    pub fn add(&mut self, line: u64, text: &[u8]) {
        self.add_many(1, line, text);
    }

    pub fn add_many(&mut self, count: u64, line: u64, text: &[u8]) {
        if self.count == 0 || line < self.line {
            (self.line, self.text) = (line, excerpt(text));
        }
        self.count += count;
    }
}

#[derive(Default)]
pub struct Problems {
    pub(super) unplaced: Tally,
    pub(super) long_lines: Tally,
    pub(super) deep_stacks: Tally,
    pub(super) deferred_chains: Tally,
    /// The line in which the input broke off.
    pub(super) cut_at: Option<u64>,
    /// The line at which reading stopped, after too much that was not perf's.
    pub(super) gave_up_at: Option<u64>,
    messages: Tally,
    /// The first few distinct lines of perf's standard error.
    quotes: Vec<String>,
}

impl Problems {
    pub(super) fn perf_said(&mut self, line: u64, message: &[u8]) {
        self.messages.add(line, message);
        let quote = excerpt(message);
        let is_chatter = quote == "Warning:" || quote.starts_with("[ perf record: ");
        if self.quotes.len() < 4 && !is_chatter && !self.quotes.contains(&quote) {
            self.quotes.push(quote);
        }
    }

    /// Whether any of the input is missing from the records.
    pub fn skipped_something(&self) -> bool {
        let tallies = [&self.unplaced, &self.long_lines, &self.deep_stacks, &self.deferred_chains];
        tallies.iter().any(|tally| tally.count > 0) || self.cut_at.is_some()
    }

    /// Why reading stopped before the end of the input, if it did.
    pub fn gave_up(&self) -> Option<String> {
        self.gave_up_at.map(|line| {
            format!(
                "stopped reading at line {line}, after {} MiB without a line of `perf script` text. \
                 Check what is piped in",
                NOISE_LIMIT >> 20
            )
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn = |tally: &Tally, noun: &str, describe: &dyn Fn(String, u64) -> String| {
            if tally.count > 0 {
                warnings.push(describe(plural(tally.count, noun), tally.line));
            }
        };
        if !self.quotes.is_empty() {
            warn(&self.messages, "line", &|lines, first| {
                format!("perf said ({lines} from line {first}): {}", self.quotes.join(" / "))
            });
        }
        warn(&self.unplaced, "line", &|lines, first| {
            format!(
                "skipped {lines} that could not be read as `perf script` text, first at line \
                 {first}: `{}`. Keep other output out of the pipe, or print the text again",
                self.unplaced.text
            )
        });
        warn(&self.long_lines, "line", &|lines, first| {
            format!(
                "skipped the end of {lines} longer than {} MiB, first at line {first}. perf prints \
                 nothing so long: check that the text kept its line ends",
                LINE_LIMIT >> 20
            )
        });
        warn(&self.deep_stacks, "stack", &|stacks, first| {
            format!(
                "skipped the outer frames of {stacks} deeper than {STACK_LIMIT}, first at line \
                 {first}. `perf script --max-stack N` prints fewer"
            )
        });
        warn(&self.deferred_chains, "user stack", &|stacks, first| {
            format!(
                "skipped {stacks} printed apart from the samples, first at line {first}. \
                 Leave out `--no-merge-callchains`"
            )
        });
        warnings.extend(self.cut_at.map(|line| {
            format!(
                "the input is cut off at line {line}, so the last sample may be incomplete. \
                 If that was not intended, print or copy the text again"
            )
        }));
        warnings
    }
}
