//! Joins one thread's switches and wake-ups into waits.
//!
//! A wait is *open* from its switch-out on, and a thread has at most one such. A switch-in, or any
//! other sign that the thread runs, makes it *ended*. An ended wait stays in a queue, where late
//! records can still add to it, until it is *released* to the sink.
//!
//! `sched_switch` knows the state and the stack. Switch records know every switch-in, even in a
//! recording of one process. One switch can be reported by both, and is then one wait.
//!
//! With deferred call chains (`--call-graph fp,defer`), perf prints a sample only when its thread is
//! back in user code, or even at the very end. A switch or a wake-up can therefore come long after
//! its wait has ended, so ended waits are held back for a while. However late a switch comes, it
//! never makes two waits of a thread overlap.

use std::collections::VecDeque;

use crate::collect::context::Selection;
use crate::diagnostics::Position;
use crate::model::{StackId, State, Wait, WaitEnd, WaitSource, Wakeup};

/// How long a switch can take. A `sched_switch` up to this long after a switch record is the same
/// switch. And a sample of `cpu-clock` or `cycles` this soon after a switch-out was taken while the
/// thread was still leaving the CPU, so it does not end the wait.
const SAME_SWITCH_NS: u64 = 50_000;

/// A wake-up can come while its thread is still on its way off the CPU. If the switch-out follows
/// within this time, the wake-up belongs to that wait.
const LEAVING_NS: u64 = 20_000;

/// How many of a thread's ended waits are always held back.
const FEW_WAITS: usize = 15;

/// How many are held back at most, as long as their `sched_switch` may still come.
const MANY_WAITS: usize = 4096;

/// Which of a thread's ended waits to hold back.
#[derive(Clone, Copy)]
pub struct Hold {
    /// Whether to hold the latest few, for a wake-up that is printed late.
    pub latest: bool,
    /// Whether to hold those whose `sched_switch` has not come yet.
    pub incomplete: bool,
}

impl Hold {
    pub const NOTHING: Self = Self { latest: false, incomplete: false };
}

/// A switch or a wake-up came after its wait had been passed on, or too far out of order to be placed.
pub struct TooLate;

/// A wait that later records may still add to.
#[derive(Clone, Copy)]
pub struct TrackedWait {
    pub wait: Wait,
    /// What the filters said about the switch-out.
    pub selection: Selection,
    /// Where the switch-out is in the input.
    pub position: Position,
    /// Whether the `sched_switch` of its switch-out has come.
    has_tracepoint: bool,
    /// Whether the switch record of its switch-out has come.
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
    /// The stack of a `context-switches` sample whose switch record is still to come.
    leaving_stack: Option<StackId>,
    /// The latest switch-in that ended no wait. The switch-out before it may still be printed late.
    spare_switch_in: Option<u64>,
    /// The end of the last wait that was released.
    released_until: u64,
    /// The time of the latest `sched_switch` away from this thread.
    latest_tracepoint: u64,
}

impl TrackedWait {
    pub fn new(
        start: u64,
        state: State,
        stack: StackId,
        selection: Selection,
        position: Position,
    ) -> Self {
        let (ending, source) = (WaitEnd::Unfinished, WaitSource::Scheduler);
        let wait = Wait { start, end: start, ending, state, woken: None, stack, source };
        Self {
            wait,
            selection,
            position,
            has_tracepoint: false,
            has_record: false,
            is_woken_early: false,
        }
    }

    /// Adds what `sched_switch` knows to a wait that a switch record has started. The wait then
    /// starts at `time`, if that is earlier.
    fn add_tracepoint(&mut self, tracepoint: Self, time: u64) {
        let wait = &mut self.wait;
        wait.start = wait.start.min(time);
        (wait.state, wait.stack) = (tracepoint.wait.state, tracepoint.wait.stack);
        if wait.state.is_runnable() {
            wait.woken = None;
        }
        // A switch record lacks the CPU unless that was recorded for all events.
        self.selection = self.selection.min(tracepoint.selection);
        self.has_tracepoint = true;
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

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let waits = self.ended.iter_mut().chain(&mut self.open);
        let early = self.early_wakeup.iter_mut().map(|wakeup| &mut wakeup.stack);
        waits
            .flat_map(|tracked| tracked.wait.stacks_mut())
            .chain(early)
            .chain(&mut self.leaving_stack)
    }

    pub fn take_early_wakeup(&mut self) -> Option<Wakeup> {
        self.early_wakeup.take()
    }

    /// Removes the oldest ended wait, unless it is to be held back.
    pub fn release(&mut self, hold: Hold) -> Option<TrackedWait> {
        let oldest = self.ended.front()?;
        // A thread's samples stay in order among themselves, however late they are. So once the
        // `sched_switch` of a later wait has come, that of the oldest wait never will.
        let awaits_tracepoint =
            oldest.wait.start > self.latest_tracepoint && !oldest.has_tracepoint;
        if (hold.latest && self.ended.len() <= FEW_WAITS)
            || (hold.incomplete && awaits_tracepoint && self.ended.len() <= MANY_WAITS)
        {
            return None;
        }
        self.released_until = oldest.wait.end;
        self.ended.pop_front()
    }

    /// Forgets what could start or end another wait, and frees the memory of those released.
    pub fn reset(&mut self) {
        (self.early_wakeup, self.leaving_stack, self.spare_switch_in) = (None, None, None);
        self.ended.shrink_to_fit();
    }

    /// Takes a `PERF_RECORD_SWITCH OUT`.
    pub fn switch_record(&mut self, mut new: TrackedWait) {
        new.wait.stack = self.leaving_stack.take().unwrap_or(StackId::EMPTY);
        match &mut self.open {
            Some(open) if !open.has_record => open.has_record = true,
            _ => self.start(TrackedWait { has_record: true, ..new }),
        }
    }

    /// Takes a sample of `context-switches`. The kernel writes it just before the switch record. It
    /// starts no wait by itself, since it may be one of every thousand, and lacks the state.
    pub fn switch_sample(&mut self, time: u64, stack: StackId) {
        let earlier = self.ended.partition_point(|known| known.wait.start < time);
        match self.ended.get_mut(earlier).or(self.open.as_mut()) {
            // It was printed late, after the switch record.
            Some(TrackedWait { wait, .. }) if wait.start >= time => {
                if wait.stack == StackId::EMPTY && wait.start - time <= SAME_SWITCH_NS {
                    wait.stack = stack;
                }
            }
            _ => self.leaving_stack = Some(stack),
        }
    }

    /// Takes a `sched_switch` away from this thread.
    pub fn switch_tracepoint(&mut self, new: TrackedWait) -> Result<(), TooLate> {
        let time = new.wait.start;
        if time < self.released_until {
            return Err(TooLate);
        }
        self.latest_tracepoint = self.latest_tracepoint.max(time);
        // The kernel writes the switch record just after the tracepoint, so the wait of this switch
        // is the first that starts no earlier.
        let earlier = self.ended.partition_point(|known| {
            known.wait.start < time || (known.wait.start == time && known.has_tracepoint)
        });
        let previous_end = self.ended.range(..earlier).next_back().map_or(0, |it| it.wait.end);
        let has_ended = earlier < self.ended.len();
        let next = self.ended.get_mut(earlier).or(self.open.as_mut());
        match next {
            // The switch record has started this wait already.
            Some(known)
                if !known.has_tracepoint
                    && known.wait.start.saturating_add(SAME_SWITCH_NS) >= time =>
            {
                known.add_tracepoint(new, time.max(previous_end));
            }
            // A later wait is known, and a new one cannot be put before it.
            Some(known) if has_ended || (known.has_record && known.wait.start > time) => {
                return Err(TooLate);
            }
            _ => {
                self.cut_last_wait(time);
                self.start(TrackedWait { has_tracepoint: true, ..new });
            }
        }
        Ok(())
    }

    /// The thread left the CPU at `time`, so its last wait cannot have lasted longer. If it seemed
    /// to, the switch-in that ended it really belongs to a later wait.
    fn cut_last_wait(&mut self, time: u64) {
        if let Some(TrackedWait { wait, .. }) = self.ended.back_mut()
            && wait.end > time
        {
            if wait.ending == WaitEnd::Exact {
                self.spare_switch_in = Some(wait.end);
            }
            (wait.end, wait.ending) = (time.max(wait.start), WaitEnd::Estimate);
        }
    }

    fn start(&mut self, mut new: TrackedWait) {
        self.end(new.wait.start, WaitEnd::Estimate);
        if let Some(wakeup) = self.early_wakeup.take() {
            new.wake_early(wakeup);
        }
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

    /// Gives `wakeup` to the wait in which it lies.
    ///
    /// Only a wait's first wake-up counts: `sched_waking` comes before `sched_wakeup`, and only it
    /// is sure to run on the waker. `may_be_early` is set for a `sched_waking` on another thread,
    /// which can come just before the switch-out (see [`LEAVING_NS`]). If a second one then comes
    /// within the wait, the early one belonged to something else, and is replaced.
    pub fn wake(&mut self, wakeup: Wakeup, may_be_early: bool) -> Result<(), TooLate> {
        if wakeup.time < self.released_until {
            return Err(TooLate);
        }
        self.early_wakeup = None;
        let over = self.ended.partition_point(|known| known.wait.end <= wakeup.time);
        match self.ended.get_mut(over).or(self.open.as_mut()) {
            Some(next) if wakeup.time < next.wait.start && may_be_early => next.wake_early(wakeup),
            Some(next) if wakeup.time < next.wait.start => {}
            Some(current) if current.can_be_woken() || (current.is_woken_early && may_be_early) => {
                (current.wait.woken, current.is_woken_early) = (Some(wakeup), false);
            }
            _ if may_be_early => self.early_wakeup = Some(wakeup),
            _ => {}
        }
        Ok(())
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
