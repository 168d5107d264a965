//! A time that a thread spent off the CPU.

use super::stacks::{StackId, WaitFrame};
use super::threads::ThreadId;
use crate::record::Value;

/// The kernel's letters for a task's state, or what a switch record says instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State {
    letters: [u8; 8],
    meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Meaning {
    Preempted,
    Sleeping,
    Uninterruptible,
    Stopped,
    Idle,
    /// `x` in the short form of `sched_switch`: parked, but dead before Linux 4.14.
    Parked,
    Dead,
    Unknown,
}

/// How well the end of a wait is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaitEnd {
    /// The switch-in was recorded, or a sample states the length.
    Exact,
    /// The wait ended no later than this, since the thread was then seen running.
    Estimate,
    /// It was still waiting when the recording ended.
    Unfinished,
    /// Only the length is known: a total of `perf record --off-cpu`.
    DurationOnly,
}

/// The records that a wait is known from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum WaitSource {
    /// `sched_switch` and switch records.
    Scheduler,
    /// Samples whose period is the wait: `offcpu-time`, `perf inject -s`, simpleperf's off-CPU mode.
    StatedLength,
}

/// What made a thread runnable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wakeup {
    pub time: u64,
    /// `None` for an interrupt.
    pub waker: Option<ThreadId>,
    /// Where the waker was. For an interrupt, it starts with whatever was interrupted.
    pub stack: StackId,
}

/// One wait, from the switch-out to the switch-in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub start: u64,
    pub end: u64,
    pub ending: WaitEnd,
    pub state: State,
    pub woken: Option<Wakeup>,
    pub stack: StackId,
    pub source: WaitSource,
}

/// The time for which a waiting thread was blocked, or the time for which it was then runnable.
#[derive(Clone, Copy)]
pub struct Phase {
    pub frame: WaitFrame,
    pub start: u64,
    pub end: u64,
}

impl State {
    pub const BLOCKED: Self = Self { letters: *b"blocked\0", meaning: Meaning::Unknown };
    pub const RUNNABLE: Self = Self { letters: *b"runnable", meaning: Meaning::Preempted };

    /// Reads the `prev_state` of a `sched_switch`. In the short form of that payload,
    /// `a:1 [120] S ==> b:2 [120]`, some letters mean something else.
    pub fn of(prev_state: Value<'_>, is_short_form: bool) -> Option<Self> {
        let printed: &[u8] = match prev_state {
            Value::Text(letters) => letters,
            // simpleperf prints the kernel's bits; those above the lowest 8 mean preempted.
            Value::Integer(bits) => match (bits as u8).trailing_zeros() as usize {
                bit @ ..8 => &b"SDTtXZPI"[bit..=bit],
                _ => b"R",
            },
            _ => return None,
        };
        let meaning = match printed {
            [b'R', ..] => Meaning::Preempted,
            [b'S', ..] => Meaning::Sleeping,
            // `N` is "no load", which the kernel's idle workers add to `D`.
            [b'D', .., b'N'] | [b'I' | b'P', ..] => Meaning::Idle,
            [b'D', ..] => Meaning::Uninterruptible,
            [b'T' | b't', ..] => Meaning::Stopped,
            [b'W', ..] if is_short_form => Meaning::Idle,
            [b'x', ..] if is_short_form => Meaning::Parked,
            [b'X' | b'Z' | b'x', ..] => Meaning::Dead,
            _ => Meaning::Unknown,
        };
        let mut letters = [0; 8];
        let graphic = printed.iter().filter(|letter| letter.is_ascii_graphic());
        letters.iter_mut().zip(graphic).for_each(|(slot, letter)| *slot = *letter);
        Some(Self { letters, meaning })
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.letters).unwrap_or_default().trim_end_matches('\0')
    }

    pub fn is_runnable(self) -> bool {
        self.meaning == Meaning::Preempted
    }

    /// Whether the thread cannot be merely idle: it waits for a disk, or was stopped by a signal.
    pub fn is_stuck(self) -> bool {
        matches!(self.meaning, Meaning::Uninterruptible | Meaning::Stopped)
    }

    pub fn is_uninterruptible(self) -> bool {
        self.meaning == Meaning::Uninterruptible
    }

    /// Whether the thread is gone. `runs_again` says whether it was seen afterwards.
    pub fn is_dead(self, runs_again: bool) -> bool {
        self.meaning == Meaning::Dead || (self.meaning == Meaning::Parked && !runs_again)
    }

    pub fn meaning(self) -> &'static str {
        match self.meaning {
            Meaning::Preempted => "preempted",
            Meaning::Sleeping => "sleeping",
            Meaning::Uninterruptible => "uninterruptible",
            Meaning::Stopped => "stopped",
            Meaning::Idle | Meaning::Parked => "idle",
            Meaning::Dead | Meaning::Unknown => "waiting",
        }
    }
}

impl Wait {
    /// The phases before and after the wake-up. One that has no length is left out.
    pub fn phases(&self) -> impl Iterator<Item = Phase> + use<> {
        let woken = self.runnable_from();
        let blocked = Phase { frame: WaitFrame::Blocked, start: self.start, end: woken };
        let runnable = Phase { frame: WaitFrame::Runnable, start: woken, end: self.end };
        [blocked, runnable].into_iter().filter(|phase| phase.start < phase.end)
    }

    /// The thread that woke this one, if it was no interrupt.
    pub fn waker(&self) -> Option<ThreadId> {
        self.woken?.waker
    }

    /// Whether `start` and `end` are real times. Otherwise only their difference has a meaning.
    pub fn is_timed(&self) -> bool {
        self.ending != WaitEnd::DurationOnly
    }

    /// Its own stack, and its waker's.
    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let of_waker = self.woken.iter_mut().map(|wakeup| &mut wakeup.stack);
        std::iter::once(&mut self.stack).chain(of_waker)
    }

    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    /// Where the blocked phase ends and the runnable phase starts. A preempted thread is runnable
    /// throughout. Any other wait without a recorded wake-up counts as blocked throughout.
    pub fn runnable_from(&self) -> u64 {
        match self.woken {
            _ if self.state.is_runnable() => self.start,
            Some(Wakeup { time, .. }) => time.clamp(self.start, self.end),
            None => self.end,
        }
    }
}
