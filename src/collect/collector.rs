//! Takes one record at a time, in the order of the input.
//!
//! For a sample, the collector looks up the event, the thread and the stack, and moves its time to
//! the clock that all captures share. It then passes the sample on to the trackers.

use super::chain_order::ChainOrder;
use super::clock::{Clock, real_time, shift};
use super::context::{SampleContext, Selection};
use super::resolver::{Resolver, with_idle_loop};
use super::sink::Sink;
use super::trackers::Trackers;
use super::waits::may_state_wait;
use crate::model::{EventId, FrameId, Identity, Recording, StackId, ThreadId, WaitEnd};
use crate::record::{
    EventKind, Fields, HeaderField, REDACTED, Record, RecordKind, Redaction, Sample, SampleId,
    SideBand, SplitPayload,
};
use crate::settings::{Settings, Tracks};
use crate::store::{DataLoss, ResolvedSample, Store};
use crate::symbols::{is_kernel_code, safe_name};

/// Unused stacks are not looked for while the table has fewer than this.
const MIN_STACKS_TO_COMPACT: usize = 1 << 14;

/// Fills a [`Recording`] and a store from records.
pub struct Collector<S> {
    sink: Sink<S>,
    resolver: Resolver,
    order: ChainOrder,
    trackers: Trackers,
    clock: Clock,
    redaction: Option<Redaction>,
    /// The packed fields of the sample at hand.
    fields: Vec<u8>,
    /// A buffer for [`with_idle_loop`].
    path: Vec<FrameId>,
    /// The earliest time in the current capture.
    earliest_time: Option<u64>,
    /// The latest time in the current capture.
    latest_time: u64,
    capture_has_samples: bool,
    /// The size of the stack table at which unused stacks are dropped next.
    stacks_limit: usize,
}

impl<S: Store> Collector<S> {
    pub fn new(settings: Settings, store: S) -> Self {
        Self {
            resolver: Resolver::new(settings.naming),
            redaction: settings.redaction(),
            stacks_limit: settings.max_samples.map_or(usize::MAX, |_| MIN_STACKS_TO_COMPACT),
            sink: Sink::new(settings, store),
            order: ChainOrder::default(),
            trackers: Trackers::default(),
            clock: Clock::default(),
            fields: Vec::new(),
            path: Vec::new(),
            earliest_time: None,
            latest_time: 0,
            capture_has_samples: false,
        }
    }

    pub fn settings(&self) -> &Settings {
        self.sink.settings()
    }

    pub fn recording(&self) -> &Recording {
        self.sink.recording()
    }

    /// Makes a new collector go on with the table of stacks that it takes from `earlier`.
    #[cfg(feature = "cli")]
    pub fn share_stacks(&mut self, earlier: &mut Recording) {
        self.sink.recording_mut().swap_stacks(earlier);
        self.resolver.drops_run_numbers = true;
    }

    /// Drops the store and all else that was needed only for reading.
    #[cfg(feature = "cli")]
    pub fn into_recording(self) -> Recording {
        self.sink.into_recording()
    }

    pub fn store(&self) -> &S {
        self.sink.store()
    }

    /// Says which file the next records come from. Each file but the first starts a capture.
    pub fn start_file(&mut self, path: Option<String>, is_first: bool) {
        let path = if self.settings().naming.redact { None } else { path };
        if is_first {
            self.sink.recording_mut().current_capture_mut().file = path;
        } else {
            self.start_capture(path);
        }
    }

    pub fn push(&mut self, record: &Record<'_>) {
        self.sink.set_position(record.position);
        match &record.kind {
            RecordKind::Sample(sample) => self.sample(sample),
            RecordKind::SideBand { comm, sample_id, what } => {
                self.side_band(comm, *sample_id, *what)
            }
            RecordKind::Header(field) => self.header(*field),
        }
        if self.recording().stacks.stack_count() > self.stacks_limit {
            self.drop_unused_stacks();
        }
    }

    /// Closes whatever is still open, as at the end of the input.
    pub fn finish(&mut self) {
        self.end_capture();
        if self.recording().captures().len() > 1 {
            self.sink.recording_mut().stacks.remove_run_numbers();
        }
    }

    fn end_capture(&mut self) {
        self.trackers.close_all(&mut self.sink, self.latest_time, WaitEnd::Unfinished);
        self.trackers.waits.add_waits_of_idle_threads(&mut self.sink, self.latest_time);
        if let Some(earliest) = self.earliest_time.take() {
            self.sink.end_capture(earliest, self.latest_time);
        }
    }

    fn start_capture(&mut self, file: Option<String>) {
        self.end_capture();
        self.trackers.waits.start_capture();
        self.order = ChainOrder::default();
        self.sink.recording_mut().add_capture(file);
        (self.latest_time, self.capture_has_samples) = (0, false);
    }

    /// Takes a line of the header. After any record, such a line starts a new capture, since the
    /// texts of several recordings may come one after the other.
    fn header(&mut self, field: HeaderField<'_>) {
        let capture = self.recording().capture(self.recording().current_capture());
        let has_records = self.capture_has_samples || capture.clock_offset.is_some();
        let starts_header = match field {
            HeaderField::CapturedOn(_) => has_records || capture.header.captured_on.is_some(),
            // On a pipe, perf can describe an event after the first records.
            HeaderField::Frequency { .. }
            | HeaderField::Period { .. }
            | HeaderField::Unwinder { .. } => false,
            _ => has_records,
        };
        if starts_header {
            self.start_capture(capture.file.clone());
        }
        if !(self.settings().naming.redact && matches!(field, HeaderField::Host(_))) {
            self.sink.recording_mut().current_capture_mut().header.set(field);
        }
        if let HeaderField::Host(host) = field {
            self.clock.set_host(self.sink.recording().current_capture(), host);
        }
    }

    /// Moves a time of the current capture to the shared clock.
    fn shared_time(&mut self, printed: u64) -> u64 {
        let recording = self.recording();
        let offset =
            recording.capture(recording.current_capture()).clock_offset.unwrap_or_else(|| {
                let offset = self.clock.align(self.sink.recording_mut(), printed);
                self.sink.place_time_filter(offset);
                offset
            });
        let time = shift(printed, offset);
        self.trackers.waits.earlier.watched_since.get_or_insert(time);
        self.earliest_time = Some(self.earliest_time.map_or(time, |earliest| earliest.min(time)));
        time
    }

    fn observe(&mut self, id: SampleId, comm: &[u8], time: u64) -> ThreadId {
        let thread = self.sink.recording_mut().threads.observe(id, comm, time);
        self.trackers.note_record(thread);
        thread
    }

    fn sample(&mut self, printed: &Sample<'_>) {
        self.capture_has_samples = true;
        let event = self.event(printed);
        let time_if_any = real_time(printed.sample_id.time).map(|time| self.shared_time(time));
        let id = SampleId { time: time_if_any, ..printed.sample_id };
        let time = match (id.time, printed.sample_id.time) {
            (Some(time), _) => self.advance_clock(time),
            // The time was the false one of `perf record --off-cpu`.
            (None, Some(_)) => self.latest_time,
            // Without times, the number of the sample keeps the order.
            (None, None) => self.recording().counts.samples,
        };
        let thread = self.observe(id, printed.comm, time);
        let selection = self.sink.select(thread, id, printed.comm);
        let mut resolved = ResolvedSample {
            stack: self.root_stack(thread, printed.comm),
            thread: self.sink.track_owner(thread, id.cpu),
            event,
            time,
            cpu: id.cpu,
            period: self.recording().events.get(event).period(printed.period),
        };
        let is_traced = printed.branch.is_some()
            && !self.settings().plain
            && !self.recording().threads.get(thread).is_pool();
        if !is_traced {
            resolved.stack = self.stack(thread, resolved, printed, selection);
        }
        let fields = if is_traced { Fields::default() } else { Fields(&self.fields) };
        let has_time = id.time.is_some();
        let sample = SampleContext { printed, resolved, thread, has_time, fields, selection };
        if is_traced {
            self.trackers.traces.branch(&mut self.sink, &mut self.resolver, &sample);
        } else {
            self.trackers.sample(&mut self.sink, sample);
        }
    }

    /// The event of a sample. Leaves the sample's fields in `self.fields`.
    fn event(&mut self, printed: &Sample<'_>) -> EventId {
        let id = self.sink.recording_mut().intern_event(printed);
        let event = self.sink.recording_mut().events.get_mut(id);
        event.seen += 1;
        let split = SplitPayload::decode(printed.split_payload);
        event.columns.pack(printed.payload, split, self.redaction.as_ref(), &mut self.fields);
        id
    }

    /// Notes the time of a sample, and gives it back.
    fn advance_clock(&mut self, time: u64) -> u64 {
        if time < self.latest_time {
            let position = self.sink.position();
            self.sink.recording_mut().counts.steps_back_in_time.add(1, position);
        }
        self.latest_time = self.latest_time.max(time);
        time
    }

    /// What a sample's frames go on top of. On a CPU's track, that is the thread's name.
    fn root_stack(&mut self, thread: ThreadId, comm: &[u8]) -> StackId {
        if self.settings().tracks != Tracks::Cpu {
            return StackId::EMPTY;
        }
        let Recording { stacks, threads, .. } = self.sink.recording_mut();
        let name = match comm {
            [] => threads.get(thread).name().into(),
            _ => String::from_utf8_lossy(comm),
        };
        let frame = stacks.label_frame(&safe_name(&name, "thread"), "[thread]");
        stacks.push(StackId::EMPTY, frame)
    }

    /// Puts as many of the printed frames on `sample`'s root as the result can need.
    fn stack(
        &mut self,
        thread: ThreadId,
        sample: ResolvedSample,
        printed: &Sample<'_>,
        selection: Selection,
    ) -> StackId {
        let callchain = self.order.leaf_first(printed, &mut self.sink.recording_mut().stacks.stats);
        let event = self.sink.recording().events.get(sample.event);
        let frames = callchain.iter();
        let needed = match selection {
            Selection::Selected => frames.len(),
            // A wait that starts before `--time` still reaches into it.
            Selection::OutsideTime if may_state_wait(self.sink.recording(), event) => frames.len(),
            // A thread that is not selected may be the one that held up those that are.
            _ if self.sink.settings().finds_stalls
                && (event.kind.is_wakeup() || event.kind == EventKind::Switch) =>
            {
                frames.len()
            }
            // The kernel's frames tell whether an interrupt woke a thread that is selected.
            _ if event.kind.is_wakeup() => {
                frames.take_while(|&&raw| is_kernel_code(printed.symbols.frame(raw))).count()
            }
            _ => 0,
        };
        if needed == 0 {
            return sample.stack;
        }
        let (recording, callchain) = (self.sink.recording_mut(), &callchain[..needed]);
        let stack = self.resolver.stack(recording, sample.stack, callchain, printed.symbols);
        match recording.threads.get(thread).identity {
            Identity::Idle(_) => with_idle_loop(&mut recording.stacks, stack, &mut self.path),
            _ => stack,
        }
    }

    /// Compacts the stack table. Thinning leaves stacks behind that nothing refers to.
    fn drop_unused_stacks(&mut self) {
        let mut tracked: Vec<_> = self.trackers.stacks_mut().collect();
        let work = self.sink.drop_unused_stacks(&mut tracked) + self.recording().threads.len();
        self.resolver.forget();
        // The next limit is in proportion to the work just done, so that the total stays linear.
        let remaining = self.recording().stacks.stack_count();
        self.stacks_limit = MIN_STACKS_TO_COMPACT + remaining * 2 + work / 4;
    }

    /// Takes a record that is no sample: a fork, an exit, a new name, a switch or a loss.
    fn side_band(&mut self, comm: &[u8], id: SampleId, what: SideBand<'_>) {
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
