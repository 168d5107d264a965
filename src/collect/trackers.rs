//! Holds the trackers, which follow what is under way on each thread: its wait, its open calls, and
//! its stack in a hardware trace.

use super::calls::CallTracker;
use super::context::SampleContext;
use super::sink::Sink;
use super::traces::TraceTracker;
use super::waits::{StatedWait, WaitTracker, may_state_wait};
use crate::model::{PerThread, StackId, State, ThreadId, WaitEnd};
use crate::record::{EventKind, is_short_switch};

#[derive(Default)]
pub struct Trackers {
    pub waits: WaitTracker,
    pub calls: CallTracker,
    pub traces: TraceTracker,
    /// The threads that have had a record since the last [`Self::close_all`]. That runs for each
    /// lost record, and would be slow if it had to look at every thread.
    active: Vec<ThreadId>,
    is_active: PerThread<bool>,
}

impl Trackers {
    pub fn note_record(&mut self, thread: ThreadId) {
        if !std::mem::replace(self.is_active.get_mut(thread), true) {
            self.active.push(thread);
        }
    }

    /// Takes any sample but a branch of a hardware trace, and passes it on to the sink.
    pub fn sample(&mut self, sink: &mut Sink, mut sample: SampleContext<'_>) {
        let event = sink.recording().events.get(sample.resolved.event);
        let kind = event.kind;
        if kind == EventKind::SchedStat && matches!(sample.resolved.period, None | Some(1)) {
            sample.resolved.period =
                event.stated_nanoseconds(sample.fields).or(sample.resolved.period);
        }
        let state = if kind == EventKind::Switch {
            let state = event.columns.get(sample.fields, "prev_state");
            state.and_then(|state| State::of(state, is_short_switch(sample.printed.payload)))
        } else {
            None
        };
        if may_state_wait(sink.recording(), event)
            && let Some(stated) = StatedWait::of(sink.recording_mut(), &sample, state)
        {
            sink.wait(sample.thread, stated.wait, sample.selection, sink.position());
            if stated.replaces_sample {
                return;
            }
            if kind == EventKind::OffCpuTime {
                stated.clip_sample(sink, &mut sample);
            }
        }
        if sample.has_time && kind != EventKind::OffCpuTime {
            sink.note_activity(&sample);
            self.waits.sample(sink, &sample, state);
        }
        let passed_filters = sink.sample(&sample);
        self.calls.sample(sink, &sample, passed_filters);
    }

    /// Ends all that is under way on one thread at `time`.
    pub fn close(&mut self, sink: &mut Sink, thread: ThreadId, time: u64, ending: WaitEnd) {
        self.waits.close(sink, thread, time, ending);
        self.traces.close(sink, thread);
        self.calls.close(sink, thread);
    }

    /// Ends all that is under way, because the records that would end it are missing.
    pub fn close_all(&mut self, sink: &mut Sink, time: u64, ending: WaitEnd) {
        self.active.sort_unstable();
        for thread in std::mem::take(&mut self.active) {
            self.is_active.take(thread);
            self.close(sink, thread, time, ending);
            self.waits.release_all(sink, thread);
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.calls.stacks_mut().chain(self.waits.stacks_mut()).chain(self.traces.stacks_mut())
    }
}
