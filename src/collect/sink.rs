//! The one way into a store. It decides what is selected and what it weighs, and counts it.

use crate::model::{Fields, Identity, Recording, ThreadId, Wait, WaitEnd, WaitSource};
use crate::record::{Sample, SampleId};
use crate::settings::{Grouping, Settings};
use crate::store::{DataLoss, Marker, ResolvedSample, Store};

/// What the filter makes of a record. A record that is not kept can still end another's wait.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Selection {
    Kept,
    /// Only `--time` leaves it out, so a wait that it starts may still reach into the result.
    OutsideTime,
    #[default]
    Rejected,
}

/// A store with the recording that its ids refer to.
pub struct Sink<S> {
    pub settings: Settings,
    pub recording: Recording,
    pub store: S,
    /// The line of the record at hand, for warnings.
    pub line: u64,
}

impl<S: Store> Sink<S> {
    pub fn new(settings: Settings, store: S) -> Self {
        Self { settings, recording: Recording::default(), store, line: 0 }
    }

    pub fn select(&self, thread: ThreadId, id: SampleId, comm: &[u8]) -> Selection {
        let (filter, threads) = (&self.settings.filter, &self.recording.threads);
        if filter.is_empty() {
            return Selection::Kept;
        }
        let known_pid = threads.get(thread).has_pid.then(|| threads.process(thread).pid);
        if !filter.admits_source(SampleId { pid: id.pid.or(known_pid), ..id }, comm) {
            Selection::Rejected
        } else if filter.admits_time(id.time) {
            Selection::Kept
        } else {
            Selection::OutsideTime
        }
    }

    /// The thread on whose track a record is shown.
    pub fn track_owner(&mut self, thread: ThreadId, cpu: Option<u32>) -> ThreadId {
        match self.settings.grouping {
            Grouping::Cpu => self.recording.threads.cpu_thread(cpu),
            _ => thread,
        }
    }

    /// Takes a sample of `thread`: as `printed`, and as `resolved`.
    pub fn sample(
        &mut self,
        thread: ThreadId,
        printed: &Sample<'_>,
        resolved: ResolvedSample,
        fields: Fields<'_>,
        selection: Selection,
    ) {
        if self.count(thread, printed, resolved, selection) {
            self.store.sample(&self.recording, resolved, weight(resolved), printed.comm, fields);
        }
    }

    /// Takes a sample of a hardware trace.
    pub fn branch(
        &mut self,
        thread: ThreadId,
        printed: &Sample<'_>,
        resolved: ResolvedSample,
        selection: Selection,
    ) {
        if self.count(thread, printed, resolved, selection) {
            self.recording.events.get_mut(resolved.event).stats.is_trace = true;
            self.store.branch(&self.recording, resolved, weight(resolved), printed.comm);
        }
    }

    pub fn stack_changed(&mut self, sample: ResolvedSample, selection: Selection) {
        if selection == Selection::Kept {
            self.store.stack_changed(&self.recording, sample);
        }
    }

    pub fn marker(&mut self, marker: Marker<'_>) {
        self.store.marker(&self.recording, marker);
    }

    /// Takes a wait, and cuts it to `--time`. `selection` is that of its switch-out.
    pub fn wait(&mut self, thread: ThreadId, wait: Wait, selection: Selection) {
        if wait.source == WaitSource::OffCpuEvent {
            return self.off_cpu_wait(thread, wait, selection);
        }
        let threads = &self.recording.threads;
        if selection == Selection::Rejected
            || !matches!(threads.get(thread).identity, Identity::Task(_))
        {
            return;
        }
        // In a system-wide recording, an end that is not printed did not happen.
        let is_estimate = wait.ending == WaitEnd::Estimate
            || (wait.ending == WaitEnd::Unfinished && !threads.has_idle_task());
        for (start, end) in self.settings.filter.clip(wait.start, wait.end) {
            self.recording.counts.scheduler_waits += 1;
            if is_estimate {
                self.recording.counts.estimated_waits.add(1, self.line);
            }
            self.recording.include_time(start);
            self.recording.include_time(end);
            self.store.wait(thread, Wait { start, end, ..wait });
        }
    }

    fn off_cpu_wait(&mut self, thread: ThreadId, wait: Wait, selection: Selection) {
        if selection == Selection::Kept {
            if wait.ending != WaitEnd::DurationOnly {
                self.recording.include_time(wait.start);
            }
            self.recording.counts.off_cpu_waits += 1;
            self.store.wait(thread, wait);
        }
    }

    pub fn data_loss(
        &mut self,
        thread: ThreadId,
        cpu: Option<u32>,
        time: u64,
        loss: DataLoss,
        selection: Selection,
    ) {
        match loss {
            DataLoss::LostSamples(count) => {
                self.recording.counts.lost_samples.add(count, self.line)
            }
            DataLoss::TraceError(_) => self.recording.counts.trace_errors.add(1, self.line),
        }
        if selection == Selection::Kept {
            let owner = self.track_owner(thread, cpu);
            self.store.data_loss(owner, time, loss);
        }
    }

    /// Counts a sample as kept or as rejected, and gives whether it is kept.
    fn count(
        &mut self,
        thread: ThreadId,
        printed: &Sample<'_>,
        resolved: ResolvedSample,
        selection: Selection,
    ) -> bool {
        let recording = &mut self.recording;
        let id = SampleId { time: real_time(printed.sample_id), ..printed.sample_id };
        if selection != Selection::Kept {
            recording.rejected.add(id, printed.comm);
            return false;
        }
        if let Some(time) = id.time {
            recording.include_time(time);
        }
        recording.threads.note_sample(thread, self.store.thread_limit());
        recording.counts.samples += 1;
        recording.counts.samples_with_pid += u64::from(id.pid.is_some());
        let stats = &mut recording.events.get_mut(resolved.event).stats;
        stats.samples.add(1, self.line);
        stats.period_sum += u128::from(weight(resolved));
        if let Some(period) = printed.period {
            let (least, greatest) = stats.periods.unwrap_or((period, period));
            stats.periods = Some((least.min(period), greatest.max(period)));
        }
        stats.has_frames |= !printed.callchain.is_empty();
        stats.has_chains |= printed.has_chain;
        stats.has_empty_chains |= printed.has_empty_chain;
        stats.has_cpus |= id.cpu.is_some();
        stats.has_times |= id.time.is_some();
        true
    }
}

/// A sample weighs its period, or 1 where none is printed.
fn weight(sample: ResolvedSample) -> u64 {
    sample.period.unwrap_or(1)
}

/// A record's time, unless it is the false one that `perf record --off-cpu` gives its totals.
pub fn real_time(id: SampleId) -> Option<u64> {
    /// perf's constant, cut to microseconds as it is printed. Further totals come after it.
    const OFF_CPU_TIMESTAMP: u64 = (u64::MAX << 32) / 1000 * 1000;
    id.time.filter(|&time| time < OFF_CPU_TIMESTAMP)
}
