//! Finds out when each thread is off the CPU, and why.
//!
//! `sched_switch` knows the state and the stack. Switch records know every switch-in, even in a
//! recording of one process. One switch can be reported by both, and is then one wait.

use super::sink::{Selection, Sink};
use crate::model::{EventKind, Fields, PerThread, Recording, StackId, State, ThreadId};
use crate::model::{Wait, WaitEnd, WaitSource};
use crate::store::{ResolvedSample, Store};

/// The longest that a switch record follows the `sched_switch` of the same switch, or that a
/// counter's sample falls between the two.
const SAME_SWITCH_NS: u64 = 50_000;

/// A wait whose end has not come yet.
#[derive(Clone, Copy)]
struct OpenWait {
    wait: Wait,
    /// What the filter made of the switch-out.
    selection: Selection,
    has_tracepoint: bool,
    has_record: bool,
}

/// Turns the scheduler's events into waits.
#[derive(Default)]
pub struct WaitTracker {
    threads: PerThread<Option<OpenWait>>,
    /// When perf last lost records.
    latest_loss: Option<u64>,
    /// Whether any thread has left the CPU. Until then, samples need no look.
    has_switches: bool,
}

impl OpenWait {
    fn new(start: u64, state: State, stack: StackId, selection: Selection) -> Self {
        let (ending, source) = (WaitEnd::Unfinished, WaitSource::Scheduler);
        let wait = Wait { start, end: start, ending, state, woken: None, stack, source };
        Self { wait, selection, has_tracepoint: false, has_record: false }
    }
}

impl WaitTracker {
    /// Takes any sample that has a time.
    pub fn sample<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        sample: ResolvedSample,
        fields: Fields<'_>,
        selection: Selection,
    ) {
        let Recording { events, threads, stacks, .. } = &sink.recording;
        let event = events.get(sample.event);
        self.has_switches |= event.kind == EventKind::Switch;
        if !self.has_switches {
            return;
        }
        let task = |key| threads.find(event.columns.integer(fields, key)?);
        if event.kind == EventKind::Switch
            && let Some(state) = event.columns.get(fields, "prev_state").and_then(State::of)
        {
            // In a container, the payload's ids are not those that perf prints.
            let tid = threads.get(thread).tid();
            let has_same_ids = tid < 0 || event.columns.integer(fields, "prev_pid") == Some(tid);
            let next = task("next_pid").filter(|_| has_same_ids);
            self.switch_out(
                sink,
                thread,
                OpenWait::new(sample.time, state, sample.stack, selection),
            );
            if let Some(next) = next {
                self.end(sink, next, sample.time, WaitEnd::Exact);
            }
            return;
        }
        if event.kind == EventKind::Wakeup
            && let Some(sleeper) = task("pid")
        {
            // An interrupt runs on whichever thread it finds.
            let mut kernel = stacks
                .walk(sample.stack)
                .take_while(|frame| frame.category == crate::symbols::Category::Kernel);
            let is_interrupt =
                kernel.any(|frame| frame.kernel_entry == crate::symbols::KernelEntry::Interrupt);
            self.wake(sleeper, sample.time, (!is_interrupt).then_some(thread));
        }
        // A thread that has a sample is running.
        let slack = if event.kind.is_tracepoint() { 0 } else { SAME_SWITCH_NS };
        if self
            .threads
            .get_mut(thread)
            .is_some_and(|open| sample.time >= open.wait.start.saturating_add(slack))
        {
            self.end(sink, thread, sample.time, WaitEnd::Estimate);
        }
    }

    /// Takes a sample of `offcpu-time`. One with a real time was taken when its wait ended.
    pub fn off_cpu_sample<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        sample: ResolvedSample,
        has_time: bool,
        selection: Selection,
    ) {
        let Some(length) = sample.period else { return };
        let (start, end, ending) = match has_time {
            true => (sample.time.saturating_sub(length), sample.time, WaitEnd::Exact),
            false => (0, length, WaitEnd::DurationOnly),
        };
        let (state, stack, source) = (State::BLOCKED, sample.stack, WaitSource::OffCpuEvent);
        sink.wait(
            thread,
            Wait { start, end, ending, state, woken: None, stack, source },
            selection,
        );
    }

    /// Takes a `PERF_RECORD_SWITCH OUT`.
    pub fn switch_out_record<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        time: u64,
        preempted: bool,
        selection: Selection,
    ) {
        self.has_switches = true;
        sink.recording.counts.has_switch_records = true;
        if let Some(open) = self.threads.get_mut(thread).as_mut().filter(|open| !open.has_record) {
            open.has_record = true;
            return;
        }
        self.end(sink, thread, time, WaitEnd::Estimate);
        let state = if preempted { State::RUNNABLE } else { State::BLOCKED };
        let open = OpenWait::new(time, state, StackId::EMPTY, selection);
        *self.threads.get_mut(thread) = Some(OpenWait { has_record: true, ..open });
    }

    /// Takes the wait that a `sched_switch` starts.
    fn switch_out<S: Store>(&mut self, sink: &mut Sink<S>, thread: ThreadId, new: OpenWait) {
        if let Some(open) = self.threads.get_mut(thread)
            && !open.has_tracepoint
            && new.wait.start.abs_diff(open.wait.start) <= SAME_SWITCH_NS
        {
            (open.wait.state, open.wait.stack, open.has_tracepoint) =
                (new.wait.state, new.wait.stack, true);
            return;
        }
        self.end(sink, thread, new.wait.start, WaitEnd::Estimate);
        *self.threads.get_mut(thread) = Some(OpenWait { has_tracepoint: true, ..new });
    }

    /// The first wake-up counts: `sched_waking` comes before `sched_wakeup`, and only it is sure
    /// to run on the waker.
    fn wake(&mut self, sleeper: ThreadId, time: u64, waker: Option<ThreadId>) {
        if let Some(open) = self.threads.get_mut(sleeper)
            && !open.wait.state.is_runnable()
        {
            open.wait.woken.get_or_insert((time, waker));
        }
    }

    pub fn records_lost(&mut self, time: u64) {
        self.latest_loss = Some(time);
    }

    /// Ends a thread's wait, if it is in one.
    pub fn end<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        time: u64,
        mut ending: WaitEnd,
    ) {
        let Some(OpenWait { wait, selection, .. }) = self.threads.take(thread) else { return };
        // The true end may be among the lost records.
        if ending == WaitEnd::Exact && self.latest_loss.is_some_and(|loss| loss > wait.start) {
            ending = WaitEnd::Estimate;
        }
        let exit_time = sink.recording.threads.get(thread).exit_time;
        let is_alive = !wait.state.is_dead() && exit_time.is_none_or(|exit| wait.start < exit);
        let has_length = time > wait.start || (time == wait.start && ending != WaitEnd::Unfinished);
        if is_alive && has_length {
            sink.wait(thread, Wait { end: time, ending, ..wait }, selection);
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.threads.values_mut().flatten().map(|open| &mut open.wait.stack)
    }
}
