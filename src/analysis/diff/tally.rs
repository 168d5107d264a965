//! The weights of the matched functions on both sides.

use super::matching::Matching;
use super::noise::Measured;
use crate::analysis::measurement::Measurement;
use crate::analysis::tree::Tree;
use crate::model::StackId;
use crate::store::Sum;

/// One function. Each pair is OLD's and NEW's.
#[derive(Clone, Copy)]
pub struct Tally {
    pub own: [Measured; 2],
    pub total: [Measured; 2],
    /// How far from the root it is at most; 0 on a side that lacks it.
    pub depth: [u32; 2],
}

impl From<Sum> for Measured {
    fn from(sum: Sum) -> Self {
        Self { weight: sum.weight, squares: sum.squares }
    }
}

/// One for each of the `matching`'s functions, from the stacks of each side that pass `include`.
pub fn tally(
    sides: &[Measurement<'_>; 2],
    matching: &Matching<'_>,
    include: impl Fn(usize, StackId) -> bool,
) -> Vec<Tally> {
    let [old, new] = [0, 1].map(|side| {
        let samples = sides[side].stacks().filter(|&(stack, _)| include(side, stack));
        let tree = Tree::new(
            &sides[side].recording.stacks,
            samples.map(|(stack, sum)| (stack, Measured::from(sum))),
        );
        tree.sums(matching.functions.len(), |frame| {
            Some(matching.number(side, sides[side].recording.stacks.frame(frame).function))
        })
    });
    let pairs = old.into_iter().zip(new);
    pairs
        .map(|(old, new)| Tally {
            own: [old.self_weight, new.self_weight],
            total: [old.total, new.total],
            depth: [old.depth, new.depth],
        })
        .collect()
}
