//! A span of time in which threads that usually work did nothing.

use super::stacks::StackId;
use super::thread::ThreadId;
use super::wait::{Wait, Wakeup};

/// One stall, as `collect::stalls` finds it. Its times are on the shared clock.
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
}

impl Stall {
    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let waits = self.wait.iter_mut().chain(&mut self.wait_of_waker);
        let wakeup = self.wakeup.iter_mut().map(|wakeup| &mut wakeup.stack);
        waits.flat_map(Wait::stacks_mut).chain(wakeup)
    }
}
