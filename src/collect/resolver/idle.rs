//! Tells the idle loop of a CPU from the work that interrupts it.

use crate::model::{FrameId, StackId, Stacks};
use crate::symbols::{Category, KernelEntry};

/// Moves the kernel frames of an idle task's stack to the Idle category, from the root up to the
/// first sign of work, such as the entry of an interrupt. The idle task does nothing but idle, so
/// no list of its functions is needed.
///
/// `path` is scratch space, and is left empty.
pub fn with_idle_loop(stacks: &mut Stacks, mut stack: StackId, path: &mut Vec<FrameId>) -> StackId {
    while stack != StackId::EMPTY {
        path.push(stacks.leaf(stack));
        stack = stacks.caller(stack);
    }
    let mut is_working = false;
    while let Some(id) = path.pop() {
        let frame = stacks.frame(id);
        // perf also prints 0 for a thread outside its pid namespace, which can be in user code.
        let is_user_code = frame.category == Category::User && !frame.is_unknown;
        is_working |= is_user_code || frame.kernel_entry != KernelEntry::None;
        let is_idle = !is_working && frame.category == Category::Kernel;
        let id = if is_idle { stacks.as_idle(id) } else { id };
        stack = stacks.push(stack, id);
    }
    stack
}
