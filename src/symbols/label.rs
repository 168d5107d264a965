//! The label that tells apart two functions with one name, as in `flush [at disk.c]` and
//! `main::{lambda}::operator() [at app.cpp:12]`.

use super::dso::{file_name, unique_end};
use crate::record::Declaration;
use crate::text::without_controls;

const LABEL_START: &str = " [at ";

/// Whether two declarations with one name are those of one function.
pub fn is_same_place(one: Declaration<'_>, other: Declaration<'_>) -> bool {
    (one.line, one.column) == (other.line, other.column) && is_same_file(one.file, other.file)
}

fn is_same_file(one: &str, other: &str) -> bool {
    // Each source file can reach a header by another path, through a link or a sandbox.
    if [".h", ".hh", ".hpp", ".hxx"].iter().any(|extension| one.ends_with(extension)) {
        return file_name(one) == file_name(other);
    }
    is_end_of_path(one, other) || is_end_of_path(other, one)
}

/// Whether `end` is `path`, or `path` without some of its first folders.
fn is_end_of_path(end: &str, path: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

/// `name` with as much of its declaration as tells it from the `others` of that name.
pub fn with_label(name: &str, own: Declaration<'_>, others: &[Declaration<'_>]) -> String {
    if own.file.is_empty() {
        return name.into();
    }
    let files = others.iter().map(|other| other.file);
    let file = unique_end(own.file, files.filter(|other| !is_same_file(own.file, other)));
    let shares_line =
        |other: &Declaration<'_>| other.line == own.line && is_same_file(own.file, other.file);
    let column = if others.iter().any(shares_line) { own.column } else { 0 };
    with_full_label(name, Declaration { file, column, ..own })
}

/// `name` with all that is known of its declaration.
pub fn with_full_label(name: &str, declaration: Declaration<'_>) -> String {
    let Declaration { file, line, column, .. } = declaration;
    let file = without_controls(file);
    match (line, column) {
        (0, _) => format!("{name}{LABEL_START}{file}]"),
        (_, 0) => format!("{name}{LABEL_START}{file}:{line}]"),
        _ => format!("{name}{LABEL_START}{file}:{line}:{column}]"),
    }
}

/// Splits a name before its label, which is empty if it has none.
pub(super) fn split_label(name: &str) -> (&str, &str) {
    let start = if name.ends_with(']') { name.rfind(LABEL_START) } else { None };
    name.split_at(start.unwrap_or(name.len()))
}

/// Whether the label that a user typed stands for `label`. It may lack folders, the line or the column.
pub(super) fn label_fits(typed: &str, label: &str) -> bool {
    fn parts(label: &str) -> std::str::Split<'_, char> {
        label.trim_start_matches(LABEL_START).trim_end_matches(']').split(':')
    }
    let (mut typed, mut label) = (parts(typed), parts(label));
    typed.next().zip(label.next()).is_some_and(|(end, path)| is_end_of_path(end, path))
        && typed.all(|number| label.next() == Some(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_as_short_as_the_other_functions_allow() {
        let at = |file, line, column| Declaration { file, line, column, inlined_name: "" };
        for (own, other, expected) in [
            (at("/src/disk.c", 0, 0), at("/src/net.c", 0, 0), "f [at disk.c]"),
            (at("/src/a/util.c", 0, 0), at("/src/b/util.c", 0, 0), "f [at a/util.c]"),
            (at("/src/a.cc", 3, 17), at("/src/a.cc", 4, 17), "f [at a.cc:3]"),
            (at("/src/a.cc", 3, 17), at("/src/a.cc", 3, 40), "f [at a.cc:3:17]"),
            (at("", 0, 0), at("/src/net.c", 0, 0), "f"),
        ] {
            assert_eq!(with_label("f", own, &[other]), expected);
            let (_, typed) = split_label(expected);
            let fits = |place| label_fits(typed, split_label(&with_full_label("f", place)).1);
            assert!(fits(own) && !fits(other), "{expected}");
        }
    }
}
