//! Finds out when each thread is off the CPU, and why.
//!
//! A [`Wait`](crate::model::Wait) is put together from up to three moments:
//!
//! ```text
//! switch-out ──── blocked ────▶ wake-up ──── runnable ────▶ switch-in
//! ```
//!
//! | Moment | Known from |
//! |---|---|
//! | Switch-out | `sched_switch`, which has the state and the stack, or a `PERF_RECORD_SWITCH OUT` |
//! | Wake-up | `sched_waking` or `sched_wakeup`, which is a sample of the *waker* |
//! | Switch-in | `PERF_RECORD_SWITCH IN`, or the `next_pid` of another thread's `sched_switch` |
//!
//! The `PERF_RECORD_SWITCH` records are called *switch records* here, and `sched_switch` is *the
//! tracepoint*. Without it, a sample of `context-switches` gives a switch record its stack.
//! If no switch-in was recorded, the thread's next sample ends the wait, and that end is
//! marked as an estimate. A preempted thread needs no wake-up, and is runnable throughout.
//!
//! [`WaitTracker`] hands each record to the thread that it concerns, and `thread_waits` joins them into
//! waits, which then go to the sink. `asleep` covers the waits that began before the recording did.
//! `stated` covers recordings whose samples give a wait's length outright. Both sorts of waits are
//! stored, and `Capture::wait_source` says in the end which sort counts.

mod asleep;
mod stated;
mod thread_waits;

pub use stated::{StatedWait, may_state_wait};

use foldhash::HashMap;

use self::asleep::EarlierThreads;
use self::thread_waits::{Hold, ThreadWaits, TooLate, TrackedWait};
use crate::collect::context::{SampleContext, Selection};
use crate::collect::sink::Sink;
use crate::model::{Identity, PerThread, Recording, StackId, State, ThreadId};
use crate::model::{Wait, WaitEnd, WaitSource, Wakeup};
use crate::record::{EventKind, SampleId};

/// Turns the scheduler's events into waits.
#[derive(Default)]
pub struct WaitTracker {
    threads: PerThread<ThreadWaits>,
    /// In a container, payloads have the host's ids and record lines the container's. Each
    /// `sched_switch` shows both for one thread. `None` for as long as they agree.
    host_ids: Option<HashMap<i32, ThreadId>>,
    /// Whether any record of the scheduler has come. Until then, no sample can end a wait.
    is_active: bool,
    /// Whether `sched_switch` is known to be recorded, so that it is worth waiting for.
    has_tracepoints: bool,
    /// Whether the current capture has `PERF_RECORD_SWITCH` records.
    has_switch_records: bool,
    pub earlier: EarlierThreads,
}

impl WaitTracker {
    /// Takes any sample that has a time. `state` is that of a `sched_switch`.
    pub fn sample(&mut self, sink: &mut Sink, sample: &SampleContext<'_>, state: Option<State>) {
        let SampleContext { resolved: sample, thread, fields, selection, .. } = *sample;
        let recording = sink.recording();
        let event = recording.events.get(sample.event);
        if event.counts_switches {
            return self.threads.get_mut(thread).switch_sample(sample.time, sample.stack);
        }
        self.is_active |= event.kind.is_scheduler();
        if !self.is_active {
            return;
        }
        let id = |key| event.columns.integer(fields, key);
        if let Some(state) = state {
            self.learn_host_id(recording, thread, id("prev_pid"));
            let wait =
                TrackedWait::new(sample.time, state, sample.stack, selection, sink.position());
            self.has_tracepoints = true;
            let outcome = self.threads.get_mut(thread).switch_tracepoint(wait);
            if let Some(next) = self.find(recording, id("next_pid")) {
                self.threads.get_mut(next).switch_in(sample.time);
            }
            count_if_late(sink, outcome, selection);
            return self.release(sink, thread, self.usual_hold());
        }
        let mut outcome = Ok(());
        if event.kind.is_wakeup() {
            // An interrupt runs on whichever thread it finds, and that thread is not the waker.
            let waker =
                if recording.stacks.is_in_interrupt(sample.stack) { None } else { Some(thread) };
            let wakeup = Wakeup { time: sample.time, waker, stack: sample.stack };
            let (tid, is_waking) = (id("pid"), event.kind == EventKind::Waking);
            if let Some(sleeper) = self.find(recording, tid) {
                let may_be_early = is_waking && sleeper != thread;
                outcome = self.threads.get_mut(sleeper).wake(wakeup, may_be_early);
            } else if let Some(tid) = tid
                && is_waking
                && self.host_ids.is_none()
            {
                self.earlier.note_wakeup(tid, wakeup);
            }
        }
        let waits = self.threads.get_mut(thread);
        if event.kind.is_syscall() {
            waits.forget_early_wakeup();
        }
        waits.running(sample.time, event.kind.is_tracepoint());
        count_if_late(sink, outcome, selection);
    }

    fn learn_host_id(&mut self, recording: &Recording, thread: ThreadId, host_id: Option<i32>) {
        let (known, Some(host_id)) = (recording.threads.get(thread), host_id) else { return };
        match known.identity {
            Identity::Task(tid) if tid != host_id || self.host_ids.is_some() => {
                self.host_ids.get_or_insert_default().insert(host_id, thread);
            }
            // perf prints 0 for a thread outside its container.
            Identity::Idle(_) if host_id != 0 => _ = self.host_ids.get_or_insert_default(),
            _ => {}
        }
    }

    /// The thread that a payload means by `id`.
    fn find(&self, recording: &Recording, id: Option<i32>) -> Option<ThreadId> {
        match &self.host_ids {
            Some(host_ids) => host_ids.get(&id?).copied(),
            None => recording.threads.find(id?),
        }
    }

    /// Takes a `PERF_RECORD_SWITCH OUT`.
    pub fn switch_out(
        &mut self,
        sink: &mut Sink,
        thread: ThreadId,
        time: u64,
        preempted: bool,
        selection: Selection,
    ) {
        (self.is_active, self.has_switch_records) = (true, true);
        sink.recording_mut().counts.has_switch_records = true;
        let state = if preempted { State::RUNNABLE } else { State::BLOCKED };
        let wait = TrackedWait::new(time, state, StackId::EMPTY, selection, sink.position());
        self.threads.get_mut(thread).switch_record(wait);
        self.release(sink, thread, self.usual_hold());
    }

    /// Takes a `PERF_RECORD_SWITCH IN`.
    pub fn switch_in(
        &mut self,
        sink: &mut Sink,
        thread: ThreadId,
        time: u64,
        selection: Selection,
    ) {
        let known = sink.recording().threads.get(thread);
        let is_first_record = known.first_record() == Some(time) && known.last_seen() == time;
        if is_first_record && self.threads.get_mut(thread).all().next().is_none() {
            self.add_first_wait(sink, thread, time, selection);
        }
        self.threads.get_mut(thread).switch_in(time);
    }

    /// Passes on the wait before a thread's first switch-in, unless the thread is new.
    fn add_first_wait(
        &mut self,
        sink: &mut Sink,
        thread: ThreadId,
        end: u64,
        selection: Selection,
    ) {
        let start = self.earlier.watched_since.unwrap_or(end);
        if start >= end {
            return;
        }
        if self.earlier.may_be_missing(sink.recording()) {
            sink.recording_mut().counts.lacks_sleeping_threads = true;
        }
        if self.earlier.was_there(sink.recording(), thread) {
            let by_tid = self.earlier.take_wakeup(sink.recording().threads.get(thread).tid());
            let woken = self.threads.get_mut(thread).take_early_wakeup().or(by_tid);
            let wait = Wait { woken, ..wait_without_stack(start, end, WaitEnd::Exact) };
            sink.recording_mut().counts.has_switch_records = true;
            sink.wait(thread, wait, selection, sink.position());
        }
    }

    /// Gives each thread that perf listed, but that never ran, one wait until the capture's `end`.
    pub fn add_waits_of_idle_threads(&mut self, sink: &mut Sink, end: u64) {
        let earlier = std::mem::take(&mut self.earlier);
        let Some(start) = earlier.watched_since else { return };
        // Without switch records, a thread can run and leave no trace.
        if !std::mem::take(&mut self.has_switch_records) {
            return;
        }
        if earlier.may_be_missing(sink.recording()) && earlier.is_attached(sink.recording()) {
            sink.recording_mut().counts.lacks_sleeping_threads = true;
        }
        for thread in earlier.never_ran(sink.recording()) {
            let threads = &sink.recording().threads;
            let (pid, known) = (threads.process(thread).pid, threads.get(thread));
            let id = SampleId { pid: Some(pid), tid: Some(known.tid()), ..SampleId::default() };
            let selection = sink.select(thread, id, known.comm());
            let wait = wait_without_stack(start, end, WaitEnd::Unfinished);
            sink.wait(thread, wait, selection, sink.position());
            if sink.recording().threads.get(thread).is_in_result {
                sink.recording_mut().never_ran.push(thread);
            }
        }
    }

    /// Ends a thread's wait, if it is in one, and passes on those that are complete. A thread's
    /// `sched_switch` can be printed even after its exit.
    pub fn close(&mut self, sink: &mut Sink, thread: ThreadId, time: u64, ending: WaitEnd) {
        if self.threads.get(thread).is_some() {
            self.threads.get_mut(thread).end(time, ending);
            self.release(sink, thread, Hold { latest: false, ..self.usual_hold() });
            self.threads.get_mut(thread).reset();
        }
    }

    /// Passes on all of a thread's ended waits.
    pub fn release_all(&mut self, sink: &mut Sink, thread: ThreadId) {
        if self.threads.get(thread).is_some() {
            self.release(sink, thread, Hold::NOTHING);
        }
    }

    fn usual_hold(&self) -> Hold {
        Hold { latest: true, incomplete: self.has_tracepoints }
    }

    fn release(&mut self, sink: &mut Sink, thread: ThreadId, hold: Hold) {
        while let Some(tracked) = self.threads.get_mut(thread).release(hold) {
            if is_real_wait(sink.recording(), thread, &tracked) {
                sink.wait(thread, tracked.wait, tracked.selection, tracked.position);
            }
        }
    }

    /// The next capture has ids of its own.
    pub fn start_capture(&mut self) {
        (self.host_ids, self.has_tracepoints) = (None, false);
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.threads.values_mut().flat_map(ThreadWaits::stacks_mut).chain(self.earlier.stacks_mut())
    }
}

fn wait_without_stack(start: u64, end: u64, ending: WaitEnd) -> Wait {
    let (state, stack, source) = (State::BLOCKED, StackId::EMPTY, WaitSource::Scheduler);
    Wait { start, end, ending, state, woken: None, stack, source }
}

fn count_if_late(sink: &mut Sink, outcome: Result<(), TooLate>, selection: Selection) {
    if outcome.is_err() && selection == Selection::Selected {
        let position = sink.position();
        sink.recording_mut().counts.late_scheduler_samples.add(1, position);
    }
}

/// A thread's last switch, after its exit, starts no wait.
fn is_real_wait(recording: &Recording, thread: ThreadId, tracked: &TrackedWait) -> bool {
    let (thread, wait) = (recording.threads.get(thread), &tracked.wait);
    matches!(thread.identity, Identity::Task(_))
        && !wait.state.is_dead(wait.ending != WaitEnd::Unfinished)
        && thread.exit_time.is_none_or(|exit| wait.start < exit)
}
