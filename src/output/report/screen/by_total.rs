//! Which callers are worth a row in the table of totals.

use foldhash::HashMap;

use super::view::View;
use crate::intern::Values;
use crate::model::StackId;
use crate::output::report::page::share;
use crate::output::report::summary::Function;
use crate::symbols::is_outermost;

/// Two totals say the same if this share of each lies in the other. The rest allows for the loader,
/// and for stacks that were cut.
const SAME_SHARE: f64 = 0.93;

/// A set of candidates, one bit for each.
type Set = u128;

/// The heaviest callers. The trunk that all stacks share is left out, and so is a function that
/// repeats one of `shown` or a row above it, as each further step in a chain of calls does.
pub fn rows<'a>(view: View<'a>, shown: &[&'a Function<'a>]) -> Vec<&'a Function<'a>> {
    let is_candidate = |function: &&Function<'_>| {
        function.total > function.self_weight
            && view.is_notable(function.total)
            && view.share(function.total) < SAME_SHARE
            && !is_outermost(function.name)
    };
    let mut callers: Vec<_> = view.summary.functions.iter().filter(is_candidate).collect();
    callers.sort_by_key(|function| (std::cmp::Reverse(function.total), function.depth));
    let shown = &shown[..shown.len().min(Set::BITS as usize / 4)];
    let all: Vec<_> = shown.iter().copied().chain(callers).take(Set::BITS as usize).collect();

    let weights = weights_by_set(view, &all);
    let repeats = |one: usize, other: usize| {
        let both: Set = 1 << one | 1 << other;
        let common =
            weights.iter().filter(|(set, _)| *set & both == both).map(|(_, &weight)| weight);
        share(common.fold(0, u64::saturating_add), all[one].total.max(all[other].total))
            >= SAME_SHARE
    };
    let mut listed: Vec<_> = (0..shown.len()).collect();
    for candidate in shown.len()..all.len() {
        if listed.len() - shown.len() < view.rows(5)
            && !listed.iter().any(|&row| repeats(row, candidate))
        {
            listed.push(candidate);
        }
    }
    listed[shown.len()..].iter().map(|&row| all[row]).collect()
}

/// The weight of the stacks that have each set of `functions`.
fn weights_by_set(view: View<'_>, functions: &[&Function<'_>]) -> HashMap<Set, u64> {
    let stacks = &view.weighed.recording.stacks;
    let mut bits: Vec<Set> = vec![0; stacks.function_count()];
    functions.iter().zip(0..).for_each(|(function, bit)| bits[function.id.index()] |= 1 << bit);
    let bits_of_frames: Vec<_> = (0..stacks.frame_count())
        .map(|frame| bits[stacks.frame(frame.into()).function.index()])
        .collect();

    // Few sets occur, so each stack has only the number of its own.
    let (mut sets, mut numbers) =
        (Values::<Set>::default(), Vec::with_capacity(stacks.stack_count()));
    numbers.push(sets.intern(0) as u32);
    for stack in (1..stacks.stack_count()).map(StackId::from) {
        let above: u32 = numbers[stacks.caller(stack).index()];
        numbers.push(
            match (sets.as_slice()[above as usize], bits_of_frames[stacks.leaf(stack).index()]) {
                (set, own) if set & own == own => above,
                (set, own) => sets.intern(set | own) as u32,
            },
        );
    }
    let mut weights = HashMap::<Set, u64>::default();
    for (stack, sum) in view.weighed.stacks() {
        let weight = weights.entry(sets.as_slice()[numbers[stack.index()] as usize]).or_default();
        *weight = weight.saturating_add(sum.weight);
    }
    weights
}
