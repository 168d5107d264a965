//! Each kind of warning is given once, with a count and a place to look.

use crate::text::plural;

/// How often something happened, and the line where it first did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Occurrences {
    pub count: u64,
    pub first_line: u64,
}

impl Occurrences {
    /// `3 samples, first at line 7`
    pub fn describe(self, noun: &str) -> String {
        format!("{}, first at line {}", plural(self.count, noun), self.first_line)
    }

    pub fn add(&mut self, count: u64, line: u64) {
        if self.count == 0 {
            self.first_line = line;
        }
        self.count = self.count.saturating_add(count);
    }
}
