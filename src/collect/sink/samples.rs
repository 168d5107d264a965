//! What the sink does with samples and calls.

use super::Sink;

use crate::collect::clock::real_time;
use crate::collect::context::{SampleContext, Selection};
use crate::measure::SampleWeight;
use crate::model::{Recording, StackId, ThreadId};
use crate::record::SampleId;
use crate::settings::Settings;
use crate::store::{Marker, ResolvedSample, Store};

/// What becomes of a sample that the sink has counted.
enum Outcome {
    /// A filter leaves it out.
    Dropped,
    Weighs(u64),
    /// It enters a call, and gets its weight when the exit comes.
    AwaitsExit,
}

impl<S: Store + ?Sized> Sink<S> {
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
}
