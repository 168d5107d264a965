//! Rebuilds each thread's call stack from the branches of a hardware trace, such as Intel PT.
//!
//! A trace has no call chains, only each branch's kind, source and target. So a shadow stack is
//! kept: a call pushes its target, a return pops, and a jump replaces the leaf. The trace can start
//! deep in a program and can have holes, so each branch also corrects the stack to where it shows
//! the thread to be.

use super::context::{SampleContext, Selection};
use super::resolver::Resolver;
use super::sink::Sink;
use crate::model::{EventId, FrameId, PerThread, StackId, Stacks, ThreadId};
use crate::record::{Branch, BranchKind, RawFrame};
use crate::settings::Tracks;
use crate::store::ResolvedSample;
use crate::symbols::{Category, without_compiler_suffix};

/// One traced thread.
#[derive(Default)]
struct Trace {
    stack: CallStack,
    event: EventId,
    /// What the filters said about the latest branch.
    selection: Selection,
}

/// Turns branches into changes of stack.
#[derive(Default)]
pub struct TraceTracker {
    threads: PerThread<Option<Box<Trace>>>,
}

impl TraceTracker {
    /// Takes a branch. The stack of `sample` is the root that the traced calls go on top of.
    pub fn branch(
        &mut self,
        sink: &mut Sink,
        resolver: &mut Resolver,
        context: &SampleContext<'_>,
    ) {
        let SampleContext { printed, resolved: sample, thread, selection, .. } = *context;
        let Some((branch, target)) = printed.branch else { return };
        let recording = sink.recording_mut();
        // Address 0 stands for code that was not traced.
        let mut end = |raw: Option<&RawFrame>| {
            let raw = raw.filter(|raw| raw.address != 0)?;
            let frame = resolver.frame(recording, raw, printed.symbols);
            Some(BranchEnd { frame, at_entry: raw.offset().map(|offset| offset == 0) })
        };
        let (source, target) = (end(printed.callchain.first()), end(Some(&target)));
        let new_trace = || Box::new(Trace { event: sample.event, ..Trace::default() });
        let trace = self.threads.get_mut(thread).get_or_insert_with(new_trace);
        trace.selection = selection;
        let change =
            trace.stack.follow(&mut recording.stacks, sample.stack, branch, (source, target));
        trace.stack.advance(sample.time, branch.ends_trace || target.is_none());

        let resolved = ResolvedSample { stack: change.before, ..sample };
        sink.branch(&SampleContext { resolved, ..*context });
        if let Some(stack) = change.after {
            let period = Some(trace.stack.take_traced_time());
            sink.stack_changed(ResolvedSample { stack, period, ..sample }, selection);
        }
    }

    /// Forgets a thread's stack at `time`, because branches are missing from there on.
    pub fn reset(&mut self, sink: &mut Sink, thread: ThreadId, time: u64) {
        if let Some(trace) = self.threads.get_mut(thread)
            && trace.stack.reset()
            && sink.settings().tracks != Tracks::Cpu
        {
            let (event, period) = (trace.event, Some(trace.stack.take_traced_time()));
            let sample =
                ResolvedSample { thread, event, time, cpu: None, period, stack: StackId::EMPTY };
            sink.stack_changed(sample, trace.selection);
        }
    }

    /// Ends a thread's trace. Its last stack is given the time up to its last branch.
    pub fn close(&mut self, sink: &mut Sink, thread: ThreadId) {
        if let Some(Some(trace)) = self.threads.get(thread)
            && trace.stack.has_traced_time()
        {
            self.reset(sink, thread, trace.stack.last_time);
        }
        self.threads.take(thread);
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.threads.values_mut().flatten().flat_map(|trace| trace.stack.stacks_mut())
    }
}

/// The deepest stack. Deeper calls replace the leaf, because calls whose returns were lost would
/// pile up without end.
const DEPTH_LIMIT: usize = 1024;

/// One end of a branch.
#[derive(Clone, Copy)]
struct BranchEnd {
    frame: FrameId,
    /// Whether it is the function's first instruction, if that is known.
    at_entry: Option<bool>,
}

/// The stack of one traced thread.
#[derive(Default)]
struct CallStack {
    /// The stack at each depth.
    levels: Vec<StackId>,
    /// Calls past the limit that have not returned.
    excess: u64,
    /// The time of the latest branch, unless tracing stopped there.
    traced_since: Option<u64>,
    /// The time spent in traced code since [`Self::take_traced_time`] was last called.
    traced_time: u64,
    last_time: u64,
}

/// The stacks around one branch.
struct StackChange {
    before: StackId,
    /// `None` if the branch changed nothing.
    after: Option<StackId>,
}

impl CallStack {
    /// Applies one branch. An end is `None` where it lies in code that was not traced.
    fn follow(
        &mut self,
        stacks: &mut Stacks,
        root: StackId,
        branch: Branch,
        (source, target): (Option<BranchEnd>, Option<BranchEnd>),
    ) -> StackChange {
        let earlier = self.top();
        let mut editor = StackEditor { levels: &mut self.levels, stacks, root };
        // Packets get lost, and the source says where the thread really is.
        if let Some(source) = source {
            editor.resume(source.frame);
        }
        let before = editor.levels.last().copied().unwrap_or(root);
        let target = if branch.ends_trace { None } else { target };
        match (target, branch.kind) {
            // Back to a caller outside the address filter.
            (None, BranchKind::Return) => _ = editor.levels.pop(),
            // While the thread is in untraced code, its stack stays as it is.
            (None, _) => {}
            // A signal handler or a callback, called from untraced code.
            (Some(BranchEnd { frame, at_entry: Some(true) }), _)
                if source.is_none() && !editor.is_in(frame) =>
            {
                editor.call(frame, &mut self.excess);
            }
            (Some(target), _) if source.is_none() => editor.resume(target.frame),
            (Some(target), BranchKind::Call) => editor.call(target.frame, &mut self.excess),
            (Some(target), BranchKind::Return) if self.excess > 0 => {
                self.excess -= 1;
                editor.replace(target.frame);
            }
            (Some(target), BranchKind::Return) => editor.return_to(target.frame),
            // Into the middle of a caller: `longjmp`, or an exception.
            (Some(BranchEnd { frame, at_entry: Some(false) }), BranchKind::Jump)
                if !editor.is_in_part_of(frame) =>
            {
                editor.resume(frame)
            }
            (Some(target), BranchKind::Jump) => editor.replace(target.frame),
        }
        if self.levels.len() < DEPTH_LIMIT {
            self.excess = 0;
        }
        StackChange { before, after: if self.top() == earlier { None } else { Some(self.top()) } }
    }

    /// Moves the clock on to a branch. Time outside the trace is not counted.
    fn advance(&mut self, time: u64, ends_trace: bool) {
        let elapsed = self.traced_since.map_or(0, |since| time.saturating_sub(since));
        self.traced_time = self.traced_time.saturating_add(elapsed);
        self.last_time = time;
        self.traced_since = if ends_trace { None } else { Some(time) };
    }

    fn has_traced_time(&self) -> bool {
        self.traced_time > 0
    }

    /// The time spent in traced code since this was last asked.
    fn take_traced_time(&mut self) -> u64 {
        std::mem::take(&mut self.traced_time)
    }

    /// Forgets the stack, and gives whether it had frames.
    fn reset(&mut self) -> bool {
        (self.excess, self.traced_since) = (0, None);
        !std::mem::take(&mut self.levels).is_empty()
    }

    fn top(&self) -> StackId {
        self.levels.last().copied().unwrap_or(StackId::EMPTY)
    }

    fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.levels.iter_mut()
    }
}

/// Changes the levels of a [`CallStack`].
struct StackEditor<'a> {
    levels: &'a mut Vec<StackId>,
    stacks: &'a mut Stacks,
    root: StackId,
}

impl StackEditor<'_> {
    fn is_in(&self, frame: FrameId) -> bool {
        self.levels.last().is_some_and(|&top| self.stacks.leaf(top) == frame)
    }

    /// Whether the leaf is a piece that the compiler split off `frame`, such as `f.cold`.
    fn is_in_part_of(&self, frame: FrameId) -> bool {
        let name = |frame| self.stacks.name(self.stacks.frame(frame).function);
        let whole = without_compiler_suffix;
        let leaf = self.levels.last().map(|&top| name(self.stacks.leaf(top)));
        leaf.is_some_and(|leaf| leaf.len() > name(frame).len() && whole(leaf) == whole(name(frame)))
    }

    fn push(&mut self, frame: FrameId) {
        let caller = self.levels.last().copied().unwrap_or(self.root);
        self.levels.push(self.stacks.push(caller, frame));
    }

    fn replace(&mut self, frame: FrameId) {
        self.levels.pop();
        self.push(frame);
    }

    fn call(&mut self, frame: FrameId, excess: &mut u64) {
        if self.levels.len() >= DEPTH_LIMIT {
            self.levels.pop();
            *excess += 1;
        }
        self.push(frame);
    }

    /// Makes `frame` the leaf. If it is already on the stack, the frames above it are dropped.
    fn resume(&mut self, frame: FrameId) {
        if let Some(at) = self.levels.iter().rposition(|&level| self.stacks.leaf(level) == frame) {
            return self.levels.truncate(at + 1);
        }
        let is_kernel = |frame| self.stacks.frame(frame).category == Category::Kernel;
        let in_kernel = |level: &StackId| is_kernel(self.stacks.leaf(*level));
        if !is_kernel(frame) {
            while self.levels.pop_if(|level| in_kernel(level)).is_some() {}
        } else if !self.levels.last().is_some_and(in_kernel) {
            // The kernel interrupts user code; it does not take its place.
            return self.push(frame);
        }
        self.replace(frame);
    }

    /// A return past the known root makes its target the new root.
    fn return_to(&mut self, frame: FrameId) {
        self.levels.pop();
        self.resume(frame);
    }
}
