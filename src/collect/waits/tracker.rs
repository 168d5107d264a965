//! Passes the scheduler's events to the threads that they concern.

use foldhash::HashMap;

use super::thread_waits::{Hold, ThreadWaits, TooLate, TrackedWait};
use crate::collect::context::{SampleContext, Selection};
use crate::collect::sink::Sink;
use crate::model::{Identity, PerThread, Recording, StackId, State, ThreadId};
use crate::model::{WaitEnd, Wakeup};
use crate::record::EventKind;
use crate::store::Store;

/// Turns the scheduler's events into waits.
#[derive(Default)]
pub struct WaitTracker {
    threads: PerThread<ThreadWaits>,
    /// In a container, payloads have the host's ids and record lines the container's. Each
    /// `sched_switch` shows both for one thread. `None` for as long as they agree.
    host_ids: Option<HashMap<i32, ThreadId>>,
    /// Whether the scheduler has been heard of. Until then, samples need no look.
    is_active: bool,
    /// Whether `sched_switch` is known to be recorded, so that it is worth waiting for.
    has_tracepoints: bool,
}

impl WaitTracker {
    /// Takes any sample that has a time. `state` is that of a `sched_switch`.
    pub fn sample<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        sample: &SampleContext<'_>,
        state: Option<State>,
    ) {
        let SampleContext { resolved: sample, thread, fields, selection, .. } = *sample;
        let recording = sink.recording();
        let event = recording.events.get(sample.event);
        self.is_active |= event.kind.is_scheduler();
        if !self.is_active {
            return;
        }
        let id = |key| event.columns.integer(fields, key);
        if let Some(state) = state {
            self.learn_host_id(recording, thread, id("prev_pid"));
            let wait = TrackedWait::new(sample.time, state, sample.stack, selection, sink.line());
            self.has_tracepoints = true;
            let outcome = self.threads.get_mut(thread).switch_tracepoint(wait);
            if let Some(next) = self.find(recording, id("next_pid")) {
                self.threads.get_mut(next).switch_in(sample.time);
            }
            count_if_late(sink, outcome, selection);
            return self.release(sink, thread, self.usual_hold());
        }
        let mut outcome = Ok(());
        if event.kind.is_wakeup()
            && let Some(sleeper) = self.find(recording, id("pid"))
        {
            // An interrupt runs on whichever thread it finds.
            let waker = Some(thread).filter(|_| !recording.stacks.is_in_interrupt(sample.stack));
            let may_be_early = event.kind == EventKind::Waking && sleeper != thread;
            let wakeup = Wakeup { time: sample.time, waker, stack: sample.stack };
            outcome = self.threads.get_mut(sleeper).wake(wakeup, may_be_early);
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
    pub fn switch_out<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        time: u64,
        preempted: bool,
        selection: Selection,
    ) {
        self.is_active = true;
        sink.recording_mut().counts.has_switch_records = true;
        let state = if preempted { State::RUNNABLE } else { State::BLOCKED };
        let wait = TrackedWait::new(time, state, StackId::EMPTY, selection, sink.line());
        self.threads.get_mut(thread).switch_record(wait);
        self.release(sink, thread, self.usual_hold());
    }

    /// Takes a `PERF_RECORD_SWITCH IN`.
    pub fn switch_in(&mut self, thread: ThreadId, time: u64) {
        self.threads.get_mut(thread).switch_in(time);
    }

    /// Ends a thread's wait, if it is in one, and passes on those that are complete. A thread's
    /// `sched_switch` can be printed even after its exit.
    pub fn close<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        time: u64,
        ending: WaitEnd,
    ) {
        if self.threads.get(thread).is_some() {
            self.threads.get_mut(thread).end(time, ending);
            self.release(sink, thread, Hold { latest: false, ..self.usual_hold() });
            self.threads.get_mut(thread).reset();
        }
    }

    /// Passes on all of a thread's ended waits.
    pub fn release_all<S: Store>(&mut self, sink: &mut Sink<S>, thread: ThreadId) {
        if self.threads.get(thread).is_some() {
            self.release(sink, thread, Hold::NOTHING);
        }
    }

    fn usual_hold(&self) -> Hold {
        Hold { latest: true, incomplete: self.has_tracepoints }
    }

    fn release<S: Store>(&mut self, sink: &mut Sink<S>, thread: ThreadId, hold: Hold) {
        while let Some(tracked) = self.threads.get_mut(thread).release(hold) {
            if is_real_wait(sink.recording(), thread, &tracked) {
                sink.wait(thread, tracked.wait, tracked.selection, tracked.line);
            }
        }
    }

    /// The threads that unfinished waits refer to.
    pub fn threads_in_use<'a>(
        &'a self,
        recording: &'a Recording,
    ) -> impl Iterator<Item = ThreadId> {
        self.threads.iter().flat_map(move |(thread, waits)| {
            let wanted = waits.all().filter(move |tracked| {
                tracked.selection != Selection::Rejected && is_real_wait(recording, thread, tracked)
            });
            let wakers = wanted.flat_map(move |tracked| [Some(thread), tracked.wait.waker()]);
            wakers.chain([waits.early_waker()]).flatten()
        })
    }

    /// Drops all that is known of `threads`, which are sorted.
    pub fn forget(&mut self, threads: &[ThreadId]) {
        threads.iter().for_each(|&thread| _ = self.threads.take(thread));
        if let Some(host_ids) = &mut self.host_ids {
            host_ids.retain(|_, thread| threads.binary_search(thread).is_err());
        }
    }

    /// The next capture has ids of its own.
    pub fn start_capture(&mut self) {
        (self.host_ids, self.has_tracepoints) = (None, false);
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.threads.values_mut().flat_map(ThreadWaits::stacks_mut)
    }
}

fn count_if_late<S: Store>(sink: &mut Sink<S>, outcome: Result<(), TooLate>, selection: Selection) {
    if outcome.is_err() && selection == Selection::Selected {
        let line = sink.line();
        sink.recording_mut().counts.late_scheduler_samples.add(1, line);
    }
}

/// A thread's last switch, after its exit, starts no wait.
fn is_real_wait(recording: &Recording, thread: ThreadId, tracked: &TrackedWait) -> bool {
    let (thread, wait) = (recording.threads.get(thread), &tracked.wait);
    matches!(thread.identity, Identity::Task(_))
        && !wait.state.is_dead(wait.ending != WaitEnd::Unfinished)
        && thread.exit_time.is_none_or(|exit| wait.start < exit)
}
