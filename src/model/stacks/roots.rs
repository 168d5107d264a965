//! Notices the stacks that do not reach their thread's start, and adds up their weights by root.
//!
//! Such a stack may be cut, or it may be a coroutine's or a stripped program's. Telling these apart
//! takes the whole recording, so `advice::cut_stacks` does it at the end, from these sums. Until
//! then the question is open, so such a stack's outermost frame is called an *open root*.

use foldhash::HashMap;

use super::frame::{Frame, FunctionId};
use super::stack_table::StackId;
use super::tables::Stacks;
use crate::intern::Strings;
use crate::symbols::{Category, DsoKind, is_thread_start};

/// For each stack, whether it reaches a thread's start. Callers are numbered before their callees,
/// so one pass over the new stacks keeps this up to date.
#[derive(Default)]
pub struct StartFinder {
    reaches_start: Vec<bool>,
    /// Whether a function's name is that of a thread's start.
    is_start: PerFunction,
    /// Whether a function's library is memory that holds no code.
    is_outside_code: PerFunction,
    /// The roots that were asked for, so that each stack is walked only once. A function stands for
    /// both its name and its library.
    open_roots: HashMap<StackId, Option<Root<FunctionId>>>,
}

/// The answers to one question about functions. Each is worked out when it is first needed.
#[derive(Default)]
struct PerFunction(Vec<Option<bool>>);

impl PerFunction {
    fn get(&mut self, function: FunctionId, work_out: impl FnOnce() -> bool) -> bool {
        if function.index() >= self.0.len() {
            self.0.resize(function.index() + 1, None);
        }
        *self.0[function.index()].get_or_insert_with(work_out)
    }
}

/// The outermost frame of a stack that does not reach its thread's start. Addresses in no mapping
/// are passed over: an unwinder that has lost its way ends the chain with whatever it finds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Root<Name> {
    /// `None` if the frame has no symbol.
    pub function: Option<Name>,
    pub library: Name,
    pub is_jit: bool,
    pub is_system: bool,
    /// Whether it is the only frame outside the kernel, apart from those that were inlined into it.
    /// The unwinder then found no caller at all.
    pub is_alone: bool,
    /// The length of the call chain, as perf limits it: without the inlined frames.
    pub depth: u32,
}

/// What the stacks with one root weigh.
#[derive(Clone, Copy, Default)]
pub struct RootWeight {
    pub whole: u128,
    /// The part that `--focus` and `--ignore` leave.
    pub focused: u128,
}

/// The weight of one event's stacks, or of the waits', by their [`Root`].
///
/// It holds names and not ids, since `--max-samples` renumbers the functions now and then.
#[derive(Default)]
pub struct Roots {
    names: Strings,
    weights: HashMap<Root<usize>, RootWeight>,
}

impl StartFinder {
    /// The root of `stack`, unless the stack reaches its thread's start or has no code on it.
    #[inline]
    pub fn open_root<'a>(&mut self, stacks: &'a Stacks, stack: StackId) -> Option<Root<&'a str>> {
        if stack.index() >= self.reaches_start.len() {
            self.catch_up(stacks);
        }
        if self.reaches_start[stack.index()] {
            return None;
        }
        let find_root = || root_of(stacks, stack, &mut self.is_outside_code);
        let root = (*self.open_roots.entry(stack).or_insert_with(find_root))?;
        let library = stacks.library(root.library);
        Some(Root { library, ..root.map_names(|function| stacks.name(function)) })
    }

    fn catch_up(&mut self, stacks: &Stacks) {
        for stack in (self.reaches_start.len()..stacks.stack_count()).map(StackId::from) {
            let caller = stacks.caller(stack);
            let is_outermost = caller == StackId::EMPTY;
            let reaches_start = (!is_outermost && self.reaches_start[caller.index()]) || {
                let frame = stacks.leaf_frame(stack);
                match frame.category {
                    // A kernel thread has no other frames, nor has `--kernel-callchains`.
                    Category::Kernel | Category::Idle => is_outermost,
                    // The label of the empty stack: there is nothing to judge.
                    Category::Other => stack == StackId::EMPTY,
                    _ => self
                        .is_start
                        .get(frame.function, || is_thread_start(stacks.name(frame.function))),
                }
            };
            self.reaches_start.push(reaches_start);
        }
    }
}

fn root_of(
    stacks: &Stacks,
    stack: StackId,
    is_outside_code: &mut PerFunction,
) -> Option<Root<FunctionId>> {
    let mut is_stray_address = |Frame { function, is_unknown, .. }: Frame| {
        let holds_no_code = || DsoKind::of(stacks.library(function)) == DsoKind::NoCode;
        is_unknown && is_outside_code.get(function, holds_no_code)
    };
    let (mut root, mut depth, mut user_frames) = (None, 0, 0);
    for frame in stacks.walk(stack).filter(|frame| frame.category != Category::Other) {
        depth += u32::from(!frame.is_inlined());
        if !frame.category.is_kernel() && !is_stray_address(frame) {
            // perf prints a function that has an alias as inlined, so the root counts in any case.
            user_frames += u32::from(root.is_some_and(|callee: Frame| !callee.is_inlined()));
            root = Some(frame);
        }
    }
    let root = root?;
    Some(Root {
        function: if root.is_unknown { None } else { Some(root.function) },
        library: root.function,
        is_jit: root.category.is_jit(),
        is_system: root.owner.is_system(),
        is_alone: user_frames == 0,
        depth,
    })
}

impl<Name> Root<Name> {
    fn map_names<New>(self, mut map: impl FnMut(Name) -> New) -> Root<New> {
        let Self { function, library, is_jit, is_system, is_alone, depth } = self;
        let (function, library) = (function.map(&mut map), map(library));
        Root { function, library, is_jit, is_system, is_alone, depth }
    }
}

impl Roots {
    pub fn add(&mut self, root: Root<&str>, whole: u64, focused: u64) {
        let root = root.map_names(|name| self.names.intern(name));
        let weight = self.weights.entry(root).or_default();
        weight.whole += u128::from(whole);
        weight.focused += u128::from(focused);
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Root<&str>, RootWeight)> {
        let named = |root: Root<usize>| root.map_names(|index| self.names.get(index));
        self.weights.iter().map(move |(&root, &weight)| (named(root), weight))
    }
}
