//! The incremental builder: interprets one record at a time, and tells a store what happened.

mod scheduling;
mod side_band;
mod tracing;

use super::branches::CallStack;
use super::calls::Calls;
use super::threads::Identity;
use super::waits::Waiting;
use super::{EventId, Fields, FrameId, Grouping, Marker, Observation, Pairing, Recording};
use super::{Settings, StackId, Store, ThreadId, WaitEnd};
use crate::collect::resolver::{Resolver, with_idle_loop};
use crate::record::{Content, Layout, Record, Sample, SampleId};
use crate::symbols::safe_name;

/// `perf record --off-cpu` stamps its totals with this time, cut to microseconds, and later ones.
const FALSE_TIME: u64 = (u64::MAX << 32) / 1000 * 1000;

/// Unused stacks are not looked for while there are fewer than this.
const STACKS_FLOOR: usize = 1 << 14;

/// A probe that was entered this often without a return has no return probe.
const PATIENCE_FOR_RETURN: u64 = 10_000;

/// What a thread is in the middle of.
#[derive(Default)]
struct Activity {
    waiting: Waiting,
    calls: Calls,
    /// With the event that traces it.
    trace: Option<Box<(CallStack, EventId)>>,
    /// Whether its latest branch passed the filter.
    is_trace_wanted: bool,
}

pub struct Collector<S> {
    pub recording: Recording,
    pub store: S,
    resolver: Resolver,
    activities: Vec<Activity>,
    /// The fields of the sample at hand.
    packed: Vec<u8>,
    path: Vec<FrameId>,
    line: u64,
    latest_time: u64,
    latest_loss: Option<u64>,
    stacks_limit: usize,
}

impl<S: Store> Collector<S> {
    pub fn new(settings: Settings, store: S) -> Self {
        Self {
            resolver: Resolver::new(settings.naming),
            stacks_limit: if settings.max_samples.is_some() { STACKS_FLOOR } else { usize::MAX },
            recording: Recording { settings, ..Recording::default() },
            store,
            activities: Vec::new(),
            packed: Vec::new(),
            path: Vec::new(),
            line: 0,
            latest_time: 0,
            latest_loss: None,
        }
    }

    pub fn push(&mut self, record: &Record<'_>) {
        self.line = record.line;
        match &record.content {
            Content::Sample(sample) => self.sample(sample),
            Content::SideBand { comm, sample_id, what } => self.side_band(comm, *sample_id, *what),
            Content::Header(fact) => self.recording.facts.learn(*fact),
        }
        if self.recording.stacks.stack_count() > self.stacks_limit {
            self.drop_unused_stacks();
        }
    }

    /// Closes whatever is still open, as at the end of the input.
    pub fn finish(&mut self) {
        for thread in (0..self.activities.len()).map(ThreadId::from) {
            self.end_activity(thread, self.latest_time, WaitEnd::Unfinished);
        }
        let counts = &mut self.recording.counts;
        (counts.frames, counts.unknown_frames) =
            (self.resolver.frame_count, self.resolver.unknown_count);
    }

    fn thread(&mut self, sample_id: SampleId, comm: &[u8], time: u64) -> ThreadId {
        let thread = self.recording.threads.observe(sample_id, comm, time);
        self.activities.resize_with(self.recording.threads.len(), Activity::default);
        thread
    }

    /// The track of a thread's samples.
    fn lane(&mut self, thread: ThreadId, cpu: Option<u32>) -> ThreadId {
        match self.recording.settings.grouping {
            Grouping::Cpu => self.recording.threads.cpu_lane(cpu),
            _ => thread,
        }
    }

    /// Whether the filter passes the record's source, and the whole record.
    fn admits(&self, thread: ThreadId, sample_id: SampleId, comm: &[u8]) -> (bool, bool) {
        let filter = &self.recording.settings.filter;
        if filter.is_empty() {
            return (true, true);
        }
        let threads = &self.recording.threads;
        let pid = threads.get(thread).has_pid.then(|| threads.process(thread).pid);
        let source =
            filter.admits_source(SampleId { pid: sample_id.pid.or(pid), ..sample_id }, comm);
        (source, source && filter.admits_time(sample_id.time))
    }

    fn sample(&mut self, sample: &Sample<'_>) {
        let id = self.recording.events.intern(sample.event, sample.payload);
        let event = self.recording.events.get_mut(id);
        event.columns.pack(event.layout, sample.payload, &mut self.packed);
        let (layout, is_wait_time) = (event.layout, event.is_wait_time);

        let real_time = sample.sample_id.time.filter(|&time| time < FALSE_TIME);
        let sample_id = SampleId { time: real_time, ..sample.sample_id };
        let time = match (real_time, sample.sample_id.time) {
            (Some(time), _) => self.clock_reads(time),
            (None, Some(_)) => self.latest_time,
            (None, None) => self.recording.counts.samples,
        };
        let thread = self.thread(sample_id, sample.comm, time);
        let (is_wanted_source, is_wanted) = self.admits(thread, sample_id, sample.comm);
        let root = self.root(thread, sample.comm);
        let lane = self.lane(thread, sample_id.cpu);
        let mut seen = Observation {
            thread: lane,
            event: id,
            time,
            cpu: sample_id.cpu,
            period: sample.period,
            stack: root,
        };

        if is_wanted {
            self.count(id, sample, real_time);
            self.recording.threads.note_sample(thread, self.store.thread_limit());
        } else {
            self.recording.rejected.add(sample_id, sample.comm);
        }
        let Recording { settings, threads, counts, .. } = &mut self.recording;
        if let Some(branch) = sample.branch
            && !(settings.plain || threads.get(thread).is_pool())
        {
            return self.branch(thread, seen, sample, branch, is_wanted);
        }
        counts.has_switches |= layout == Layout::Switch;
        let may_affect_waits = counts.has_switches && real_time.is_some();
        // A wait that starts before `--time` still reaches into it.
        let needs_stack = is_wanted || (is_wanted_source && layout == Layout::Switch);
        if needs_stack && !sample.callchain.is_empty() {
            seen.stack = self.stack(thread, root, sample);
        }
        if is_wait_time {
            self.summed_wait(thread, seen, real_time.is_some(), is_wanted);
        } else if may_affect_waits {
            self.follow_scheduler(thread, seen, layout, is_wanted_source);
        }
        if is_wanted {
            self.store.sample(&self.recording, seen, sample.comm, Fields(&self.packed));
            self.mark(thread, seen);
        }
    }

    fn clock_reads(&mut self, time: u64) -> u64 {
        if time < self.latest_time {
            self.recording.counts.steps_back_in_time.add(1, self.line);
        }
        self.latest_time = self.latest_time.max(time);
        time
    }

    fn count(&mut self, id: EventId, sample: &Sample<'_>, time: Option<u64>) {
        let recording = &mut self.recording;
        time.inspect(|&time| recording.include_time(time));
        recording.counts.samples += 1;
        recording.counts.samples_with_pid += u64::from(sample.sample_id.pid.is_some());
        let tally = &mut recording.events.get_mut(id).tally;
        if tally.count == 0 {
            tally.first_line = self.line;
        }
        tally.count += 1;
        tally.weight += u128::from(sample.period.unwrap_or(1));
        if let Some(period) = sample.period {
            let (least, greatest) = tally.periods.unwrap_or((period, period));
            tally.periods = Some((least.min(period), greatest.max(period)));
        }
        tally.has_frames |= !sample.callchain.is_empty();
        tally.has_chains |= sample.has_chain;
        tally.has_cpus |= sample.sample_id.cpu.is_some();
        tally.has_times |= time.is_some();
        tally.is_trace |= sample.branch.is_some() && !recording.settings.plain;
    }

    /// On a CPU's track, the thread's name is the root frame.
    fn root(&mut self, thread: ThreadId, comm: &[u8]) -> StackId {
        let Recording { settings, stacks, threads, .. } = &mut self.recording;
        if settings.grouping != Grouping::Cpu {
            return StackId::EMPTY;
        }
        let name = match comm {
            [] => threads.get(thread).name().into(),
            _ => String::from_utf8_lossy(comm),
        };
        let frame = stacks.label_frame(&safe_name(&name, "thread"), "[thread]");
        stacks.push(StackId::EMPTY, frame)
    }

    fn stack(&mut self, thread: ThreadId, root: StackId, sample: &Sample<'_>) -> StackId {
        let stacks = &mut self.recording.stacks;
        let stack = self.resolver.stack(stacks, root, sample.callchain, sample.symbols);
        match self.recording.threads.get(thread).identity {
            Identity::Idle(_) => with_idle_loop(stacks, stack, &mut self.path),
            _ => stack,
        }
    }

    fn mark(&mut self, thread: ThreadId, seen: Observation) {
        let Self { recording, store, activities, packed, .. } = self;
        let event = recording.events.get(seen.event);
        if event.has_markers {
            let fields = Fields(packed);
            let is_raw =
                matches!(event.pairing, Pairing::RawSyscallEnter | Pairing::RawSyscallExit);
            let syscall = is_raw.then(|| event.columns.integer(fields, "NR")).flatten();
            let half = Marker { seen, fields, exit: None, syscall };
            let mut emit = |marker: Marker<'_>| store.marker(recording, marker);
            let is_lonely = event.partner.is_none() && event.tally.count > PATIENCE_FOR_RETURN;
            if is_lonely || recording.threads.get(thread).is_pool() {
                return emit(half);
            }
            activities[thread.index()].calls.observe(half, event.pairing, event.partner, &mut emit);
        }
    }

    fn end_activity(&mut self, thread: ThreadId, time: u64, ending: WaitEnd) {
        self.end_wait(thread, time, ending);
        // The last stack lasts to the last branch.
        let trace = self.activities[thread.index()].trace.as_deref();
        if let Some((calls, _)) = trace.filter(|(calls, _)| calls.has_traced_time()) {
            self.end_trace(thread, calls.last_time);
        }
        let Self { recording, store, activities, .. } = self;
        activities[thread.index()].calls.flush(&mut |marker| store.marker(recording, marker));
    }

    /// Thinning leaves stacks behind that nothing refers to.
    fn drop_unused_stacks(&mut self) {
        let mut visits = self.activities.len();
        self.recording.stacks.retain(|keep| {
            let mut keep = |stack: &mut StackId| {
                visits += 1;
                keep(stack);
            };
            self.store.visit_stacks(&mut keep);
            for Activity { waiting, calls, trace, .. } in &mut self.activities {
                let traced = trace.iter_mut().flat_map(|trace| trace.0.stacks_mut());
                calls.stacks_mut().chain(waiting.stack_mut()).chain(traced).for_each(&mut keep);
            }
        });
        self.resolver.forget();
        // In proportion to the work just done, so that the total stays linear.
        self.stacks_limit = STACKS_FLOOR + self.recording.stacks.stack_count() * 2 + visits / 4;
    }
}
