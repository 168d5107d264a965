//! The caller through which a function's change came.

use std::collections::BTreeMap;

use super::changes::{Diff, Function};
use super::noise::Measured;
use crate::symbols::Category;

/// A caller further up is named if it has this share of the direct caller's change, and no more than
/// this share of its unchanged weight.
const MOST: f64 = 0.8;

/// The weight that a function gets through one caller, and how far up that is at least.
#[derive(Clone, Copy, Default)]
struct Through {
    sums: [Measured; 2],
    distance: usize,
}

/// The caller through which most of `function`'s change came, and how much did. That is the direct
/// one, unless it is a wrapper such as `xmalloc`, and the change parts from the rest further up.
pub fn main_caller<'a>(diff: &'a Diff<'_>, function: &Function) -> Option<(&'a str, i128)> {
    let (mut direct, mut all) =
        (BTreeMap::<usize, Through>::new(), BTreeMap::<usize, Through>::new());
    for (side, measurement) in diff.sides.iter().enumerate() {
        let stacks = &measurement.recording.stacks;
        let ends_in_function = |stack| {
            diff.matching.number(side, stacks.leaf_frame(stack).function) == function.number
        };
        for (stack, sum) in measurement.stacks().filter(|&(stack, _)| ends_in_function(stack)) {
            let add = |callers: &mut BTreeMap<usize, Through>, caller: usize, distance: usize| {
                let through =
                    callers.entry(caller).or_insert(Through { distance, ..Through::default() });
                through.sums[side].weight = through.sums[side].weight.saturating_add(sum.weight);
                through.distance = through.distance.min(distance);
            };
            // Every wait passes through the scheduler, so the program's frames tell more.
            let is_wait = stacks.leaf_frame(stack).category == Category::Idle
                && stacks.walk(stack).any(|frame| !frame.category.is_kernel());
            let frames =
                stacks.walk(stack).skip_while(|frame| is_wait && frame.category.is_kernel());
            let numbers = frames.map(|frame| diff.matching.number(side, frame.function));
            let mut seen = foldhash::HashSet::default();
            for (distance, caller) in numbers
                .filter(|&caller| caller != function.number && seen.insert(caller))
                .enumerate()
            {
                add(&mut all, caller, distance);
                if distance == 0 {
                    add(&mut direct, caller, 0);
                }
            }
        }
    }

    let change = |through: &Through| diff.noise.change(through.sums) * function.change.signum();
    let unchanged =
        |through: &Through| diff.noise.scaled(through.sums[0].weight).min(through.sums[1].weight);
    let nearest = direct.iter().max_by_key(|(_, through)| change(through))?;
    let parts_it = |(_, through): &(&usize, &Through)| {
        change(through) as f64 >= change(nearest.1) as f64 * MOST
            && (unchanged(through) as f64) < unchanged(nearest.1) as f64 * MOST
    };
    let further = all
        .iter()
        .filter(parts_it)
        .min_by_key(|(_, through)| (unchanged(through), std::cmp::Reverse(through.distance)));
    let (&caller, through) = further.unwrap_or(nearest);
    Some((&diff.matching.functions[caller].0, diff.noise.change(through.sums)))
}
