//! Lines that mean nothing by themselves, held until a later line shows what they were.

use super::pending::InputLine;
use super::problems::Problems;
use crate::input::LINE_LIMIT;

/// A run of such lines. If frames follow, the lines may be the end of a payload, or the last may
/// be a record line without time and event. Otherwise they are skipped.
#[derive(Default)]
pub struct UnknownLines {
    pub count: u64,
    first_line: u64,
    /// The lines, joined by newlines. Past [`LINE_LIMIT`], each replaces the one before.
    pub text: Vec<u8>,
    last_start: usize,
}

impl UnknownLines {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn push(&mut self, line: InputLine<'_>) {
        if self.is_empty() {
            self.first_line = line.number;
        } else if self.text.len() > LINE_LIMIT {
            self.text.truncate(self.last_start);
        } else {
            self.text.push(b'\n');
        }
        self.count += 1;
        self.last_start = self.text.len();
        self.text.extend_from_slice(line.text);
    }

    pub fn last(&self) -> InputLine<'_> {
        InputLine { number: self.first_line + self.count - 1, text: &self.text[self.last_start..] }
    }

    /// Reports the first `count` lines as skipped.
    pub fn skip(&self, count: u64, problems: &mut Problems) {
        if count > 0 {
            let first = self.text.split(|&byte| byte == b'\n').next().unwrap_or_default();
            problems.skip(count, self.first_line, first);
        }
    }
}
