//! What happened when: the weight in each slice of the recording's time, and the stalls and long turns
//! that the collector found, with names in place of ids.

use serde::Serialize;

use crate::analysis::Measurement;
use crate::analysis::times::ShownTimes;
use crate::analysis::wakers::{Waker, function_names};
use crate::model::{Cause, Recording, StackId, Stacks, Stall, ThreadId, Turn};
use crate::store::SliceRow;
use crate::symbols::is_background_compiler;

#[derive(Serialize)]
pub struct TimeSlice {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
}

#[derive(Serialize)]
pub struct ReportedStall<'a> {
    pub start_ns: u64,
    pub end_ns: u64,
    pub threads: Vec<ThreadName>,
    /// Where they waited, root first.
    pub stack: Option<Vec<&'a str>>,
    pub cause: Option<Cause<&'a str>>,
    pub waker: Option<Waker<'a>>,
    /// The value for `--time`.
    pub time: String,
    #[serde(skip)]
    pub stall: &'a Stall,
}

#[derive(Serialize)]
pub struct LongTurn<'a> {
    pub start_ns: u64,
    pub end_ns: u64,
    /// The value for `--time`.
    pub time: String,
    /// The thread's name.
    pub thread: String,
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    pub running_ns: u64,
    pub runnable_ns: u64,
    pub blocked_ns: u64,
    /// The stack that took most of it, root first.
    pub stack: Option<Vec<&'a str>>,
    pub cause: Option<Cause<&'a str>>,
    #[serde(skip)]
    pub stack_id: StackId,
}

#[derive(Serialize)]
pub struct ThreadName {
    pub name: String,
    pub pid: Option<i32>,
    pub tid: Option<i32>,
}

/// `None` if some of the whole `weight` has no place in time.
pub fn slices<'a>(measurement: &Measurement<'a>, weight: u64) -> Option<SliceRow<'a>> {
    let Measurement { recording, totals, measure, .. } = measurement;
    let (first, last) = recording.span?;
    let row = totals.slices.row(measure, recording.since_start(first), recording.since_start(last));
    let in_slices =
        (0..row.slices.len()).map(|index| row.weight(index)).fold(0, u64::saturating_add);
    if in_slices == weight { Some(row) } else { None }
}

pub fn timeline(row: &SliceRow<'_>, times: ShownTimes) -> Vec<TimeSlice> {
    let slice = |index| TimeSlice {
        start_ns: times.of_slice(row.time(index)),
        end_ns: times.of_slice(row.time(index + 1)),
        weight: row.weight(index),
    };
    (0..row.slices.len()).map(slice).collect()
}

/// In order of time.
pub fn stalls(recording: &Recording, times: ShownTimes) -> Vec<ReportedStall<'_>> {
    let mut reported = Vec::new();
    for stall in &recording.stalls {
        let (start_ns, end_ns) = (times.of(stall.start), times.of(stall.end));
        reported.push(ReportedStall {
            start_ns,
            end_ns,
            threads: stall.threads.iter().map(|&id| ThreadName::new(recording, id)).collect(),
            stack: stall.wait.and_then(|wait| function_names(&recording.stacks, wait.stack)),
            cause: stall.wait.and_then(|wait| recording.stacks.named_cause(wait.stack)),
            waker: stall.wakeup.map(|wakeup| Waker::new(recording, wakeup)),
            time: times.time_option(start_ns, end_ns),
            stall,
        });
    }
    reported.sort_by_key(|stall| stall.start_ns);
    reported
}

/// In order of time.
pub fn long_turns<'a>(measurement: &Measurement<'a>, times: ShownTimes) -> Vec<LongTurn<'a>> {
    let (recording, mut long) = (measurement.recording, Vec::new());
    let is_told = |turn: &&Turn| turn.stands_out && !compiles(&recording.stacks, turn.stack);
    for of_thread in &measurement.totals.latencies.turns {
        for turn in of_thread.longest.iter().filter(is_told) {
            let (start_ns, end_ns) = (times.of(turn.span.start), times.of(turn.span.end));
            let ThreadName { name: thread, pid, tid } =
                ThreadName::new(recording, of_thread.thread);
            long.push(LongTurn {
                start_ns,
                end_ns,
                time: times.time_option(start_ns, end_ns),
                thread,
                pid,
                tid,
                running_ns: turn.running(),
                runnable_ns: turn.runnable,
                blocked_ns: turn.blocked,
                stack: function_names(&recording.stacks, turn.stack),
                cause: recording.stacks.named_cause(turn.stack),
                stack_id: turn.stack,
            });
        }
    }
    long.sort_by_key(|turn| turn.start_ns);
    long
}

/// Whether `stack` is that of a runtime's background compiler. Its work comes in bursts by nature, and
/// no client waits for it, so it makes neither a long turn nor a spike.
pub fn compiles(stacks: &Stacks, stack: StackId) -> bool {
    stacks.walk(stack).any(|frame| is_background_compiler(stacks.name(frame.function)))
}

impl ThreadName {
    pub fn new(recording: &Recording, id: ThreadId) -> Self {
        let thread = recording.threads.get(id);
        let name = recording.labelled(id, thread.name());
        if thread.has_real_ids() {
            Self { name, pid: Some(recording.threads.process(id).pid), tid: Some(thread.tid()) }
        } else {
            Self { name, pid: None, tid: None }
        }
    }
}
