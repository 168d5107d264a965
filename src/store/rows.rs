//! The store that keeps every sample, marker and wait, or an even share of them.

use foldhash::HashMap;

use super::gaps::Gaps;
use super::interface::{DataLoss, Marker, ResolvedSample, Store};
use super::series::Series;
use super::thinning::{Thinner, WaitTimeRange, survival_level};
use crate::model::{
    Event, EventId, EventKind, Fields, PerThread, Recording, StackId, ThreadId, Wait,
};

/// Even under a small `--max-samples`, this many threads are kept apart.
const MIN_THREAD_LIMIT: usize = 4096;

/// All that is kept of one thread.
#[derive(Default)]
pub struct ThreadRows {
    /// Indices into [`Rows::series`].
    pub series: Vec<usize>,
    pub waits: Vec<(Wait, WaitTimeRange)>,
    /// The length of all its waits, kept or not.
    wait_time: u64,
    /// Each with its time and its survival level.
    pub losses: Vec<(u64, DataLoss, u8)>,
}

/// The events with one base name. They may be shown as one, so they are thinned alike.
#[derive(Default)]
pub struct BaseEventRows {
    /// Indices into [`Rows::series`].
    series: Vec<usize>,
    pub samples: Thinner,
    pub markers: Thinner,
    pub gaps: Gaps,
}

/// The rows of a profile.
#[derive(Default)]
pub struct Rows {
    limit: Option<usize>,
    pub series: Vec<Series>,
    series_index: HashMap<(ThreadId, EventId), usize>,
    pub threads: PerThread<ThreadRows>,
    base_events: Vec<BaseEventRows>,
    pub waits: Thinner,
    pub losses: Thinner,
    loss_count: u64,
}

impl Rows {
    /// `limit` is `--max-samples`.
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn base_event(&self, event: &Event) -> Option<&BaseEventRows> {
        self.base_events.get(event.base_event.index())
    }

    /// The indices of a sample's series and of its base event.
    fn place_of(&mut self, recording: &Recording, sample: ResolvedSample) -> (usize, usize) {
        let event = recording.events.get(sample.event);
        let base = event.base_event.index();
        let series = *self.series_index.entry((sample.thread, sample.event)).or_insert_with(|| {
            let index = self.series.len();
            let periods_add_up = event.kind == EventKind::Clock || event.stats.is_trace;
            self.series.push(Series::new(sample.event, periods_add_up));
            self.threads.get_mut(sample.thread).series.push(index);
            self.base_events.resize_with(self.base_events.len().max(base + 1), Default::default);
            self.base_events[base].series.push(index);
            index
        });
        (series, base)
    }

    fn survival_level(&self, series: usize, index: u64) -> u8 {
        self.limit.map_or(0, |_| survival_level(series, index))
    }

    fn add_row(&mut self, recording: &Recording, sample: ResolvedSample, weight: u64) {
        let (index, base) = self.place_of(recording, sample);
        let level = self.survival_level(index, self.series[index].sample_count);
        let (series, base) = (&mut self.series[index], &mut self.base_events[base]);
        if series.sample_count > 0 && sample.time > series.last_time {
            base.gaps.add(sample.time - series.last_time);
        }
        series.add_sample(sample, weight, level, base.samples.admits(level));
        base.samples.enforce(self.limit, |level| {
            base.series.iter().map(|&index| self.series[index].thin_rows(level)).sum()
        });
    }
}

impl Store for Rows {
    fn thread_limit(&self) -> usize {
        // With more tracks than samples, most would be empty.
        self.limit.map_or(usize::MAX, |limit| limit.max(MIN_THREAD_LIMIT))
    }

    fn sample(
        &mut self,
        recording: &Recording,
        sample: ResolvedSample,
        weight: u64,
        _: &[u8],
        _: Fields<'_>,
    ) {
        self.add_row(recording, sample, weight);
    }

    /// A trace has a row for each change of stack, not for each branch.
    fn branch(&mut self, _: &Recording, _: ResolvedSample, _: u64, _: &[u8]) {}

    fn stack_changed(&mut self, recording: &Recording, sample: ResolvedSample) {
        self.add_row(recording, sample, 1);
    }

    fn marker(&mut self, recording: &Recording, marker: Marker<'_>) {
        let (index, base) = self.place_of(recording, marker.sample);
        let level = self.survival_level(index, self.series[index].marker_count);
        let (series, base) = (&mut self.series[index], &mut self.base_events[base]);
        series.marker_count += 1;
        if base.markers.admits(level) {
            series.add_marker(marker, level);
        }
        base.markers.enforce(self.limit, |level| {
            base.series.iter().map(|&index| self.series[index].thin_markers(level)).sum()
        });
    }

    fn wait(&mut self, thread: ThreadId, wait: Wait) {
        let rows = self.threads.get_mut(thread);
        let range = WaitTimeRange::new(thread.index(), rows.wait_time, wait.length());
        rows.wait_time = rows.wait_time.saturating_add(wait.length());
        if self.waits.admits(range.survival_level()) {
            rows.waits.push((wait, range));
        }
        self.waits.enforce(self.limit, |level| {
            let thin = |rows: &mut ThreadRows| {
                rows.waits.retain(|(_, range)| range.survival_level() >= level);
                rows.waits.len()
            };
            self.threads.values_mut().map(thin).sum()
        });
    }

    fn data_loss(&mut self, thread: ThreadId, time: u64, loss: DataLoss) {
        let level = self.survival_level(0, self.loss_count);
        self.loss_count += 1;
        if self.losses.admits(level) {
            self.threads.get_mut(thread).losses.push((time, loss, level));
        }
        self.losses.enforce(self.limit, |level| {
            let thin = |rows: &mut ThreadRows| {
                rows.losses.retain(|&(_, _, survival_level)| survival_level >= level);
                rows.losses.len()
            };
            self.threads.values_mut().map(thin).sum()
        });
    }

    fn visit_stacks(&mut self, visit: &mut dyn FnMut(&mut StackId)) {
        let waits = self.threads.values_mut().flat_map(|rows| &mut rows.waits);
        let samples = self.series.iter_mut().flat_map(Series::stacks_mut);
        samples.chain(waits.map(|(wait, _)| &mut wait.stack)).for_each(visit);
    }
}
