//! The longest single waits and calls.
//!
//! By length alone, the list would be full of the sleeps of idle threads. So those that are long
//! for their own thread come first: a worker's 300 ms on a lock before a timer thread's usual second.

use std::cmp::Reverse;

use serde::Serialize;

use super::{LatencyKind, name_of};
use crate::analysis::Measurement;
use crate::analysis::summary::ThreadName;
use crate::analysis::times::ShownTimes;
use crate::analysis::wakers::{Waker, function_names};
use crate::model::{Recording, StackId, ThreadId};
use crate::store::{LatencyKey, LengthHistogram, TimedInterval};

#[derive(Serialize)]
pub struct LongInterval<'a> {
    pub kind: LatencyKind,
    pub name: String,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    pub thread: String,
    /// Root first.
    pub stack: Option<Vec<&'a str>>,
    pub waker: Option<Waker<'a>>,
    /// The value for `--time`.
    pub time: String,
    /// Whether the text does not give its end.
    pub estimated: bool,
    /// Whether its thread often waits or calls for about this long.
    pub routine: bool,
    #[serde(skip)]
    pub stack_id: StackId,
}

/// The order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    LongForItsThread,
    Routine,
    /// A wait that `--time` cuts. It is not what the user zoomed in on.
    RoutineAndCut,
}

struct RankedInterval<'a> {
    rank: Rank,
    /// The length by which it is sorted within its rank.
    sorts_as: u64,
    kind: LatencyKind,
    thread: ThreadId,
    interval: &'a TimedInterval,
}

pub fn longest<'a>(measurement: &Measurement<'a>, most: usize) -> Vec<LongInterval<'a>> {
    let (recording, latencies) = (measurement.recording, &measurement.totals.latencies);
    let times = ShownTimes::new(recording, measurement.settings.can_read_again);
    let mut ranked = Vec::new();
    for (&(thread, _), of_thread) in &latencies.threads {
        for interval in &of_thread.longest {
            if let Some(kind) = LatencyKind::of(measurement, interval.key) {
                let rank = rank(measurement, thread, interval, &of_thread.histogram);
                let mut entry =
                    RankedInterval { rank, sorts_as: interval.length, kind, thread, interval };
                // The sleep of a lock's holder may be routine for it, but it explains the stall. It
                // is listed after the waits that it caused.
                if rank != Rank::LongForItsThread && is_cause_of_stall(recording, thread, interval)
                {
                    (entry.rank, entry.sorts_as) = (Rank::LongForItsThread, interval.length / 2);
                }
                ranked.push(entry);
            }
        }
    }
    ranked.sort_by_cached_key(|RankedInterval { rank, sorts_as, kind, thread, interval }| {
        let name = name_of(recording, interval.key);
        (*rank, Reverse(*sorts_as), interval.start, *thread, *kind, name)
    });

    ranked.iter().take(most).map(|entry| describe(recording, times, entry)).collect()
}

/// `histogram` has the lengths of all the thread's intervals of the same class.
fn rank(
    measurement: &Measurement<'_>,
    id: ThreadId,
    interval: &TimedInterval,
    histogram: &LengthHistogram,
) -> Rank {
    let Measurement { recording, settings, .. } = measurement;
    let (first, last) = recording.span.unwrap_or_default();
    let end = interval.start + interval.length;
    let thread = recording.threads.get(id);
    let lifetime = thread.last_seen().min(last).saturating_sub(thread.first_seen().max(first));

    // An interval is long for its thread if few others are even a third as long. Where the thread
    // has too few to tell, those must also leave it a good part of its life for other things.
    let all = histogram.sum_from(0);
    let alike = histogram.sum_from(LengthHistogram::bucket_of(interval.length / 3));
    let is_rare = alike.count <= (all.count / 20).max(3);
    let has_time_filter = !settings.filter.times.is_empty();
    let is_cut = has_time_filter
        && !matches!(interval.key, LatencyKey::Call { .. })
        && (interval.start <= first || last <= end);
    let is_long = is_rare && (all.count >= 30 || alike.total <= lifetime / 4 * 3);
    // A narrow `--time` leaves nothing to compare with, but stalls were found in the whole input.
    let is_in_stall = recording.stalls.iter().any(|stall| {
        let overlap = stall.end.min(end).saturating_sub(stall.start.max(interval.start));
        overlap > interval.length / 2 && stall.threads.contains(&id)
    });
    let is_zoomed_in_on = has_time_filter && !is_cut && interval.length > (last - first) / 2;
    if is_long || is_in_stall || is_zoomed_in_on {
        Rank::LongForItsThread
    } else if is_cut {
        Rank::RoutineAndCut
    } else {
        Rank::Routine
    }
}

/// Whether `interval` is the wait in which the thread that ended a stall had spent it.
fn is_cause_of_stall(recording: &Recording, thread: ThreadId, interval: &TimedInterval) -> bool {
    recording.stalls.iter().any(|stall| {
        stall.wakeup.is_some_and(|wakeup| wakeup.waker == Some(thread))
            && stall.wait_of_waker.is_some_and(|wait| wait.start == interval.start)
    })
}

fn describe<'a>(
    recording: &'a Recording,
    times: ShownTimes,
    entry: &RankedInterval<'_>,
) -> LongInterval<'a> {
    let &RankedInterval { rank, kind, thread: id, interval, .. } = entry;
    let start = times.of(interval.start);
    let ThreadName { name: thread, pid, tid } = ThreadName::new(recording, id);
    LongInterval {
        kind,
        name: name_of(recording, interval.key),
        start_ns: start,
        duration_ns: interval.length,
        pid,
        tid,
        thread,
        stack: function_names(&recording.stacks, interval.stack),
        waker: interval.woken.map(|wakeup| Waker::new(recording, wakeup)),
        // With a margin, it is the one interval that does not reach to the edges of `--time`.
        time: times
            .time_option(start.saturating_sub(1), (start + interval.length).saturating_add(1)),
        estimated: interval.is_estimate,
        routine: rank != Rank::LongForItsThread,
        stack_id: interval.stack,
    }
}
