//! Waits by their stack and state, and system calls by their name.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::measurement::Measurement;
use crate::analysis::sort::heaviest_first;
use crate::model::{StackId, State};
use crate::store::Sum;
use crate::text::lossy;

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
    /// One of the stacks that have these functions.
    #[serde(skip)]
    pub stack_id: StackId,
    /// The name of the thread that had the longest of them.
    #[serde(skip)]
    pub longest_thread: String,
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

/// What the waits of one row add up to.
struct WaitTotals<'a> {
    stack: StackId,
    sum: Sum,
    estimated: u64,
    wakers: BTreeMap<&'a [u8], u64>,
    /// The longest wait. Of two that are equally long, the thread's name decides.
    longest: LongestWait<'a>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct LongestWait<'a> {
    length: u64,
    thread: &'a [u8],
}

pub fn waits<'a>(measurement: &Measurement<'a>) -> Vec<Waits<'a>> {
    let Measurement { recording, totals, .. } = measurement;
    let stacks = &recording.stacks;
    // Stacks that differ only in their lines or tiers are one row.
    let mut rows = BTreeMap::<_, WaitTotals<'_>>::new();
    for (key, waits) in totals
        .waits
        .iter()
        .filter(|(key, _)| key.source == recording.capture(key.capture).wait_source())
    {
        let functions: Vec<_> = stacks.walk(key.stack).map(|frame| frame.function).collect();
        let row = rows.entry((functions, key.state)).or_insert_with(|| WaitTotals {
            stack: key.stack,
            sum: Sum::default(),
            estimated: 0,
            wakers: BTreeMap::new(),
            longest: LongestWait::default(),
        });
        row.stack = row.stack.min(key.stack);
        row.sum.add(waits.sum);
        let thread = totals.label(waits.longest_thread);
        row.longest = row.longest.max(LongestWait { length: waits.sum.greatest, thread });
        row.estimated += waits.estimated;
        for (&name, count) in &waits.wakers {
            *row.wakers.entry(totals.label(name)).or_default() += count;
        }
    }
    let waits = rows.into_iter().map(|((functions, state), row)| {
        let wakers = row
            .wakers
            .into_iter()
            .map(|(name, count)| WakerCount { name: lossy(name).into(), count });
        Waits {
            count: row.sum.count,
            total_ns: row.sum.weight,
            longest_ns: row.sum.greatest,
            estimated: row.estimated,
            state,
            wakers: heaviest_first(wakers, |waker| (waker.count, 0)),
            stack: functions.into_iter().rev().map(|function| stacks.name(function)).collect(),
            stack_id: row.stack,
            longest_thread: lossy(row.longest.thread).into(),
        }
    });
    heaviest_first(waits, |waits| (waits.total_ns, 0))
}

pub fn syscalls(measurement: &Measurement<'_>) -> Vec<SyscallRow> {
    let Measurement { recording, totals, .. } = measurement;
    let mut by_event = BTreeMap::<_, Sum>::new();
    for (&(event, syscall), &sum) in &totals.syscalls {
        by_event.entry((recording.call_name(event, syscall), event)).or_default().add(sum);
    }
    // Within one capture, `raw_syscalls` and `syscalls` report the same calls, so they are not added.
    let mut by_capture = BTreeMap::<_, Sum>::new();
    for ((name, event), sum) in by_event {
        let kept = by_capture.entry((name, recording.events.get(event).capture)).or_default();
        *kept = std::cmp::max_by_key(*kept, sum, |sum| (sum.count, sum.weight, sum.greatest));
    }
    let mut by_name = BTreeMap::<_, Sum>::new();
    by_capture.into_iter().for_each(|((name, _), sum)| by_name.entry(name).or_default().add(sum));
    let calls = by_name.into_iter().map(|(name, sum)| SyscallRow {
        name: name.into(),
        count: sum.count,
        total_ns: sum.weight,
        longest_ns: sum.greatest,
    });
    heaviest_first(calls, |call| (call.total_ns, call.count))
}
