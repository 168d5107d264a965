//! The stretches of a recording that stand out, and the function that is to blame for each.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::stretches::{high_stretches, rest};
use crate::model::{FunctionId, Stacks};
use crate::output::report::tree::Amount;
use crate::store::SliceRow;
use crate::symbols::is_outermost;

/// Where the whole stays level, a function stands out if its rise is this share of all weight.
const TAKEOVER_SHARE: f64 = 0.5;

#[derive(Serialize)]
pub struct Standout<'a> {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
    /// Its weight per second over that of the rest; `None` if the rest has none.
    pub times_usual: Option<f64>,
    /// The call at which its stacks depart from the usual ones.
    pub function: Option<&'a str>,
    pub caller: Option<&'a str>,
    /// The function whose own weight rose most.
    pub leaf: Option<&'a str>,
    /// The value for `--time`.
    pub time: String,
}

/// A function with its caller.
type Call = (FunctionId, Option<FunctionId>);

/// What a call or a leaf weighs in one stretch, and what it would weigh there at its usual rate.
#[derive(Clone, Copy, Default)]
struct Rise {
    weight: f64,
    usual: f64,
    depth: usize,
    /// The last stack that was added. A recursive call counts once in each.
    latest_stack: usize,
}

impl Rise {
    fn excess(self) -> f64 {
        self.weight - self.usual
    }
}

pub fn find<'a>(stacks: &'a Stacks, row: &SliceRow<'_>) -> Vec<Standout<'a>> {
    let series: Vec<_> = row.weights().take(row.covered).map(|weight| weight as f64).collect();
    let mut stretches = high_stretches(&series, row.sample_weight());
    for stretch in takeovers(stacks, row, &series) {
        if stretches.iter().all(|known| known.end < stretch.start || stretch.end < known.start) {
            stretches.push(stretch);
        }
    }
    stretches.sort_by_key(|stretch| stretch.start);
    let usual: Vec<_> = rest(&series, &stretches).collect();
    let usual_rate = usual.iter().sum::<f64>() / usual.len() as f64;
    let describe = |stretch: &Range<usize>| {
        let weight = row.weights().skip(stretch.start).take(stretch.len()).fold(0, u64::plus);
        let (call, leaf) = culprits(stacks, row, stretch, &stretches);
        let seconds = |index| format!("+{}", row.time(index).max(0) as f64 / 1e9);
        Standout {
            start_ns: row.shown_time(stretch.start),
            end_ns: row.shown_time(stretch.end),
            weight,
            times_usual: (usual_rate > 0.0)
                .then(|| weight as f64 / stretch.len() as f64 / usual_rate),
            function: call.map(|(function, _)| stacks.name(function)),
            caller: call.and_then(|(_, caller)| caller).map(|caller| stacks.name(caller)),
            leaf: leaf.map(|leaf| stacks.name(leaf)),
            time: format!("{},{}", seconds(stretch.start), seconds(stretch.end)),
        }
    };
    stretches.iter().map(describe).collect()
}

/// The stretches in which one function pushes the others aside, as on a CPU that is always busy.
fn takeovers(stacks: &Stacks, row: &SliceRow<'_>, whole: &[f64]) -> Vec<Range<usize>> {
    let mut by_leaf = BTreeMap::<FunctionId, BTreeMap<usize, f64>>::new();
    for slice in 0..whole.len() {
        for (stack, weight) in row.stacks(slice) {
            *by_leaf
                .entry(stacks.leaf_frame(stack).function)
                .or_default()
                .entry(slice)
                .or_default() += weight;
        }
    }
    let is_ever_most = |own: &BTreeMap<usize, f64>| {
        own.iter().any(|(&at, &weight)| weight >= whole[at] * TAKEOVER_SHARE)
    };
    let of_leaf = |own: &BTreeMap<usize, f64>| {
        let series: Vec<_> =
            (0..whole.len()).map(|at| own.get(&at).copied().unwrap_or(0.0)).collect();
        let found = high_stretches(&series, row.drawn_weight());
        let usual_share = rest(&series, &found).sum::<f64>() / rest(whole, &found).sum::<f64>();
        let share = |at: &Range<usize>| {
            series[at.clone()].iter().sum::<f64>() / whole[at.clone()].iter().sum::<f64>()
        };
        // Every program starts and ends differently from how it runs.
        let is_inner = |at: &Range<usize>| at.start > 1 && at.end + 1 < whole.len();
        found
            .iter()
            .filter(|at| is_inner(at) && share(at) - usual_share >= TAKEOVER_SHARE)
            .cloned()
            .collect::<Vec<_>>()
    };
    by_leaf.values().filter(|own| is_ever_most(own)).flat_map(of_leaf).collect()
}

/// The call and the leaf that explain the rise in `stretch`. `all` are left out of what is usual.
fn culprits(
    stacks: &Stacks,
    row: &SliceRow<'_>,
    stretch: &Range<usize>,
    all: &[Range<usize>],
) -> (Option<Call>, Option<FunctionId>) {
    let usual_slices = row.covered - all.iter().map(Range::len).sum::<usize>();
    let scale = stretch.len() as f64 / usual_slices.max(1) as f64;
    let (mut calls, mut leaves) =
        (foldhash::HashMap::<Call, Rise>::default(), BTreeMap::<FunctionId, Rise>::new());
    let (mut functions, mut stack_number) = (Vec::new(), 0);
    for slice in (0..row.covered)
        .filter(|at| stretch.contains(at) || !all.iter().any(|other| other.contains(at)))
    {
        for (stack, weight) in row.stacks(slice).filter(|(stack, _)| stack.index() > 0) {
            let add = |rise: &mut Rise| match stretch.contains(&slice) {
                true => rise.weight += weight,
                false => rise.usual += weight * scale,
            };
            functions.clear();
            functions.extend(stacks.walk(stack).map(|frame| frame.function));
            stack_number += 1;
            for (depth, at) in (1..).zip((0..functions.len()).rev()) {
                let call = (functions[at], functions.get(at + 1).copied());
                let rise = calls.entry(call).or_insert(Rise { depth, ..Rise::default() });
                if std::mem::replace(&mut rise.latest_stack, stack_number) != stack_number {
                    add(rise);
                }
            }
            add(leaves.entry(functions[0]).or_default());
        }
    }
    // Of the calls that hold most of the rise, the outermost of those whose share rose the most.
    let greatest = calls.values().map(|rise| rise.excess()).fold(0.0, f64::max);
    calls.retain(|_, rise| rise.excess() > greatest / 2.0);
    let (weight, usual) =
        leaves.values().fold((0.0, 0.0), |sums, rise| (sums.0 + rise.weight, sums.1 + rise.usual));
    let novelty = |rise: &Rise| {
        1.0 - (rise.usual / f64::max(usual, f64::MIN_POSITIVE)) / (rise.weight / weight)
    };
    let most_novel = calls.values().map(novelty).fold(0.0, f64::max);
    let novel = calls.into_iter().filter(|(_, rise)| novelty(rise) >= most_novel - 0.1);
    // If the root is among them, all calls rose alike, and the innermost tells most.
    let novel: Vec<_> = novel.map(|(call, rise)| (rise.depth, call)).collect();
    let outermost = novel
        .iter()
        .min()
        .filter(|(depth, (function, _))| *depth > 1 && !is_outermost(stacks.name(*function)));
    let leaf = leaves.into_iter().max_by(|a, b| a.1.excess().total_cmp(&b.1.excess()));
    (outermost.or(novel.iter().max()).map(|&(_, call)| call), leaf.map(|(function, _)| function))
}
