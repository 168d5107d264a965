//! Tells the user about patterns that matched nothing, or not what was probably meant.

use std::collections::BTreeSet;

use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::model::Recording;
use crate::settings::{Filter, PatternOption};
use crate::symbols::{Pattern, short_pattern};
use crate::text::printable;

const NAMES_OFFERED: usize = 5;

/// Names are compared no further than this, because comparing takes quadratic time.
const LONGEST_COMPARED: usize = 100;

/// Fails unless each pattern of `--focus` matches something in one of the `recordings`.
pub fn check_patterns(filter: &Filter, recordings: &[&Recording]) -> Result<(), Error> {
    for (index, (option, pattern)) in filter.patterns().enumerate() {
        if option == PatternOption::Focus && is_absent(index, recordings) {
            return Err(Error::NoSamples(describe_absent(option, pattern, recordings)));
        }
    }
    Ok(())
}

/// An absent name in `--ignore` or `--hide` is only worth a warning, because a script may give the
/// same list for every recording.
pub fn pattern_warnings(filter: &Filter, recordings: &[&Recording]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (index, (option, pattern)) in filter.patterns().enumerate() {
        let outcomes = || recordings.iter().map(|recording| recording.pattern_outcomes[index]);
        let closenesses: BTreeSet<_> = outcomes().filter_map(|it| it.closeness).collect();
        let message = if is_absent(index, recordings) {
            describe_absent(option, pattern, recordings)
        } else if closenesses.len() > 1 || outcomes().any(|it| it.closer_came_too_late) {
            format!(
                "{} `{}` also stands for looser matches, such as the same name in a namespace, \
                 because its closest match is missing from much of the input. Give the name with \
                 its scope or its parameters",
                option.flag(),
                printable(pattern.as_str()),
            )
        } else {
            continue;
        };
        warnings.push(Warning::new(WarningKind::Patterns, message));
    }
    warnings
}

/// Whether the pattern at `index` of [`Filter::patterns`] has matched nothing in any recording.
fn is_absent(index: usize, recordings: &[&Recording]) -> bool {
    let mut outcomes = recordings.iter().map(|recording| recording.pattern_outcomes[index]);
    outcomes.all(|outcome| outcome.closeness.is_none() && !outcome.matches_label)
}

fn describe_absent(option: PatternOption, pattern: &Pattern, recordings: &[&Recording]) -> String {
    let offer = match nearest_names(pattern.as_str(), recordings) {
        names if names.is_empty() => "The input has no stacks".into(),
        names => format!("The nearest names are: {}", names.join(", ")),
    };
    let (flag, pattern) = (option.flag(), printable(pattern.as_str()));
    format!("{flag} `{pattern}` matches no function, library or source file. {offer}")
}

/// The functions that the user may have meant, best first. Names are ranked by their edit distance
/// from the pattern, with or without their scope, and one that contains the pattern gets a bonus.
fn nearest_names(pattern: &str, recordings: &[&Recording]) -> Vec<String> {
    let comparable =
        |text: &str| text.chars().take(LONGEST_COMPARED).collect::<String>().to_lowercase();
    let wanted = comparable(&pattern.replace(['*', '…'], ""));
    let all = recordings.iter().flat_map(|Recording { stacks, .. }| {
        (1..stacks.function_count()).map(|function| stacks.name(function.into()))
    });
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
