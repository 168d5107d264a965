//! What `latency` says: how long each kind of wait, turn or call takes, and which single ones were
//! the longest. This is also its JSON.
//!
//! By length alone, the list of the longest would be full of the sleeps of idle threads. So those
//! that are long for their own thread come first: a worker's 300 ms on a lock before a timer
//! thread's usual second.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::Measurement;
use super::summary::ThreadName;
use super::times::ShownTimes;
use super::wakers::{Waker, function_names};
use super::workers::Workers;
use crate::error::Error;
use crate::measure::enters_wanted_calls;
use crate::model::without_trailing_number;
use crate::model::{Cause, LEAST_ACTIVITY, Longest, Recording, Span, StackId, ThreadId};
use crate::settings::Filter;
use crate::store::{Distribution, LatencyKey, TimedInterval};

#[derive(Serialize)]
pub struct Latency<'a> {
    /// The greatest total first, but those of threads that only sleep after all others.
    pub groups: Vec<LatencyGroup<'a>>,
    pub longest: Vec<LongInterval<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LatencyKind {
    Wait,
    Runnable,
    Turn,
    Syscall,
    Probe,
}

#[derive(Serialize)]
pub struct LatencyGroup<'a> {
    pub kind: LatencyKind,
    pub name: String,
    /// Root first. Only waits are grouped by stack. For turns, it is where their threads rest.
    pub stack: Option<Vec<&'a str>>,
    pub cause: Option<Cause<&'a str>>,
    pub count: u64,
    /// Only system calls can fail.
    pub errors: Option<u64>,
    pub total_ns: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    /// How many have an end that the text does not give.
    pub estimated: u64,
    /// Whether it is mostly that of threads that only sleep.
    pub asleep: bool,
    #[serde(skip)]
    pub stack_id: StackId,
    #[serde(skip)]
    pub is_preempted: bool,
    #[serde(skip)]
    pub distribution: Distribution,
}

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
    pub cause: Option<Cause<&'a str>>,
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

/// The order of the list of the longest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    LongForItsThread,
    /// The sleep of a lock's holder may be routine for it, but it explains the stall.
    CauseOfStall,
    Routine,
    /// A wait that `--time` cuts. It is not what the user zoomed in on.
    RoutineAndCut,
    /// That of a thread that only sleeps.
    Asleep,
}

impl<'a> Latency<'a> {
    /// `most_longest` is the length of `longest`.
    pub fn new(measurement: &Measurement<'a>, most_longest: usize) -> Result<Self, Error> {
        let workers = Workers::new(measurement);
        let groups = groups(measurement, &workers);
        if groups.is_empty() {
            return Err(nothing_to_time(&measurement.settings.filter));
        }
        Ok(Self { groups, longest: longest(measurement, &workers, most_longest) })
    }
}

fn nothing_to_time(filter: &Filter) -> Error {
    let has_filters = filter.selects_records() || filter.selects_stacks();
    let place = if has_filters { "what the filters leave of the input" } else { "the input" };
    Error::NoSamples(format!(
        "no single waits or calls in {place}.\nTo record waits:\n  perf-gecko record -p PID\n\
         or:\n  perf record -g --switch-events -e sched:sched_switch -e sched:sched_waking -p PID\n\
         To record system calls:\n  \
         perf record -g -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit -p PID"
    ))
}

/// `None` for what is not shown: waits that another source reports too, and under `--event` the
/// calls of other events.
fn kind_of(measurement: &Measurement<'_>, key: LatencyKey) -> Option<LatencyKind> {
    let Measurement { recording, settings, .. } = measurement;
    match key {
        LatencyKey::Wait { capture, source, .. } | LatencyKey::Runnable { capture, source }
            if source != recording.capture(capture).wait_source() =>
        {
            None
        }
        LatencyKey::Wait { .. } => Some(LatencyKind::Wait),
        LatencyKey::Runnable { .. } => Some(LatencyKind::Runnable),
        LatencyKey::Turn { .. } => Some(LatencyKind::Turn),
        LatencyKey::Call { event, .. } => {
            let event = recording.events.get(event);
            let kind =
                if event.kind.is_syscall() { LatencyKind::Syscall } else { LatencyKind::Probe };
            enters_wanted_calls(settings.event.as_deref(), event).then_some(kind)
        }
    }
}

/// A call has its own name. A wait is named after its cause, and a turn after its thread.
fn name_of(recording: &Recording, key: LatencyKey) -> String {
    let stacks = &recording.stacks;
    match key {
        LatencyKey::Call { event, syscall } => recording.call_name(event, syscall).into(),
        LatencyKey::Runnable { .. } => "[runnable]".into(),
        LatencyKey::Turn { thread, .. } => {
            let name = recording.threads.get(thread).name();
            let team = without_trailing_number(&name);
            if team == name { name } else { format!("{team}*") }
        }
        LatencyKey::Wait { stack: StackId::EMPTY, state, .. } if state.is_runnable() => {
            "[preempted]".into()
        }
        LatencyKey::Wait { stack, .. } => {
            stacks.leaf_name(stacks.causing_function(stack).unwrap_or(stack)).into()
        }
    }
}

/// Stacks that differ only in their lines are one group, and so are the calls of several captures.
fn groups<'a>(measurement: &Measurement<'a>, workers: &Workers<'_>) -> Vec<LatencyGroup<'a>> {
    let (recording, latencies) = (measurement.recording, &measurement.totals.latencies);
    let stacks = &recording.stacks;
    let rests: HashMap<_, _> =
        latencies.turns.iter().map(|it| ((it.thread, it.rest), it.rest_stack)).collect();
    let mut sleep = HashMap::<StackId, u64>::default();
    for (_, stack, sum) in workers.waits_of_sleepers() {
        let time = sleep.entry(stack).or_default();
        *time = time.saturating_add(sum.total());
    }
    let mut merged = BTreeMap::<_, (StackId, Distribution)>::new();
    for (&key, distribution) in &latencies.distributions {
        let Some(kind) = kind_of(measurement, key) else { continue };
        let (stack, is_preempted, asleep) = match key {
            LatencyKey::Wait { stack, state, .. } => {
                let is_sleep = sleep.get(&stack).is_some_and(|&time| time > distribution.total / 2);
                (stack, state.is_runnable(), is_sleep)
            }
            LatencyKey::Turn { thread, place } => match rests.get(&(thread, place)) {
                Some(&rest) => (rest, false, !workers.contains(thread)),
                None => continue,
            },
            _ => (StackId::EMPTY, false, false),
        };
        let group =
            (kind, name_of(recording, key), function_names(stacks, stack), is_preempted, asleep);
        let (first, all) = merged.entry(group).or_insert((stack, Default::default()));
        *first = stack.min(*first);
        all.merge(distribution);
    }
    let groups =
        merged.into_iter().map(|((kind, name, stack, is_preempted, asleep), (stack_id, all))| {
            LatencyGroup {
                kind,
                name,
                stack,
                cause: stacks.named_cause(stack_id),
                count: all.count,
                errors: (kind == LatencyKind::Syscall).then_some(all.errors),
                total_ns: all.total,
                p50_ns: all.percentile(50),
                p99_ns: all.percentile(99),
                max_ns: all.longest,
                estimated: all.estimated,
                asleep,
                stack_id,
                is_preempted,
                distribution: all,
            }
        });
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by_key(|group| (group.asleep, Reverse(group.total_ns)));
    groups
}

fn longest<'a>(
    measurement: &Measurement<'a>,
    workers: &Workers<'_>,
    most: usize,
) -> Vec<LongInterval<'a>> {
    let (recording, latencies) = (measurement.recording, &measurement.totals.latencies);
    let mut stalls_of = HashMap::<ThreadId, Vec<(Span, Rank)>>::default();
    for stall in &recording.stalls {
        let span = Span { start: stall.start, end: stall.end };
        let waker = stall.wakeup.and_then(|wakeup| wakeup.waker).zip(stall.wait_of_waker);
        let held_up = stall.threads.iter().map(|&thread| (thread, (span, Rank::LongForItsThread)));
        for (thread, part) in
            held_up.chain(waker.map(|(it, wait)| (it, (wait.blocked(), Rank::CauseOfStall))))
        {
            stalls_of.entry(thread).or_default().push(part);
        }
    }
    // A narrow `--time` leaves nothing to compare with, but stalls were found in the whole input.
    let rank_in_stall = |thread, span| {
        let stalls = stalls_of.get(&thread)?.iter();
        stalls.filter(|(stall, _)| stall.covers_most_of(span)).map(|&(_, rank)| rank).min()
    };
    let mut ranked = Vec::new();
    for (&(thread, _), others) in &latencies.threads {
        for &interval in others.iter() {
            let is_sleep =
                matches!(interval.key, LatencyKey::Wait { .. }) && !workers.contains(thread);
            let own =
                if is_sleep { Rank::Asleep } else { rank(measurement, thread, interval, others) };
            ranked.push((
                rank_in_stall(thread, interval.span).map_or(own, |it| it.min(own)),
                thread,
                interval,
            ));
        }
    }
    for of_thread in &latencies.turns {
        let (thread, place) = (of_thread.thread, of_thread.rest);
        // A turn that is little more than one wait is told as that wait.
        for turn in of_thread.longest.iter().filter(|turn| turn.wait.is_none()) {
            let key = LatencyKey::Turn { thread, place };
            let interval = TimedInterval {
                key,
                span: turn.span,
                stack: turn.stack,
                woken: None,
                is_estimate: false,
            };
            ranked.push((
                if turn.stands_out { Rank::LongForItsThread } else { Rank::Routine },
                thread,
                interval,
            ));
        }
    }
    let shown = |(rank, thread, it): (Rank, _, TimedInterval)| {
        Some((rank, thread, it, kind_of(measurement, it.key)?))
    };
    let mut ranked: Vec<_> = ranked.into_iter().filter_map(shown).collect();
    ranked.sort_by_key(|&(rank, thread, it, kind)| {
        (rank, Reverse(it.span.length()), it.span.start, thread, kind, it.stack)
    });

    // The last quarter of the list is kept for the threads that only sleep, since one of them may hang.
    let awake = ranked.partition_point(|&(rank, ..)| rank < Rank::Asleep);
    ranked.drain(awake.min(most - (ranked.len() - awake).min(most / 4))..awake);

    let times = ShownTimes::new(recording, measurement.settings.can_read_again);
    let describe = |(rank, id, interval, kind): (Rank, _, TimedInterval, _)| {
        let (start, end) = (times.of(interval.span.start), times.of(interval.span.end));
        let ThreadName { name: thread, pid, tid } = ThreadName::new(recording, id);
        LongInterval {
            kind,
            name: name_of(recording, interval.key),
            start_ns: start,
            duration_ns: interval.span.length(),
            pid,
            tid,
            thread,
            stack: function_names(&recording.stacks, interval.stack),
            cause: recording.stacks.named_cause(interval.stack),
            waker: interval.woken.map(|wakeup| Waker::new(recording, wakeup)),
            // With a margin, it is the one interval that does not reach to the edges of `--time`.
            time: times.time_option(start.saturating_sub(1), end.saturating_add(1)),
            estimated: interval.is_estimate,
            routine: rank >= Rank::Routine,
            stack_id: interval.stack,
        }
    };
    ranked.into_iter().take(most).map(describe).collect()
}

/// `others` are the longest of all the thread's intervals of the same class.
fn rank(
    measurement: &Measurement<'_>,
    id: ThreadId,
    interval: TimedInterval,
    others: &Longest<TimedInterval>,
) -> Rank {
    let Measurement { recording, settings, .. } = measurement;
    let (start, end) = recording.span.unwrap_or_default();
    let (span, thread) = (interval.span, recording.threads.get(id));
    // Where a thread has too few to tell what is usual, they must leave it most of its life.
    let life =
        Span { start: thread.first_seen(), end: thread.last_seen() }.overlap(Span { start, end });
    let fills_life =
        || others.iter().map(|it| it.span.length()).fold(0, u64::saturating_add) > life / 2;
    let is_long = match others.count {
        ..LEAST_ACTIVITY => others.is_long(span.length()) && !fills_life(),
        _ => others.is_far_longer_than_usual(span.length()),
    };

    let has_time_filter = !settings.filter.times.is_empty();
    let is_cut = has_time_filter
        && !matches!(interval.key, LatencyKey::Call { .. })
        && (span.start <= start || end <= span.end);
    if is_long || (has_time_filter && !is_cut && span.covers_most_of(Span { start, end })) {
        Rank::LongForItsThread
    } else if is_cut {
        Rank::RoutineAndCut
    } else {
        Rank::Routine
    }
}
