//! Tells the user about patterns that matched nothing.

use std::collections::BTreeSet;

use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::model::Recording;
use crate::settings::{Filter, PatternOption};
use crate::symbols::short_pattern;
use crate::text::printable;

const NAMES_OFFERED: usize = 5;

/// Names are compared no further than this, because comparing takes quadratic time.
const LONGEST_COMPARED: usize = 100;

/// Fails unless each pattern of `--focus` matches something.
pub fn check_patterns(filter: &Filter, recording: &Recording) -> Result<(), Error> {
    let absent = describe_absent(PatternOption::Focus, filter, recording);
    absent.map_or(Ok(()), |message| Err(Error::NoSamples(message)))
}

/// An absent name in `--ignore` or `--hide` is only worth a warning, because a script may give the
/// same list for every recording.
pub fn pattern_warnings(filter: &Filter, recording: &Recording) -> Vec<Warning> {
    let options = [PatternOption::Ignore, PatternOption::Hide].into_iter();
    let messages = options.filter_map(|option| describe_absent(option, filter, recording));
    messages.map(|message| Warning::new(WarningKind::Patterns, message)).collect()
}

/// One message for all patterns of `option` that matched nothing. Names are offered
/// only for the first, because that takes a look at every function.
fn describe_absent(
    option: PatternOption,
    filter: &Filter,
    recording: &Recording,
) -> Option<String> {
    let mut absent = filter.patterns().enumerate().filter_map(|(index, (given_by, pattern))| {
        let has_fitted = recording.patterns.has_fitted[index];
        (given_by == option && !has_fitted).then_some(pattern.as_str())
    });
    let first = absent.next()?;
    let offer = match nearest_names(first, recording) {
        names if names.is_empty() => "There are no stacks".into(),
        names => format!("The nearest names are: {}", names.join(", ")),
    };
    let place = if filter.selects_records() { " in the selected samples" } else { "" };
    let mut message = format!(
        "{} `{}` matches no function, library or source file{place}. {offer}",
        option.flag(),
        printable(first)
    );
    let others: Vec<_> = absent.map(|pattern| format!("`{}`", printable(pattern))).collect();
    if !others.is_empty() {
        let listed = others[..others.len().min(NAMES_OFFERED)].join(", ");
        let more = if others.len() > NAMES_OFFERED { ", …" } else { "" };
        message += &format!(". Nothing matches {listed}{more} either");
    }
    Some(message)
}

/// The functions that the user may have meant, best first. Names are ranked by their edit distance
/// from the pattern, with or without their scope, and one that contains the pattern gets a bonus.
fn nearest_names(pattern: &str, recording: &Recording) -> Vec<String> {
    let comparable =
        |text: &str| text.chars().take(LONGEST_COMPARED).collect::<String>().to_lowercase();
    let wanted = comparable(&pattern.replace(['*', '…'], ""));
    let stacks = &recording.stacks;
    let all = (1..stacks.function_count()).map(|function| stacks.name(function.into()));
    let names: BTreeSet<_> = all.map(short_pattern).collect();
    let closeness = |name: &str| {
        let (whole, own) =
            (comparable(name), comparable(name.rsplit([':', '.']).next().unwrap_or(name)));
        let similarity = |text: &str| strsim::normalized_damerau_levenshtein(&wanted, text);
        let bonus = if whole.contains(&wanted) { 0.5 } else { 0.0 };
        similarity(&whole).max(similarity(&own)) + bonus
    };
    let mut ranked: Vec<_> = names.iter().map(|name| (closeness(name), name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = ranked.first().map_or(0.0, |best| best.0);
    let near = ranked.iter().take(NAMES_OFFERED).filter(|(closeness, _)| *closeness >= best * 0.6);
    near.map(|(_, name)| printable(name)).collect()
}
