//! Judges which stacks are cut, and says why and how to record whole ones.
//!
//! A cut stack lacks its outer frames, so the totals of those callers come out too low. Most stacks
//! that do not reach their thread's start are cut, but not all: a coroutine starts in a function of
//! the program's own choosing, and in a stripped program the start has no name. So a stack counts
//! as cut only if [`is_cut`] finds evidence at its root, which is its outermost frame:
//!
//! | The root | The stack is cut if |
//! |---|---|
//! | Any | it has exactly perf's limit of 127 frames, or the root is JIT code |
//! | Has no symbol | the root is in a system library, and is the only frame outside the kernel |
//! | Has a name | another stack shows the same function with a caller |
//! | Has a name unlike a coroutine's | the root is the system's or the only frame, or the unwinder is not plain frame pointers |
//!
//! `model::stacks::roots` has added up the weights by root while reading. This file guesses the
//! [`LikelyUnwinder`], keeps the roots that are cut, and words the remedy for the heaviest cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::runtime::Runtime;
use crate::diagnostics::{Warning, WarningKind};
use crate::measure::{Measure, WeightSource};
use crate::model::{CallGraph, CaptureId, Frame, Recording, Root, RootWeight, StackId, Stacks};
use crate::symbols::{Category, is_entry_point, may_start_coroutine, short_pattern};
use crate::text::{printable, some_of};

/// The default of `kernel.perf_event_max_stack`, and of `perf script --max-stack`.
const DEFAULT_MAX_STACK: u32 = 127;

/// The most that `--call-graph dwarf,SIZE` can copy.
const LARGEST_STACK_COPY: u32 = 65528;

/// A shorter recording gets no warning. A program's first few samples are in the dynamic loader,
/// which has no frame pointers, and say nothing about the rest.
const FEWEST_SAMPLES: u64 = 20;

/// The stacks of what is measured that are known to be cut.
pub struct CutStacks<'a> {
    recording: &'a Recording,
    measure: &'a Measure,
    roots: Vec<(Root<&'a str>, RootWeight)>,
    unwinder: LikelyUnwinder,
}

/// How perf found the callers, as far as the text shows.
#[derive(Clone, Copy, PartialEq)]
enum LikelyUnwinder {
    Dwarf,
    /// Some stacks go all the way to `_start`. That takes DWARF, or frame pointers even
    /// in the C library.
    DwarfOrCompleteFramePointers,
    FramePointers,
    LastBranchRecord,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CutCause {
    DepthLimit,
    JitCode,
    Unwinder,
}

/// The warning about cut stacks.
pub struct CutAdvice {
    pub warning: Warning,
    /// Set if the warning says how to name this runtime's code, so that no other needs to.
    pub names_code_of: Option<Runtime>,
}

impl<'a> CutStacks<'a> {
    pub fn new(recording: &'a Recording, measure: &'a Measure) -> Self {
        let mut roots = open_roots(recording, measure);
        let mut unwinder = LikelyUnwinder::FramePointers;
        if !roots.is_empty() {
            let calls = Calls::among(&recording.stacks, &roots);
            unwinder = LikelyUnwinder::of(recording, &roots, calls.reach_entry_point);
            roots.retain(|(root, _)| is_cut(root, unwinder, &calls.called));
        }
        Self { recording, measure, roots, unwinder }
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
    pub fn advice(&self) -> Option<CutAdvice> {
        let cut = whole_weight(&self.roots);
        let whole = self.measure.whole_weight(self.recording);
        if cut <= whole / 5 || self.recording.counts.samples < FEWEST_SAMPLES {
            return None;
        }
        let (cause, _) = *self.heaviest(|root| Some(cause_of(root))).first()?;
        let mut names_code_of = None;
        let explanation = match cause {
            CutCause::DepthLimit => depth_limit(DEFAULT_MAX_STACK),
            CutCause::JitCode => {
                let runtime = Runtime::shown_by(&self.recording.stacks);
                let mut in_jit = self.roots.iter().filter(|(root, _)| root.is_jit);
                if runtime != Runtime::Unidentified
                    && in_jit.all(|(root, _)| root.function.is_none())
                {
                    names_code_of = Some(runtime);
                }
                jit_code(runtime, names_code_of.is_some(), self.unwinder)
            }
            CutCause::Unwinder => self.unwinder_failed(cut),
        };
        let message = format!(
            "{:.0}% of the stacks are cut before their thread's start, so the totals of outer \
             functions are too low. {explanation}",
            cut as f64 * 100.0 / whole as f64
        );
        Some(CutAdvice { warning: Warning::new(WarningKind::CutStacks, message), names_code_of })
    }

    /// Explains the stacks that end in native code, short of the default limit.
    fn unwinder_failed(&self, cut: u128) -> String {
        let libraries = self.main_names(cut, |root| root.library);
        let functions = self.main_names(cut, |root| root.function.unwrap_or(root.library));
        let is_users_code = self.heaviest(|root| Some(!root.is_system))[0].0;
        let ends = if is_users_code {
            format!("They reach only {functions}. Unless a coroutine starts there,")
        } else {
            format!("They reach only {functions}:")
        };
        let larger_copy = format!("`--call-graph dwarf,{LARGEST_STACK_COPY}`");
        let largest_copy = CallGraph::Dwarf { size: Some(LARGEST_STACK_COPY) };

        match (self.unwinder, self.common_depth(cut)) {
            (LikelyUnwinder::LastBranchRecord, _) => String::from(
                "`--call-graph lbr` holds only the innermost 16 or 32 calls. Record with `-g` or \
                 `--call-graph dwarf`",
            ),
            (LikelyUnwinder::Dwarf, _) if call_graph(self.recording) == Some(largest_copy) => {
                format!(
                    "{ends} perf could not copy enough of the stack for DWARF: it is over 64 kB, or has \
                 pages that were never used. Build with `-fno-omit-frame-pointer`, and record with `-g`"
                )
            }
            (LikelyUnwinder::Dwarf, _) => format!(
                "{ends} perf's copy of the stack for DWARF was likely too small. Record with \
                 {larger_copy}"
            ),
            (_, Some(depth)) => depth_limit(depth),
            (LikelyUnwinder::DwarfOrCompleteFramePointers, None) => format!(
                "{ends} either perf's copy of the stack for DWARF was too small, or, under `-g`, \
                 frame pointers are missing in {libraries}. Record with {larger_copy}"
            ),
            // Nobody rebuilds the system's libraries to take a profile.
            (LikelyUnwinder::FramePointers, None) => format!(
                "Frame pointers are likely missing in {libraries}. Record with `--call-graph dwarf`{}",
                if is_users_code { ", or build with `-fno-omit-frame-pointer`" } else { "" }
            ),
        }
    }

    /// Lists the heaviest `name` among the roots in native code, and those with over a tenth of
    /// the `cut` weight.
    fn main_names(&self, cut: u128, name: impl Fn(&Root<&'a str>) -> &'a str) -> String {
        let names = self.heaviest(|root| match cause_of(root) {
            CutCause::Unwinder => Some(name(root)),
            CutCause::DepthLimit | CutCause::JitCode => None,
        });
        let count = names.iter().filter(|(_, weight)| *weight > cut / 10).count().clamp(1, 3);
        some_of(names[..count].iter().map(|(name, _)| printable(short_pattern(name))))
    }

    /// The depth of most cut stacks, if it is the greatest and looks like a limit that the user
    /// set. A chain that breaks for lack of frame pointers does so after a few frames.
    fn common_depth(&self, cut: u128) -> Option<u32> {
        let (depth, weight) = *self.heaviest(|root| Some(root.depth)).first()?;
        let is_deepest = self.roots.iter().all(|(root, _)| root.depth <= depth);
        if depth >= 16 && is_deepest && weight > cut / 2 { Some(depth) } else { None }
    }

    /// Adds up the cut stacks by `key`, the heaviest first. Those without a key are left out.
    fn heaviest<K: Ord>(&self, key: impl Fn(&Root<&'a str>) -> Option<K>) -> Vec<(K, u128)> {
        let mut sums = BTreeMap::<K, u128>::new();
        for (root, weight) in &self.roots {
            if let Some(key) = key(root) {
                *sums.entry(key).or_default() += weight.whole;
            }
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|&(_, weight)| Reverse(weight));
        sums
    }
}

/// Whether there is evidence that `root` is not where its thread or coroutine started. `called`
/// has the functions that other stacks show with a caller.
fn is_cut(root: &Root<&str>, unwinder: LikelyUnwinder, called: &HashSet<(&str, &str)>) -> bool {
    // A whole stack is seldom exactly as deep as the limit, and no thread starts in code that was
    // compiled at run time.
    if root.depth == DEFAULT_MAX_STACK || root.is_jit {
        return true;
    }
    let Some(function) = root.function else {
        // Any frame without a name could be the start. But the system's starts do no work of their
        // own, so they are not what a sample hits.
        return root.is_alone && root.is_system;
    };
    if called.contains(&(function, root.library)) {
        return true;
    }
    // The system's starts are known by name, and DWARF reaches one of them unless it fails. Only
    // frame pointers that end in the user's own code leave it open whether that is a coroutine.
    let is_unlikely_start =
        root.is_alone || root.is_system || unwinder != LikelyUnwinder::FramePointers;
    is_unlikely_start && !may_start_coroutine(function)
}

fn whole_weight<'a>(roots: impl IntoIterator<Item = &'a (Root<&'a str>, RootWeight)>) -> u128 {
    roots.into_iter().map(|(_, weight)| weight.whole).sum()
}

fn cause_of(root: &Root<&str>) -> CutCause {
    if root.depth == DEFAULT_MAX_STACK {
        CutCause::DepthLimit
    } else if root.is_jit {
        CutCause::JitCode
    } else {
        CutCause::Unwinder
    }
}

fn depth_limit(depth: u32) -> String {
    // The user may have raised the limit once already.
    let higher = depth.saturating_mul(2).max(1024);
    format!(
        "perf stopped at its limit of {depth} frames. Set `sysctl kernel.perf_event_max_stack={higher}` \
         before `perf record`, and print with `perf script --max-stack {higher}`"
    )
}

fn jit_code(runtime: Runtime, is_unnamed: bool, unwinder: LikelyUnwinder) -> String {
    if !is_unnamed {
        return format!(
            "They end in code that was compiled at run time. {}",
            runtime.how_to_unwind_code()
        );
    }
    let mut remedy = runtime.how_to_name_code().to_owned();
    if unwinder == LikelyUnwinder::Dwarf && runtime != Runtime::Python {
        remedy += ". Record with `-g`, since DWARF cannot unwind such code";
    }
    format!("They end in code that was compiled at run time and has no symbol. {remedy}")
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
        let scaled = |weight: u128| weight.saturating_mul(factor.into()).min(u64::MAX.into());
        all.extend(roots.iter().map(|(root, RootWeight { whole, focused })| {
            (root, RootWeight { whole: scaled(whole), focused: scaled(focused) })
        }));
    }
    all
}

/// What the recording's other stacks show.
struct Calls<'a> {
    /// The roots that have a named caller on some other stack, each as its function and library.
    called: HashSet<(&'a str, &'a str)>,
    /// Whether some stack goes all the way to a program's entry point, such as `_start`.
    reach_entry_point: bool,
}

impl<'a> Calls<'a> {
    fn among(stacks: &'a Stacks, roots: &[(Root<&str>, RootWeight)]) -> Self {
        let wanted: HashSet<_> =
            roots.iter().filter_map(|(root, _)| Some((root.function?, root.library))).collect();
        let names = |frame: Frame| (stacks.name(frame.function), stacks.library(frame.function));
        // There are far fewer frames than stacks, so the names are compared once for each frame.
        let mut is_wanted: Vec<_> =
            stacks.frames().map(|frame| wanted.contains(&names(frame))).collect();
        let mut calls = Self { called: HashSet::default(), reach_entry_point: false };
        for stack in (1..stacks.stack_count()).map(StackId::from) {
            let caller = stacks.caller(stack);
            if caller == StackId::EMPTY {
                let (name, library) = names(stacks.leaf_frame(stack));
                calls.reach_entry_point |= is_entry_point(name, library);
            } else if is_wanted[stacks.leaf(stack).index()] && is_named_code(stacks, caller) {
                is_wanted[stacks.leaf(stack).index()] = false;
                calls.called.insert(names(stacks.leaf_frame(stack)));
            }
        }
        calls
    }
}

fn is_named_code(stacks: &Stacks, stack: StackId) -> bool {
    let frame = stacks.leaf_frame(stack);
    !frame.is_unknown && frame.category != Category::Other
}

impl LikelyUnwinder {
    fn of(
        recording: &Recording,
        roots: &[(Root<&str>, RootWeight)],
        reach_entry_point: bool,
    ) -> Self {
        let stats = &recording.stacks.stats;
        let with_stray_caller = roots.iter().filter(|(root, _)| root.has_stray_caller);
        let has_many_stray_callers = whole_weight(with_stray_caller) * 10 > whole_weight(roots);
        match call_graph(recording) {
            Some(CallGraph::Dwarf { .. }) => Self::Dwarf,
            Some(CallGraph::LastBranchRecord) => Self::LastBranchRecord,
            Some(CallGraph::FramePointers) => Self::FramePointers,
            // Where DWARF fails, perf ends the chain with the address `ffffffffffffffff`. A chain of
            // frame pointers can end in any number, but seldom in that one.
            None if stats.failed_unwinds * 20 > stats.samples => Self::Dwarf,
            // DWARF stops where it is at a loss, but frame pointers follow whatever they find.
            None if has_many_stray_callers => Self::FramePointers,
            None if reach_entry_point => Self::DwarfOrCompleteFramePointers,
            None => Self::FramePointers,
        }
    }
}

fn call_graph(recording: &Recording) -> Option<CallGraph> {
    recording.common(|header| header.call_graph)
}
