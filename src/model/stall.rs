//! Stalls and turns, and the one measure of "long" by which they and single waits are judged.

use super::stacks::StackId;
use super::threads::ThreadId;
use super::wait::{Wait, Wakeup};

/// Something is far longer than usual if it lasts this many times as long. The backends of a
/// PostgreSQL that steadily contends for its rows have waits of more than twice the usual.
const TIMES_USUAL: u64 = 5;

/// The shortest stall or long turn. A Redis that forks holds its clients up for just under 50 ms,
/// while a healthy one on a busy machine has turns of 32 ms.
pub const SHORTEST_STALL_NS: u64 = 40_000_000;

/// A thread is at work once it has had this many samples, turns or waits. With fewer, nothing is
/// usual for it: the compiler threads of a steady JVM would stall between two methods.
pub const LEAST_ACTIVITY: u64 = 10;

/// This many pauses, turns or spikes of one size can each be an event. More are the program's
/// habit, as for a worker that flushes its buffers after every batch.
pub const MOST_ALIKE: usize = 3;

/// How many of the longest pauses or turns of a thread are kept.
pub const LONGEST_KEPT: usize = 32;

/// A span of time, on the shared clock.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

/// A span of time in which threads that usually work did nothing.
pub struct Stall {
    pub start: u64,
    pub end: u64,
    /// Never empty. The thread of `wait` comes first.
    pub threads: Vec<ThreadId>,
    /// The wait that stands for all the threads. `None` if only samples were recorded.
    pub wait: Option<Wait>,
    /// The wake-up that ended the stall. If the waiters woke each other, it is the first of the
    /// chain, so for a lock it comes from the holder.
    pub wakeup: Option<Wakeup>,
    /// The wait in which the waker itself spent the stall, as when it slept with a lock held.
    pub wait_of_waker: Option<Wait>,
    /// Whether the threads are those of a Go program. Their waits then say nothing about the
    /// goroutines that were held up.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only a report tells it"))]
    pub is_go: bool,
}

/// A hash of the innermost functions in which a thread waits.
pub type Place = u64;

/// The time from one of a thread's rests to the next. It rests where it blocks most often.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    pub span: Span,
    pub runnable: u64,
    pub blocked: u64,
    /// The stack that took most of it.
    pub stack: StackId,
    /// The one wait in which it was blocked for most of its length, if there is such a wait.
    pub wait: Option<Wait>,
    /// Whether it is far longer than its thread's others.
    pub stands_out: bool,
}

/// Where a thread rests, and the longest of its turns that the filters select.
pub struct ThreadTurns {
    pub thread: ThreadId,
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only a report tells it"))]
    pub rest: Place,
    /// One of the stacks with which it rests.
    pub rest_stack: StackId,
    pub longest: Vec<Turn>,
}

/// The longest of many pauses, turns or calls, in bounded memory.
pub struct Longest<T> {
    /// How many there were, kept or not.
    pub count: u64,
    /// Each with its length, the longest first.
    kept: Vec<(u64, T)>,
}

impl Span {
    pub fn length(self) -> u64 {
        self.end - self.start
    }

    pub fn overlap(self, other: Self) -> u64 {
        self.end.min(other.end).saturating_sub(self.start.max(other.start))
    }

    /// Whether this span takes up more than half of `other`.
    pub fn covers_most_of(self, other: Self) -> bool {
        self.overlap(other) > other.length() / 2
    }
}

impl Stall {
    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let waits = self.wait.iter_mut().chain(&mut self.wait_of_waker);
        let wakeup = self.wakeup.iter_mut().map(|wakeup| &mut wakeup.stack);
        waits.flat_map(Wait::stacks_mut).chain(wakeup)
    }
}

impl Turn {
    pub fn running(&self) -> u64 {
        self.span.length().saturating_sub(self.runnable).saturating_sub(self.blocked)
    }
}

impl Wait {
    /// The phase before the wake-up.
    pub fn blocked(&self) -> Span {
        Span { start: self.start, end: self.runnable_from() }
    }
}

impl<T> Default for Longest<T> {
    fn default() -> Self {
        Self { count: 0, kept: Vec::new() }
    }
}

impl<T> Longest<T> {
    /// Counts a pause or a turn. One that is too short to be a stall, or to excuse one, is not kept.
    #[inline]
    pub fn add(&mut self, length: u64, make: impl FnOnce() -> T) {
        self.count += 1;
        if length >= SHORTEST_STALL_NS / TIMES_USUAL {
            self.keep(length, LONGEST_KEPT, make);
        }
    }

    /// Keeps what `make` gives if it is among the `most` longest. It does not count it.
    pub fn keep(&mut self, length: u64, most: usize, make: impl FnOnce() -> T) {
        let rank = self.kept.partition_point(|&(kept, _)| kept >= length);
        if rank < most {
            self.kept.truncate(most - 1);
            self.kept.insert(rank, (length, make()));
        }
    }

    /// The 99th percentile of the lengths, or 0 if that is too short to be kept. The very longest
    /// are always set aside, so that a thread with few pauses can have a stall too.
    pub fn usual(&self) -> u64 {
        let length_at = |rank: usize| self.kept.get(rank).map_or(0, |&(length, _)| length);
        match ((self.count / 100) as usize).max(MOST_ALIKE) {
            set_aside @ ..LONGEST_KEPT => length_at(set_aside),
            // Of so many, the percentile lies somewhere below the shortest that is kept.
            _ => length_at(LONGEST_KEPT - 1) / 2,
        }
    }

    pub fn is_far_longer_than_usual(&self, length: u64) -> bool {
        length >= self.usual().saturating_mul(TIMES_USUAL)
    }

    /// Whether something of this length is long enough for a stall or a long turn.
    pub fn is_long(&self, length: u64) -> bool {
        length >= SHORTEST_STALL_NS && self.is_far_longer_than_usual(length)
    }

    /// The longest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.kept.iter().map(|(_, item)| item)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.kept.iter_mut().map(|(_, item)| item)
    }

    pub fn retain(&mut self, stays: impl Fn(&T) -> bool) {
        self.kept.retain(|(_, item)| stays(item));
    }
}
