//! A time that a thread spent off the CPU.

use super::stacks::StackId;
use super::thread::ThreadId;
use crate::record::Value;

/// The kernel's letters for a task's state, or what a switch record says instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State([u8; 8]);

/// How well the end of a wait is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaitEnd {
    Exact,
    /// No later than this: the thread was seen running.
    Estimate,
    /// It was still waiting when the recording ended.
    Unfinished,
    /// Only the length is known: a total of `perf record --off-cpu`.
    DurationOnly,
}

/// The records that a wait is known from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitSource {
    /// `sched_switch` and switch records.
    Scheduler,
    /// The samples of `offcpu-time`.
    OffCpuEvent,
}

/// The label frame on top of a waiting stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitFrame {
    Blocked,
    Runnable,
}

/// One wait, from the switch-out to the switch-in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub start: u64,
    pub end: u64,
    pub ending: WaitEnd,
    pub state: State,
    /// When it became runnable, and through which thread, unless it was an interrupt.
    pub woken: Option<(u64, Option<ThreadId>)>,
    pub stack: StackId,
    pub source: WaitSource,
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

    pub fn is_dead(self) -> bool {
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

impl WaitFrame {
    pub const LIBRARY: &str = "[scheduler]";

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "[blocked]",
            Self::Runnable => "[runnable]",
        }
    }
}

impl Wait {
    /// The parts before and after the wake-up, each with its start and end. Either may be empty.
    pub fn parts(&self) -> [(WaitFrame, u64, u64); 2] {
        let woken = self.runnable_from();
        [(WaitFrame::Blocked, self.start, woken), (WaitFrame::Runnable, woken, self.end)]
    }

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
