//! The one rule by which every command names the cause of a wait, a call or a busy moment.
//!
//! The cause is the user's innermost function, then the call by which it left the user's code, and
//! then the leaf: `deriveKey`, `pbkdf2Sync`, `sha256_block`. Plumbing is left out before they are
//! chosen. So a Python thread waits in `take_gil`, and not in one of the five functions of libc and
//! the ten of the kernel below that.
//!
//! A frame is given here as the stack that ends in it. All of this compares names, so call it for
//! each distinct stack and not for each sample.

use foldhash::HashMap;

use super::frame::Frame;
use super::stack_table::StackId;
use super::tables::Stacks;
use crate::symbols::{
    KernelEntry, Owner, is_c_library, is_interpreter_glue, is_outermost, is_scheduler_or_tracer,
};

/// Up to three frames of a stack, or their names. Each is called, at some depth, by the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[cfg(feature = "cli")]
pub struct Cause<T> {
    /// The user's innermost function. On a stack without one, it is the innermost that tells most.
    pub function: T,
    /// What that called outside the user's code.
    pub call: Option<T>,
    /// The innermost function under `call`. It is of libc or the kernel only if there is no other.
    pub leaf: Option<T>,
}

#[cfg(feature = "cli")]
impl<T> Cause<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Cause<U> {
        Cause {
            function: convert(self.function),
            call: self.call.map(&convert),
            leaf: self.leaf.map(&convert),
        }
    }

    /// From caller to callee.
    pub fn parts(self) -> impl Iterator<Item = T> {
        std::iter::once(self.function).chain(self.call).chain(self.leaf)
    }
}

/// Whose a frame's code is, in order from the name that tells a user least to the one that tells most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// Code without a symbol, or a label such as `[no stack]`.
    Unnamed,
    Kernel,
    CLibrary,
    /// Any other library of the system, or a language's runtime.
    Library,
    User,
}

type Fitness = fn(&Stacks, Frame) -> bool;

/// The kinds of function that are taken as a cause, the best first. A script's comes before native
/// code that it calls, even if that is no part of the system, as NumPy is not.
const CAUSES: [Fitness; 3] = [
    |_, frame| frame.is_users_function() && frame.category.is_script(),
    |_, frame| frame.is_users_function(),
    |stacks, frame| stacks.layer_of(frame) == Layer::Library && !stacks.only_passes_on(frame),
];

impl Stacks {
    /// `None` if no stack was recorded.
    #[cfg(feature = "cli")]
    pub fn cause(&self, stack: StackId) -> Option<Cause<StackId>> {
        let function = self.causing_function(stack)?;
        // What is plumbing in libc or the kernel depends on their callers. Elsewhere it does not.
        let is_above_libc = self.layer(function) > Layer::CLibrary;
        let outer = if is_above_libc { self.caller(function) } else { StackId::EMPTY };
        let frames = self.telling_frames_under(outer, stack);
        let mut below = frames.into_iter().skip_while(|&frame| frame != function).skip(1);
        let call = below.next();
        Some(Cause { function, call, leaf: self.most_telling(&below.collect::<Vec<_>>()) })
    }

    #[cfg(feature = "cli")]
    pub fn named_cause(&self, stack: StackId) -> Option<Cause<&str>> {
        Some(self.cause(stack)?.map(|frame| self.leaf_name(frame)))
    }

    /// The `function` of the stack's cause. This mostly takes much less work than the whole cause.
    pub fn causing_function(&self, stack: StackId) -> Option<StackId> {
        let innermost = |is_fit: &Fitness| {
            self.with_callers(stack).find(|&frame| is_fit(self, self.leaf_frame(frame)))
        };
        CAUSES.iter().find_map(innermost).or_else(|| self.most_telling(&self.telling_frames(stack)))
    }

    /// [`Self::causing_function`] for a great many stacks. It judges each frame only once,
    /// and walks no stack to its root.
    #[cfg(feature = "cli")]
    pub fn causing_functions(&self) -> impl Fn(StackId) -> Option<StackId> {
        let rank = |frame| CAUSES.iter().take_while(|is_fit| !is_fit(self, frame)).count();
        let ranks: Vec<_> = self.frames().map(rank).collect();
        // By stack, the best rank on it and the innermost frame that has it. Callers have lower ids.
        let mut best = vec![(CAUSES.len(), None)];
        for stack in (1..self.stack_count()).map(StackId::from) {
            let (rank, outer) = (ranks[self.leaf(stack).index()], best[self.caller(stack).index()]);
            best.push(if rank < CAUSES.len() && rank <= outer.0 {
                (rank, Some(stack))
            } else {
                outer
            });
        }
        move |stack| {
            best[stack.index()].1.or_else(|| self.most_telling(&self.telling_frames(stack)))
        }
    }

    /// The one of many stacks that took most of their weight. It has the heaviest causing function,
    /// and under that the heaviest leaf. A stack may come several times.
    pub fn heaviest(&self, weighted: impl Iterator<Item = (StackId, u64)>) -> StackId {
        let mut by_stack = HashMap::<StackId, u128>::default();
        weighted
            .for_each(|(stack, weight)| *by_stack.entry(stack).or_default() += u128::from(weight));
        let function = |stack: StackId| self.leaf_frame(stack).function;
        let (mut sums, mut rows) = (HashMap::<_, u128>::default(), Vec::new());
        for (stack, weight) in by_stack {
            let cause = self.causing_function(stack).map(function);
            let keys = [(cause, None), (cause, Some(function(stack)))];
            keys.iter().for_each(|&key| *sums.entry(key).or_default() += weight);
            rows.push((keys, weight, stack));
        }
        let ranks = rows
            .into_iter()
            .map(|(keys, weight, stack)| (keys.map(|key| sums[&key]), weight, stack));
        ranks.max().map_or(StackId::EMPTY, |(.., stack)| stack)
    }

    /// The frames of `stack` without its plumbing, root first.
    ///
    /// Plumbing is the start of a thread, an interpreter's glue, the insides of libc and the kernel,
    /// and frames without a name, except for the program's last. Recursion counts once.
    pub fn telling_frames(&self, stack: StackId) -> Vec<StackId> {
        self.telling_frames_under(StackId::EMPTY, stack)
    }

    /// The same for the part of `stack` that its frame `outer` called.
    fn telling_frames_under(&self, outer: StackId, stack: StackId) -> Vec<StackId> {
        let is_code = |frame: Frame| frame.is_unknown || !frame.is_label();
        let frames = self.with_callers(self.without_scheduler(stack));
        let mut frames: Vec<_> = frames.take_while(|&frame| frame != outer).collect();
        frames.retain(|&frame| is_code(self.leaf_frame(frame)));
        frames.reverse();
        let is_outside_kernel = |&frame: &StackId| !self.leaf_frame(frame).category.is_kernel();
        let Some(last) = frames.iter().rposition(is_outside_kernel) else { return frames };
        let (in_program, in_kernel) = frames.split_at(last + 1);

        let mut kept = Vec::new();
        // Threads start in libc.
        let mut previous = Layer::CLibrary;
        for &frame in in_program {
            let layer = self.layer(frame);
            let is_plumbing = match layer {
                Layer::User => false,
                Layer::Unnamed => frame != in_program[last] || previous == Layer::CLibrary,
                Layer::CLibrary if previous == Layer::CLibrary => true,
                _ => self.only_passes_on(self.leaf_frame(frame)),
            };
            if !is_plumbing {
                kept.push(frame);
                previous = layer;
            }
        }
        if kept.is_empty() {
            // The stack is cut or the program stripped, so that only libc has names, if anything.
            let in_libc = in_program.iter().rev().take_while(|&&frame| {
                self.layer(frame) == Layer::CLibrary && !is_outermost(self.leaf_name(frame))
            });
            kept.push(*in_libc.last().unwrap_or(&in_program[last]));
        }
        let is_named = kept.last().is_some_and(|&frame| self.layer(frame) != Layer::Unnamed);
        kept.extend(self.reason_for_kernel(in_kernel, is_named));
        let function = |frame: &StackId| self.leaf_frame(*frame).function;
        kept.chunk_by(|a, b| function(a) == function(b)).map(|run| run[run.len() - 1]).collect()
    }

    /// Whether a frame of the system's is the start of a thread, or an interpreter's glue.
    pub fn only_passes_on(&self, frame: Frame) -> bool {
        let name = self.name(frame.function);
        is_outermost(name) || is_interpreter_glue(name)
    }

    /// The one of a stack's kernel `frames` that tells why the thread is there, such as the entry of
    /// a page fault. A system call needs none if the function that made it `is_named`. Neither does
    /// an interrupt that only took the CPU away.
    fn reason_for_kernel(&self, frames: &[StackId], is_named: bool) -> Option<StackId> {
        let has = |entry| frames.iter().any(|&frame| self.leaf_frame(frame).kernel_entry == entry);
        if has(KernelEntry::ReturnToThread) {
            None
        } else if has(KernelEntry::Syscall) || has(KernelEntry::CompatSyscall) {
            frames.last().copied().filter(|_| !is_named)
        } else {
            frames.iter().copied().find(|&frame| !is_scheduler_or_tracer(self.leaf_name(frame)))
        }
    }

    /// Of `frames`, which are root first, the innermost of the highest [`Layer`].
    fn most_telling(&self, frames: &[StackId]) -> Option<StackId> {
        frames.iter().copied().max_by_key(|&frame| self.layer(frame))
    }

    /// The layer of the leaf of `stack`.
    pub fn layer(&self, stack: StackId) -> Layer {
        self.layer_of(self.leaf_frame(stack))
    }

    pub fn layer_of(&self, frame: Frame) -> Layer {
        let Frame { function, category, owner, is_unknown, .. } = frame;
        if is_unknown || frame.is_label() {
            Layer::Unnamed
        } else if category.is_kernel() {
            Layer::Kernel
        } else if owner == Owner::User {
            Layer::User
        } else if is_c_library(self.name(function), self.library(function)) {
            Layer::CLibrary
        } else {
            Layer::Library
        }
    }

    /// Whether a sample with this stack is one of the idle task's loop, which nobody caused.
    #[cfg(feature = "cli")]
    pub fn is_idle(&self, stack: StackId) -> bool {
        self.leaf_frame(stack).category == crate::symbols::Category::Idle
    }

    pub fn leaf_name(&self, stack: StackId) -> &str {
        self.name(self.leaf_frame(stack).function)
    }

    /// `stack`, the stack of its caller, and so on up to the root.
    pub fn with_callers(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        std::iter::successors(Some(stack), |&stack| Some(self.caller(stack)))
            .take_while(|&stack| stack != StackId::EMPTY)
    }
}
