//! Finds stalls: times in which threads that usually work do nothing, for far longer than their
//! usual pauses.
//!
//! While the records stream by, this file logs the longest pauses of each thread. Where waits were
//! recorded, a pause is the blocked phase of a wait, so a thread that merely did not get a CPU has
//! none. Otherwise it is the gap between two samples. Threads that share a name are a *pool*, and
//! the pool has a log too: a freeze of eight workers shows in their samples together long before it
//! shows in those of one.
//!
//! At the end of a capture, a pause can turn out to be a stall in three ways. Any one is enough.
//!
//! | The pause is compared with | This finds | In |
//! |---|---|---|
//! | its thread's other pauses | a busy thread that stops | `rules` |
//! | the other gaps in its pool's samples | lightly loaded threads that all stop at once | `rules` |
//! | its pool's other waits in the same place | mostly idle threads that queue at a lock | `queues` |
//!
//! `grouping` then joins the pauses that happened together into one stall, and finds who ended it.
//!
//! The finder sees every record, whatever the filters, which only select among its results.
//! Otherwise `--time` around a stall would leave no usual pauses to compare it with.

mod grouping;
mod pauses;
mod places;
mod queues;
mod rules;

use foldhash::HashMap;

use super::context::Selection;
use crate::intern::Texts;
use crate::model::without_trailing_number;
use crate::model::{Identity, Recording, StackId, ThreadId, Wait, WaitEnd};
use crate::record::EventKind;
use pauses::{Pause, PauseLog};

/// Threads with further names share one pool, so that endless new names need no more memory.
const MOST_POOLS: usize = 1000;

/// What is known of the capture that is being read.
#[derive(Default)]
pub struct StallFinder {
    threads: HashMap<ThreadId, ThreadActivity>,
    pool_names: Texts,
    /// In the order of `pool_names`.
    pools: Vec<Pool>,
    /// Without samples of CPU time, a thread that has no records may well be working.
    has_cpu_samples: bool,
    /// When perf last reported lost records.
    latest_loss: u64,
}

#[derive(Default)]
struct ThreadActivity {
    /// The name by which `pool` was looked up.
    comm: Vec<u8>,
    pool: Option<usize>,
    /// Whether the filters by id, name and CPU admit any of its records.
    is_selected: bool,
    /// The gaps between its samples, of any event.
    gaps: PauseLog,
    /// The blocked phases of its waits.
    waits: PauseLog,
    cpu_samples: u64,
    /// The time between its waits.
    running_time: u64,
    /// How many samples its pool had had at its own latest sample.
    pool_samples_seen: u64,
    /// How many samples the other threads of its pool had between its own first and latest.
    samples_of_others: u64,
}

/// The threads whose names are equal but for a trailing number.
#[derive(Default)]
struct Pool {
    gaps: PauseLog,
    cpu_samples: u64,
    /// How long its threads were blocked on each stack.
    blocked_time: HashMap<StackId, u64>,
}

/// One thread's part in a stall.
pub struct StalledThread {
    pub thread: ThreadId,
    pause: Pause,
    place: places::WaitPlace,
}

impl StalledThread {
    /// Where it waited, if waits were recorded.
    pub fn wait(&self) -> Option<Wait> {
        self.pause.wait
    }
}

impl StallFinder {
    /// Takes any sample that has a time.
    pub fn sample(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        time: u64,
        kind: EventKind,
        selection: Selection,
    ) {
        let (is_cpu_sample, latest_loss) = (kind.measures_cpu_time(), self.latest_loss);
        self.has_cpu_samples |= is_cpu_sample;
        let Some((activity, pool)) = self.look_up(recording, thread, selection) else { return };
        let of_others = pool.gaps.activity - activity.pool_samples_seen;
        if !activity.gaps.is_empty() {
            activity.samples_of_others += of_others;
        }
        activity.gaps.add_sample(time, of_others, latest_loss);
        activity.cpu_samples += u64::from(is_cpu_sample);
        pool.gaps.add_sample(time, 0, latest_loss);
        pool.cpu_samples += u64::from(is_cpu_sample);
        activity.pool_samples_seen = pool.gaps.activity;
    }

    /// Takes a wait. Each thread's waits come in order, but later than its samples.
    pub fn wait(
        &mut self,
        recording: &Recording,
        thread: ThreadId,
        wait: Wait,
        selection: Selection,
    ) {
        let shown_source = recording.capture(recording.current_capture()).wait_source();
        if wait.source != shown_source || wait.ending == WaitEnd::DurationOnly {
            return;
        }
        // Without its wake-up or its switch-in, a wait lasts until the thread's next record. That
        // says little if records were lost, or if work leaves no samples.
        let is_doubtful = wait.ending == WaitEnd::Estimate
            && wait.woken.is_none()
            && (wait.end == self.latest_loss || !self.has_cpu_samples);
        let Some((activity, pool)) = self.look_up(recording, thread, selection) else { return };
        if activity.waits.is_empty() {
            let first = recording.threads.get(thread).first_record().unwrap_or(wait.start);
            (activity.waits.first, activity.waits.last) = (first, first);
        }
        activity.run_until(wait.start);
        let log = &mut activity.waits;
        log.activity += 1;
        if wait.ending != WaitEnd::Unfinished {
            log.last = log.last.max(wait.end);
        }
        if !wait.state.is_runnable() && !is_doubtful {
            let pause = Pause {
                start: wait.start,
                end: wait.runnable_from(),
                activity_before: log.activity,
                pool_samples: 0,
                wait: Some(wait),
            };
            log.add(pause);
            let blocked_time = pool.blocked_time.entry(wait.stack).or_default();
            *blocked_time = blocked_time.saturating_add(pause.length());
        }
    }

    /// Call this before the waits that the loss cuts short are passed on.
    pub fn records_lost(&mut self, time: u64) {
        self.latest_loss = time;
    }

    /// Ends the capture, and gives the selected threads' pauses that are stalls.
    pub fn stalled_threads(&mut self, recording: &Recording) -> Vec<StalledThread> {
        for (&thread, activity) in &mut self.threads {
            if !activity.waits.is_empty() {
                let last_seen = recording.threads.get(thread).last_seen();
                activity.run_until(last_seen);
            }
        }
        let mut stalled = rules::stalled_threads(self, &recording.stacks);
        stalled.retain(|stalled| self.threads[&stalled.thread].is_selected);
        stalled
    }

    /// Drops all that is known of `threads`, which are sorted. Their ids will be used again.
    pub fn forget(&mut self, threads: &[ThreadId]) {
        let is_forgotten = |thread: ThreadId| threads.binary_search(&thread).is_ok();
        self.threads.retain(|&thread, _| !is_forgotten(thread));
        for wait in self.waits_mut() {
            if wait.waker().is_some_and(is_forgotten) {
                wait.woken = None;
            }
        }
    }

    /// Shows `visit` every stack that is kept. It may give them new ids.
    pub fn visit_stacks(&mut self, visit: &mut dyn FnMut(&mut StackId)) {
        // The order of the visits decides the new ids, so it must not be that of a hash table.
        let mut threads: Vec<_> = self.threads.iter_mut().collect();
        threads.sort_unstable_by_key(|(thread, _)| **thread);
        let pauses = threads.into_iter().flat_map(|(_, activity)| &mut activity.waits.longest);
        let waits = pauses.filter_map(|pause| pause.wait.as_mut());
        waits.flat_map(Wait::stacks_mut).for_each(&mut *visit);
        for pool in &mut self.pools {
            let mut times: Vec<_> = pool.blocked_time.drain().collect();
            // Only the main places matter, and keeping all would keep every stack alive.
            times.sort_unstable_by_key(|&(stack, time)| (std::cmp::Reverse(time), stack));
            times.truncate(pauses::PAUSES_KEPT);
            times.iter_mut().for_each(|(stack, _)| visit(stack));
            pool.blocked_time.extend(times);
        }
    }

    fn waits_mut(&mut self) -> impl Iterator<Item = &mut Wait> {
        let pauses = self.threads.values_mut().flat_map(|activity| &mut activity.waits.longest);
        pauses.filter_map(|pause| pause.wait.as_mut())
    }

    /// A thread's logs and its pool. `None` for what is no single thread, such as the idle task.
    fn look_up(
        &mut self,
        recording: &Recording,
        id: ThreadId,
        selection: Selection,
    ) -> Option<(&mut ThreadActivity, &mut Pool)> {
        let thread = recording.threads.get(id);
        if !matches!(thread.identity, Identity::Task(_) | Identity::Named(_)) {
            return None;
        }
        let activity = self.threads.entry(id).or_default();
        activity.is_selected |= selection != Selection::Rejected;
        if activity.pool.is_none() || activity.comm != thread.comm() {
            thread.comm().clone_into(&mut activity.comm);
            let name = thread.name();
            let name = without_trailing_number(&name).as_bytes();
            let has_room =
                self.pool_names.len() < MOST_POOLS || self.pool_names.find(name).is_some();
            let pool = self.pool_names.intern(if has_room { name } else { b"" });
            self.pools.resize_with(self.pool_names.len(), Pool::default);
            activity.pool = Some(pool);
            activity.pool_samples_seen = self.pools[pool].gaps.activity;
        }
        let pool = &mut self.pools[activity.pool?];
        Some((activity, pool))
    }
}

impl ThreadActivity {
    /// Notes that the thread ran from the end of its last wait until `time`.
    fn run_until(&mut self, time: u64) {
        let running = time.saturating_sub(self.waits.last);
        self.running_time += running;
        self.waits.activity += running / 1_000_000;
        self.waits.last += running;
    }
}
