//! Compares only what all runs can show, where some of them lack inlined frames.
//!
//! With debug information, the samples of an inlined `stir` have the stack `knead;stir`. Without it
//! they have `knead`. Comparing the two would show `stir` as gone, and `knead` as much slower.

use std::collections::{BTreeMap, BTreeSet};

use super::matching::MatchedFunction;
use super::runs::{RunId, Runs, Sighting};
use crate::diagnostics::{Warning, WarningKind};
use crate::text::{printable, some_of};

/// Inlined frames that are left out are worth a warning if they have this much of the weight.
const NOTICEABLE: f64 = 0.01;

/// Removes the inlined functions that some runs could not have shown, and returns them. Their weight
/// goes to the functions that they were inlined into.
///
/// A run that has no inlined frame at all in a library most likely lacks its debug information, as
/// a baseline that was kept as text does. A function that such a run does have is kept: it was
/// inlined in one build and is called in the other.
pub fn remove_one_sided_inlines<'a>(
    matches: &mut Vec<MatchedFunction<'a>>,
) -> Vec<MatchedFunction<'a>> {
    let sightings = |found: &MatchedFunction<'a>| -> Vec<Sighting> {
        found.spellings.iter().flat_map(|spelling| spelling.sightings).copied().collect()
    };
    // For each library, whether each run that has it has inlined frames in it.
    let mut has_inlines = BTreeMap::<&str, BTreeMap<RunId, bool>>::new();
    for found in matches.iter() {
        let runs = has_inlines.entry(found.library).or_default();
        for sighting in sightings(found) {
            *runs.entry(sighting.run).or_default() |= sighting.is_inlined;
        }
    }
    let is_one_sided = |found: &mut MatchedFunction<'a>| {
        let sightings = sightings(found);
        !sightings.is_empty()
            && sightings.iter().all(|sighting| sighting.is_inlined)
            && has_inlines[found.library].values().any(|has_any| !has_any)
    };
    matches.extract_if(.., is_one_sided).collect()
}

/// Names the libraries in which the functions that were `left_out` have a noticeable weight.
pub fn warn_of_inlines(runs: &Runs, left_out: &[MatchedFunction<'_>]) -> Option<Warning> {
    let mut library_of = BTreeMap::new();
    for found in left_out {
        library_of
            .extend(found.spellings.iter().map(|spelling| (spelling.function, found.library)));
    }
    let mut libraries = BTreeSet::new();
    for run in runs.sides.old.iter().chain(&runs.sides.new) {
        let mut weights = BTreeMap::<&str, f64>::new();
        for entry in &run.stacks {
            let leaf = runs.stacks.leaf_frame(entry.stack).function;
            if let Some(library) = library_of.get(&leaf.index()) {
                *weights.entry(library).or_default() += entry.weight as f64;
            }
        }
        weights.retain(|_, weight| *weight > run.weight as f64 * NOTICEABLE);
        libraries.extend(weights.into_keys());
    }
    if libraries.is_empty() {
        return None;
    }
    let message = format!(
        "only some of the recordings have inlined frames in {}, so inlined functions count as part \
         of their callers there. To compare them too, build both sides with -g and give each as a \
         perf.data",
        some_of(libraries.into_iter().map(printable))
    );
    Some(Warning::new(WarningKind::UnlikeRecordings, message))
}
