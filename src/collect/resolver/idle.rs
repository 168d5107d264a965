//! Tells an idle CPU's rest from the work that interrupts it.

use crate::model::{FrameId, StackId, Stacks};
use crate::symbols::{Category, KernelEntry};

/// Moves the idle loop's part of an idle task's stack to the Idle category. Interrupts stay work.
/// `path` is scratch space, and is left empty.
pub fn with_idle_loop(stacks: &mut Stacks, mut stack: StackId, path: &mut Vec<FrameId>) -> StackId {
    while stack != StackId::EMPTY {
        path.push(stacks.leaf(stack));
        stack = stacks.caller(stack);
    }
    let mut role = KernelEntry::None;
    while let Some(frame) = path.pop() {
        let details = stacks.frame(frame);
        if role != KernelEntry::Interrupt && details.kernel_entry != KernelEntry::None {
            role = details.kernel_entry;
        }
        let is_resting = role == KernelEntry::IdleLoop && details.category == Category::Kernel;
        let frame = if is_resting { stacks.as_idle(frame) } else { frame };
        stack = stacks.push(stack, frame);
    }
    stack
}
