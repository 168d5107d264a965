//! The functions of interest to `callers`, as `--match` and `--rules` give them.
//!
//! A line of the file is `NAME`, which has priority 0, or `PRIORITY NAME DESCRIPTION` as in
//! latencytop's `latencytop.trans`.

use std::cmp::Reverse;

use crate::symbols::{Pattern, PatternSet};
use crate::text::excerpt;

#[derive(Debug, Default)]
pub struct Rules {
    rules: Vec<Rule>,
    /// The pattern of each rule.
    patterns: PatternSet,
}

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub priority: i64,
    pub description: String,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn add_name(&mut self, pattern: &str) {
        self.add(0, pattern, "");
    }

    fn add(&mut self, priority: i64, pattern: &str, description: &str) {
        self.rules.push(Rule { priority, description: description.into() });
        self.patterns.push(Pattern::new(pattern));
    }

    /// Adds the rules of a file, or says which line is wrong.
    pub fn add_file(&mut self, text: &str) -> Result<(), String> {
        let before = self.rules.len();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let rule = without_comment(line).trim();
            let (first, rest) = first_word(rule);
            match (first.parse(), first_word(rest)) {
                _ if rule.is_empty() => {}
                (Err(_), ("", _)) => self.add_name(first),
                (Ok(priority), (pattern, description)) if !pattern.is_empty() => {
                    self.add(priority, pattern, description);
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
        if self.rules.len() == before { Err("it names no function".into()) } else { Ok(()) }
    }

    /// For each of the `functions`, the matching rule of the highest priority, and among those the first.
    pub fn best_for_each(&self, functions: &[&str]) -> Vec<Option<&Rule>> {
        let best = |name: &&str| {
            let rules = self.patterns.fitting(name, &[]).map(|(index, _)| &self.rules[index]);
            rules.min_by_key(|rule| Reverse(rule.priority))
        };
        functions.iter().map(best).collect()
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
