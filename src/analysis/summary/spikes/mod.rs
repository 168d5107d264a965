//! Finds spikes: the spans of the timeline in which there is far more weight than usual, or in
//! which one function pushes the others aside.
//!
//! The input is the timeline's 10 to 100 slices of time (see `store::slices`).
//!
//! 1. `exposure` makes the slices comparable, and leaves out those that say nothing of the usual.
//! 2. `scan` finds the *peaks*: first in the whole weight, and then in the self weight of each
//!    function that has half of some slice.
//! 3. `culprit` says which function is to blame for each peak.
//! 4. Not every peak is reported as a spike. A short one at the very start is only start-up. One
//!    without a culprit is more of the same work, and must pass [`LEAST_TIMES_USUAL_OF_BURST`].

mod culprit;
mod exposure;
mod scan;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use crate::analysis::times::ShownTimes;
use crate::model::{FunctionId, Recording, Stacks};
use crate::store::SliceRow;
use exposure::{ExposedSlice, exposed_slices};

/// Where the whole stays level, a function makes a spike if its share grows by this much.
const LEAST_GROWTH_OF_SHARE: f64 = 0.5;

/// More of the same work is worth a line only if it is a burst: at least this many times a
/// level that is otherwise steady. A busy machine alone gives a program twice as much CPU at times.
const LEAST_TIMES_USUAL_OF_BURST: f64 = 3.0;

/// A higher ratio only says that there is next to nothing at other times.
const MOST_TIMES_USUAL: f64 = 100.0;

/// One of `standouts` in the JSON.
#[derive(Serialize)]
pub struct Spike<'a> {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
    /// Its weight per second over that of the rest. `None` if the rest has next to none.
    pub times_usual: Option<f64>,
    /// The culprit. `None` if the spike has the same mix of functions as the rest.
    pub function: Option<&'a str>,
    pub caller: Option<&'a str>,
    /// Under the culprit, the function whose self weight rose most.
    pub leaf: Option<&'a str>,
    /// The value for `--time`.
    pub time: String,
}

pub fn find<'a>(recording: &'a Recording, row: &SliceRow<'_>, times: ShownTimes) -> Vec<Spike<'a>> {
    let stacks = &recording.stacks;
    let slices = exposed_slices(recording, row);
    let series: Vec<_> =
        slices.iter().map(|slice| row.weight(slice.index) as f64 / slice.exposure).collect();

    // The peaks are ranges of `slices`, which may skip some of the row's.
    let mut peaks = scan::peaks(&series, row.sample_weight());
    for peak in peaks_of_one_function(stacks, row, &slices, &series) {
        if peaks.iter().all(|known| known.end < peak.start || peak.end < known.start) {
            peaks.push(peak);
        }
    }
    peaks.sort_by_key(|peak| peak.start);

    let rest: Vec<_> = scan::outside(slices.len(), &peaks).collect();
    let usual = rest.iter().map(|&at| series[at]).sum::<f64>() / rest.len() as f64;
    let usual_slices: Vec<_> = rest.iter().map(|&at| slices[at].index).collect();
    let mut spikes = Vec::new();
    for peak in &peaks {
        let ratio = series[peak.clone()].iter().sum::<f64>() / peak.len() as f64 / usual;
        let indices = slices[peak.start].index..slices[peak.end - 1].index + 1;
        let culprit = culprit::find(stacks, row, indices.clone(), &usual_slices, ratio);
        let (start, end) = (row.time(indices.start), row.time(indices.end));
        // A peak within the first twentieth is the program's start-up, or perf's own.
        if peak.start == 0 && peak.len() <= slices.len() / 20 {
            continue;
        }
        if culprit.is_none() {
            let with_weight = rest.iter().filter(|&&at| series[at] > 0.0).count();
            let has_steady_level = with_weight >= slices.len() * 3 / 4;
            // After a stall, a server catches up on the requests that have queued.
            let just_before = row.time(indices.start.saturating_sub(1))..end;
            let mut stall_ends = recording.stalls.iter().map(|it| recording.since_start(it.end));
            let follows_stall = stall_ends.any(|time| just_before.contains(&time));
            if ratio < LEAST_TIMES_USUAL_OF_BURST || !has_steady_level || follows_stall {
                continue;
            }
        }
        // `--time` selects a call by its start, which can lie in an earlier slice.
        let calls = indices.clone().filter_map(|index| row.earliest_call(index));
        spikes.push(Spike {
            start_ns: times.of_slice(start),
            end_ns: times.of_slice(end),
            weight: indices.map(|index| row.weight(index)).fold(0, u64::saturating_add),
            times_usual: Some(ratio).filter(|&ratio| ratio <= MOST_TIMES_USUAL),
            function: culprit.map(|culprit| stacks.name(culprit.function)),
            caller: culprit.and_then(|culprit| culprit.caller).map(|caller| stacks.name(caller)),
            leaf: culprit.map(|culprit| stacks.name(culprit.leaf)),
            time: times
                .time_option(times.of_slice(calls.fold(start, i64::min)), times.of_slice(end)),
        });
    }
    spikes
}

/// The ranges in which one leaf function pushes the others aside. On a CPU that is always busy,
/// that is the only way in which a spike can show. `whole` has the weights of `slices`.
fn peaks_of_one_function(
    stacks: &Stacks,
    row: &SliceRow<'_>,
    slices: &[ExposedSlice],
    whole: &[f64],
) -> Vec<Range<usize>> {
    let mut by_leaf = BTreeMap::<FunctionId, BTreeMap<usize, f64>>::new();
    for (at, slice) in slices.iter().enumerate() {
        for (stack, weight) in row.stacks(slice.index) {
            let of_leaf = by_leaf.entry(stacks.leaf_frame(stack).function).or_default();
            *of_leaf.entry(at).or_default() += weight / slice.exposure;
        }
    }
    let mut found = Vec::new();
    for of_leaf in by_leaf.values() {
        if of_leaf.iter().all(|(&at, &weight)| weight < whole[at] * LEAST_GROWTH_OF_SHARE) {
            continue;
        }
        let series: Vec<_> =
            (0..whole.len()).map(|at| of_leaf.get(&at).copied().unwrap_or(0.0)).collect();
        let share = |indices: Vec<usize>| {
            let sum = |values: &[f64]| indices.iter().map(|&at| values[at]).sum::<f64>();
            sum(&series) / sum(whole)
        };
        let peaks = scan::peaks(&series, row.kept_stack_weight());
        let usual_share = share(scan::outside(whole.len(), &peaks).collect());
        for peak in peaks {
            // Every program starts and ends differently from how it runs.
            let is_inner = peak.start > 1 && peak.end + 1 < whole.len();
            if is_inner && share(peak.clone().collect()) - usual_share >= LEAST_GROWTH_OF_SHARE {
                found.push(peak);
            }
        }
    }
    found
}
