//! Joins the threads that stalled together into one stall, and finds who ended it.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::pauses::Pause;
use super::places::{is_on_lock, place_of};
use super::{StallFinder, StalledThread};
use crate::model::{StackId, Stacks, Stall, Wait};

/// The most stalls of one capture. The longest are kept.
const MOST_STALLS: usize = 1000;

impl StallFinder {
    /// The stalls that `stalled` make up, in order of time.
    pub fn group(&self, stacks: &Stacks, mut stalled: Vec<StalledThread>) -> Vec<Stall> {
        stalled.sort_by_key(|it| (Reverse(it.pause.length()), it.pause.start, it.thread));
        // Each group starts with its longest pause, and the others are compared with that.
        let mut groups = Vec::<Vec<StalledThread>>::new();
        for next in stalled {
            match groups.iter().position(|group| is_same_stall(&group[0], &next)) {
                Some(index) => groups[index].push(next),
                None if groups.len() < MOST_STALLS => groups.push(vec![next]),
                None => {}
            }
        }
        let mut stalls: Vec<_> = groups.iter().map(|group| self.stall(stacks, group)).collect();
        stalls.sort_by_key(|stall| stall.start);
        stalls
    }

    fn stall(&self, stacks: &Stacks, group: &[StalledThread]) -> Stall {
        let main = main_waiter(group);
        let mut threads: Vec<_> = group.iter().map(|it| it.thread).collect();
        threads.sort_by_key(|&thread| (thread != main.thread, thread));
        threads.dedup();

        let (mut start, mut end) = (main.pause.start, main.pause.end);
        for other in group.iter().filter(|other| stack_of(other) == stack_of(main)) {
            if main.pause.wait.is_some() {
                // The stall began when the first thread was held up.
                start = start.min(other.pause.start);
            } else if other.pause.covers_most_of(&Pause { start, end, ..main.pause }) {
                // A thread ran for a while after its last sample, so the shortest gap is the truest.
                (start, end) = (start.max(other.pause.start), end.min(other.pause.end));
            }
        }

        let first = self.first_of_chain(stacks, main.pause);
        let wakeup = first.wait.and_then(|wait| wait.woken);
        // A worker that slept with the lock held is the cause, and not one of those held up.
        let waker = wakeup.and_then(|wakeup| wakeup.waker);
        threads.retain(|&thread| Some(thread) != waker || thread == main.thread);
        Stall {
            start,
            end,
            threads,
            wait: main.pause.wait,
            wakeup,
            wait_of_waker: self.pause_of_waker(&first).and_then(|pause| pause.wait),
        }
    }

    /// Follows a chain of waiters back to the one that was woken first.
    ///
    /// When the holder releases a lock, it wakes one waiter, which wakes the next, and so on. So if
    /// a waker had itself been waiting in the same way, it only passed the wake-up on.
    fn first_of_chain(&self, stacks: &Stacks, mut pause: Pause) -> Pause {
        let mut visited = HashSet::default();
        while let Some(earlier) = self.pause_of_waker(&pause)
            && let (Some(wait), Some(earlier_wait)) = (pause.wait, earlier.wait)
            && let Some(waker) = earlier_wait.waker()
            && is_same_queue(stacks, &wait, &earlier_wait)
            && visited.insert(waker)
        {
            pause = *earlier;
        }
        pause
    }

    /// The pause in which the thread that ended `pause` had itself spent most of that time.
    fn pause_of_waker(&self, pause: &Pause) -> Option<&Pause> {
        let wait = pause.wait?;
        let waker = self.threads.get(&wait.waker()?)?;
        waker.waits.pause_during(pause).filter(|earlier| earlier.end <= wait.runnable_from())
    }
}

/// Whether the pause of `other` belongs to the same stall as the `longest` one.
fn is_same_stall(longest: &StalledThread, other: &StalledThread) -> bool {
    let (long, short) = (&longest.pause, &other.pause);
    if stack_of(longest).is_some() && stack_of(longest) == stack_of(other) {
        // A thread can join the queue at a lock late, and leave it long after the first did.
        short.start < long.end && long.start < short.end
    } else {
        // A far shorter pause in another place has a cause of its own.
        long.covers_most_of(short) && (short.wait.is_none() || short.length() >= long.length() / 4)
    }
}

fn stack_of(stalled: &StalledThread) -> Option<StackId> {
    stalled.pause.wait.map(|wait| wait.stack)
}

/// The thread whose wait is shown. It waits in the most suspicious place, and among those where
/// most threads wait. Of the threads there, it is the one that was woken first.
fn main_waiter(group: &[StalledThread]) -> &StalledThread {
    let mut threads_at = HashMap::<_, HashSet<_>>::default();
    for stalled in group {
        threads_at.entry(stack_of(stalled)).or_default().insert(stalled.thread);
    }
    let rank = |it: &&StalledThread| {
        let has_waker = it.pause.wait.is_some_and(|wait| wait.waker().is_some());
        let company = threads_at[&stack_of(it)].len();
        let is_main_part = it.pause.covers_most_of(&group[0].pause);
        (it.place, has_waker, company, is_main_part, Reverse(it.pause.end))
    };
    group.iter().max_by_key(rank).unwrap_or(&group[0])
}

/// Whether a waker's `earlier` wait was for the same thing as the `wait` that it then ended, or
/// for another lock. If it was for a disk or a socket instead, the waker is the holder.
fn is_same_queue(stacks: &Stacks, wait: &Wait, earlier: &Wait) -> bool {
    let is_on_futex =
        || stacks.walk(earlier.stack).any(|frame| stacks.name(frame.function).contains("futex"));
    place_of(stacks, wait.stack) == place_of(stacks, earlier.stack)
        || is_on_lock(stacks, earlier)
        || is_on_futex()
}
