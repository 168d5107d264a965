//! Interprets one record at a time, and passes each part of it to the tracker that it concerns.

use super::calls::CallTracker;
use super::resolver::{Resolver, with_idle_loop};
use super::sink::{Selection, Sink, real_time};
use super::traces::TraceTracker;
use super::waits::WaitTracker;
use crate::model::{EventKind, Fields, FrameId, Identity, Recording, StackId, ThreadId, WaitEnd};
use crate::record::{Content, Record, Sample, SampleId, SideBand};
use crate::settings::{Grouping, Settings};
use crate::store::{DataLoss, ResolvedSample, Store};
use crate::symbols::safe_name;

/// Unused stacks are not looked for while the table has fewer than this.
const MIN_STACKS_TO_COMPACT: usize = 1 << 14;

/// The incremental builder. It fills a [`Recording`] and a store.
pub struct Collector<S> {
    sink: Sink<S>,
    resolver: Resolver,
    waits: WaitTracker,
    calls: CallTracker,
    traces: TraceTracker,
    /// The packed fields of the sample at hand.
    fields: Vec<u8>,
    /// A buffer for [`with_idle_loop`].
    path: Vec<FrameId>,
    latest_time: u64,
    /// The size of the stack table at which unused stacks are dropped next.
    stacks_limit: usize,
}

impl<S: Store> Collector<S> {
    pub fn new(settings: Settings, store: S) -> Self {
        Self {
            resolver: Resolver::new(settings.naming),
            stacks_limit: settings.max_samples.map_or(usize::MAX, |_| MIN_STACKS_TO_COMPACT),
            sink: Sink::new(settings, store),
            waits: WaitTracker::default(),
            calls: CallTracker::default(),
            traces: TraceTracker::default(),
            fields: Vec::new(),
            path: Vec::new(),
            latest_time: 0,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.sink.settings
    }

    pub fn recording(&self) -> &Recording {
        &self.sink.recording
    }

    pub fn store(&self) -> &S {
        &self.sink.store
    }

    pub fn push(&mut self, record: &Record<'_>) {
        self.sink.line = record.line;
        match &record.content {
            Content::Sample(sample) => self.sample(sample),
            Content::SideBand { comm, sample_id, what } => self.side_band(comm, *sample_id, *what),
            Content::Header(field) => self.sink.recording.header.set(*field),
        }
        if self.recording().stacks.stack_count() > self.stacks_limit {
            self.drop_unused_stacks();
        }
    }

    /// Closes whatever is still open, as at the end of the input.
    pub fn finish(&mut self) {
        for thread in (0..self.recording().threads.len()).map(ThreadId::from) {
            self.close_thread(thread, self.latest_time, WaitEnd::Unfinished);
        }
    }

    fn sample(&mut self, printed: &Sample<'_>) {
        let events = &mut self.sink.recording.events;
        let event = events.intern(printed.event, printed.payload);
        events.get_mut(event).columns.pack(printed.payload, &mut self.fields);
        let kind = events.get(event).kind;

        let id = SampleId { time: real_time(printed.sample_id), ..printed.sample_id };
        let time = match (id.time, printed.sample_id.time) {
            (Some(time), _) => self.advance_clock(time),
            (None, Some(_)) => self.latest_time,
            (None, None) => self.recording().counts.samples,
        };
        let thread = self.sink.recording.threads.observe(id, printed.comm, time);
        let selection = self.sink.select(thread, id, printed.comm);
        let mut sample = ResolvedSample {
            stack: self.root_stack(thread, printed.comm),
            thread: self.sink.track_owner(thread, id.cpu),
            event,
            time,
            cpu: id.cpu,
            period: printed.period,
        };

        let is_pool = self.recording().threads.get(thread).is_pool();
        if printed.branch.is_some() && !self.settings().plain && !is_pool {
            return self.traces.branch(
                &mut self.sink,
                &mut self.resolver,
                thread,
                printed,
                sample,
                selection,
            );
        }
        // A wait that starts before `--time` still reaches into it.
        if selection == Selection::Kept
            || (selection == Selection::OutsideTime && kind == EventKind::Switch)
        {
            sample.stack = self.stack(thread, sample.stack, printed);
        }
        let fields = Fields(&self.fields);
        if kind == EventKind::OffCpuTime {
            self.waits.off_cpu_sample(&mut self.sink, thread, sample, id.time.is_some(), selection);
        } else if id.time.is_some() {
            self.waits.sample(&mut self.sink, thread, sample, fields, selection);
        }
        self.sink.sample(thread, printed, sample, fields, selection);
        if selection == Selection::Kept {
            self.calls.sample(&mut self.sink, thread, sample, fields);
        }
    }

    fn side_band(&mut self, comm: &[u8], id: SampleId, what: SideBand<'_>) {
        // The records that perf makes up at the start have the time 0.
        let real_time = real_time(id).filter(|&time| time > 0);
        let time = real_time.unwrap_or(self.latest_time);
        self.latest_time = self.latest_time.max(time);

        let task = |pid, tid| SampleId { pid: Some(pid), tid: Some(tid), ..id };
        let (subject, comm) = match what {
            SideBand::Comm { pid, tid, name } => (task(pid, tid), name),
            SideBand::Exit { pid, tid } => (task(pid, tid), &b""[..]),
            // The decoder does not always know whose trace it lost.
            SideBand::TraceError { .. } if id.tid.is_none() => {
                (SampleId { tid: Some(-1), ..id }, &b""[..])
            }
            SideBand::Fork { .. }
            | SideBand::SwitchIn
            | SideBand::SwitchOut { .. }
            | SideBand::Lost { .. }
            | SideBand::TraceError { .. } => (id, comm),
            _ => return,
        };
        let thread = self.sink.recording.threads.observe(subject, comm, time);
        let selection = self.sink.select(thread, id, self.recording().threads.get(thread).comm());
        let sink = &mut self.sink;
        if let Some(time) = real_time.filter(|_| selection == Selection::Kept) {
            sink.recording.include_time(time);
        }
        match what {
            SideBand::Comm { .. } => sink.recording.counts.has_task_records = true,
            SideBand::Fork { pid, tid, parent_tid } => {
                sink.recording.counts.has_task_records = true;
                sink.recording.threads.fork(pid, tid, parent_tid, real_time);
            }
            SideBand::Exit { .. } => {
                self.close_thread(thread, time, WaitEnd::Estimate);
                if let Some(time) = real_time {
                    self.sink.recording.threads.exit(thread, time);
                }
            }
            SideBand::SwitchIn if real_time.is_some() => {
                self.waits.end(sink, thread, time, WaitEnd::Exact)
            }
            SideBand::SwitchOut { preempted } if real_time.is_some() => {
                self.waits.switch_out_record(sink, thread, time, preempted, selection);
            }
            SideBand::Lost { count } => {
                self.waits.records_lost(time);
                sink.data_loss(thread, id.cpu, time, DataLoss::LostSamples(count), selection);
            }
            SideBand::TraceError { message } => {
                self.traces.reset(sink, thread, time);
                let loss = DataLoss::TraceError(String::from_utf8_lossy(message).into());
                sink.data_loss(thread, id.cpu, time, loss, selection);
            }
            _ => {}
        }
    }

    fn advance_clock(&mut self, time: u64) -> u64 {
        if time < self.latest_time {
            self.sink.recording.counts.steps_back_in_time.add(1, self.sink.line);
        }
        self.latest_time = self.latest_time.max(time);
        time
    }

    /// What a sample's frames go on top of. On a CPU's track, that is the thread's name.
    fn root_stack(&mut self, thread: ThreadId, comm: &[u8]) -> StackId {
        if self.settings().grouping != Grouping::Cpu {
            return StackId::EMPTY;
        }
        let Recording { stacks, threads, .. } = &mut self.sink.recording;
        let name = match comm {
            [] => threads.get(thread).name().into(),
            _ => String::from_utf8_lossy(comm),
        };
        let frame = stacks.label_frame(&safe_name(&name, "thread"), "[thread]");
        stacks.push(StackId::EMPTY, frame)
    }

    fn stack(&mut self, thread: ThreadId, root: StackId, sample: &Sample<'_>) -> StackId {
        if sample.callchain.is_empty() {
            return root;
        }
        let Recording { stacks, threads, .. } = &mut self.sink.recording;
        let stack = self.resolver.stack(stacks, root, sample.callchain, sample.symbols);
        match threads.get(thread).identity {
            Identity::Idle(_) => with_idle_loop(stacks, stack, &mut self.path),
            _ => stack,
        }
    }

    fn close_thread(&mut self, thread: ThreadId, time: u64, ending: WaitEnd) {
        self.waits.end(&mut self.sink, thread, time, ending);
        self.traces.close(&mut self.sink, thread);
        self.calls.close(&mut self.sink, thread);
    }

    /// Compacts the stack table. Thinning leaves stacks behind that nothing refers to.
    fn drop_unused_stacks(&mut self) {
        let Sink { recording, store, .. } = &mut self.sink;
        let mut visits = recording.threads.len();
        recording.stacks.retain(|keep| {
            let mut keep = |stack: &mut StackId| {
                visits += 1;
                keep(stack);
            };
            store.visit_stacks(&mut keep);
            let open = self.calls.stacks_mut().chain(self.waits.stacks_mut());
            open.chain(self.traces.stacks_mut()).for_each(keep);
        });
        self.resolver.forget();
        // The next limit is in proportion to the work just done, so that the total stays linear.
        self.stacks_limit = MIN_STACKS_TO_COMPACT + recording.stacks.stack_count() * 2 + visits / 4;
    }
}
