//! Waits by their stack and state, and system calls by their name.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::measurement::{Measurement, heaviest_first};
use crate::model::{Cause, StackId, State};
use crate::store::{Distribution, LatencyKey};

#[derive(Serialize)]
pub struct Waits<'a> {
    pub count: u64,
    pub total_ns: u64,
    pub longest_ns: u64,
    /// How many of them have an end that the text does not give.
    pub estimated: u64,
    #[serde(serialize_with = "letters")]
    pub state: State,
    pub wakers: Vec<WakerCount>,
    /// Root first.
    pub stack: Vec<&'a str>,
    pub cause: Option<Cause<&'a str>>,
    /// One of the stacks that have these functions.
    #[serde(skip)]
    pub stack_id: StackId,
}

#[derive(Serialize)]
pub struct WakerCount {
    pub name: String,
    pub count: u64,
}

#[derive(Serialize)]
pub struct SyscallRow {
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
    pub longest_ns: u64,
}

fn letters<S: serde::Serializer>(state: &State, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(state.as_str())
}

pub fn waits<'a>(measurement: &Measurement<'a>) -> Vec<Waits<'a>> {
    let (recording, latencies) = (measurement.recording, &measurement.totals.latencies);
    let stacks = &recording.stacks;
    // Stacks that differ only in their lines or tiers are one row.
    let mut rows = BTreeMap::<_, (StackId, Distribution)>::new();
    for (&key, distribution) in &latencies.distributions {
        if let LatencyKey::Wait { capture, source, stack, state } = key
            && source == recording.capture(capture).wait_source()
        {
            let functions: Vec<_> = stacks.walk(stack).map(|frame| frame.function).collect();
            let (first, all) =
                rows.entry((functions, state)).or_insert((stack, Default::default()));
            *first = stack.min(*first);
            all.merge(distribution);
        }
    }
    let waits = rows.into_iter().map(|((functions, state), (stack_id, all))| {
        let name = |waker: usize| latencies.waker_names.get(waker);
        let by_name: BTreeMap<_, _> = all.wakers.iter().map(|(&it, &n)| (name(it), n)).collect();
        let wakers =
            by_name.into_iter().map(|(name, count)| WakerCount { name: name.into(), count });
        Waits {
            count: all.count,
            total_ns: all.total,
            longest_ns: all.longest,
            estimated: all.estimated,
            state,
            wakers: heaviest_first(wakers, |waker| (waker.count, 0)),
            stack: functions.into_iter().rev().map(|function| stacks.name(function)).collect(),
            stack_id,
            cause: stacks.named_cause(stack_id),
        }
    });
    heaviest_first(waits, |waits| (waits.total_ns, 0))
}

pub fn syscalls(measurement: &Measurement<'_>) -> Vec<SyscallRow> {
    let Measurement { recording, totals, .. } = measurement;
    let mut by_name = BTreeMap::<_, Distribution>::new();
    for (&key, distribution) in &totals.latencies.distributions {
        if let LatencyKey::Call { event, syscall } = key
            && recording.events.get(event).kind.is_syscall()
        {
            by_name.entry(recording.call_name(event, syscall)).or_default().merge(distribution);
        }
    }
    let calls = by_name.into_iter().map(|(name, all)| SyscallRow {
        name: name.into(),
        count: all.count,
        total_ns: all.total,
        longest_ns: all.longest,
    });
    heaviest_first(calls, |call| (call.total_ns, call.count))
}
