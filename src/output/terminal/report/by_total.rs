//! Which callers are worth a row in the table of totals.

use super::view::View;

use crate::analysis::summary::Function;
use crate::output::terminal::page::share;
use crate::store::scramble;
use crate::symbols::is_outermost;

/// Two totals say the same if this share of each lies in the other. The rest allows for the loader,
/// and for stacks that were cut.
const SAME_SHARE: f64 = 0.93;

/// Overlaps are judged on about this many stacks. All stacks would add a tenth to the time of a report.
const STACKS_DRAWN: u64 = 4096;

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

    let drawn = draw_sets(view, &all);
    let weight_with = |wanted: Set| {
        let having = drawn.iter().filter(|&&(set, _)| set & wanted == wanted);
        having.map(|&(_, weight)| weight).fold(0, u64::saturating_add)
    };
    let repeats = |one: usize, other: usize| {
        let (lighter, heavier) =
            (all[one].total.min(all[other].total), all[one].total.max(all[other].total));
        let greater = || weight_with(1 << one).max(weight_with(1 << other));
        share(lighter, heavier) >= SAME_SHARE
            && share(weight_with(1 << one | 1 << other), greater()) >= SAME_SHARE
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

/// Stacks drawn by their weights, each as its set of `functions` and the weight that it stands for.
fn draw_sets(view: View<'_>, functions: &[&Function<'_>]) -> Vec<(Set, u64)> {
    let stacks = &view.measurement.recording.stacks;
    let mut bits: Vec<Set> = vec![0; stacks.function_count()];
    functions.iter().zip(0..).for_each(|(function, bit)| bits[function.id.index()] |= 1 << bit);
    let step = (view.summary.weight / STACKS_DRAWN).max(1);
    let drawn = view
        .measurement
        .stacks()
        .filter(|(stack, sum)| sum.weight > scramble(stack.index() as u64) % step);
    let set_of =
        |stack| stacks.walk(stack).fold(0, |set, frame| set | bits[frame.function.index()]);
    drawn.map(|(stack, sum)| (set_of(stack), sum.weight.max(step))).collect()
}
