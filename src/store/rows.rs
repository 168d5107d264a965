//! The store that keeps every sample, marker and wait, or an even share of them.

use foldhash::HashMap;

use super::interface::{DataLoss, Marker, ResolvedSample, Store};
use super::series::{Merging, Series};
use super::thinning::{Thinner, survival_level};
use super::waits::KeptWaits;
use crate::model::{Event, EventId, PerThread, Recording, StackId, ThreadId, Wait};
use crate::record::Fields;
use crate::settings::Settings;

/// Even under a small `--max-samples`, this many threads are kept apart.
const MIN_THREAD_LIMIT: usize = 4096;

/// All that is kept of one thread.
#[derive(Default)]
pub struct ThreadRows {
    /// Indices into [`Rows::series`].
    pub series: Vec<usize>,
    /// Indexed by `WaitSource`.
    pub waits: [KeptWaits; 2],
    /// Each with its time and its survival level.
    pub losses: Vec<(u64, DataLoss, u8)>,
}

/// All spellings of one event, such as `cycles:u` and `cycles:k`. They may be shown as one event, so
/// they are thinned alike.
#[derive(Default)]
pub struct BaseEventRows {
    /// Indices into [`Rows::series`].
    series: Vec<usize>,
    pub samples: Thinner,
    pub markers: Thinner,
}

/// The rows of a profile.
#[derive(Default)]
pub struct Rows {
    limit: Option<usize>,
    has_weights: bool,
    /// Whether samples weigh their periods, if not in the format then by being resampled.
    weighs_periods: bool,
    pub series: Vec<Series>,
    series_index: HashMap<(ThreadId, EventId), usize>,
    pub threads: PerThread<ThreadRows>,
    base_events: Vec<BaseEventRows>,
    pub waits: Thinner,
    pub losses: Thinner,
    loss_count: u64,
}

impl Rows {
    pub fn new(settings: &Settings) -> Self {
        Self {
            limit: settings.max_samples,
            has_weights: settings.format.has_weights(),
            weighs_periods: settings.weight.is_period() && !settings.plain,
            ..Self::default()
        }
    }

    pub fn base_event(&self, event: &Event) -> Option<&BaseEventRows> {
        self.base_events.get(event.base_event.index())
    }

    /// The series of one event on one thread, if it has any.
    pub fn find(&self, thread: ThreadId, event: EventId) -> Option<&Series> {
        self.series_index.get(&(thread, event)).map(|&index| &self.series[index])
    }

    /// The index of the series of one event on one thread, which is added if it is new, and the index
    /// of its base event.
    #[inline]
    fn place_of(&mut self, recording: &Recording, thread: ThreadId, id: EventId) -> (usize, usize) {
        let event = recording.events.get(id);
        let series = match self.series_index.get(&(thread, id)) {
            Some(&series) => series,
            None => self.add_series(thread, id, event),
        };
        (series, event.base_event.index())
    }

    #[cold]
    fn add_series(&mut self, thread: ThreadId, id: EventId, event: &Event) -> usize {
        let (index, base) = (self.series.len(), event.base_event.index());
        let periods_add_up = event.kind.measures_cpu_time() || event.stats.is_trace;
        let by_weight = self.has_weights && !event.stats.is_trace;
        self.series.push(Series::new(id, Merging { periods_add_up, by_weight }));
        self.series_index.insert((thread, id), index);
        self.threads.get_mut(thread).series.push(index);
        self.base_events.resize_with(self.base_events.len().max(base + 1), Default::default);
        self.base_events[base].series.push(index);
        index
    }

    fn survival_level(&self, series: usize, index: u64) -> u8 {
        self.limit.map_or(0, |_| survival_level(series, index))
    }

    fn add_row(&mut self, recording: &Recording, sample: ResolvedSample, weight: u64) {
        let (index, base) = self.place_of(recording, sample.thread, sample.event);
        let level = self.survival_level(index, self.series[index].sample_count);
        let (series, base) = (&mut self.series[index], &mut self.base_events[base]);
        if self.limit.is_some() && self.weighs_periods {
            let stats = &recording.events.get(sample.event).stats;
            let periods_vary = stats.periods.is_some_and(|(least, greatest)| least < greatest);
            series.merging.by_weight |= periods_vary && !stats.is_trace;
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
        let (index, base) = self.place_of(recording, marker.sample.thread, marker.sample.event);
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

    fn wait(&mut self, _: &Recording, thread: ThreadId, wait: Wait) {
        let kept = &mut self.threads.get_mut(thread).waits[wait.source as usize];
        kept.add(thread, wait, |level| self.waits.admits(level));
        self.waits.enforce(self.limit, |level| {
            self.threads
                .values_mut()
                .flat_map(|rows| &mut rows.waits)
                .map(|waits| waits.thin(level))
                .sum()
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
        samples.chain(waits.flat_map(KeptWaits::stacks_mut)).for_each(visit);
    }
}
