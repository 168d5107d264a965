//! The stretches of a recording that stand out.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::culprit;
use super::stretches::{high_stretches, rest};
use crate::analysis::tree::Amount;
use crate::model::{FunctionId, Stacks};
use crate::store::SliceRow;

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
    /// Under that call, the function whose own weight rose most.
    pub leaf: Option<&'a str>,
    /// The value for `--time`.
    pub time: String,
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
        let (call, leaf) = culprit::find(stacks, row, stretch, &stretches);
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
