//! The names under which a profile shows functions: as they are, or under `--short-names`.
//!
//! A C++ name can have a thousand characters before the part that matters. A short name is the
//! first of its [`abbreviations`] that fits into a row, as in the tables of `report`.

use foldhash::HashMap;

use crate::model::{FunctionId, Stacks};
use crate::symbols::abbreviations;

/// A name of up to this many characters is short enough.
const SHORT: usize = 60;

/// A name may grow to this length, if that tells it from another function's.
const LONGEST: usize = 120;

pub struct FunctionNames<'a> {
    pub stacks: &'a Stacks,
    /// The short name for each full name that is too long.
    short: HashMap<&'a str, String>,
}

impl<'a> FunctionNames<'a> {
    pub fn new(stacks: &'a Stacks, shortens: bool) -> Self {
        if !shortens {
            return Self { stacks, short: HashMap::default() };
        }
        // The name of a script's function holds its file, which the viewer needs.
        let native = stacks.frames().filter(|frame| !frame.category.is_script());
        Self { stacks, short: shorten(native.map(|frame| stacks.name(frame.function))) }
    }

    pub fn get(&self, function: FunctionId) -> &str {
        let full = self.stacks.name(function);
        self.short.get(full).map_or(full, String::as_str)
    }
}

/// Finds a short name for each of `names` that is too long. No two names become one.
///
/// If two would, each takes a longer form, such as `f(int)` for `f`. If no form of a fair length
/// tells them apart, they are numbered in alphabetical order: `sort<…> #1` and `sort<…> #2`.
fn shorten<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names.dedup();
    let all_forms: Vec<_> = names.iter().map(|name| acceptable_forms(name)).collect();
    let mut users = HashMap::<&str, usize>::default();
    for form in all_forms.iter().flatten() {
        *users.entry(form).or_default() += 1;
    }

    let (mut short, mut last_numbers) = (HashMap::default(), HashMap::<&str, u32>::default());
    for (&name, forms) in names.iter().zip(&all_forms) {
        let shortest = &forms[0];
        if shortest == name {
            continue;
        }
        let unique = forms.iter().find(|form| users[form.as_str()] == 1);
        let chosen = unique.cloned().unwrap_or_else(|| {
            let number = last_numbers.entry(shortest).or_default();
            loop {
                *number += 1;
                let numbered = format!("{shortest} #{number}");
                if !users.contains_key(numbered.as_str()) {
                    return numbered;
                }
            }
        });
        short.insert(name, chosen);
    }
    short
}

/// The form of `name` that is preferred, followed by the longer ones that would do.
fn acceptable_forms(name: &str) -> Vec<String> {
    let mut forms = Vec::<String>::new();
    for form in abbreviations(name) {
        let is_short = form.chars().count() <= SHORT;
        forms.pop_if(|longer| longer.chars().count() > LONGEST);
        forms.push(form);
        if is_short {
            break;
        }
    }
    forms.reverse();
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_names_become_one() {
        let (long, huge) = ("T".repeat(SHORT), "T".repeat(LONGEST));
        let cases = [
            ("fits(int)".to_owned(), None),
            (format!("alone({long})"), Some("alone".to_owned())),
            ("taken".into(), None),
            (format!("taken({huge})"), Some("taken #1".into())),
            (format!("overload({long}, A)"), Some(format!("overload({long}, A)"))),
            (format!("overload({long}, B)"), Some(format!("overload({long}, B)"))),
            (format!("sort<{huge}, A>()"), Some("sort<…> #1".into())),
            (format!("sort<{huge}, B>()"), Some("sort<…> #2".into())),
        ];
        let short = shorten(cases.iter().map(|(name, _)| name.as_str()));
        for (name, expected) in &cases {
            assert_eq!(short.get(name.as_str()), expected.as_ref(), "{name}");
        }
    }
}
