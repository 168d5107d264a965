//! Tells the threads that did the work from those that only slept.
//!
//! A server keeps many threads for later: idle pools, timers, collectors of garbage. Each sleeps
//! through the whole recording, so together they outweigh any wait that a client felt.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::measurement::{Measurement, heaviest_first};
use crate::measure::{WeightSource, privilege_levels};
use crate::model::{Event, EventId, Identity, StackId, ThreadId};
use crate::store::{Sum, ThreadWaits, WaitSum};
use crate::symbols::takes_lock;

/// A thread only sleeps if the most active one is over this many times as active. The timer of a JVM
/// has a fifteenth of a worker's activity. A Python handler beside a thread that hogs the
/// interpreter has a sixth, even if cut stacks hide that it waits for a lock.
const ACTIVITY_RATIO: u64 = 10;

/// The threads that ran most are workers anyway, until they have this share of the CPU time. That
/// takes in the child that saves a Redis database, with a half, but not the threads in which Node
/// compiles, with a fifth.
const MOST_CPU_TIME: f64 = 0.75;

/// What being woken adds to a thread's activity. A request is often over before a sample hits it.
const ACTIVITY_OF_WAKEUP_NS: u64 = 1_000_000;

pub struct Workers<'a> {
    threads: BTreeMap<ThreadId, ThreadTimes<'a>>,
    sleepers: BTreeMap<ThreadId, ThreadTimes<'a>>,
}

#[derive(Default)]
struct ThreadTimes<'a> {
    running: u64,
    /// The time for which it ran or was kept from running, and a little for each wake-up.
    activity: u64,
    waits: Option<&'a ThreadWaits>,
}

impl<'a> Workers<'a> {
    pub fn new(measurement: &Measurement<'a>) -> Self {
        let threads = times_of_threads(measurement);
        let most_active = threads.values().map(|times| times.activity).max().unwrap_or(0);
        let running = heaviest_first(threads.values().map(|times| times.running), |&it| (it, 0));
        let mut missing = running.iter().map(|&time| time as f64).sum::<f64>() * MOST_CPU_TIME;
        let least_running = running.into_iter().find(|&time| {
            missing -= time as f64;
            missing <= 0.0
        });
        let (threads, sleepers) = threads.into_iter().partition(|(_, times)| {
            times.activity >= most_active.div_ceil(ACTIVITY_RATIO)
                || times.running >= least_running.unwrap_or(0).max(1)
        });
        Self { threads, sleepers }
    }

    pub fn contains(&self, thread: ThreadId) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn ids(&self) -> impl Iterator<Item = ThreadId> {
        self.threads.keys().copied()
    }

    pub fn running_time(&self) -> u64 {
        self.threads.values().map(|times| times.running).fold(0, u64::saturating_add)
    }

    /// Their waits by thread and stack. The stacks of one thread come in no particular order.
    pub fn waits(&self) -> impl Iterator<Item = (ThreadId, StackId, WaitSum)> {
        self.threads.iter().flat_map(waits_of)
    }

    /// The same for the threads that only sleep.
    pub fn waits_of_sleepers(&self) -> impl Iterator<Item = (ThreadId, StackId, WaitSum)> {
        self.sleepers.iter().flat_map(waits_of)
    }
}

fn waits_of<'a>(
    (&thread, times): (&ThreadId, &ThreadTimes<'a>),
) -> impl Iterator<Item = (ThreadId, StackId, WaitSum)> + use<'a> {
    let by_stack = times.waits.into_iter().flat_map(|waits| &waits.by_stack);
    by_stack.map(move |(&stack, &sum)| (thread, stack, sum))
}

/// Every thread but the idle task, and those that perf only listed.
fn times_of_threads<'a>(measurement: &Measurement<'a>) -> BTreeMap<ThreadId, ThreadTimes<'a>> {
    let Measurement { recording, settings, totals, measure } = measurement;
    let mut threads = BTreeMap::<ThreadId, ThreadTimes<'_>>::new();
    let cpu_time = cpu_clock(measurement);
    for (&(source, thread, _), &sum) in &totals.threads {
        if let Some(time) = cpu_time(source, sum) {
            let running = &mut threads.entry(thread).or_default().running;
            *running = running.saturating_add(time);
        }
    }

    // Where samples miss some of the CPU time, the time between two waits stands in for them. That
    // holds only if no filter has taken out a third wait in between.
    let sees_all = |event: &Event| !privilege_levels(event.counted()).contains(&true);
    let has_all_samples =
        !threads.is_empty() && measure.main_event(recording).is_some_and(sees_all);
    let filter = &settings.filter;
    let has_all_waits =
        !filter.selects_stacks() && filter.times.len() <= 1 && filter.cpus.0.is_empty();

    let (stacks, mut locks) = (&recording.stacks, HashMap::default());
    for (&(source, thread), waits) in &totals.waits {
        if source != recording.capture(recording.capture_of(thread)).wait_source() {
            continue;
        }
        let times = threads.entry(thread).or_default();
        times.waits = Some(waits);
        if has_all_waits && !has_all_samples {
            times.running = times.running.max(waits.time_between);
        }
        for (&stack, sum) in &waits.by_stack {
            let is_on_lock = *locks.entry(stack).or_insert_with(|| {
                stacks.walk(stack).any(|frame| takes_lock(stacks.name(frame.function)))
            });
            let held_up =
                if is_on_lock { sum.total() } else { sum.preempted.saturating_add(sum.stuck) };
            let wakeups = sum.count.saturating_mul(ACTIVITY_OF_WAKEUP_NS);
            times.activity = times.activity.saturating_add(held_up).saturating_add(wakeups);
        }
    }
    for thread in &recording.never_ran {
        threads.remove(thread);
    }
    threads.retain(|&id, _| !matches!(recording.threads.get(id).identity, Identity::Idle(_)));
    for times in threads.values_mut() {
        times.activity = times.activity.saturating_add(times.running);
    }
    threads
}

/// Gives a function that turns a sum, as the store has it, into CPU time, whatever `--weight` is.
/// That answers `None` unless the source is a measured event that tells CPU time.
pub fn cpu_clock(
    measurement: &Measurement<'_>,
) -> impl Fn(WeightSource, Sum) -> Option<u64> + use<> {
    let Measurement { recording, measure, .. } = measurement;
    let scale = |&id: &EventId| {
        let event @ Event { stats, .. } = recording.events.get(id);
        let time = match event.has_periods_of_cpu_time() {
            _ if !event.kind.measures_cpu_time() || stats.is_trace => return None,
            true => stats.period_sum as f64,
            false => recording.interval(event)? as f64 * stats.samples.count as f64,
        };
        // Under `--weight wait` samples weigh nothing, and only their count is known.
        let of_weight = (stats.weight > 0).then(|| time / stats.weight as f64);
        Some((WeightSource::Event(id), (of_weight, time / stats.samples.count as f64)))
    };
    let scales: HashMap<_, _> = measure.events.iter().filter_map(scale).collect();
    move |source, sum| {
        let &(of_weight, of_sample) = scales.get(&source)?;
        let time = of_weight.map_or(sum.count as f64 * of_sample, |it| sum.weight as f64 * it);
        Some(time.round() as u64)
    }
}
