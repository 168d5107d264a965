//! Interprets the records that are no samples: forks, exits, new names, switches and losses.

use super::Collector;
use crate::collect::clock::real_time;
use crate::collect::context::Selection;
use crate::model::WaitEnd;
use crate::record::{REDACTED, SampleId, SideBand};
use crate::store::{DataLoss, Store};

impl<S: Store> Collector<S> {
    pub(super) fn side_band(&mut self, comm: &[u8], id: SampleId, what: SideBand<'_>) {
        let task = |pid, tid| SampleId { pid: Some(pid), tid: Some(tid), ..id };
        // The thread that the record is about, which need not be the one that it is printed for.
        let (subject, comm) = match what {
            SideBand::Comm { pid, tid, name, .. } => (Some(task(pid, tid)), name),
            SideBand::Exit { pid, tid } => (Some(task(pid, tid)), &b""[..]),
            // The decoder does not always know whose trace it lost.
            SideBand::TraceError { .. } if id.tid.is_none() => {
                (Some(SampleId { tid: Some(-1), ..id }), &b""[..])
            }
            SideBand::Mmap { .. } | SideBand::Other => (None, comm),
            _ => (Some(id), comm),
        };
        // The records that perf makes up at the start have the time 0.
        let printed_time = real_time(id.time).filter(|&time| time > 0);
        // A memory map is not shown, so the timeline must not start with one.
        let may_use_time = subject.is_some() || self.latest_time > 0;
        let real_time =
            if may_use_time { printed_time.map(|time| self.shared_time(time)) } else { None };
        let time = real_time.unwrap_or(self.latest_time);
        self.latest_time = self.latest_time.max(time);
        let Some(subject) = subject else { return };

        let thread = self.observe(subject, comm, time);
        let (sink, trackers) = (&mut self.sink, &mut self.trackers);
        let id = SampleId { time: real_time, ..id };
        let selection = sink.select(thread, id, sink.recording().threads.get(thread).comm());
        if let Some(time) = real_time
            && selection == Selection::Selected
        {
            sink.recording_mut().include_time(time);
        }
        if let (SideBand::SwitchIn | SideBand::SwitchOut { .. }, Some(time)) = (what, real_time)
            && let Some((finder, recording)) = sink.stall_finder()
        {
            finder.switch(recording, thread, time, selection);
        }
        match what {
            SideBand::Comm { .. } => {
                sink.recording_mut().counts.has_task_records = true;
                trackers.waits.earlier.note_task_record(thread, real_time.is_some());
            }
            SideBand::Fork { pid, tid, parent_tid } => {
                sink.recording_mut().counts.has_task_records = true;
                trackers.waits.earlier.note_task_record(thread, true);
                sink.recording_mut().threads.fork(pid, tid, parent_tid, real_time);
            }
            SideBand::Exit { .. } => {
                trackers.close(sink, thread, time, WaitEnd::Estimate);
                if real_time.is_some() {
                    sink.recording_mut().threads.exit(thread, time);
                }
            }
            SideBand::SwitchIn if real_time.is_some() => {
                trackers.waits.switch_in(sink, thread, time, selection)
            }
            SideBand::SwitchOut { preempted } if real_time.is_some() => {
                trackers.waits.switch_out(sink, thread, time, preempted, selection);
            }
            // Any thread's records may be among the lost ones.
            SideBand::Lost { count } => {
                trackers.waits.earlier.watched_since = Some(time);
                if let Some((finder, _)) = sink.stall_finder() {
                    finder.records_lost(time);
                }
                trackers.close_all(sink, time, WaitEnd::Estimate);
                sink.data_loss(thread, id.cpu, time, DataLoss::LostSamples(count), selection);
            }
            SideBand::TraceError { message } => {
                let message = if sink.settings().naming.redact { REDACTED } else { message };
                trackers.traces.reset(sink, thread, time);
                let loss = DataLoss::TraceError(String::from_utf8_lossy(message).into());
                sink.data_loss(thread, id.cpu, time, loss, selection);
            }
            _ => {}
        }
    }
}
