//! When a thread is off the CPU, and why.
//!
//! `sched_switch` knows the state and the stack; switch records know every switch-in, even in a
//! recording of one process. One switch can be reported by both, and is then one wait.

use super::{StackId, ThreadId};
use crate::record::Value;

/// The longest that a switch record follows the `sched_switch` of the same switch, or that a
/// counter's sample falls between the two.
const SAME_SWITCH: u64 = 50_000;

/// The kernel's letters for a task's state, or what a switch record says instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State([u8; 8]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaitEnd {
    Exact,
    /// No later than this: the thread was seen running.
    Estimate,
    /// It was still waiting when the recording ended.
    Unfinished,
    /// Only the length is known: a total of `perf record --off-cpu`.
    Unplaced,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub start: u64,
    pub end: u64,
    pub ending: WaitEnd,
    pub state: State,
    /// When it became runnable, and through which thread, unless it was an interrupt.
    pub woken: Option<(u64, Option<ThreadId>)>,
    pub stack: StackId,
    /// Whether it comes from `offcpu-time` rather than from the scheduler's events.
    pub is_summed: bool,
}

impl State {
    pub const BLOCKED: Self = Self(*b"blocked\0");
    pub const RUNNABLE: Self = Self(*b"runnable");

    pub fn of(prev_state: Value<'_>) -> Option<Self> {
        let letters: &[u8] = match prev_state {
            Value::Text(letters) => letters,
            // simpleperf prints the kernel's bits; those above the lowest 8 mean preempted.
            Value::Integer(bits) => match (bits as u8).trailing_zeros() as usize {
                bit @ ..8 => &b"SDTtXZPI"[bit..=bit],
                _ => b"R",
            },
            _ => return None,
        };
        let mut state = [0; 8];
        let letters = letters.iter().filter(|letter| letter.is_ascii_graphic());
        state.iter_mut().zip(letters).for_each(|(slot, letter)| *slot = *letter);
        Some(Self(state))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }

    pub fn is_runnable(self) -> bool {
        self.0[0] == b'R' || self == Self::RUNNABLE
    }

    fn is_dead(self) -> bool {
        matches!(self.0[0], b'X' | b'Z' | b'x')
    }

    pub fn meaning(self) -> &'static str {
        match self.0[0] {
            _ if self.is_runnable() => "preempted",
            b'S' => "sleeping",
            b'D' => "uninterruptible",
            b'T' | b't' => "stopped",
            b'I' | b'P' => "idle",
            _ => "waiting",
        }
    }
}

impl Wait {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    /// Where the blocked part ends and the runnable part starts.
    pub fn runnable_from(&self) -> u64 {
        match self.woken {
            _ if self.state.is_runnable() => self.start,
            Some((time, _)) => time.clamp(self.start, self.end),
            None => self.end,
        }
    }
}

#[derive(Clone, Copy)]
struct Open {
    wait: Wait,
    /// Whether the filter let the switch-out pass.
    is_wanted: bool,
    has_tracepoint: bool,
    has_record: bool,
}

/// One thread's wait, while it lasts. Each method gives the wait that it ends, if any.
#[derive(Default)]
pub struct Waiting(Option<Open>);

impl Waiting {
    pub fn switch_out(
        &mut self,
        time: u64,
        state: State,
        stack: StackId,
        is_wanted: bool,
    ) -> Option<Wait> {
        if let Some(open) = &mut self.0
            && !open.has_tracepoint
            && time.abs_diff(open.wait.start) <= SAME_SWITCH
        {
            (open.wait.state, open.wait.stack, open.has_tracepoint) = (state, stack, true);
            return None;
        }
        let earlier = self.end(time, WaitEnd::Estimate);
        let open = Open { has_tracepoint: true, ..Open::new(time, state, stack, is_wanted) };
        self.0 = Some(open);
        earlier
    }

    pub fn switch_out_record(
        &mut self,
        time: u64,
        preempted: bool,
        is_wanted: bool,
    ) -> Option<Wait> {
        if let Some(open) = self.0.as_mut().filter(|open| !open.has_record) {
            open.has_record = true;
            return None;
        }
        let earlier = self.end(time, WaitEnd::Estimate);
        let state = if preempted { State::RUNNABLE } else { State::BLOCKED };
        self.0 =
            Some(Open { has_record: true, ..Open::new(time, state, StackId::EMPTY, is_wanted) });
        earlier
    }

    /// `sched_waking` comes before `sched_wakeup`, and only it is sure to run on the waker.
    pub fn wake(&mut self, time: u64, waker: Option<ThreadId>) {
        if let Some(open) = self.0.as_mut().filter(|open| !open.wait.state.is_runnable()) {
            open.wait.woken.get_or_insert((time, waker));
        }
    }

    /// The thread has a sample, so it is running.
    pub fn seen_running(&mut self, time: u64, is_counter: bool) -> Option<Wait> {
        let start = self.0.as_ref()?.wait.start;
        let earliest = start.saturating_add(if is_counter { SAME_SWITCH } else { 0 });
        (time >= earliest).then(|| self.end(time, WaitEnd::Estimate))?
    }

    pub fn end(&mut self, time: u64, ending: WaitEnd) -> Option<Wait> {
        let Open { wait, is_wanted, .. } = self.0.take()?;
        let is_real = is_wanted && time >= wait.start && !wait.state.is_dead();
        is_real.then_some(Wait { end: time, ending, ..wait })
    }

    pub fn stack_mut(&mut self) -> Option<&mut StackId> {
        self.0.as_mut().map(|open| &mut open.wait.stack)
    }
}

impl Open {
    fn new(start: u64, state: State, stack: StackId, is_wanted: bool) -> Self {
        let ending = WaitEnd::Unfinished;
        let wait = Wait { start, end: start, ending, state, woken: None, stack, is_summed: false };
        Self { wait, is_wanted, has_tracepoint: false, has_record: false }
    }
}
