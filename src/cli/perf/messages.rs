//! What perf prints on standard error, in a form that is the same for any number of perfs.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};

/// The most lines of each kind that are passed on, and the most bytes in a line.
const MOST_LINES: usize = 50;
const LONGEST_LINE: u64 = 4096;

/// perf has two kinds of message. Remarks of one line, such as `corrupted callchain. skipping...`,
/// come from whichever perf printed the sample, so they are sorted. Then, from a `Warning:` on,
/// every perf sums up the whole recording in the same paragraphs. No line is kept twice.
#[derive(Default)]
pub struct Messages {
    remarks: BTreeSet<String>,
    summary: Vec<String>,
}

impl Messages {
    /// Reads `stderr` to its end, because perf would block on a full pipe.
    pub fn gather(stderr: impl Read) -> Self {
        let (mut stderr, mut messages) = (BufReader::new(stderr), Self::default());
        let mut bytes = Vec::new();
        while let io::Result::Ok(1..) =
            stderr.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)
        {
            let line = String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned();
            if line == "Warning:" || line == "Error:" || !messages.summary.is_empty() {
                messages.add_to_summary(line);
            } else {
                messages.add_remark(line);
            }
            bytes.clear();
        }
        messages
    }

    fn add_remark(&mut self, line: String) {
        self.remarks.insert(line);
        if self.remarks.len() > MOST_LINES {
            self.remarks.pop_last();
        }
    }

    fn add_to_summary(&mut self, line: String) {
        if self.summary.len() < MOST_LINES && !self.summary.contains(&line) {
            self.summary.push(line);
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.remarks.into_iter().for_each(|line| self.add_remark(line));
        other.summary.into_iter().for_each(|line| self.add_to_summary(line));
    }

    pub fn text(&self) -> String {
        let lines = self.remarks.iter().chain(&self.summary).filter(|line| !line.is_empty());
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_perfs_say_together_what_one_says_alone() {
        let summary = "Warning:\nProcessed 9 events and lost 1 chunks!\n\nCheck IO/CPU overload!\n";
        let said = |remarks: &str| Messages::gather(format!("{remarks}{summary}").as_bytes());
        let mut together = said("b\nc\n");
        together.merge(said("a\nb\n"));
        assert_eq!(together.text(), said("b\na\nc\nb\n").text());
        assert_eq!(together.text(), format!("a\nb\nc\n{}", summary.replace("\n\n", "\n").trim()));
    }
}
