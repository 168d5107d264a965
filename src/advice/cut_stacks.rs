//! Judges which stacks are cut, and says how to record whole ones.
//!
//! A cut stack lacks its outer frames, so the totals of those callers come out too low. Most stacks
//! that do not reach their thread's start are cut, but not all: a coroutine starts in a function of
//! the program's own choosing, and in a stripped program the start has no name. So a stack counts
//! as cut only if there is evidence at its root, which is its outermost frame:
//!
//! | The root | The stack is cut if |
//! |---|---|
//! | Any | it has exactly perf's limit of 127 frames |
//! | Is JIT code | it is the only frame, or the runtime is one that we know, whose threads start in native code |
//! | Has no symbol | the root is in a system library, and is the only frame outside the kernel |
//! | Has a name | another stack shows the same function with a caller |
//! | Has a name unlike a coroutine's | the root is the system's or the only frame, or the unwinder can reach a program's very start |
//!
//! `model::stacks::roots` has added up the weights by root while reading.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::remedy::{PYTHON_REMEDY, Runtime, is_by_record, remedy};
use crate::diagnostics::{Warning, WarningKind};
use crate::measure::{Measure, WeightSource};
use crate::model::{
    CallGraph, CaptureId, Frame, Header, Recording, Root, RootWeight, StackId, Stacks,
};
use crate::symbols::{Category, is_entry_point, may_start_coroutine, short_pattern};
use crate::text::{printable, some_of};

/// The default of `kernel.perf_event_max_stack`, and of `perf script --max-stack`.
const DEFAULT_MAX_STACK: u32 = 127;

/// A shorter recording gets no warning. A program's first few samples are in the dynamic loader,
/// which has no frame pointers, and say nothing about the rest.
const FEWEST_SAMPLES: u64 = 20;

/// The stacks of what is measured that are known to be cut.
pub struct CutStacks<'a> {
    recording: &'a Recording,
    measure: &'a Measure,
    roots: Vec<(Root<&'a str>, RootWeight)>,
}

impl<'a> CutStacks<'a> {
    pub fn new(recording: &'a Recording, measure: &'a Measure) -> Self {
        let mut roots = open_roots(recording, measure);
        if !roots.is_empty() {
            let evidence = Evidence::about(recording, &roots);
            roots.retain(|(root, _)| evidence.is_cut(root));
        }
        Self { recording, measure, roots }
    }

    /// Their weight, of that which `--focus` and `--ignore` leave.
    #[cfg(feature = "cli")]
    pub fn focused_weight(&self) -> u128 {
        self.roots.iter().map(|(_, weight)| weight.focused).sum()
    }

    /// Warns if they weigh over a fifth.
    ///
    /// The share is taken before `--focus`. A stack that has lost the function in focus is no
    /// longer selected, and that is just how it misleads.
    pub fn advice(&self) -> Option<Warning> {
        let cut = self.weight(|_| true);
        let whole = self.measure.whole_weight(self.recording);
        if cut <= whole / 5 || self.recording.counts.samples < FEWEST_SAMPLES {
            return None;
        }
        let explanation = if self.weight(|root| root.depth == DEFAULT_MAX_STACK) > cut / 2 {
            format!(
                "perf stopped at its limit of {DEFAULT_MAX_STACK} frames. Set `sysctl \
                 kernel.perf_event_max_stack=1024` before `perf-gecko record`"
            )
        } else {
            let ends_in_jit = self.weight(|root| root.is_jit) > cut / 2;
            format!("They reach only {}. {}", self.main_roots(), self.remedy(ends_in_jit))
        };
        let message = format!(
            "{:.0}% of the stacks are cut before their thread's start, so the totals of outer \
             functions are too low. {explanation}",
            cut as f64 * 100.0 / whole as f64
        );
        Some(Warning::new(WarningKind::CutStacks, message))
    }

    fn remedy(&self, ends_in_jit: bool) -> String {
        use CallGraph::{Dwarf, FramePointers, LastBranchRecord};
        let runtimes = Runtime::shown_by(&self.recording.stacks);
        let call_graph = self.recording.common(Header::call_graph);
        let is_ours = is_by_record(self.recording);
        let other = match (&runtimes[..], call_graph) {
            ([Runtime::Python], _) if !is_ours => return PYTHON_REMEDY.into(),
            // Under DWARF, perf itself stops at Java's code with or without this option.
            ([Runtime::Java], _)
                if ends_in_jit && (is_ours || call_graph == Some(FramePointers)) =>
            {
                Some("start Java with `-XX:+PreserveFramePointer`")
            }
            ([Runtime::Node | Runtime::Go], Some(Dwarf { .. })) if !is_ours => {
                Some("record with `--call-graph fp`")
            }
            // Under DWARF, perf's own unwinder would do worse on these.
            ([_, ..], _) if !is_ours => None,
            _ if ends_in_jit && !is_ours => None,
            (_, None) => None,
            (_, Some(FramePointers | LastBranchRecord)) => Some("record with `--call-graph dwarf`"),
            (_, Some(Dwarf { size: Some(CallGraph::LARGEST_STACK_COPY..) })) => {
                return "perf can copy no more of the stack for DWARF, nor past a page that was \
                        never used. Build with frame pointers, and record with `--call-graph fp`"
                    .into();
            }
            (_, Some(Dwarf { .. })) => Some("record with `--call-graph dwarf,65528`"),
        };
        remedy(self.recording, other)
    }

    fn weight(&self, test: impl Fn(&Root<&str>) -> bool) -> u128 {
        self.roots.iter().filter(|(root, _)| test(root)).map(|(_, weight)| weight.whole).sum()
    }

    /// The three heaviest roots. One without a symbol, or in a system library, goes by its library.
    fn main_roots(&self) -> String {
        let mut sums = BTreeMap::<&str, u128>::new();
        for (root, weight) in &self.roots {
            let name = root.function.filter(|_| !root.is_system).unwrap_or(root.library);
            *sums.entry(name).or_default() += weight.whole;
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|&(_, weight)| Reverse(weight));
        some_of(sums.iter().take(3).map(|(name, _)| printable(short_pattern(name))))
    }
}

/// The roots of the measured stacks that do not reach their thread's start, with their weights
/// in the measure's unit.
fn open_roots<'a>(recording: &'a Recording, measure: &Measure) -> Vec<(Root<&'a str>, RootWeight)> {
    let of_events =
        measure.weighted_events(recording).map(|(event, factor)| (&event.stats.open_roots, factor));
    let of_waits = recording.captures().iter().enumerate().filter_map(|(index, capture)| {
        let source = capture.wait_source();
        let factor = measure.factor(WeightSource::Waits(CaptureId::from(index), source))?;
        Some((&capture.open_wait_roots[source as usize], factor))
    });
    let mut all = Vec::new();
    for (roots, factor) in of_events.chain(of_waits) {
        let scaled = |weight: u128| factor.of_sum(weight).min(u64::MAX.into());
        all.extend(roots.iter().map(|(root, RootWeight { whole, focused })| {
            (root, RootWeight { whole: scaled(whole), focused: scaled(focused) })
        }));
    }
    all
}

/// What the rest of the recording shows about the roots.
struct Evidence<'a> {
    /// The roots that have a named caller on some other stack, each as its function and library.
    called: HashSet<(&'a str, &'a str)>,
    /// Whether the unwinder can go all the way to a program's entry point, such as `_start`. Frame
    /// pointers mostly cannot, and where they end in the user's code, that may be a coroutine.
    can_reach_entry_point: bool,
    has_known_runtime: bool,
}

impl<'a> Evidence<'a> {
    fn about(recording: &'a Recording, roots: &[(Root<&str>, RootWeight)]) -> Self {
        let stacks = &recording.stacks;
        let wanted: HashSet<_> =
            roots.iter().filter_map(|(root, _)| Some((root.function?, root.library))).collect();
        let names = |frame: Frame| (stacks.name(frame.function), stacks.library(frame.function));
        // There are far fewer frames than stacks, so the names are compared once for each frame.
        let mut is_wanted: Vec<_> =
            stacks.frames().map(|frame| wanted.contains(&names(frame))).collect();
        let mut called = HashSet::default();
        // Where DWARF fails, perf ends the chain with the address `ffffffffffffffff`. A chain of
        // frame pointers can end in any number, but seldom in that one.
        let mut looks_like_dwarf = stacks.stats.failed_unwinds * 20 > stacks.stats.samples;
        for stack in (1..stacks.stack_count()).map(StackId::from) {
            let caller = stacks.caller(stack);
            if caller == StackId::EMPTY {
                let (name, library) = names(stacks.leaf_frame(stack));
                looks_like_dwarf |= is_entry_point(name, library);
            } else if is_wanted[stacks.leaf(stack).index()] && is_named_code(stacks, caller) {
                is_wanted[stacks.leaf(stack).index()] = false;
                called.insert(names(stacks.leaf_frame(stack)));
            }
        }
        let stated = recording.common(Header::call_graph);
        Self {
            called,
            can_reach_entry_point: stated
                .map_or(looks_like_dwarf, |it| it != CallGraph::FramePointers),
            has_known_runtime: !Runtime::shown_by(stacks).is_empty(),
        }
    }

    /// Whether `root` is not where its thread or coroutine started.
    fn is_cut(&self, root: &Root<&str>) -> bool {
        // A whole stack is seldom exactly as deep as the limit. Some runtimes, such as Erlang's, do
        // start their stacks in code that they have compiled.
        if root.depth == DEFAULT_MAX_STACK
            || (root.is_jit && (root.is_alone || self.has_known_runtime))
        {
            return true;
        }
        let Some(function) = root.function else {
            // Any frame without a name could be the start. But the system's starts do no work of
            // their own, so they are not what a sample hits.
            return root.is_alone && root.is_system;
        };
        let is_unlikely_start = root.is_alone || root.is_system || self.can_reach_entry_point;
        self.called.contains(&(function, root.library))
            || (is_unlikely_start && !root.is_jit && !may_start_coroutine(function))
    }
}

fn is_named_code(stacks: &Stacks, stack: StackId) -> bool {
    let frame = stacks.leaf_frame(stack);
    !frame.is_unknown && frame.category != Category::Other
}
