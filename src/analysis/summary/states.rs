//! The first answer of a report: whether the threads ran, lacked a CPU or were blocked, and where.

use std::collections::BTreeMap;

use serde::Serialize;

use super::causes::{Charge, total};
use crate::analysis::measurement::Measurement;
use crate::analysis::workers::{Workers, cpu_clock};
use crate::model::{Cause, FunctionId, StackId, Stacks, ThreadId};
use crate::store::WaitSum;

/// How the threads that did the work spent their time.
#[derive(Serialize)]
pub struct States<'a> {
    pub running_ns: u64,
    pub runnable_ns: u64,
    pub blocked_ns: u64,
    pub runnable_in: Option<MainCause<'a>>,
    pub blocked_in: Option<MainCause<'a>>,
    /// In the order of their ids.
    #[serde(skip)]
    pub threads: Vec<ThreadId>,
    /// The waits in which any thread was blocked, also one that only sleeps, by thread and stack.
    #[serde(skip)]
    pub blocked: Vec<(ThreadId, StackId, WaitSum)>,
}

/// What the CPU samples say by themselves. The idle task's rest is no part of it.
#[derive(Serialize)]
pub struct CpuUse<'a> {
    pub time_ns: u64,
    /// How many cores were busy, on average. `None` if the recording has no length.
    pub cores: Option<f64>,
    pub running_in: Option<MainCause<'a>>,
}

/// The cause that has the largest part of some time.
#[derive(Serialize)]
pub struct MainCause<'a> {
    #[serde(flatten)]
    pub cause: Cause<&'a str>,
    /// That part, from 0 to 1.
    pub share: f64,
}

impl<'a> States<'a> {
    /// `None` if no waits were recorded.
    pub fn new(measurement: &Measurement<'a>, workers: &Workers<'_>) -> Option<Self> {
        let stacks = &measurement.recording.stacks;
        if measurement.recording.waits().count == 0 {
            return None;
        }
        let [blocked, runnable] = [|sum: WaitSum| sum.blocked, |sum: WaitSum| sum.runnable]
            .map(|time| workers.waits().map(|(_, at, sum)| (at, time(sum))).collect::<Vec<_>>());
        let all_waits = workers.waits().chain(workers.waits_of_sleepers());
        Some(Self {
            running_ns: workers.running_time(),
            runnable_ns: total(&runnable),
            blocked_ns: total(&blocked),
            runnable_in: MainCause::new(stacks, &runnable),
            blocked_in: MainCause::new(stacks, &blocked),
            threads: workers.ids().collect(),
            blocked: all_waits.filter(|(.., sum)| sum.blocked > 0).collect(),
        })
    }

    pub fn total(&self) -> u64 {
        self.running_ns.saturating_add(self.runnable_ns).saturating_add(self.blocked_ns)
    }
}

impl<'a> CpuUse<'a> {
    /// `None` unless the measured event tells CPU time.
    pub fn new(measurement: &Measurement<'a>) -> Option<Self> {
        let Measurement { recording, totals, .. } = measurement;
        let (stacks, cpu_time) = (&recording.stacks, cpu_clock(measurement));
        let timed = totals.unscaled().filter_map(|(of, at, sum)| Some((at, cpu_time(of, sum)?)));
        let mut charges: Vec<_> = timed.collect();
        if charges.is_empty() {
            return None;
        }
        // The charges come in a hash table's order. Once they are sorted by stack, looking up their
        // frames goes through the table of stacks from front to back, with fewer cache misses.
        charges.sort_unstable_by_key(|&(stack, _)| stack);
        charges.retain(|&(stack, _)| !stacks.is_idle(stack));
        // The time between two spans of `--time` was not looked at.
        let spans = recording.captures().iter().flat_map(|capture| &capture.selected_spans);
        let selected = spans.map(|(start, end)| end - start).fold(0, u64::saturating_add);
        let (time_ns, duration) = (total(&charges), recording.duration().min(selected));
        Some(Self {
            time_ns,
            cores: (duration > 0).then(|| time_ns as f64 / duration as f64),
            running_in: MainCause::new(stacks, &charges),
        })
    }
}

impl<'a> MainCause<'a> {
    /// Takes the function that caused most of the `charges`. Its call is named too if that has over
    /// half of the function's weight, and then the leaf if that has over half of the call's.
    fn new(stacks: &'a Stacks, charges: &[Charge]) -> Option<Self> {
        let with_weight = charges.iter().copied().filter(|&(_, weight)| weight > 0).collect();
        let (function, mut rest) = heaviest_part(stacks, with_weight, stacks.causing_functions())?;
        let mut narrow_down = |part: fn(Cause<StackId>) -> Option<StackId>| {
            let (frame, under) = heaviest_part(stacks, rest.clone(), |at| part(stacks.cause(at)?))?;
            (total(&under) > total(&rest) / 2).then(|| rest = under).map(|()| frame)
        };
        let call = narrow_down(|cause| cause.call);
        let leaf = call.and_then(|_| narrow_down(|cause| cause.leaf));
        Some(Self {
            cause: Cause { function, call, leaf }.map(|frame| stacks.leaf_name(frame)),
            share: total(&rest) as f64 / total(charges) as f64,
        })
    }
}

/// Groups `charges` by the function of the frame that `pick` finds on each. Gives the heaviest
/// group, with one of its frames.
fn heaviest_part(
    stacks: &Stacks,
    charges: Vec<Charge>,
    pick: impl Fn(StackId) -> Option<StackId>,
) -> Option<(StackId, Vec<Charge>)> {
    let mut groups = BTreeMap::<FunctionId, (StackId, Vec<Charge>)>::new();
    for charge in charges {
        if let Some(frame) = pick(charge.0) {
            let function = stacks.leaf_frame(frame).function;
            groups.entry(function).or_insert((frame, Vec::new())).1.push(charge);
        }
    }
    groups.into_values().max_by_key(|(_, charges)| total(charges))
}
