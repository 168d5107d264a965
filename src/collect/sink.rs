//! The one way into a store.
//!
//! Samples, calls and waits all pass through the sink. It drops those that the filters leave out,
//! adds the others to the recording's statistics, weighs them, and hands them to the store. So a
//! filter means the same for a profile as for a report.

use foldhash::HashMap;

use super::clock::{real_time, shift};
use super::context::{SampleContext, Selection};
use super::focus::FocusFilter;
use super::hiding::Hiding;
use super::stalls::StallFinder;
use crate::diagnostics::Position;
use crate::filter::Patterns;
use crate::measure::{SampleWeight, WeightSource};
use crate::model::{
    EventId, Recording, StackId, Stall, StartFinder, ThreadId, ThreadTurns, Turn, Wait, WaitEnd,
};
use crate::record::SampleId;
use crate::settings::{Ranges, Settings, TimeBound, Tracks};
use crate::store::{DataLoss, Marker, ResolvedSample, Store, WaitPhase};

/// A store with the recording that its ids refer to.
///
/// The collector knows which store it fills. The trackers need not, and take a plain `&mut Sink`.
pub struct Sink<S: ?Sized = dyn Store> {
    settings: Settings,
    recording: Recording,
    /// Where the record at hand is, for warnings.
    position: Position,
    /// The spans of `--time`, on the shared clock.
    times: Ranges,
    focus: FocusFilter,
    hiding: Hiding,
    starts: StartFinder,
    /// Set if the result shows stalls. It sees the records before the filters do.
    stall_finder: Option<StallFinder>,
    /// The time and the period of each thread's latest sample of each event.
    latest_samples: HashMap<(ThreadId, EventId), (u64, u64)>,
    store: S,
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
        recording.patterns = Patterns::new(&settings.filter);
        Self {
            recording,
            times: settings.filter.time_ranges(|_| 0),
            stall_finder: settings.finds_stalls.then(|| StallFinder::new(store.keeps_turns())),
            settings,
            store,
            position: Position::default(),
            focus: FocusFilter::default(),
            hiding: Hiding::default(),
            starts: StartFinder::default(),
            latest_samples: HashMap::default(),
        }
    }

    #[cfg(feature = "cli")]
    pub fn into_recording(self) -> Recording {
        self.recording
    }
}

impl<S: Store + ?Sized> Sink<S> {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    pub fn recording_mut(&mut self) -> &mut Recording {
        &mut self.recording
    }

    pub fn store(&self) -> &S {
        &self.store
    }

    /// Where the record at hand is.
    pub fn position(&self) -> Position {
        self.position
    }

    pub fn set_position(&mut self, position: Position) {
        self.position = position;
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
        self.focus = FocusFilter::default();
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

    /// Applies the filters on task, CPU and time to a record. `id` has its time on the shared clock.
    pub fn select(&self, thread: ThreadId, mut id: SampleId, comm: &[u8]) -> Selection {
        let (filter, threads) = (&self.settings.filter, &self.recording.threads);
        if !filter.selects_records() {
            return Selection::Selected;
        }
        // A record that has no pid of its own gets the one that its thread is known to have.
        if id.pid.is_none() && threads.get(thread).has_pid {
            id.pid = Some(threads.process(thread).pid);
        }
        if !filter.admits_task(id, comm) {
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

    /// Notes that the result refers to `thread`.
    fn add_to_result(&mut self, thread: ThreadId) {
        self.recording.threads.add_to_result(thread, self.store.thread_limit());
    }

    /// The thread on whose track a record is shown.
    pub fn track_owner(&mut self, thread: ThreadId, cpu: Option<u32>) -> ThreadId {
        match self.settings.tracks {
            Tracks::Cpu => self.recording.threads.cpu_thread(cpu),
            _ => thread,
        }
    }

    /// Takes a record which says that samples, or a part of a trace, are missing.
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
            DataLoss::LostSamples(count) => counts.lost_samples.add(count, self.position),
            DataLoss::TraceError(_) => counts.trace_errors.add(1, self.position),
        }
        if selection == Selection::Selected {
            let owner = self.track_owner(thread, cpu);
            self.add_to_result(owner);
            self.store.data_loss(owner, time, loss);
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

    /// Takes the new stack of a traced thread.
    pub fn stack_changed(&mut self, mut sample: ResolvedSample, selection: Selection) {
        if selection == Selection::Selected {
            if !self.is_in_focus(sample.stack) {
                sample.stack = StackId::EMPTY;
            }
            self.add_to_result(sample.thread);
            self.note_gap(sample);
            sample.stack = self.shown(sample.stack);
            self.store.stack_changed(&self.recording, sample);
        }
    }

    /// Takes a sample that passed all filters and is no part of a call, to show it with its fields.
    pub fn marker(&mut self, mut marker: Marker<'_>) {
        marker.sample.stack = self.shown(marker.sample.stack);
        self.store.marker(&self.recording, marker);
    }

    /// Takes a call whose enter passed all filters. `own_time` is the time inside it, without that
    /// of the calls within it, if `--weight duration` asks for that and it is known.
    pub fn call(&mut self, thread: ThreadId, mut marker: Marker<'_>, own_time: Option<u64>) {
        self.marker(marker);
        let event = self.recording.events.get_mut(marker.sample.event);
        if marker.is_twin
            || !self.settings.weight.times_calls(self.settings.event.as_deref(), event)
        {
            return;
        }
        if own_time.is_none() {
            event.stats.bad_weights.add(1, self.position);
        }
        marker.sample.stack = self.shown(marker.sample.stack);
        let comm = self.recording.threads.get(thread).comm();
        self.store.timed_call(&self.recording, marker, own_time.unwrap_or(0), comm);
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

    /// Adds a sample's weight to that of the cut stacks, if its stack lacks the thread's start.
    fn count_root(&mut self, sample: ResolvedSample, weight: u64, is_in_focus: bool) {
        let Recording { stacks, events, .. } = &mut self.recording;
        let stats = &mut events.get_mut(sample.event).stats;
        if stats.has_chains
            && let Some(root) = self.starts.open_root(stacks, sample.stack)
        {
            stats.open_roots.add(root, weight, if is_in_focus { weight } else { 0 });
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
            recording.counts.first_sample_time.get_or_insert(resolved.time);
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
                    event.stats.bad_weights.add(1, self.position);
                    Outcome::Weighs(0)
                }
            };
        event.stats.add(printed, resolved.period, self.position, is_in_focus);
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
        self.add_to_result(thread);
        self.add_to_result(resolved.thread);
        outcome
    }

    /// Notes the time since the thread's last sample of the same event, unless the periods tell it.
    fn note_gap(&mut self, sample: ResolvedSample) {
        let event = self.recording.events.get_mut(sample.event);
        if !event.has_periods_of_cpu_time() || event.has_impossible_periods() {
            // The key is nearly always there, and `get_mut` finds it with less work than `entry`.
            let (key, period) = ((sample.thread, sample.event), sample.period.unwrap_or(0));
            match self.latest_samples.get_mut(&key) {
                Some((time, latest_period)) if sample.time > *time => {
                    event.stats.gaps.add(sample.time - *time, [*latest_period, period]);
                    (*time, *latest_period) = (sample.time, period);
                }
                Some(_) => {}
                None => _ = self.latest_samples.insert(key, (sample.time, period)),
            }
        }
    }

    /// The pieces of `wait` that lie within `--time`, each as its start and end.
    pub fn clip_to_time(&self, wait: Wait) -> impl Iterator<Item = (u64, u64)> {
        self.times.clip(wait.start, wait.end)
    }

    /// Takes a wait, and cuts it to `--time`. `selection` and `position` are those of its start.
    pub fn wait(&mut self, thread: ThreadId, wait: Wait, selection: Selection, position: Position) {
        if let Some(finder) = &mut self.stall_finder
            && let Some((place, length)) = finder.wait(&self.recording, thread, wait, selection)
            // A turn has many stacks, so `--focus` and `--ignore` cannot select among all turns.
            && selection == Selection::Selected
            && !self.settings.filter.selects_stacks()
        {
            self.store.turn(thread, place, length);
        }
        let is_timed = wait.is_timed();
        if selection == Selection::Rejected || (!is_timed && selection != Selection::Selected) {
            return;
        }
        // A system-wide recording has every switch-in, so a wait without one really lasts to the
        // end. In any other recording, its switch-in may just not have been recorded.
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
                self.recording.counts.estimated_waits.add(1, position);
            }
            let stats = &mut self.recording.current_capture_mut().waits[wait.source as usize];
            stats.count += 1;
            stats.time += u128::from(end - start);
            let overlap = focused.map(|(from, until)| (start.max(from), end.min(until)));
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
            return if self.is_in_focus(wait.stack) { Some((wait.start, wait.end)) } else { None };
        }
        let in_focus = wait.phases().filter(|phase| {
            let stack = self.recording.stacks.waiting(wait.stack, phase.frame);
            self.is_in_focus(stack)
        });
        in_focus.map(|phase| (phase.start, phase.end)).reduce(|first, last| (first.0, last.1))
    }

    /// Hands a wait to the store, and then each of its phases if waits have weight.
    fn store_wait(&mut self, thread: ThreadId, mut wait: Wait) {
        for stack in wait.stacks_mut() {
            *stack = self.shown(*stack);
        }
        self.add_to_result(thread);
        if let Some(waker) = wait.waker() {
            self.add_to_result(waker);
        }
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
                start: if wait.is_timed() { Some(phase.start) } else { None },
                length: phase.end - phase.start,
                is_first: index == 0,
            };
            self.store.wait_phase(&self.recording, phase);
        }
    }

    /// The stall finder, if there is one, with the recording that it reads.
    pub fn stall_finder(&mut self) -> Option<(&mut StallFinder, &Recording)> {
        Some((self.stall_finder.as_mut()?, &self.recording))
    }

    /// Tells the stall finder that a thread was running. Takes any sample that has a time.
    pub fn note_activity(&mut self, sample: &SampleContext<'_>) {
        if let Some(finder) = &mut self.stall_finder {
            finder.sample(&self.recording, sample);
        }
    }

    /// Ends a capture whose times reach from `earliest` to `latest`, after its last wait.
    pub fn end_capture(&mut self, earliest: u64, latest: u64) {
        let capture = self.recording.current_capture_mut();
        capture.earliest_time = Some(earliest);
        capture.selected_spans = self.times.clip(earliest, latest).collect();
        self.add_stalls();
    }

    /// Passes on the capture's stalls and turns, as far as the filters select them.
    fn add_stalls(&mut self) {
        let next = StallFinder::new(self.store.keeps_turns());
        let Some(finder) = &mut self.stall_finder else { return };
        let mut finder = std::mem::replace(finder, next);
        let (mut stalled, turns) = finder.verdicts(&self.recording);
        if self.store.keeps_turns() {
            turns.into_iter().for_each(|turns| self.add_turns(turns));
        }
        stalled.retain(|stalled| match stalled.wait {
            Some(wait) => self.part_in_focus(wait).is_some(),
            // A gap has no stack, so it belongs to whatever is left of its thread.
            None => self.recording.threads.get(stalled.thread).is_in_result,
        });
        for mut stall in finder.group(&self.recording.stacks, stalled) {
            if self.times.clip(stall.start, stall.end).next().is_some() {
                let waker = stall.wakeup.and_then(|wakeup| wakeup.waker);
                for &thread in stall.threads.iter().chain(&waker) {
                    self.add_to_result(thread);
                }
                for stack in stall.stacks_mut() {
                    *stack = self.shown(*stack);
                }
                self.recording.stalls.push(stall);
            }
        }
    }

    fn add_turns(&mut self, mut turns: ThreadTurns) {
        turns.longest.retain(|Turn { span, stack, .. }| {
            self.times.clip(span.start, span.end).next().is_some() && self.is_in_focus(*stack)
        });
        let stacks = turns.longest.iter_mut().map(|turn| &mut turn.stack);
        stacks.chain([&mut turns.rest_stack]).for_each(|stack| *stack = self.shown(*stack));
        self.store.turns_of_thread(turns);
    }
}
