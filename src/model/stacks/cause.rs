//! The one rule by which every command names the cause of a wait, a call or a busy moment.
//!
//! The cause is the user's innermost function, then the call by which it left the user's code, and
//! then the leaf: `deriveKey`, `pbkdf2Sync`, `sha256_block`. Plumbing is left out before they are
//! chosen. So a Python thread waits in `take_gil`, and not in one of the five functions of libc and
//! the ten of the kernel below that.
//!
//! A frame is given here as the stack that ends in it. All of this compares names, so call it for
//! each distinct stack and not for each sample.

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
    Unnamed,
    Kernel,
    CLibrary,
    /// Any other library of the system, or a language's runtime.
    Library,
    User,
}

impl Stacks {
    /// `None` if no stack was recorded.
    #[cfg(feature = "cli")]
    pub fn cause(&self, stack: StackId) -> Option<Cause<StackId>> {
        let frames = self.telling_frames(stack);
        let function = self.most_telling(&frames)?;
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
        let mut frames = self.with_callers(stack);
        frames
            .find(|&frame| self.leaf_frame(frame).is_users_function())
            .or_else(|| self.most_telling(&self.telling_frames(stack)))
    }

    /// The frames of `stack` without its plumbing, root first.
    ///
    /// Plumbing is the start of a thread, an interpreter's glue, the insides of libc and the kernel,
    /// and frames without a name, except for the program's last. Recursion counts once.
    pub fn telling_frames(&self, stack: StackId) -> Vec<StackId> {
        let is_code = |frame: Frame| frame.is_unknown || !frame.is_label();
        let mut frames: Vec<_> = self.with_callers(self.without_scheduler(stack)).collect();
        frames.retain(|&frame| is_code(self.leaf_frame(frame)));
        frames.reverse();
        let is_outside_kernel = |&frame: &StackId| !self.leaf_frame(frame).category.is_kernel();
        let Some(last) = frames.iter().rposition(is_outside_kernel) else { return frames };
        let (in_program, in_kernel) = frames.split_at(last + 1);

        let mut kept = Vec::new();
        // Threads start in libc.
        let mut previous = Layer::CLibrary;
        for &frame in in_program {
            let (layer, name) = (self.layer(frame), self.leaf_name(frame));
            let is_plumbing = match layer {
                Layer::User => false,
                Layer::Unnamed => frame != in_program[last] || previous == Layer::CLibrary,
                Layer::CLibrary if previous == Layer::CLibrary => true,
                _ => is_outermost(name) || is_interpreter_glue(name),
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
        kept.dedup_by_key(|frame| self.leaf_frame(*frame).function);
        kept
    }

    /// The one of a stack's kernel `frames` that tells why the thread is there, such as the entry of
    /// a page fault. A system call needs none if the function that made it `is_named`. Neither does
    /// an interrupt that only took the CPU away.
    fn reason_for_kernel(&self, frames: &[StackId], is_named: bool) -> Option<StackId> {
        let is_preemption =
            |&frame: &StackId| self.leaf_frame(frame).kernel_entry == KernelEntry::ReturnToThread;
        if frames.iter().any(is_preemption) {
            None
        } else if frames.iter().any(|&frame| self.leaf_name(frame).contains("syscall")) {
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
        let Frame { function, category, owner, is_unknown, .. } = self.leaf_frame(stack);
        if is_unknown {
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

    pub fn leaf_name(&self, stack: StackId) -> &str {
        self.name(self.leaf_frame(stack).function)
    }

    /// `stack`, the stack of its caller, and so on up to the root.
    fn with_callers(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        std::iter::successors(Some(stack), |&stack| Some(self.caller(stack)))
            .take_while(|&stack| stack != StackId::EMPTY)
    }
}
