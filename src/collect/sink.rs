//! The one way into a store. It drops what is not selected, and counts and weighs the rest.

use foldhash::HashMap;

use super::clock::{real_time, shift};
use super::context::{SampleContext, Selection};
use super::focus::Focus;
use super::hiding::Hiding;
use super::stalls::StallFinder;
use crate::measure::{SampleWeight, WeightSource};
use crate::model::{EventId, Recording, StackId, Stall, StartFinder, ThreadId, Wait, WaitEnd};
use crate::record::SampleId;
use crate::settings::{Ranges, Settings, TimeBound, Tracks};
use crate::store::{DataLoss, Marker, ResolvedSample, Store, WaitPhase};

/// A store with the recording that its ids refer to.
pub struct Sink<S> {
    settings: Settings,
    recording: Recording,
    store: S,
    /// The line of the record at hand, for warnings.
    line: u64,
    /// The spans of `--time`, on the shared clock.
    times: Ranges,
    focus: Focus,
    hiding: Hiding,
    starts: StartFinder,
    /// It sees the records before the filters do.
    stall_finder: Option<StallFinder>,
    /// The time of each thread's latest sample of each event.
    latest_samples: HashMap<(ThreadId, EventId), u64>,
}

/// What `--weight duration` makes of a call.
#[derive(Clone, Copy)]
pub enum CallTime {
    /// The time inside it, without that of the calls within it.
    Own(u64),
    /// Another event reports the same call.
    CountedElsewhere,
    Unknown,
}

/// What becomes of a sample that the sink has counted.
enum Outcome {
    /// A filter leaves it out.
    Dropped,
    Weighs(u64),
    /// It enters a call, and gets its weight when the exit comes.
    AwaitsExit,
}

impl<S: Store> Sink<S> {
    pub fn new(settings: Settings, store: S) -> Self {
        let mut recording = Recording::new(settings.naming.redact);
        recording.pattern_outcomes.resize(settings.filter.patterns().count(), Default::default());
        Self {
            recording,
            times: settings.filter.time_ranges(|_| 0),
            stall_finder: if settings.finds_stalls { Some(StallFinder::default()) } else { None },
            settings,
            store,
            line: 0,
            focus: Focus::default(),
            hiding: Hiding::default(),
            starts: StartFinder::default(),
            latest_samples: HashMap::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    pub fn recording_mut(&mut self) -> &mut Recording {
        &mut self.recording
    }

    pub fn into_recording(self) -> Recording {
        self.recording
    }

    pub fn store(&self) -> &S {
        &self.store
    }

    /// The line of the record at hand.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn set_line(&mut self, line: u64) {
        self.line = line;
    }

    /// The pieces of `wait` that lie within `--time`, each as its start and end.
    pub fn clip_to_time(&self, wait: Wait) -> impl Iterator<Item = (u64, u64)> {
        self.times.clip(wait.start, wait.end)
    }

    /// Drops the stacks that neither the store nor `others` refers to, and renumbers the rest.
    /// Gives the number of references.
    pub fn drop_unused_stacks(&mut self, others: &mut [&mut StackId]) -> usize {
        let mut references = 0;
        let stalls = &mut self.recording.stalls;
        self.recording.stacks.retain(|keep| {
            let mut keep = |stack: &mut StackId| {
                references += 1;
                keep(stack);
            };
            self.store.visit_stacks(&mut keep);
            if let Some(finder) = &mut self.stall_finder {
                finder.visit_stacks(&mut keep);
            }
            stalls.iter_mut().flat_map(Stall::stacks_mut).for_each(&mut keep);
            others.iter_mut().for_each(|stack| keep(stack));
        });
        self.focus = Focus::default();
        self.hiding = Hiding::default();
        self.starts = StartFinder::default();
        references
    }

    /// Moves `--time` to the shared clock, for a capture whose times get `offset` added.
    pub fn place_time_filter(&mut self, offset: i128) {
        self.times = self.settings.filter.time_ranges(|bound| match bound {
            TimeBound::Printed(time) => shift(time, offset),
            TimeBound::Relative(time) => {
                self.recording.start_time.unwrap_or(0).saturating_add(time)
            }
        });
    }

    /// `id` has its time on the shared clock.
    pub fn select(&self, thread: ThreadId, id: SampleId, comm: &[u8]) -> Selection {
        let (filter, threads) = (&self.settings.filter, &self.recording.threads);
        if !filter.selects_records() {
            return Selection::Selected;
        }
        let known_pid = threads.get(thread).has_pid.then(|| threads.process(thread).pid);
        if !filter.admits_task(SampleId { pid: id.pid.or(known_pid), ..id }, comm) {
            Selection::Rejected
        } else if self.times.admit(id.time) {
            Selection::Selected
        } else {
            Selection::OutsideTime
        }
    }

    fn is_in_focus(&mut self, stack: StackId) -> bool {
        self.focus.admits(&self.settings.filter, &mut self.recording, stack)
    }

    /// `stack` without the frames that are hidden. Every stack passes through this on its way to
    /// the store, and no earlier.
    fn shown(&mut self, stack: StackId) -> StackId {
        self.hiding.shown(&self.settings.filter, &mut self.recording.stacks, stack)
    }

    fn keep(&mut self, thread: ThreadId) {
        self.recording.threads.keep(thread, self.store.thread_limit());
    }

    /// The thread on whose track a record is shown.
    pub fn track_owner(&mut self, thread: ThreadId, cpu: Option<u32>) -> ThreadId {
        match self.settings.tracks {
            Tracks::Cpu => self.recording.threads.cpu_thread(cpu),
            _ => thread,
        }
    }

    /// Takes a sample, and gives whether it passed all filters.
    pub fn sample(&mut self, sample: &SampleContext<'_>) -> bool {
        let SampleContext { printed, resolved, fields, .. } = *sample;
        match self.count(sample) {
            Outcome::Dropped => return false,
            Outcome::Weighs(weight) => {
                let shown = ResolvedSample { stack: self.shown(resolved.stack), ..resolved };
                self.store.sample(&self.recording, shown, weight, printed.comm, fields);
            }
            Outcome::AwaitsExit => {}
        }
        self.note_gap(resolved);
        true
    }

    /// Takes a sample of a hardware trace.
    pub fn branch(&mut self, sample: &SampleContext<'_>) {
        if let Outcome::Weighs(weight) = self.count(sample) {
            self.recording.events.get_mut(sample.resolved.event).stats.is_trace = true;
            let stack = self.shown(sample.resolved.stack);
            let shown = ResolvedSample { stack, ..sample.resolved };
            self.store.branch(&self.recording, shown, weight, sample.printed.comm);
        }
    }

    pub fn stack_changed(&mut self, mut sample: ResolvedSample, selection: Selection) {
        if selection == Selection::Selected {
            if !self.is_in_focus(sample.stack) {
                sample.stack = StackId::EMPTY;
            }
            self.keep(sample.thread);
            self.note_gap(sample);
            sample.stack = self.shown(sample.stack);
            self.store.stack_changed(&self.recording, sample);
        }
    }

    /// Takes a kept sample that starts no call, with its fields.
    pub fn marker(&mut self, mut marker: Marker<'_>) {
        marker.sample.stack = self.shown(marker.sample.stack);
        self.store.marker(&self.recording, marker);
    }

    /// Takes a call whose enter was kept.
    pub fn call(&mut self, thread: ThreadId, mut marker: Marker<'_>, time: CallTime) {
        self.marker(marker);
        let event = self.recording.events.get_mut(marker.sample.event);
        let weight = match time {
            _ if !self.settings.weight.times_calls(self.settings.event.as_deref(), event) => return,
            CallTime::CountedElsewhere => return,
            CallTime::Own(time) => time,
            CallTime::Unknown => {
                event.stats.bad_weights.add(1, self.line);
                0
            }
        };
        marker.sample.stack = self.shown(marker.sample.stack);
        let comm = self.recording.threads.get(thread).comm();
        self.store.timed_call(&self.recording, marker, weight, comm);
    }

    /// Adds a call's time to the total before `--focus` and `--ignore`. The report's "x% of the
    /// whole" is a share of that total.
    pub fn count_call_time(&mut self, enter: ResolvedSample, time: u64) {
        let stats = &mut self.recording.events.get_mut(enter.event).stats;
        stats.timed_calls += 1;
        stats.weight += u128::from(time);
        let is_in_focus = self.is_in_focus(enter.stack);
        self.count_root(enter, time, is_in_focus);
    }

    /// Tallies a sample's weight if its stack does not reach the thread's start.
    fn count_root(&mut self, sample: ResolvedSample, weight: u64, is_in_focus: bool) {
        let Recording { stacks, events, .. } = &mut self.recording;
        let stats = &mut events.get_mut(sample.event).stats;
        if stats.has_chains
            && let Some(root) = self.starts.open_root(stacks, sample.stack)
        {
            stats.open_roots.add(root, weight, if is_in_focus { weight } else { 0 });
        }
    }

    /// Takes a wait, and cuts it to `--time`. `selection` and `line` are those of its start.
    pub fn wait(&mut self, thread: ThreadId, wait: Wait, selection: Selection, line: u64) {
        if let Some(finder) = &mut self.stall_finder {
            finder.wait(&self.recording, thread, wait, selection);
        }
        let is_timed = wait.ending != WaitEnd::DurationOnly;
        if selection == Selection::Rejected || (!is_timed && selection != Selection::Selected) {
            return;
        }
        // In a system-wide recording, an end that is not printed did not happen.
        let is_estimate = wait.ending == WaitEnd::Estimate
            || (wait.ending == WaitEnd::Unfinished && !self.recording.threads.has_idle_task());
        let focused = self.part_in_focus(wait);
        let times = std::mem::take(&mut self.times);
        for (start, end) in times.clip(wait.start, wait.end) {
            if is_timed {
                self.recording.include_time(start);
                self.recording.include_time(end);
            }
            if is_estimate {
                self.recording.counts.estimated_waits.add(1, line);
            }
            let stats = &mut self.recording.current_capture_mut().waits[wait.source as usize];
            stats.count += 1;
            stats.time += u128::from(end - start);
            let overlap = focused.map(|part| (start.max(part.0), end.min(part.1)));
            let focused_time = overlap.map_or(0, |(start, end)| end.saturating_sub(start));
            stats.focused_time += u128::from(focused_time);
            if self.settings.weight.includes_waits() {
                let (stacks, capture) = self.recording.stacks_and_current_capture();
                if let Some(root) = self.starts.open_root(stacks, wait.stack) {
                    capture.open_wait_roots[wait.source as usize].add(
                        root,
                        end - start,
                        focused_time,
                    );
                }
            }
            if let Some((start, end)) =
                overlap.filter(|(start, end)| start < end || wait.length() == 0)
            {
                self.store_wait(thread, Wait { start, end, ..wait });
            }
        }
        self.times = times;
    }

    /// The start and the end of what `--focus` and `--ignore` leave of a wait. They may name
    /// `[blocked]` or `[runnable]`.
    fn part_in_focus(&mut self, wait: Wait) -> Option<(u64, u64)> {
        if !self.settings.filter.selects_stacks() || wait.length() == 0 {
            return self.is_in_focus(wait.stack).then_some((wait.start, wait.end));
        }
        let kept = wait.phases().filter(|phase| {
            let stack = self.recording.stacks.waiting(wait.stack, phase.frame);
            self.is_in_focus(stack)
        });
        kept.map(|phase| (phase.start, phase.end)).reduce(|first, last| (first.0, last.1))
    }

    fn store_wait(&mut self, thread: ThreadId, mut wait: Wait) {
        for stack in wait.stacks_mut() {
            *stack = self.shown(*stack);
        }
        self.keep(thread);
        wait.waker().inspect(|&waker| self.keep(waker));
        self.store.wait(&self.recording, thread, wait);
        if !self.settings.weight.includes_waits() {
            return;
        }
        let source = WeightSource::Waits(self.recording.current_capture(), wait.source);
        for (index, phase) in wait.phases().enumerate() {
            let phase = WaitPhase {
                source,
                thread,
                stack: self.recording.stacks.waiting(wait.stack, phase.frame),
                start: (wait.ending != WaitEnd::DurationOnly).then_some(phase.start),
                length: phase.end - phase.start,
                is_first: index == 0,
            };
            self.store.wait_phase(&self.recording, phase);
        }
    }

    pub fn stall_finder(&mut self) -> Option<&mut StallFinder> {
        self.stall_finder.as_mut()
    }

    /// Tells the stall finder that a thread was running. Takes any sample that has a time.
    pub fn note_activity(&mut self, sample: &SampleContext<'_>) {
        if let Some(finder) = &mut self.stall_finder {
            let SampleContext { thread, resolved, selection, .. } = *sample;
            let kind = self.recording.events.get(resolved.event).kind;
            finder.sample(&self.recording, thread, resolved.time, kind, selection);
        }
    }

    /// Ends a capture whose times reach from `earliest` to `latest`, after its last wait.
    pub fn end_capture(&mut self, earliest: u64, latest: u64) {
        let capture = self.recording.current_capture_mut();
        capture.earliest_time = Some(earliest);
        capture.selected_spans = self.times.clip(earliest, latest).collect();
        self.add_stalls();
    }

    /// Adds the capture's stalls to the recording, as far as the filters select them.
    fn add_stalls(&mut self) {
        let Some(mut finder) = self.stall_finder.as_mut().map(std::mem::take) else { return };
        let mut stalled = finder.stalled_threads(&self.recording);
        stalled.retain(|stalled| match stalled.wait() {
            Some(wait) => self.part_in_focus(wait).is_some(),
            // A gap has no stack, so it belongs to whatever is left of its thread.
            None => self.recording.threads.get(stalled.thread).is_kept,
        });
        for mut stall in finder.group(&self.recording.stacks, stalled) {
            if self.times.clip(stall.start, stall.end).next().is_some() {
                let waker = stall.wakeup.and_then(|wakeup| wakeup.waker);
                for &thread in stall.threads.iter().chain(&waker) {
                    self.keep(thread);
                }
                for stack in stall.stacks_mut() {
                    *stack = self.shown(*stack);
                }
                self.recording.stalls.push(stall);
            }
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
        let counts = &mut self.recording.counts;
        match loss {
            DataLoss::LostSamples(count) => counts.lost_samples.add(count, self.line),
            DataLoss::TraceError(_) => counts.trace_errors.add(1, self.line),
        }
        if selection == Selection::Selected {
            let owner = self.track_owner(thread, cpu);
            self.keep(owner);
            self.store.data_loss(owner, time, loss);
        }
    }

    /// Adds a sample to the statistics of its event and of the recording, and weighs it.
    fn count(&mut self, sample: &SampleContext<'_>) -> Outcome {
        let SampleContext { printed, resolved, thread, fields, selection, .. } = *sample;
        let recording = &mut self.recording;
        let id = SampleId { time: real_time(printed.sample_id.time), ..printed.sample_id };
        if selection != Selection::Selected {
            recording.rejected.add(id, printed.comm);
            return Outcome::Dropped;
        }
        if id.time.is_some() {
            recording.include_time(resolved.time);
        }
        recording.counts.samples += 1;
        recording.counts.samples_with_pid += u64::from(id.pid.is_some());

        let is_in_focus = self.is_in_focus(resolved.stack);
        let event = self.recording.events.get_mut(resolved.event);
        let Settings { weight, event: wanted_event, .. } = &self.settings;
        let outcome =
            match weight.of_sample(wanted_event.as_deref(), event, resolved.period, fields) {
                SampleWeight::Known(weight) => {
                    event.stats.weight += u128::from(weight);
                    Outcome::Weighs(weight)
                }
                SampleWeight::UntilExit => Outcome::AwaitsExit,
                SampleWeight::Bad => {
                    event.stats.bad_weights.add(1, self.line);
                    Outcome::Weighs(0)
                }
            };
        event.stats.add(printed, resolved.period, self.line, is_in_focus);
        event.stats.has_times |= id.time.is_some();
        if let Outcome::Weighs(weight @ 1..) = outcome {
            self.count_root(resolved, weight, is_in_focus);
        }
        if !is_in_focus {
            return Outcome::Dropped;
        }
        if self.settings.filter.hides_frames() {
            let shown = self.shown(resolved.stack);
            let Recording { stacks, events, .. } = &mut self.recording;
            events.get_mut(resolved.event).stats.has_hidden_leaves |=
                stacks.leaf(shown) != stacks.leaf(resolved.stack);
        }
        self.keep(thread);
        self.keep(resolved.thread);
        outcome
    }

    fn note_gap(&mut self, sample: ResolvedSample) {
        let event = self.recording.events.get_mut(sample.event);
        if !event.has_periods_of_cpu_time() || event.has_impossible_periods() {
            let latest =
                self.latest_samples.entry((sample.thread, sample.event)).or_insert(sample.time);
            if sample.time > *latest {
                event.stats.gaps.add(sample.time - std::mem::replace(latest, sample.time));
            }
        }
    }
}
