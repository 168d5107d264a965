//! Finds the stalls of a large pool, whose threads each rest too long for a stall to stand out.
//!
//! With 32 workers and a request every 4 ms, each worker idles for 128 ms at a time, and 300 ms on a
//! lock is nothing special for it. But it is for the lock. So here a wait is compared with the
//! pool's other waits *in the same place*. Threads that wait there at the same time are one queue.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::pauses::Pause;
use super::places::{WaitPlace, is_on_lock, place_of};
use super::rules::{Member, is_long};
use super::{Pool, StalledThread};
use crate::model::{StackId, Stacks, ThreadId};

/// Only this many of the longest queues in a place are formed. The last of them is taken as the
/// usual length there, so at most three can be stalls.
const QUEUES_FORMED: usize = 4;

/// A pool with fewer samples than this does not usually work.
const LEAST_SAMPLES: u64 = 100;

/// One thread's wait.
struct Waiter<'a> {
    thread: ThreadId,
    pause: &'a Pause,
    /// Whether the thread ran a few times both before and after it.
    interrupts_work: bool,
}

pub fn stalled_in_queues(
    pool: &Pool,
    members: &[Member<'_>],
    stacks: &Stacks,
) -> Vec<StalledThread> {
    if members.len() < 2 || pool.gaps.activity < LEAST_SAMPLES {
        return Vec::new();
    }
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for &(thread, activity) in members {
        for pause in &activity.waits.longest {
            let Some(wait) = pause.wait.filter(|wait| wait.stack != StackId::EMPTY) else {
                continue;
            };
            let after = activity.waits.activity - pause.activity_before;
            let waiter =
                Waiter { thread, pause, interrupts_work: pause.activity_before.min(after) > 3 };
            by_place.entry(place_of(stacks, wait.stack)).or_default().push(waiter);
        }
    }
    let mut stalled = Vec::new();
    for waiters in by_place.into_values() {
        let queues = longest_queues(waiters);
        let usual = queues.get(QUEUES_FORMED - 1).map_or(0, |queue| queue[0].pause.length());
        for queue in queues.iter().filter(|queue| is_long(queue[0].pause, usual)) {
            let Some(place) = suspicious_place(queue, pool, stacks) else { continue };
            let stall =
                |it: &Waiter<'_>| StalledThread { thread: it.thread, pause: *it.pause, place };
            stalled.extend(queue.iter().map(stall));
        }
    }
    stalled
}

/// The longest first. Each queue starts with its longest wait, and the others lie mostly within it.
fn longest_queues(mut waiters: Vec<Waiter<'_>>) -> Vec<Vec<Waiter<'_>>> {
    waiters.sort_by_key(|it| (Reverse(it.pause.length()), it.pause.start, it.thread));
    let mut queues = Vec::<Vec<Waiter<'_>>>::new();
    for waiter in waiters {
        match queues.iter().position(|queue| queue[0].pause.covers_most_of(waiter.pause)) {
            Some(index) => queues[index].push(waiter),
            None if queues.len() < QUEUES_FORMED => queues.push(vec![waiter]),
            None => {}
        }
    }
    queues
}

/// Where a long `queue` waits, if that makes it a stall: on a lock, or wherever several threads
/// were held up in the midst of their work until another thread woke them.
fn suspicious_place(queue: &[Waiter<'_>], pool: &Pool, stacks: &Stacks) -> Option<WaitPlace> {
    let longest = queue[0].pause;
    let wait = longest.wait?;
    // A pool that has only just started is not known to work.
    if longest.start < pool.gaps.first.saturating_add(longest.length() / 4) {
        return None;
    }
    if is_on_lock(stacks, &wait) {
        return Some(WaitPlace::OnLock);
    }
    let mut held_up: Vec<_> = queue.iter().filter(|it| it.interrupts_work).collect();
    held_up.sort_by_key(|it| it.thread);
    held_up.dedup_by_key(|it| it.thread);
    // Idle threads wait in queues too, but those make up little of all the waiting in their place.
    let in_queue = held_up.iter().map(|it| it.pause.length()).fold(0, u64::saturating_add);
    let place = place_of(stacks, wait.stack);
    let is_there = |stack: StackId| place_of(stacks, stack) == place;
    let there = pool.blocked_time.iter().filter(|(stack, _)| is_there(**stack));
    let in_all = there.map(|(_, &time)| time).fold(0, u64::saturating_add);
    let is_stall = held_up.len() >= 3 && wait.waker().is_some() && in_queue > in_all / 2;
    if is_stall { Some(WaitPlace::Unusual) } else { None }
}
