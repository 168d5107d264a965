//! Callers whose total changed through many callees, none of which changed enough to be noticed.

use std::collections::BTreeSet;

use super::matching::Matching;
use super::noise::{Measured, Noise};
use super::tally::{Tally, tally};
use crate::analysis::measurement::Measurement;
use crate::analysis::tree::Amount;
use crate::model::StackId;

const MOST_CALLERS: usize = 5;

/// Each costs a pass over all stacks.
const MOST_CANDIDATES: usize = 12;

/// Each caller's number, with the part of its change that nothing else explains.
///
/// The stacks that end in a function with a significant change are set aside. Among the rest, the
/// caller with the clearest change is taken, its stacks are set aside too, and so on. A caller
/// counts only as far as the functions under it changed overall: work that moved to it is no change.
pub fn spread_changes(
    sides: &[Measurement<'_>; 2],
    matching: &Matching<'_>,
    noise: Noise,
    tallies: &[Tally],
) -> Vec<(usize, i128)> {
    let is_explained: Vec<_> =
        tallies.iter().map(|tally| noise.is_significant(tally.own)).collect();
    let leaf_of = |side: usize, stack| {
        matching.number(side, sides[side].recording.stacks.leaf_frame(stack).function)
    };
    let is_any_caller_changed = tallies
        .iter()
        .zip(&is_explained)
        .any(|(tally, explained)| !explained && noise.is_significant(tally.total));
    let (mut candidates, mut found) = (Vec::new(), Vec::new());
    let mut is_taken = stacks_with(sides, matching, &candidates);
    while is_any_caller_changed && found.len() < MOST_CALLERS && candidates.len() < MOST_CANDIDATES
    {
        let rest = tally(sides, matching, |side, stack| {
            !is_explained[leaf_of(side, stack)] && !is_taken[side][stack.index()]
        });
        let changed =
            rest.iter().enumerate().filter(|(_, tally)| noise.is_significant(tally.total));
        // In a chain of calls with equal totals, the innermost is where the change fans out.
        let clarity = |tally: &Tally| {
            ((noise.evidence(tally.total) * 100.0) as u64, tally.depth[0].max(tally.depth[1]))
        };
        let Some((caller, own)) = changed.max_by_key(|(_, tally)| clarity(tally)) else { break };
        candidates.push(caller);
        let was_taken = std::mem::replace(&mut is_taken, stacks_with(sides, matching, &candidates));

        let is_under_caller = |side: usize, stack: StackId| {
            is_taken[side][stack.index()] && !was_taken[side][stack.index()]
        };
        let under = |side: usize| {
            sides[side]
                .stacks()
                .filter(move |&(stack, _)| is_under_caller(side, stack))
                .map(move |(stack, _)| leaf_of(side, stack))
        };
        let leaves: BTreeSet<_> =
            under(0).chain(under(1)).filter(|&leaf| !is_explained[leaf]).collect();
        let overall = [0, 1].map(|side| {
            leaves
                .iter()
                .map(|&leaf| tallies[leaf].own[side])
                .fold(Measured::default(), Measured::plus)
        });
        let (change, real) = (noise.change(own.total), noise.change(overall));
        if change.signum() == real.signum() && (Noise { tests: 1, ..noise }).is_significant(overall)
        {
            found.push((caller, change.clamp(-real.abs(), real.abs())));
        }
    }
    found
}

/// For each stack of each side, whether it has one of `functions`.
fn stacks_with(
    sides: &[Measurement<'_>; 2],
    matching: &Matching<'_>,
    functions: &[usize],
) -> [Vec<bool>; 2] {
    [0, 1].map(|side| {
        let stacks = &sides[side].recording.stacks;
        let mut has_one = vec![false; stacks.stack_count()];
        for stack in (1..if functions.is_empty() { 0 } else { has_one.len() }).map(StackId::from) {
            let function = matching.number(side, stacks.leaf_frame(stack).function);
            has_one[stack.index()] =
                has_one[stacks.caller(stack).index()] || functions.contains(&function);
        }
        has_one
    })
}
