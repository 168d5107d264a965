//! Joins the threads that stalled together into one stall, and finds who ended it.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::rules::Pause;
use super::{StallFinder, place_of};
use crate::model::{StackId, Stacks, Stall, Wait};

/// The most stalls of one capture. The longest are kept.
const MOST_STALLS: usize = 1000;

/// Sorts `pauses` into those that happened together, and gives the `most` longest groups. Each
/// starts with its longest pause.
pub(super) fn overlapping(mut pauses: Vec<Pause>, most: usize) -> Vec<Vec<Pause>> {
    let is_same_stall = |longest: &Pause, other: &Pause| {
        if longest.team == other.team
            || stack_of(longest).is_some_and(|it| Some(it) == stack_of(other))
        {
            // A thread can join the queue at a lock late, and leave it long after the first did.
            longest.span.overlap(other.span) > 0
        } else {
            // A far shorter pause of another kind of thread has a cause of its own.
            other.span.covers_most_of(longest.span)
        }
    };
    pauses.sort_by_key(|it| (Reverse(it.span.length()), it.span.start, it.thread));
    let mut groups = Vec::<Vec<Pause>>::new();
    for next in pauses {
        match groups.iter().position(|group| is_same_stall(&group[0], &next)) {
            Some(index) => groups[index].push(next),
            None if groups.len() < most => groups.push(vec![next]),
            None => {}
        }
    }
    groups
}

impl StallFinder {
    /// The stalls that `pauses` make up, in order of time.
    pub fn group(&self, stacks: &Stacks, pauses: Vec<Pause>) -> Vec<Stall> {
        let groups = overlapping(pauses, MOST_STALLS);
        let mut stalls: Vec<_> = groups.iter().map(|group| self.stall(stacks, group)).collect();
        stalls.sort_by_key(|stall| stall.start);
        stalls
    }

    fn stall(&self, stacks: &Stacks, group: &[Pause]) -> Stall {
        let main = main_waiter(group);
        let mut span = main.span;
        for other in group.iter().filter(|other| stack_of(other) == stack_of(main)) {
            if main.wait.is_some() {
                // The stall began when the first thread was held up.
                span.start = span.start.min(other.span.start);
            } else if other.span.covers_most_of(span) {
                // A thread ran for a while after its last sample, so the shortest gap is the truest.
                (span.start, span.end) =
                    (span.start.max(other.span.start), span.end.min(other.span.end));
            }
        }
        let first = main.wait.map(|wait| self.first_of_chain(stacks, wait));
        let wakeup = first.and_then(|wait| wait.woken);
        // A worker that slept with the lock held is the cause, and not one of those held up.
        let waker = wakeup.and_then(|wakeup| wakeup.waker);
        let mut threads: Vec<_> = group.iter().map(|it| it.thread).collect();
        threads.retain(|&thread| Some(thread) != waker || thread == main.thread);
        threads.sort_by_key(|&thread| (thread != main.thread, thread));
        threads.dedup();
        Stall {
            start: span.start,
            end: span.end,
            threads,
            wait: main.wait,
            wakeup,
            wait_of_waker: first.and_then(|wait| self.wait_of_waker(&wait)).map(|(wait, _)| wait),
            is_go: main.is_go && main.wait.is_none(),
        }
    }

    /// Follows a chain of waiters back to the one that was woken first.
    ///
    /// When the holder releases a lock, it wakes one waiter, which wakes the next, and so on. So if
    /// a waker had itself been waiting in the same place or for another lock, it only passed the
    /// wake-up on. If it had been waiting for a disk or a socket instead, it is the holder.
    fn first_of_chain(&self, stacks: &Stacks, mut wait: Wait) -> Wait {
        let is_on_futex = |wait: &Wait| {
            stacks.walk(wait.stack).any(|frame| stacks.name(frame.function).contains("futex"))
        };
        let mut visited = HashSet::default();
        while let Some((earlier, is_on_lock)) = self.wait_of_waker(&wait)
            && let Some(waker) = earlier.waker()
            && (is_on_lock
                || is_on_futex(&earlier)
                || place_of(stacks, wait.stack) == place_of(stacks, earlier.stack))
            && visited.insert(waker)
        {
            wait = earlier;
        }
        wait
    }

    /// The wait in which the thread that ended `wait` had itself spent most of that time, and
    /// whether that was for a lock.
    fn wait_of_waker(&self, wait: &Wait) -> Option<(Wait, bool)> {
        let earlier = self.activity(wait.waker()?)?.wait_during(wait.blocked());
        earlier.filter(|(earlier, _)| earlier.runnable_from() <= wait.runnable_from())
    }
}

fn stack_of(pause: &Pause) -> Option<StackId> {
    pause.wait.map(|wait| wait.stack)
}

/// The thread whose wait is shown. It waits for most of the stall in the most suspicious place, and
/// among those where most threads wait. Of the threads there, it is the one that was woken first.
fn main_waiter(group: &[Pause]) -> &Pause {
    let mut threads_at = HashMap::<_, HashSet<_>>::default();
    for pause in group {
        threads_at.entry(stack_of(pause)).or_default().insert(pause.thread);
    }
    let rank = |it: &&Pause| {
        let has_waker = it.wait.is_some_and(|wait| wait.waker().is_some());
        let company = threads_at[&stack_of(it)].len();
        let is_main_part = it.span.covers_most_of(group[0].span);
        (is_main_part, it.suspicion, has_waker, company, Reverse(it.span.end))
    };
    group.iter().max_by_key(rank).unwrap_or(&group[0])
}
