//! Feeds the branches of a hardware trace to each thread's [`CallStack`].

use super::{Activity, Collector};
use crate::profile::branches::{CallStack, End};
use crate::profile::{Grouping, Observation, StackId, Store, ThreadId};
use crate::record::{Branch, RawFrame, Sample};

impl<S: Store> Collector<S> {
    pub(super) fn branch(
        &mut self,
        thread: ThreadId,
        seen: Observation,
        sample: &Sample<'_>,
        (branch, target): (Branch, RawFrame),
        is_wanted: bool,
    ) {
        let stacks = &mut self.recording.stacks;
        // Address 0 stands for code that was not traced.
        let mut end = |site: Option<&RawFrame>| {
            let site = site.filter(|site| site.address != 0)?;
            Some(End {
                frame: self.resolver.frame(stacks, site, sample.symbols),
                at_entry: site.offset().map(|offset| offset == 0),
            })
        };
        let ends = (end(sample.callchain.first()), end(Some(&target)));
        let Activity { trace, is_trace_wanted, .. } = &mut self.activities[thread.index()];
        *is_trace_wanted = is_wanted;
        let (calls, _) =
            &mut **trace.get_or_insert_with(|| Box::new((CallStack::default(), seen.event)));
        let step = calls.follow(stacks, seen.stack, branch, ends);
        calls.advance(seen.time, branch.ends_trace || ends.1.is_none());
        let change = step.after.map(|stack| (stack, calls.take_traced_time()));
        if is_wanted {
            self.store.branch(
                &self.recording,
                Observation { stack: step.before, ..seen },
                sample.comm,
            );
            if let Some((stack, traced)) = change {
                self.store.stack_changed(
                    &self.recording,
                    Observation { stack, period: Some(traced), ..seen },
                );
            }
        }
    }

    pub(super) fn end_trace(&mut self, thread: ThreadId, time: u64) {
        let is_wanted = self.activities[thread.index()].is_trace_wanted;
        if let Some(trace) = &mut self.activities[thread.index()].trace
            && trace.0.lose_track()
            && self.recording.settings.grouping != Grouping::Cpu
            && is_wanted
        {
            let (event, period) = (trace.1, Some(trace.0.take_traced_time()));
            let seen =
                Observation { thread, event, time, cpu: None, period, stack: StackId::EMPTY };
            self.store.stack_changed(&self.recording, seen);
        }
    }
}
