//! The functions of interest to `callers`: `NAME`, or latencytop's `PRIORITY NAME DESCRIPTION`.

use crate::text::excerpt;

#[derive(Debug, Default)]
pub struct Rules(Vec<Rule>);

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub priority: i64,
    pattern: String,
    pub description: String,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_name(&mut self, pattern: &str) {
        self.0.push(Rule { priority: 0, pattern: pattern.into(), description: String::new() });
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
                        pattern: pattern.into(),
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

    /// The rule of the highest priority that matches, and among those the first.
    pub fn best(&self, function: &str) -> Option<&Rule> {
        let matching = self.0.iter().rev().filter(|rule| matches(&rule.pattern, function));
        matching.max_by_key(|rule| rule.priority)
    }
}

/// A `#` inside a word is part of a name such as `{lambda#1}`.
fn without_comment(line: &str) -> &str {
    let starts_word = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    &line[..line.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(line.len())]
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_match_any_run() {
        for (pattern, name, expected) in [
            ("xfs_*", "xfs_file_fsync", true),
            ("*sync", "xfs_file_fsync", true),
            ("x*file*sync", "xfs_file_fsync", true),
            ("ab*ba", "aba", false),
            ("x*sync*file*", "xfs_file_fsync", false),
            ("xfs", "xfs_file_fsync", false),
        ] {
            assert_eq!(matches(pattern, name), expected, "{pattern}");
        }
    }
}
