//! One thread's waits, as a state machine.
//!
//! `sched_switch` knows the state and the stack. Switch records know every switch-in, even in a
//! recording of one process. One switch can be reported by both, and is then one wait.
//!
//! With deferred call chains, perf prints a sample only when its thread is back in user code. So a
//! switch or a wake-up can come after the end of its wait, and ended waits are held back for a while.

use std::collections::VecDeque;

use crate::collect::context::Selection;
use crate::model::{StackId, State, ThreadId, Wait, WaitEnd, WaitSource, Wakeup};

/// The longest that a switch record and the `sched_switch` of the same switch lie apart, or that a
/// counter's sample falls between the two.
const SAME_SWITCH_NS: u64 = 50_000;

/// A wake-up this soon before a switch-out met the thread on its way off the CPU.
const LEAVING_NS: u64 = 20_000;

/// A wait that later records may still add to.
#[derive(Clone, Copy)]
pub struct TrackedWait {
    pub wait: Wait,
    /// What the filter made of the switch-out.
    pub selection: Selection,
    /// The line of the switch-out.
    pub line: u64,
    has_tracepoint: bool,
    has_record: bool,
    /// Whether its wake-up came before its start, and so may not be its own.
    is_woken_early: bool,
}

#[derive(Default)]
pub struct ThreadWaits {
    open: Option<TrackedWait>,
    /// The oldest first.
    ended: VecDeque<TrackedWait>,
    /// A wake-up that found the thread running.
    early_wakeup: Option<Wakeup>,
    /// The latest switch-in that ended no wait.
    spare_switch_in: Option<u64>,
}

impl TrackedWait {
    pub fn new(start: u64, state: State, stack: StackId, selection: Selection, line: u64) -> Self {
        let (ending, source) = (WaitEnd::Unfinished, WaitSource::Scheduler);
        let wait = Wait { start, end: start, ending, state, woken: None, stack, source };
        Self {
            wait,
            selection,
            line,
            has_tracepoint: false,
            has_record: false,
            is_woken_early: false,
        }
    }

    /// Takes a wake-up that may have come while the thread was leaving the CPU.
    fn wake_early(&mut self, wakeup: Wakeup) {
        let lead = self.wait.start.checked_sub(wakeup.time);
        if lead.is_some_and(|lead| lead <= LEAVING_NS) && self.can_be_woken() {
            (self.wait.woken, self.is_woken_early) = (Some(wakeup), true);
        }
    }

    fn can_be_woken(&self) -> bool {
        !self.wait.state.is_runnable() && self.wait.woken.is_none()
    }
}

impl ThreadWaits {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &TrackedWait> {
        self.ended.iter().chain(&self.open)
    }

    pub fn all_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut TrackedWait> {
        self.ended.iter_mut().chain(&mut self.open)
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let waits = self.ended.iter_mut().chain(&mut self.open);
        let early = self.early_wakeup.iter_mut().map(|wakeup| &mut wakeup.stack);
        waits.flat_map(|tracked| tracked.wait.stacks_mut()).chain(early)
    }

    pub fn early_waker(&self) -> Option<ThreadId> {
        self.early_wakeup?.waker
    }

    /// Takes the oldest ended wait, if more than `held` have ended.
    pub fn release(&mut self, held: usize) -> Option<TrackedWait> {
        if self.ended.len() > held { self.ended.pop_front() } else { None }
    }

    /// Takes a `PERF_RECORD_SWITCH OUT`.
    pub fn switch_record(&mut self, new: TrackedWait) {
        match &mut self.open {
            Some(open) if !open.has_record => open.has_record = true,
            _ => self.start(TrackedWait { has_record: true, ..new }),
        }
    }

    /// Takes a `sched_switch` away from this thread.
    pub fn switch_tracepoint(&mut self, new: TrackedWait) {
        let start = new.wait.start;
        let is_late =
            self.all().next_back().is_some_and(|last| last.has_record && last.wait.start > start);
        let next = self.ended.iter_mut().find(|known| known.wait.start >= start);
        let open = self
            .open
            .as_mut()
            .filter(|open| open.wait.start.saturating_add(SAME_SWITCH_NS) >= start);
        match next.filter(|next| !next.has_tracepoint).or(open.filter(|open| !open.has_tracepoint))
        {
            Some(known) => {
                let Wait { state, stack, .. } = new.wait;
                let woken = known.wait.woken.filter(|_| !state.is_runnable());
                known.wait =
                    Wait { start: start.min(known.wait.start), state, stack, woken, ..known.wait };
                // A switch record lacks the CPU unless that was recorded for all events.
                known.selection = known.selection.min(new.selection);
                known.has_tracepoint = true;
            }
            // Its wait is known from the records, and was passed on.
            None if is_late => {}
            None => self.start(TrackedWait { has_tracepoint: true, ..new }),
        }
    }

    fn start(&mut self, mut new: TrackedWait) {
        self.end(new.wait.start, WaitEnd::Estimate);
        self.early_wakeup.take().inspect(|&wakeup| new.wake_early(wakeup));
        self.open = Some(new);
        if let Some(time) = self.spare_switch_in.take().filter(|&time| time > new.wait.start) {
            self.end(time, WaitEnd::Exact);
        }
    }

    pub fn switch_in(&mut self, time: u64) {
        match self.open {
            Some(open) if open.wait.start <= time => self.end(time, WaitEnd::Exact),
            _ => self.spare_switch_in = Some(time),
        }
    }

    /// Takes any other sample of this thread, which shows that it is running.
    pub fn running(&mut self, time: u64, is_tracepoint: bool) {
        let slack = if is_tracepoint { 0 } else { SAME_SWITCH_NS };
        if self.open.is_some_and(|open| time >= open.wait.start.saturating_add(slack)) {
            self.end(time, WaitEnd::Estimate);
        }
    }

    /// A thread that enters or leaves a system call was not about to sleep when it was woken.
    pub fn forget_early_wakeup(&mut self) {
        self.early_wakeup = None;
    }

    /// The first wake-up counts: `sched_waking` comes before `sched_wakeup`, and only it is sure to
    /// run on the waker. `may_be_early` is set for a `sched_waking` on another thread.
    pub fn wake(&mut self, wakeup: Wakeup, may_be_early: bool) {
        self.early_wakeup = None;
        let is_unended = |known: &&mut TrackedWait| {
            known.wait.ending == WaitEnd::Unfinished || wakeup.time < known.wait.end
        };
        let first_unended = self.all_mut().rev().take_while(is_unended).last();
        match first_unended {
            Some(next) if wakeup.time < next.wait.start => {
                if may_be_early {
                    next.wake_early(wakeup);
                }
            }
            Some(current) if current.can_be_woken() || (current.is_woken_early && may_be_early) => {
                (current.wait.woken, current.is_woken_early) = (Some(wakeup), false);
            }
            _ => self.early_wakeup = may_be_early.then_some(wakeup),
        }
    }

    /// Ends the open wait, if there is one.
    pub fn end(&mut self, time: u64, ending: WaitEnd) {
        let Some(mut open) = self.open.take() else { return };
        let start = open.wait.start;
        if time > start || (time == start && ending != WaitEnd::Unfinished) {
            (open.wait.end, open.wait.ending) = (time, ending);
            self.ended.push_back(open);
        }
    }
}
