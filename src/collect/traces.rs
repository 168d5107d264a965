//! Follows each thread through the branches of a hardware trace.

use super::call_stack::{BranchEnd, CallStack};
use super::context::{SampleContext, Selection};
use super::resolver::Resolver;
use super::sink::Sink;
use crate::model::{EventId, PerThread, StackId, ThreadId};
use crate::record::RawFrame;
use crate::settings::Tracks;
use crate::store::ResolvedSample;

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
