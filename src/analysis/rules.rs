//! The functions of interest to `callers`, as `--match` and `--rules` give them.
//!
//! A line of the file is `NAME`, which has priority 0, or `PRIORITY NAME DESCRIPTION` as in
//! latencytop's `latencytop.trans`.

use crate::symbols::{Closeness, Pattern};
use crate::text::excerpt;

#[derive(Debug, Default)]
pub struct Rules(Vec<Rule>);

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub priority: i64,
    pattern: Pattern,
    pub description: String,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_name(&mut self, pattern: &str) {
        self.0.push(Rule {
            priority: 0,
            pattern: Pattern::new(pattern),
            description: String::new(),
        });
    }

    /// Adds the rules of a file, or says which line is wrong.
    pub fn add_file(&mut self, text: &str) -> Result<(), String> {
        let before = self.0.len();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let rule = without_comment(line).trim();
            let (first, rest) = first_word(rule);
            match (first.parse(), first_word(rest)) {
                _ if rule.is_empty() => {}
                (Err(_), ("", _)) => self.add_name(first),
                (Ok(priority), (pattern, description)) if !pattern.is_empty() => {
                    self.0.push(Rule {
                        priority,
                        pattern: Pattern::new(pattern),
                        description: description.into(),
                    });
                }
                _ => {
                    return Err(format!(
                        "line {number}: `{}` is neither `NAME` nor `PRIORITY NAME DESCRIPTION`. \
                         Write `*` for a space in a name",
                        excerpt(line.as_bytes())
                    ));
                }
            }
        }
        if self.0.len() == before { Err("it names no function".into()) } else { Ok(()) }
    }

    /// For each of the `functions`, the matching rule of the highest priority, and among those the
    /// first. A rule that is some function's exact name, such as `operator*`, matches no other.
    pub fn best_for_each(&self, functions: &[&str]) -> Vec<Option<&Rule>> {
        let mut best: Vec<Option<&Rule>> = vec![None; functions.len()];
        for rule in &self.0 {
            let found: Vec<_> =
                functions.iter().map(|name| rule.pattern.closeness(name, &[])).collect();
            let closest = found.iter().flatten().fold(Closeness::Wildcard, |a, &b| a.min(b));
            for (best, closeness) in best.iter_mut().zip(found) {
                if closeness == Some(closest) && best.is_none_or(|it| rule.priority > it.priority) {
                    *best = Some(rule);
                }
            }
        }
        best
    }
}

/// Cuts a comment, which starts with `#`. A `#` inside a word is part of a name such as `{lambda#1}`.
fn without_comment(line: &str) -> &str {
    let starts_word = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    &line[..line.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(line.len())]
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
