//! A pattern of `--focus` or `--ignore` that fits no function is most likely mistyped.

use std::collections::BTreeSet;

use crate::error::Error;
use crate::model::Recording;
use crate::settings::Filter;
use crate::symbols::short_pattern;
use crate::text::printable;

const NAMES_OFFERED: usize = 5;

/// Names are compared no further than this, because comparing takes quadratic time.
const LONGEST_COMPARED: usize = 100;

/// Fails unless each pattern fits a function in one of the `recordings`.
pub fn check_patterns(filter: &Filter, recordings: &[&Recording]) -> Result<(), Error> {
    let is_matched =
        |index| recordings.iter().any(|one| one.matched_patterns.get(index) == Some(&true));
    let Some((index, pattern)) =
        filter.patterns().enumerate().find(|&(index, _)| !is_matched(index))
    else {
        return Ok(());
    };
    let option = if index < filter.focus.len() { "--focus" } else { "--ignore" };
    let offer = match nearest_names(pattern.as_str(), recordings) {
        names if names.is_empty() => "The input has no stacks".into(),
        names => format!("The nearest names are: {}", names.join(", ")),
    };
    let pattern = printable(pattern.as_str());
    Err(Error::NoSamples(format!("{option} `{pattern}` matches no function. {offer}")))
}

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
        similarity(&whole).max(similarity(&own))
            + f64::from(u8::from(whole.contains(&wanted))) / 2.0
    };
    let mut ranked: Vec<_> = names.iter().map(|name| (closeness(name), name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = ranked.first().map_or(0.0, |best| best.0);
    let near = ranked.iter().take(NAMES_OFFERED).filter(|(closeness, _)| *closeness >= best * 0.6);
    near.map(|(_, name)| printable(name)).collect()
}
