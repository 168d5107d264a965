//! All that is under way on the threads: waits, calls and traced stacks.

use super::calls::CallTracker;
use super::sink::Sink;
use super::traces::TraceTracker;
use super::waits::WaitTracker;
use crate::model::{PerThread, StackId, ThreadId, WaitEnd};
use crate::store::Store;

/// Threads that the result does not refer to are forgotten when there are twice this many, and
/// this many stay.
const UNKEPT_THREADS: usize = 8192;

#[derive(Default)]
pub struct Trackers {
    pub waits: WaitTracker,
    pub calls: CallTracker,
    pub traces: TraceTracker,
    /// The threads that had a record since all were last closed. With this list, many losses or
    /// captures do not each cost a look at every thread.
    active: Vec<ThreadId>,
    is_active: PerThread<bool>,
    /// How many unkept threads were left when some were last forgotten.
    unkept_left: usize,
}

impl Trackers {
    pub fn note_record(&mut self, thread: ThreadId) {
        if !std::mem::replace(self.is_active.get_mut(thread), true) {
            self.active.push(thread);
        }
    }

    pub fn close<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        time: u64,
        ending: WaitEnd,
    ) {
        self.waits.close(sink, thread, time, ending);
        self.traces.close(sink, thread);
        self.calls.close(sink, thread);
    }

    /// Ends all that is under way, because the records that would end it are missing.
    pub fn close_all<S: Store>(&mut self, sink: &mut Sink<S>, time: u64, ending: WaitEnd) {
        self.active.sort_unstable();
        for thread in std::mem::take(&mut self.active) {
            self.is_active.take(thread);
            self.close(sink, thread, time, ending);
        }
    }

    /// Keeps memory flat while endless threads come and go that leave nothing in the result.
    pub fn forget_unused_threads<S: Store>(&mut self, sink: &mut Sink<S>) {
        let limit = self.unkept_left.max(UNKEPT_THREADS) * 2;
        if sink.recording.threads.unkept_count() <= limit || sink.store.thread_limit() == usize::MAX
        {
            return;
        }
        self.active.iter().for_each(|&thread| self.waits.release(sink, thread, 0));
        let in_use: Vec<_> = self.waits.threads_in_use(&sink.recording).collect();
        let forgotten = sink.recording.threads.forget_unused(in_use.into_iter(), UNKEPT_THREADS);
        self.waits.forget(&forgotten);
        for thread in forgotten {
            self.traces.forget(thread);
            self.calls.close(sink, thread);
        }
        self.unkept_left = sink.recording.threads.unkept_count();
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.calls.stacks_mut().chain(self.waits.stacks_mut()).chain(self.traces.stacks_mut())
    }
}
