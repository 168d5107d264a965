//! Feeds the scheduler's events to each thread's [`Waiting`](crate::profile::waits::Waiting), and
//! keeps the waits that come of them.

use super::Collector;
use crate::profile::threads::Identity;
use crate::profile::waits::State;
use crate::profile::{Fields, Observation, Recording, Store, ThreadId, Wait, WaitEnd};
use crate::record::Layout;
use crate::symbols::{Category, KernelEntry};

impl<S: Store> Collector<S> {
    pub(super) fn follow_scheduler(
        &mut self,
        thread: ThreadId,
        seen: Observation,
        layout: Layout,
        is_wanted: bool,
    ) {
        let Recording { events, threads, stacks, .. } = &self.recording;
        let (columns, fields) = (&events.get(seen.event).columns, Fields(&self.packed));
        let task = |key| threads.find(columns.integer(fields, key)?);
        let mut next = None;
        let state = (layout == Layout::Switch)
            .then(|| columns.get(fields, "prev_state"))
            .flatten()
            .and_then(State::of);
        let ended = match state {
            Some(state) => {
                // In a container, the payload's ids are not those that perf prints.
                let tid = threads.get(thread).tid();
                next = task("next_pid")
                    .filter(|_| tid < 0 || columns.integer(fields, "prev_pid") == Some(tid));
                let waiting = &mut self.activities[thread.index()].waiting;
                waiting.switch_out(seen.time, state, seen.stack, is_wanted)
            }
            _ => {
                if let Some(sleeper) = (layout == Layout::Wakeup).then(|| task("pid")).flatten() {
                    // An interrupt runs on whichever thread it finds.
                    let mut kernel = stacks
                        .walk(seen.stack)
                        .take_while(|frame| frame.category == Category::Kernel);
                    let is_interrupt =
                        kernel.any(|frame| frame.kernel_entry == KernelEntry::Interrupt);
                    self.activities[sleeper.index()]
                        .waiting
                        .wake(seen.time, (!is_interrupt).then_some(thread));
                }
                self.activities[thread.index()]
                    .waiting
                    .seen_running(seen.time, layout == Layout::Counter)
            }
        };
        self.keep_wait(thread, ended);
        if let Some(next) = next {
            self.end_wait(next, seen.time, WaitEnd::Exact);
        }
    }

    pub(super) fn end_wait(&mut self, thread: ThreadId, time: u64, ending: WaitEnd) {
        let ended = self.activities[thread.index()].waiting.end(time, ending);
        self.keep_wait(thread, ended);
    }

    pub(super) fn keep_wait(&mut self, thread: ThreadId, wait: Option<Wait>) {
        let Some(mut wait) = wait else { return };
        // Its true end may be among the lost records.
        if wait.ending == WaitEnd::Exact && self.latest_loss.is_some_and(|loss| loss > wait.start) {
            wait.ending = WaitEnd::Estimate;
        }
        let Recording { settings, threads, counts, .. } = &mut self.recording;
        let thread_details = threads.get(thread);
        let is_alive = thread_details.died.is_none_or(|died| wait.start < died);
        let is_empty = wait.ending == WaitEnd::Unfinished && wait.length() == 0;
        if !matches!(thread_details.identity, Identity::Task(_)) || !is_alive || is_empty {
            return;
        }
        let mut span = None;
        for (start, end) in settings.filter.clip(wait.start, wait.end) {
            counts.scheduler_waits += 1;
            // In a system-wide recording, an end that is not printed did not happen.
            if wait.ending == WaitEnd::Estimate
                || (wait.ending == WaitEnd::Unfinished && !threads.has_idle_task())
            {
                counts.estimated_waits.add(1, self.line);
            }
            self.store.wait(thread, Wait { start, end, ..wait });
            span = Some((span.map_or(start, |(first, _)| start.min(first)), end));
        }
        if let Some((start, end)) = span {
            self.recording.include_time(start);
            self.recording.include_time(end);
        }
    }

    /// An `offcpu-time` sample with a real time was taken when its wait ended.
    pub(super) fn summed_wait(
        &mut self,
        thread: ThreadId,
        seen: Observation,
        has_time: bool,
        is_wanted: bool,
    ) {
        let Some(length) = seen.period.filter(|_| is_wanted) else { return };
        let (start, end, ending) = match has_time {
            true => (seen.time.saturating_sub(length), seen.time, WaitEnd::Exact),
            false => (0, length, WaitEnd::Unplaced),
        };
        if has_time {
            self.recording.include_time(start);
        }
        self.recording.counts.summed_waits += 1;
        let (state, stack) = (State::BLOCKED, seen.stack);
        self.store
            .wait(thread, Wait { start, end, ending, state, woken: None, stack, is_summed: true });
    }
}
