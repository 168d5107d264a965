//! Records that are not samples: lifetimes, switches and lost data.

use super::{Activity, Collector, FALSE_TIME};
use crate::profile::{Notice, Store, ThreadId, WaitEnd};
use crate::record::{SampleId, SideBand};

impl<S: Store> Collector<S> {
    pub(super) fn side_band(&mut self, comm: &[u8], sample_id: SampleId, what: SideBand<'_>) {
        // Records that perf makes up at the start have the time 0.
        let real_time = sample_id.time.filter(|time| (1..FALSE_TIME).contains(time));
        let time = real_time.unwrap_or(self.latest_time);
        self.latest_time = self.latest_time.max(time);
        let task = |pid, tid| SampleId { pid: Some(pid), tid: Some(tid), ..sample_id };
        let thread = match what {
            SideBand::Other => return,
            SideBand::Comm { pid, tid, name } => self.thread(task(pid, tid), name, time),
            SideBand::Exit { pid, tid } => self.thread(task(pid, tid), b"", time),
            // The decoder does not always know whose trace it lost.
            SideBand::TraceError { .. } if sample_id.tid.is_none() => {
                self.thread(SampleId { tid: Some(-1), ..sample_id }, b"", time)
            }
            _ => self.thread(sample_id, comm, time),
        };
        let own_name = self.recording.threads.get(thread).comm();
        let (is_wanted_source, is_wanted) = self.admits(thread, sample_id, own_name);
        if let Some(time) = real_time.filter(|_| is_wanted) {
            self.recording.include_time(time);
        }
        let counts = &mut self.recording.counts;
        match what {
            SideBand::Other => {}
            SideBand::Comm { .. } => counts.has_task_records = true,
            SideBand::Fork { pid, tid, parent_tid } => {
                counts.has_task_records = true;
                self.recording.threads.fork(pid, tid, parent_tid, real_time);
                self.activities.resize_with(self.recording.threads.len(), Activity::default);
            }
            SideBand::Exit { .. } => {
                self.end_activity(thread, time, WaitEnd::Estimate);
                real_time.inspect(|&time| self.recording.threads.exit(thread, time));
            }
            SideBand::SwitchIn | SideBand::SwitchOut { .. } if real_time.is_none() => {}
            SideBand::SwitchIn => self.end_wait(thread, time, WaitEnd::Exact),
            SideBand::SwitchOut { preempted } => {
                (counts.has_switches, counts.has_switch_records) = (true, true);
                let waiting = &mut self.activities[thread.index()].waiting;
                let ended = waiting.switch_out_record(time, preempted, is_wanted_source);
                self.keep_wait(thread, ended);
            }
            SideBand::Lost { count } => {
                counts.lost_samples.add(count, self.line);
                self.latest_loss = Some(time);
                self.notice(thread, sample_id.cpu, time, Notice::Lost(count), is_wanted);
            }
            SideBand::TraceError { message } => {
                counts.trace_errors.add(1, self.line);
                self.end_trace(thread, time);
                let notice = Notice::TraceError(String::from_utf8_lossy(message).into());
                self.notice(thread, sample_id.cpu, time, notice, is_wanted);
            }
        }
    }

    fn notice(
        &mut self,
        thread: ThreadId,
        cpu: Option<u32>,
        time: u64,
        notice: Notice,
        is_wanted: bool,
    ) {
        if is_wanted {
            let lane = self.lane(thread, cpu);
            self.store.notice(lane, time, notice);
        }
    }
}
