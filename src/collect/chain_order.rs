//! Turns round the call chains that perf printed root first, as it does under
//! `call-graph.order = caller`. Nothing in the text says so, but the ends of most chains show it.

use crate::model::FrameStats;
use crate::record::{Frame, RawFrame, Sample};
use crate::symbols::{is_clone, is_kernel_code, is_outermost};
use crate::text::lossy;

/// The order is the same throughout a capture, so the first chains tell it.
const CHAINS_TO_INSPECT: u64 = 2000;

/// What the chains of one capture have shown so far.
#[derive(Default)]
pub struct ChainOrder {
    inspected: u64,
    leaf_first: u64,
    root_first: u64,
    /// The chains that were taken as printed, before the order showed.
    left_as_printed: u64,
    turned: Vec<RawFrame>,
}

impl ChainOrder {
    /// The call chain of `sample`, leaf first.
    pub fn leaf_first<'a>(
        &'a mut self,
        sample: &Sample<'a>,
        stats: &mut FrameStats,
    ) -> &'a [RawFrame] {
        if sample.callchain.len() < 2 {
            return sample.callchain;
        }
        if self.inspected < CHAINS_TO_INSPECT {
            self.inspect(sample);
        }
        // A few chains can look upside down by chance, where an unwinder followed a stray address.
        if self.root_first <= self.leaf_first * 4 || self.root_first * 50 < self.inspected {
            self.left_as_printed += 1;
            return sample.callchain;
        }
        stats.turned_chains += 1;
        stats.chains_left_upside_down += std::mem::take(&mut self.left_as_printed);
        self.turned.clear();
        self.turned.extend(sample.callchain.iter().rev());
        &self.turned
    }

    fn inspect(&mut self, sample: &Sample<'_>) {
        self.inspected += 1;
        let frames = sample.callchain.iter().map(|&raw| sample.symbols.frame(raw));
        let mut named =
            frames.filter(|frame| frame.symbol.is_some_and(|name| !is_clone(&lossy(name))));
        if let (Some(first), Some(last)) = (named.next(), named.next_back()) {
            self.leaf_first += u64::from(is_root(last, first));
            self.root_first += u64::from(is_root(first, last));
        }
    }
}

/// Whether one `end` of a chain has to be its root, given the `other` end. User code calls the kernel
/// and not the reverse, and nothing calls a function such as `_start`.
fn is_root(end: Frame<'_>, other: Frame<'_>) -> bool {
    if is_kernel_code(end) != is_kernel_code(other) {
        return is_kernel_code(other);
    }
    let [name, other_name] = [end, other].map(|frame| lossy(frame.symbol.unwrap_or_default()));
    // Each C library has further functions that lead to `main`.
    let may_call_main = other_name.contains("start") || other_name.contains("main");
    is_outermost(&name) && !is_outermost(&other_name) && !(name == "main" && may_call_main)
}
