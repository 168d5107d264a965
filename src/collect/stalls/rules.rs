//! Decides which pauses are stalls.
//!
//! A stall is *long*: at least five times the thread's usual pause. If the thread waits for a lock
//! or a disk, or was stopped by a signal, and had been at work before, that is enough. Any other
//! long pause may be innocent, so it has to pass more tests.
//!
//! | The pause is no stall if | For example |
//! |---|---|
//! | the thread does not work both before and after it | a server before its first client |
//! | pauses like it are routine | a worker that rests after each batch |
//! | it is in a usual place, and the thread hardly ever works | a thread that only runs timers |
//! | it is in a usual place, and the pool's other threads took over | Go moves a goroutine to another thread |
//!
//! A *usual place* is one where the pool also waits at other times, such as `epoll_wait`. A gap
//! between samples has no stack, so it always counts as being in a usual place.
//!
//! A long gap in the samples of a whole pool has to pass only the first two tests.

use foldhash::HashMap;

use super::pauses::{PAUSES_KEPT, Pause, PauseLog};
use super::places::{WaitPlace, is_on_lock, place_of};
use super::queues::stalled_in_queues;
use super::{Pool, StallFinder, StalledThread, ThreadActivity};
use crate::model::{FunctionId, StackId, Stacks, ThreadId};

/// A stall is at least this many times as long as the usual pause.
const TIMES_USUAL: u64 = 5;

/// The shortest stall, where the wake-up shows that the thread was blocked throughout.
const SHORTEST_BLOCKED_NS: u64 = 50_000_000;

/// The shortest stall otherwise. The pause may then include time in which the thread was ready
/// but did not get a CPU, and on a busy machine that can take tens of milliseconds.
const SHORTEST_SILENCE_NS: u64 = 100_000_000;

/// A thread is at work before or after a pause if it has this much [`PauseLog::activity`] there.
const LEAST_ACTIVITY: u64 = 10;

/// The work before a stall must last half as long as the stall, or else this long, since a program
/// that starts up and then waits for its first client has no stall. The work after it must last a
/// quarter as long.
const ENOUGH_WORK_NS: u64 = 500_000_000;

/// A thread usually works if it has this many CPU samples, or runs for 1% of its life.
const LEAST_CPU_SAMPLES: u64 = 30;

/// A thread that does no more than this between two pauses only woke up to wait again.
const MOST_ACTIVITY_WITHIN_PAUSE: u64 = 3;

/// A thread of a pool, with its logs.
pub type Member<'a> = (ThreadId, &'a ThreadActivity);

pub fn stalled_threads(finder: &StallFinder, stacks: &Stacks) -> Vec<StalledThread> {
    let mut members = vec![Vec::new(); finder.pools.len()];
    for (&thread, activity) in &finder.threads {
        if let Some(pool) = activity.pool {
            members[pool].push((thread, activity));
        }
    }
    let mut stalled = Vec::new();
    for (pool, members) in finder.pools.iter().zip(&members) {
        let has_cpu_samples = finder.has_cpu_samples;
        let judge = Judge::new(pool, members, stacks, has_cpu_samples);
        for &(thread, activity) in members {
            judge.add_stalls_of_thread(thread, activity, &mut stalled);
        }
        judge.add_stalls_of_pool(&mut stalled);
        stalled.extend(stalled_in_queues(pool, members, stacks));
    }
    stalled
}

/// Judges the pauses of one pool and of its threads.
struct Judge<'a> {
    pool: &'a Pool,
    members: &'a [Member<'a>],
    stacks: &'a Stacks,
    has_cpu_samples: bool,
    /// How long the pool was blocked in each place, apart from its threads' long pauses.
    usual_blocked_time: HashMap<Vec<FunctionId>, u64>,
}

impl<'a> Judge<'a> {
    fn new(
        pool: &'a Pool,
        members: &'a [Member<'a>],
        stacks: &'a Stacks,
        has_cpu_samples: bool,
    ) -> Self {
        let mut usual_blocked_time = HashMap::<_, u64>::default();
        for (&stack, &time) in &pool.blocked_time {
            let sum = usual_blocked_time.entry(place_of(stacks, stack)).or_default();
            *sum = sum.saturating_add(time);
        }
        for (_, activity) in members {
            // The sleeps of a thread that has hardly worked stay in: they are what is usual.
            let follows_work = |pause: &&Pause| pause.activity_before >= LEAST_ACTIVITY;
            for pause in long_pauses(&activity.waits).iter().filter(follows_work) {
                let place = pause.wait.map(|wait| place_of(stacks, wait.stack));
                if let Some(sum) = place.and_then(|place| usual_blocked_time.get_mut(&place)) {
                    *sum = sum.saturating_sub(pause.length());
                }
            }
        }
        Self { pool, members, stacks, has_cpu_samples, usual_blocked_time }
    }

    fn add_stalls_of_thread(
        &self,
        thread: ThreadId,
        activity: &ThreadActivity,
        stalled: &mut Vec<StalledThread>,
    ) {
        let log = activity.pauses();
        if activity.waits.is_empty() && !self.has_cpu_samples {
            return;
        }
        let long = long_pauses(log);
        for pause in &long {
            let place = self.place(pause);
            let is_stall = match place {
                WaitPlace::Stuck | WaitPlace::OnLock => pause.activity_before >= LEAST_ACTIVITY,
                WaitPlace::Unusual => interrupts_work(log, &long, pause),
                WaitPlace::Usual => {
                    interrupts_work(log, &long, pause)
                        && activity.usually_works()
                        && activity.pool_slowed_during(pause)
                }
            };
            if is_stall {
                stalled.push(StalledThread { thread, pause: *pause, place });
            }
        }
    }

    /// Adds the stalls in which no thread of the pool had a sample.
    fn add_stalls_of_pool(&self, stalled: &mut Vec<StalledThread>) {
        if self.members.len() < 2 || self.pool.cpu_samples < LEAST_CPU_SAMPLES {
            return;
        }
        let long = long_pauses(&self.pool.gaps);
        for gap in long.iter().filter(|gap| interrupts_work(&self.pool.gaps, &long, gap)) {
            stalled.extend(self.threads_stalled_by(gap).unwrap_or_default());
        }
    }

    /// The pool's working threads that were there before and after `gap`. `None` if one of them
    /// was not blocked, but waited for a CPU.
    fn threads_stalled_by(&self, gap: &Pause) -> Option<Vec<StalledThread>> {
        let samples = |activity: &ThreadActivity| activity.gaps.activity;
        let most_samples = self.members.iter().map(|(_, activity)| samples(activity)).max()?;
        let mut stalled = Vec::new();
        for &(thread, activity) in self.members {
            if activity.gaps.pause_during(gap).is_none() {
                continue;
            }
            let own = activity.pauses().pause_during(gap)?;
            let place = self.place(own);
            if place > WaitPlace::Usual || samples(activity) >= most_samples / 10 {
                let (start, end) = (own.start.max(gap.start), own.end.min(gap.end));
                stalled.push(StalledThread { thread, pause: Pause { start, end, ..*own }, place });
            }
        }
        Some(stalled)
    }

    fn place(&self, pause: &Pause) -> WaitPlace {
        let Some(wait) = &pause.wait else { return WaitPlace::Usual };
        let place = place_of(self.stacks, wait.stack);
        let usual_time = self.usual_blocked_time.get(&place).copied().unwrap_or(0);
        if is_on_lock(self.stacks, wait) {
            WaitPlace::OnLock
        } else if wait.state.is_stuck() {
            WaitPlace::Stuck
        } else if wait.stack != StackId::EMPTY && usual_time < pause.length() / 2 {
            WaitPlace::Unusual
        } else {
            WaitPlace::Usual
        }
    }
}

impl ThreadActivity {
    /// Waits tell more than gaps do, so they are used if there are any.
    fn pauses(&self) -> &PauseLog {
        if self.waits.is_empty() { &self.gaps } else { &self.waits }
    }

    fn usually_works(&self) -> bool {
        self.cpu_samples >= LEAST_CPU_SAMPLES || self.running_time > self.waits.lifetime() / 100
    }

    /// Whether work was lost during `pause`, and not just done by the pool's other threads.
    fn pool_slowed_during(&self, pause: &Pause) -> bool {
        let Some(gap) = self.gaps.pause_during(pause) else {
            // There are no rates to compare. Work was surely lost only if no other thread does any.
            return self.samples_of_others == 0;
        };
        let rate = |samples: u64, time: u64| samples as f64 / time.max(1) as f64;
        let other_time = self.gaps.lifetime().saturating_sub(gap.length());
        let own_rate = rate(self.gaps.activity, other_time);
        let usual_rate_of_others = rate(self.samples_of_others - gap.pool_samples, other_time);
        let rate_of_others = rate(gap.pool_samples, gap.length());
        match pause.wait {
            // The thread waits where it does when it is idle, so the whole pool must have slowed.
            Some(_) => rate_of_others < (own_rate + usual_rate_of_others) / 4.0,
            // It may be stuck anywhere, so it is enough that the others did not make up for it.
            None => rate_of_others - usual_rate_of_others < own_rate / 4.0,
        }
    }
}

/// Whether `pause` is long enough for a stall, where pauses usually last up to `usual`.
pub fn is_long(pause: &Pause, usual: u64) -> bool {
    let is_woken = pause.wait.is_some_and(|wait| wait.woken.is_some());
    let shortest = if is_woken { SHORTEST_BLOCKED_NS } else { SHORTEST_SILENCE_NS };
    pause.length() >= shortest.max(usual.saturating_mul(TIMES_USUAL))
}

/// The pauses that are long enough for a stall, in order of time. Two of them with hardly any work
/// in between are one, as when a timeout wakes a waiter and it waits on.
fn long_pauses(log: &PauseLog) -> Vec<Pause> {
    let usual = log.usual_pause();
    let mut long: Vec<_> =
        log.longest.iter().filter(|pause| is_long(pause, usual)).copied().collect();
    long.sort_by_key(|pause| pause.start);
    let mut joined = Vec::<Pause>::new();
    let mut previous_activity = 0;
    for pause in long {
        let work_between = pause.activity_before.saturating_sub(previous_activity);
        previous_activity = pause.activity_before;
        match joined.last_mut() {
            Some(last)
                if work_between <= MOST_ACTIVITY_WITHIN_PAUSE && have_same_stack(last, &pause) =>
            {
                (last.end, last.wait) = (last.end.max(pause.end), pause.wait);
            }
            _ => joined.push(pause),
        }
    }
    joined
}

fn have_same_stack(one: &Pause, other: &Pause) -> bool {
    one.wait.map(|wait| wait.stack) == other.wait.map(|wait| wait.stack)
}

/// Whether `pause`, which is one of the `long` ones in `log`, comes in the midst of work and is
/// not routine.
fn interrupts_work(log: &PauseLog, long: &[Pause], pause: &Pause) -> bool {
    let is_work = |start: u64, end: u64, activity: u64, least: u64| {
        let within = long.iter().filter(|other| start <= other.start && other.end <= end);
        let paused = within.map(Pause::length).fold(0, u64::saturating_add);
        let working = end.saturating_sub(start).saturating_sub(paused);
        activity >= LEAST_ACTIVITY && working >= least.min(ENOUGH_WORK_NS)
    };
    is_work(log.first, pause.start, pause.activity_before, pause.length() / 2)
        && is_work(pause.end, log.last, log.activity - pause.activity_before, pause.length() / 4)
        && !is_routine(log, pause)
}

/// Whether the thread has pauses like this one so often or so regularly that they are normal for it.
/// A pause is alike if it has the same stack, and is at least half as long.
fn is_routine(log: &PauseLog, pause: &Pause) -> bool {
    let is_alike =
        |other: &&Pause| other.length() >= pause.length() / 2 && have_same_stack(other, pause);
    let mut alike: Vec<_> = log.longest.iter().filter(is_alike).collect();
    alike.sort_by_key(|pause| pause.start);

    // Three stalls are believable, and one more for every five seconds.
    let most_stalls = (3 + log.lifetime() / 5_000_000_000).min(PAUSES_KEPT as u64 - 1);
    let total = alike.iter().map(|pause| pause.length()).fold(0, u64::saturating_add);
    let periods = alike.windows(2).map(|pair| pair[1].start - pair[0].start);
    let (shortest, longest) = (periods.clone().min().unwrap_or(0), periods.max().unwrap_or(0));

    let is_frequent = alike.len() as u64 > most_stalls;
    let fills_its_life = alike.len() >= 2 && total > log.lifetime() / 2;
    let is_periodic = alike.len() >= 3 && longest - shortest <= longest / 4;
    is_frequent || fills_its_life || is_periodic
}
