//! Notices call chains that perf printed root first, as it does under `call-graph.order = caller`.

use crate::model::{StackId, Stacks};
use crate::symbols::{Category, is_clone, is_outermost};

/// The order is the same throughout a text, so the first chains tell it.
const CHAINS_TO_INSPECT: u64 = 2000;

/// Counts which way up `stack` is, if it shows that.
pub fn count_order(stacks: &mut Stacks, stack: StackId) {
    if stacks.stats.inspected_chains >= CHAINS_TO_INSPECT {
        return;
    }
    stacks.stats.inspected_chains += 1;
    let frames: Vec<_> = stacks.walk(stack).collect();
    let mut named = frames
        .iter()
        .filter(|frame| !frame.is_unknown && frame.category != Category::Other)
        .map(|frame| (stacks.name(frame.function), frame.category))
        .filter(|&(name, _)| !is_clone(name));
    let (Some(first), Some(last)) = (named.next(), named.next_back()) else { return };
    let (is_leaf_first, is_root_first) = (is_caller_of(last, first), is_caller_of(first, last));
    stacks.stats.leaf_first_chains += u64::from(is_leaf_first);
    stacks.stats.root_first_chains += u64::from(is_root_first);
}

/// Whether one end of a chain has to be its root, given the `other` end. User code calls the kernel
/// and not the reverse, and nothing calls a function such as `_start`.
fn is_caller_of((name, category): (&str, Category), other: (&str, Category)) -> bool {
    let (other_name, other_category) = other;
    if (category == Category::Kernel) != (other_category == Category::Kernel) {
        return other_category == Category::Kernel;
    }
    // Each C library has further functions that lead to `main`.
    let may_call_main = other_name.contains("start") || other_name.contains("main");
    is_outermost(name) && !is_outermost(other_name) && !(name == "main" && may_call_main)
}
