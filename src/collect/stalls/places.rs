//! Where a thread waits, as far as that tells a stall from a rest.

use crate::model::{FunctionId, StackId, Stacks, Wait};
use crate::symbols::takes_lock;

/// Where a thread spent a pause. Ordered from the least to the most suspicious.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitPlace {
    /// Somewhere unknown, or where the pool's ordinary waits add up to half of this pause or more.
    Usual,
    /// Where the pool seldom waits otherwise.
    Unusual,
    /// Waiting for a disk, or stopped by a signal. No idle thread is in such a state.
    Stuck,
    OnLock,
}

pub fn is_on_lock(stacks: &Stacks, wait: &Wait) -> bool {
    stacks.walk(wait.stack).any(|frame| takes_lock(stacks.name(frame.function)))
}

/// The *place* of a wait: its three innermost functions outside the kernel. Whole stacks would set
/// apart two waits in one `read` that were only reached through different callers.
pub fn place_of(stacks: &Stacks, stack: StackId) -> Vec<FunctionId> {
    let in_program = stacks.walk(stack).skip_while(|frame| frame.category.is_kernel());
    in_program.take(3).map(|frame| frame.function).collect()
}
