//! The incremental builder: interprets one record at a time, and tells a store what happened.

use super::branches::{CallStack, End};
use super::calls::Calls;
use super::resolver::{Resolver, with_idle_loop};
use super::threads::Identity;
use super::waits::{State, Waiting};
use super::{EventId, Fields, FrameId, Grouping, Pairing, Recording, Settings, StackId, ThreadId};
use super::{Wait, WaitEnd};
use crate::script::{Branch, Content, Layout, Record, Sample, SideBand, Site, Stamp};
use crate::symbols::{Category, IdleRole, safe_name};

/// `perf record --off-cpu` stamps its totals with this time, cut to microseconds, and later ones.
const FALSE_TIME: u64 = (u64::MAX << 32) / 1000 * 1000;

/// Unused stacks are not looked for while there are fewer than this.
const STACKS_FLOOR: usize = 1 << 14;

/// A probe that was entered this often without a return has no return probe.
const PATIENCE_FOR_RETURN: u64 = 10_000;

/// One sample of one event.
#[derive(Clone, Copy)]
pub struct Observation {
    pub thread: ThreadId,
    pub event: EventId,
    /// Its number in the input, if times were not printed.
    pub time: u64,
    pub cpu: Option<u32>,
    pub period: Option<u64>,
    pub stack: StackId,
}

/// An event with its fields; with an exit, an interval.
#[derive(Clone, Copy)]
pub struct Marker<'a> {
    pub seen: Observation,
    pub fields: Fields<'a>,
    /// The exit's time and fields.
    pub exit: Option<(u64, Fields<'a>)>,
    /// The number of a raw system call.
    pub syscall: Option<i32>,
}

/// Why there is a gap.
#[derive(Clone, Debug)]
pub enum Notice {
    Lost(u64),
    TraceError(Box<str>),
}

/// Keeps what it needs of a recording.
pub trait Store {
    /// How many threads it keeps apart, so that endless new processes need no more memory.
    fn thread_limit(&self) -> usize;

    fn sample(&mut self, recording: &Recording, seen: Observation, comm: &[u8], fields: Fields<'_>);

    /// A sample of a hardware trace, on the stack that it left.
    fn branch(&mut self, recording: &Recording, seen: Observation, comm: &[u8]) {
        self.sample(recording, seen, comm, Fields::default());
    }

    /// A traced thread has a new stack, or none. The period is the traced time since its last.
    fn stack_changed(&mut self, _recording: &Recording, _seen: Observation) {}

    fn marker(&mut self, _recording: &Recording, _marker: Marker<'_>) {}

    fn wait(&mut self, _thread: ThreadId, _wait: Wait) {}

    fn notice(&mut self, _thread: ThreadId, _time: u64, _notice: Notice) {}

    /// Shows `visit` every stack that is kept. Only called under `max_samples`.
    fn visit_stacks(&mut self, _visit: &mut dyn FnMut(&mut StackId)) {}
}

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
            Content::SideBand { comm, stamp, what } => self.side_band(comm, *stamp, *what),
            Content::Fact(fact) => self.recording.facts.learn(*fact),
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

    fn thread(&mut self, stamp: Stamp, comm: &[u8], time: u64) -> ThreadId {
        let thread = self.recording.threads.observe(stamp, comm, time);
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
    fn admits(&self, thread: ThreadId, stamp: Stamp, comm: &[u8]) -> (bool, bool) {
        let filter = &self.recording.settings.filter;
        if filter.is_empty() {
            return (true, true);
        }
        let threads = &self.recording.threads;
        let pid = threads.get(thread).has_pid.then(|| threads.process(thread).pid);
        let source = filter.admits_source(Stamp { pid: stamp.pid.or(pid), ..stamp }, comm);
        (source, source && filter.admits_time(stamp.time))
    }

    fn sample(&mut self, sample: &Sample<'_>) {
        let id = self.recording.events.intern(sample.event, sample.payload);
        let event = self.recording.events.get_mut(id);
        event.columns.pack(event.layout, sample.payload, &mut self.packed);
        let (layout, is_wait_time) = (event.layout, event.is_wait_time);

        let real_time = sample.stamp.time.filter(|&time| time < FALSE_TIME);
        let stamp = Stamp { time: real_time, ..sample.stamp };
        let time = match (real_time, sample.stamp.time) {
            (Some(time), _) => self.clock_reads(time),
            (None, Some(_)) => self.latest_time,
            (None, None) => self.recording.counts.samples,
        };
        let thread = self.thread(stamp, sample.comm, time);
        let (is_wanted_source, is_wanted) = self.admits(thread, stamp, sample.comm);
        let root = self.root(thread, sample.comm);
        let lane = self.lane(thread, stamp.cpu);
        let mut seen = Observation {
            thread: lane,
            event: id,
            time,
            cpu: stamp.cpu,
            period: sample.period,
            stack: root,
        };

        if is_wanted {
            self.count(id, sample, real_time);
            self.recording.threads.note_sample(thread, self.store.thread_limit());
        } else {
            self.recording.rejected.add(stamp, sample.comm);
        }
        if let Some(branch) = sample.branch.filter(|_| {
            !self.recording.settings.plain && !self.recording.threads.get(thread).is_pool()
        }) {
            return self.branch(thread, seen, sample, branch, is_wanted);
        }
        if !sample.sites.is_empty() && (is_wanted || (is_wanted_source && layout == Layout::Switch))
        {
            seen.stack = self.stack(thread, root, sample);
        }
        if is_wait_time {
            self.summed_wait(thread, seen, real_time.is_some(), is_wanted);
        } else if real_time.is_some()
            && (self.recording.counts.has_switches || layout == Layout::Switch)
        {
            self.recording.counts.has_switches = true;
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
        recording.counts.samples_with_pid += u64::from(sample.stamp.pid.is_some());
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
        tally.has_frames |= !sample.sites.is_empty();
        tally.has_chains |= sample.has_chain;
        tally.has_cpus |= sample.stamp.cpu.is_some();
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
        let frame = stacks.made_up_frame(&safe_name(&name, "thread"), "[thread]");
        stacks.push(StackId::EMPTY, frame)
    }

    fn stack(&mut self, thread: ThreadId, root: StackId, sample: &Sample<'_>) -> StackId {
        let stacks = &mut self.recording.stacks;
        let stack = self.resolver.stack(stacks, root, sample.sites, sample.names);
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

    fn follow_scheduler(
        &mut self,
        thread: ThreadId,
        seen: Observation,
        layout: Layout,
        is_wanted: bool,
    ) {
        let Recording { events, threads, stacks, .. } = &self.recording;
        let (columns, fields) = (&events.get(seen.event).columns, Fields(&self.packed));
        let task = |key| threads.find(columns.integer(fields, key)?);
        let mut next = None;
        let state = (layout == Layout::Switch)
            .then(|| columns.get(fields, "prev_state"))
            .flatten()
            .and_then(State::of);
        let ended = match state {
            Some(state) => {
                // In a container, the payload's ids are not those that perf prints.
                let tid = threads.get(thread).tid();
                next = task("next_pid")
                    .filter(|_| tid < 0 || columns.integer(fields, "prev_pid") == Some(tid));
                let waiting = &mut self.activities[thread.index()].waiting;
                waiting.switch_out(seen.time, state, seen.stack, is_wanted)
            }
            _ => {
                if let Some(sleeper) = (layout == Layout::Wakeup).then(|| task("pid")).flatten() {
                    // An interrupt runs on whichever thread it finds.
                    let mut kernel = stacks
                        .walk(seen.stack)
                        .take_while(|frame| frame.category == Category::Kernel);
                    let is_interrupt = kernel.any(|frame| frame.idle_role == IdleRole::Works);
                    self.activities[sleeper.index()]
                        .waiting
                        .wake(seen.time, (!is_interrupt).then_some(thread));
                }
                self.activities[thread.index()]
                    .waiting
                    .seen_running(seen.time, layout == Layout::Counter)
            }
        };
        self.keep_wait(thread, ended);
        if let Some(next) = next {
            self.end_wait(next, seen.time, WaitEnd::Exact);
        }
    }

    fn end_wait(&mut self, thread: ThreadId, time: u64, ending: WaitEnd) {
        let ended = self.activities[thread.index()].waiting.end(time, ending);
        self.keep_wait(thread, ended);
    }

    fn keep_wait(&mut self, thread: ThreadId, wait: Option<Wait>) {
        let Some(mut wait) = wait else { return };
        // Its true end may be among the lost records.
        if wait.ending == WaitEnd::Exact && self.latest_loss.is_some_and(|loss| loss > wait.start) {
            wait.ending = WaitEnd::Estimate;
        }
        let Recording { settings, threads, counts, .. } = &mut self.recording;
        let thread_details = threads.get(thread);
        let is_alive = thread_details.died.is_none_or(|died| wait.start < died);
        let is_empty = wait.ending == WaitEnd::Unfinished && wait.length() == 0;
        if !matches!(thread_details.identity, Identity::Task(_)) || !is_alive || is_empty {
            return;
        }
        let mut span = None;
        for (start, end) in settings.filter.clip(wait.start, wait.end) {
            counts.scheduler_waits += 1;
            // In a system-wide recording, an end that is not printed did not happen.
            if wait.ending == WaitEnd::Estimate
                || (wait.ending == WaitEnd::Unfinished && !threads.has_idle_task())
            {
                counts.estimated_waits.add(1, self.line);
            }
            self.store.wait(thread, Wait { start, end, ..wait });
            span = Some((span.map_or(start, |(first, _)| start.min(first)), end));
        }
        if let Some((start, end)) = span {
            self.recording.include_time(start);
            self.recording.include_time(end);
        }
    }

    /// An `offcpu-time` sample with a real time was taken when its wait ended.
    fn summed_wait(
        &mut self,
        thread: ThreadId,
        seen: Observation,
        has_time: bool,
        is_wanted: bool,
    ) {
        let Some(length) = seen.period.filter(|_| is_wanted) else { return };
        let (start, end, ending) = match has_time {
            true => (seen.time.saturating_sub(length), seen.time, WaitEnd::Exact),
            false => (0, length, WaitEnd::Unplaced),
        };
        if has_time {
            self.recording.include_time(start);
        }
        self.recording.counts.summed_waits += 1;
        let (state, stack) = (State::BLOCKED, seen.stack);
        self.store
            .wait(thread, Wait { start, end, ending, state, woken: None, stack, is_summed: true });
    }

    fn branch(
        &mut self,
        thread: ThreadId,
        seen: Observation,
        sample: &Sample<'_>,
        (branch, target): (Branch, Site),
        is_wanted: bool,
    ) {
        let stacks = &mut self.recording.stacks;
        // Address 0 stands for code that was not traced.
        let mut end = |site: Option<&Site>| {
            let site = site.filter(|site| site.address != 0)?;
            Some(End {
                frame: self.resolver.frame(stacks, site, sample.names),
                at_entry: site.at_entry,
            })
        };
        let ends = (end(sample.sites.first()), end(Some(&target)));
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

    fn side_band(&mut self, comm: &[u8], stamp: Stamp, what: SideBand<'_>) {
        // Records that perf makes up at the start have the time 0.
        let real_time = stamp.time.filter(|time| (1..FALSE_TIME).contains(time));
        let time = real_time.unwrap_or(self.latest_time);
        self.latest_time = self.latest_time.max(time);
        let task = |pid, tid| Stamp { pid: Some(pid), tid: Some(tid), ..stamp };
        let thread = match what {
            SideBand::Other => return,
            SideBand::Comm { pid, tid, name } => self.thread(task(pid, tid), name, time),
            SideBand::Exit { pid, tid } => self.thread(task(pid, tid), b"", time),
            // The decoder does not always know whose trace it lost.
            SideBand::TraceError { .. } if stamp.tid.is_none() => {
                self.thread(Stamp { tid: Some(-1), ..stamp }, b"", time)
            }
            _ => self.thread(stamp, comm, time),
        };
        let own_name = self.recording.threads.get(thread).comm();
        let (is_wanted_source, is_wanted) = self.admits(thread, stamp, own_name);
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
                self.notice(thread, stamp.cpu, time, Notice::Lost(count), is_wanted);
            }
            SideBand::TraceError { message } => {
                counts.trace_errors.add(1, self.line);
                self.end_trace(thread, time);
                let notice = Notice::TraceError(String::from_utf8_lossy(message).into());
                self.notice(thread, stamp.cpu, time, notice, is_wanted);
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

    fn end_trace(&mut self, thread: ThreadId, time: u64) {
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
