//! Notices call chains that perf printed root first, as it does under `call-graph.order = caller`.

use crate::model::{StackId, Stacks};
use crate::symbols::Category;

/// The order is the same throughout a text, so the first chains tell it.
const CHAINS_TO_INSPECT: u64 = 2000;

/// The functions in which programs, threads and the kernel's entries begin.
const OUTERMOST: [&str; 19] = [
    "_start",
    "_dl_start_user",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "__libc_init",
    "main",
    "start_thread",
    "__start_thread",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "entry_SYSCALL_64_after_hwframe",
    "el0t_64_sync",
    "ret_from_fork",
    "ret_from_fork_asm",
    "common_startup_64",
    "secondary_startup_64",
    "secondary_startup_64_no_verify",
    "__secondary_switched",
];

/// Counts which way up `stack` is, if it shows that.
pub fn count_order(stacks: &mut Stacks, stack: StackId) {
    if stacks.stats.inspected_chains >= CHAINS_TO_INSPECT {
        return;
    }
    stacks.stats.inspected_chains += 1;
    // `clone` is the root of a new thread's stack, but the leaf of its parent's.
    let is_clone = |name: &str| matches!(name.trim_start_matches('_'), "clone" | "clone3");
    let frames: Vec<_> = stacks
        .walk(stack)
        .filter(|frame| !frame.is_unknown && frame.category != Category::Other)
        .map(|frame| (stacks.name(frame.function), frame.category))
        .filter(|&(name, _)| !is_clone(name))
        .collect();
    let [first, .., last] = frames[..] else { return };
    let (is_leaf_first, is_root_first) = (is_caller_of(last, first), is_caller_of(first, last));
    stacks.stats.leaf_first_chains += u64::from(is_leaf_first);
    stacks.stats.root_first_chains += u64::from(is_root_first);
}

/// Whether one end of a chain has to be its root, given the `other` end.
fn is_caller_of((name, category): (&str, Category), other: (&str, Category)) -> bool {
    let (other_name, other_category) = other;
    if (category == Category::Kernel) != (other_category == Category::Kernel) {
        return other_category == Category::Kernel;
    }
    let is_outermost = |name: &str| OUTERMOST.contains(&name.split('@').next().unwrap_or(name));
    // Each C library has further functions that lead to `main`.
    let may_call_main = other_name.contains("start") || other_name.contains("main");
    is_outermost(name) && !is_outermost(other_name) && !(name == "main" && may_call_main)
}
