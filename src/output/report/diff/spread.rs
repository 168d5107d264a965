//! Callers whose total changed through many callees, none of which changed enough to be noticed.

use super::matching::Matching;
use super::noise::Noise;
use super::tally::{Tally, tally};
use crate::model::StackId;
use crate::output::report::weighed::Weighed;

const MOST_CALLERS: usize = 5;

/// Each caller's number, with the part of its change that nothing else explains.
///
/// The stacks that end in a function with a significant change are set aside. Among the rest, the
/// caller with the clearest change is taken, its stacks are set aside too, and so on.
pub fn spread_changes(
    sides: &[Weighed<'_>; 2],
    matching: &Matching<'_>,
    noise: Noise,
    tallies: &[Tally],
) -> Vec<(usize, i128)> {
    let is_explained: Vec<_> =
        tallies.iter().map(|tally| noise.is_significant(tally.own)).collect();
    let mut found = Vec::<(usize, i128)>::new();
    let is_any_caller_changed = tallies
        .iter()
        .zip(&is_explained)
        .any(|(tally, explained)| !explained && noise.is_significant(tally.total));
    while is_any_caller_changed && found.len() < MOST_CALLERS {
        let is_taken = [0, 1].map(|side| {
            let stacks = &sides[side].recording.stacks;
            let mut is_taken = vec![false; stacks.stack_count()];
            for stack in (1..if found.is_empty() { 0 } else { is_taken.len() }).map(StackId::from) {
                let function = matching.number(side, stacks.leaf_frame(stack).function);
                is_taken[stack.index()] = is_taken[stacks.caller(stack).index()]
                    || found.iter().any(|taken| taken.0 == function);
            }
            is_taken
        });
        let rest = tally(sides, matching, |side, stack| {
            let leaf =
                matching.number(side, sides[side].recording.stacks.leaf_frame(stack).function);
            !is_explained[leaf] && !is_taken[side][stack.index()]
        });
        let changed =
            rest.iter().enumerate().filter(|(_, tally)| noise.is_significant(tally.total));
        // In a chain of calls with equal totals, the innermost is where the change fans out.
        let clarity = |tally: &Tally| {
            ((noise.evidence(tally.total) * 100.0) as u64, tally.depth[0].max(tally.depth[1]))
        };
        match changed.max_by_key(|(_, tally)| clarity(tally)) {
            Some((function, tally)) => found.push((function, noise.change(tally.total))),
            None => break,
        }
    }
    found
}
