//! The call and the function that are to blame for a stretch that stands out.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use crate::model::{FunctionId, StackId, Stacks};
use crate::store::SliceRow;
use crate::symbols::is_outermost;

/// The stacks that are looked at in the stretch, and outside it. They give a share to about 1%.
const STACKS_DRAWN: usize = 2048;

/// A function with its caller.
type Call = (FunctionId, Option<FunctionId>);

/// What something weighs in the stretch, and what it would weigh there at its usual rate.
#[derive(Clone, Copy, Default)]
struct Rise {
    weight: f64,
    usual: f64,
}

impl Rise {
    fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.usual += other.usual;
    }

    fn excess(self) -> f64 {
        self.weight - self.usual
    }
}

/// The call that explains the rise in `stretch`, and the leaf under it that rose most. `all`
/// stretches are left out of what is usual.
pub fn find(
    stacks: &Stacks,
    row: &SliceRow<'_>,
    stretch: &Range<usize>,
    all: &[Range<usize>],
) -> (Option<Call>, Option<FunctionId>) {
    let usual_slices = (0..row.covered).filter(|at| !all.iter().any(|other| other.contains(at)));
    let scale = stretch.len() as f64 / usual_slices.clone().count().max(1) as f64;
    let inside = row
        .draw_stacks(stretch.clone(), STACKS_DRAWN)
        .into_iter()
        .map(|(stack, weight)| (stack, Rise { weight, usual: 0.0 }));
    let outside = row
        .draw_stacks(usual_slices, STACKS_DRAWN)
        .into_iter()
        .map(|(stack, weight)| (stack, Rise { weight: 0.0, usual: weight * scale }));
    let rises: Vec<_> =
        inside.chain(outside).filter(|&(stack, _)| stack != StackId::EMPTY).collect();

    let call = departure(stacks, &rises);
    let mut leaves = BTreeMap::<FunctionId, Rise>::new();
    for &(stack, rise) in &rises {
        if calls(stacks, stack).any(|on_stack| Some(on_stack) == call) {
            leaves.entry(stacks.leaf_frame(stack).function).or_default().add(rise);
        }
    }
    let leaf = leaves.into_iter().max_by(|a, b| a.1.excess().total_cmp(&b.1.excess()));
    (call, leaf.map(|(function, _)| function))
}

/// The calls on `stack`, leaf first.
fn calls(stacks: &Stacks, stack: StackId) -> impl Iterator<Item = Call> {
    let mut functions = stacks.walk(stack).map(|frame| frame.function).peekable();
    std::iter::from_fn(move || Some((functions.next()?, functions.peek().copied())))
}

/// Of the calls that hold most of the rise, the outermost of those whose share rose the most.
fn departure(stacks: &Stacks, rises: &[(StackId, Rise)]) -> Option<Call> {
    // Each call has its depth, and the last stack that was added, so that recursion counts once.
    let mut by_call = HashMap::<Call, (Rise, usize, usize)>::default();
    let mut whole = Rise::default();
    for (&(stack, rise), number) in rises.iter().zip(1..) {
        whole.add(rise);
        let leaf_first: Vec<_> = calls(stacks, stack).collect();
        for (depth, call) in (1..).zip(leaf_first.into_iter().rev()) {
            let (sum, _, latest) = by_call.entry(call).or_insert((Rise::default(), depth, 0));
            if std::mem::replace(latest, number) != number {
                sum.add(rise);
            }
        }
    }

    let greatest = by_call.values().map(|(rise, ..)| rise.excess()).fold(0.0, f64::max);
    by_call.retain(|_, (rise, ..)| rise.excess() > greatest / 2.0);
    let novelty = |rise: Rise| {
        1.0 - (rise.usual / whole.usual.max(f64::MIN_POSITIVE)) / (rise.weight / whole.weight)
    };
    let most_novel = by_call.values().map(|&(rise, ..)| novelty(rise)).fold(0.0, f64::max);
    let novel = by_call.into_iter().filter(|&(_, (rise, ..))| novelty(rise) >= most_novel - 0.1);
    let novel: Vec<_> = novel.map(|(call, (_, depth, _))| (depth, call)).collect();
    // If the root is among them, all calls rose alike, and the innermost tells most.
    let outermost = novel
        .iter()
        .min()
        .filter(|(depth, (function, _))| *depth > 1 && !is_outermost(stacks.name(*function)));
    outermost.or(novel.iter().max()).map(|&(_, call)| call)
}
