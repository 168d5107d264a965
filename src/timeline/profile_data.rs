//! The data that a profile is made of, and the decisions about it that hold for all its tracks.

use crate::error::Error;
use crate::measure::{Factor, Measure, Unit, WeightSource, no_weight};
use crate::model::{Event, EventId, Phase, Recording, ThreadId, Wait};
use crate::record::EventKind;
use crate::settings::{Settings, Tracks};
use crate::store::{KeptWaits, Row, Rows, Series};
use crate::symbols::Category;

/// What a track shows of its threads.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrackKind {
    /// The measured event's samples, and all markers.
    #[default]
    Main,
    /// The call tree of another event.
    Event(EventId),
    /// The waits, where they cannot share a call tree with the measured event's samples.
    Waits,
}

/// A recording, the rows that the store holds of it, and the choice of what is measured.
pub struct ProfileData<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub rows: &'a Rows,
    pub measure: Measure,
    /// Which threads share a track.
    pub grouping: Tracks,
    /// The tracks whose call trees have the waits. Those can be added to CPU time, but beside page
    /// faults they need tracks of their own.
    pub kind_with_waits: TrackKind,
    /// The time that all threads waited.
    wait_time: u128,
    /// Whether the samples of the measured events differ in weight.
    measured_weights_vary: bool,
    /// For each event, what turns its periods into CPU time, unless they are that already.
    time_scales: Vec<Option<Factor>>,
    /// `--max-samples` can by chance drop every sample of the measured event. This is then the series
    /// whose dropped samples are shown as one row, so that the profile is not empty.
    last_resort: Option<&'a Series>,
}

impl<'a> ProfileData<'a> {
    pub fn new(
        recording: &'a Recording,
        settings: &'a Settings,
        rows: &'a Rows,
    ) -> Result<Self, Error> {
        let measure = Measure::for_cost(recording, settings.request())?;
        if rows.threads.iter().next().is_none() {
            return Err(no_weight(recording, settings.request(), &measure));
        }
        if settings.tracks == Tracks::Cpu {
            check_cpu_tracks(recording, &measure)?;
        }
        let series = || rows.series.iter().filter(|series| measure.has_event(series.event));
        let has_no_rows = series().all(|series| series.rows.is_empty());
        let last_resort =
            if has_no_rows { series().max_by_key(|series| series.sample_count) } else { None };
        let mut data = Self {
            recording,
            settings,
            rows,
            grouping: settings.tracks,
            kind_with_waits: TrackKind::Main,
            wait_time: 0,
            measured_weights_vary: measure.weights_vary(recording, &measure.events),
            time_scales: time_scales(recording, &measure),
            measure,
            last_resort,
        };
        let threads = rows.threads.iter();
        data.wait_time = threads.map(|(thread, _)| u128::from(data.wait_time_of(thread))).sum();
        if !data.waits_join_samples() {
            data.kind_with_waits = TrackKind::Waits;
        }
        Ok(data)
    }

    /// The event that supplies the samples.
    pub fn event(&self) -> Option<&'a Event> {
        self.measure.main_event(self.recording)
    }

    /// The event whose samples are on tracks of `kind`.
    pub fn event_on(&self, kind: TrackKind) -> Option<&'a Event> {
        self.event_id_on(kind).map(|id| self.recording.events.get(id))
    }

    fn event_id_on(&self, kind: TrackKind) -> Option<EventId> {
        match kind {
            TrackKind::Main => self.measure.events.first().copied(),
            TrackKind::Event(id) => Some(id),
            TrackKind::Waits => None,
        }
    }

    pub fn event_of(&self, series: &Series) -> &'a Event {
        self.recording.events.get(series.event)
    }

    /// The time that a sample of the measured events stands for, on average.
    pub fn recorded_interval(&self) -> Option<u64> {
        let (mut time, mut count) = (0, 0);
        for event in self.measure.events.iter().map(|&id| self.recording.events.get(id)) {
            let Some(interval) = self.recording.interval(event) else { continue };
            time += u128::from(interval) * u128::from(event.stats.samples.count);
            count += u128::from(event.stats.samples.count);
        }
        time.checked_div(count).map(|mean| mean as u64)
    }

    /// The CPU time of a `row` of the measured event.
    pub fn cpu_time(&self, series: &Series, row: &Row) -> u64 {
        let event = self.event_of(series);
        match self.time_scales[series.event.index()] {
            // A sample that was printed without a period counts 1.
            Some(scale) => scale.of(row.period.max(row.sample_count.into())),
            None if event.has_periods_of_cpu_time() || event.stats.is_trace => row.period,
            None => 0,
        }
    }

    /// What turns the weights of `event` into time, if the profile shows them so. By default it does
    /// for `cycles`, because the viewer cuts off long numbers, and calls them samples.
    pub fn time_scale(&self, event: EventId) -> Option<Factor> {
        let Settings { format, weight, keeps_periods, .. } = self.settings;
        let weighs_time = format.has_weights() && weight.is_period() && !keeps_periods;
        self.time_scales[event.index()].filter(|_| weighs_time)
    }

    /// Whether the periods on tracks of `kind` are turned into time.
    pub fn has_time_scale(&self, kind: TrackKind) -> bool {
        self.event_id_on(kind).is_some_and(|id| self.time_scale(id).is_some())
    }

    /// A row's weight in its track's unit. It is `None` under `--weight wait`, where samples only
    /// draw the CPU graph.
    pub fn weight(&self, series: &Series, row: &Row) -> Option<u64> {
        let measure = &self.measure;
        if let Some(scale) = self.time_scale(series.event) {
            Some(scale.of(row.weight))
        } else if measure.has_event(series.event) {
            Some(measure.factor(WeightSource::Event(series.event))?.of(row.weight))
        } else if measure.weight.is_period() {
            Some(row.weight)
        } else {
            // `--weight` applies only to the measured event.
            Some(row.sample_count.into())
        }
    }

    /// The unit of the weights on tracks of `kind`.
    pub fn unit(&self, kind: TrackKind) -> Unit {
        match (kind, self.event_on(kind)) {
            _ if self.has_time_scale(kind) => Unit::Nanoseconds,
            (TrackKind::Main, Some(event)) if !event.stats.is_trace => self.measure.unit,
            (TrackKind::Event(_), Some(event)) => self.measure.unit_of_other(self.recording, event),
            _ => Unit::Nanoseconds,
        }
    }

    /// Whether those weights are CPU time or waits. They may then be rounded, unlike the times of
    /// system calls or of a hardware trace, which can be a few nanoseconds each.
    pub fn weighs_thread_time(&self, kind: TrackKind) -> bool {
        let is_thread_time = |Event { kind, stats, .. }: &Event| {
            (kind.measures_cpu_time() || *kind == EventKind::OffCpuTime) && !stats.is_trace
        };
        self.unit(kind) == Unit::Nanoseconds && self.event_on(kind).is_none_or(is_thread_time)
    }

    /// How busy `threads` are on a track of `kind`: the weight of their samples, and of their waits
    /// if those have weight. An idle CPU's samples are left out, or it would pass for the busiest.
    pub fn total_weight(&self, kind: TrackKind, threads: &[ThreadId]) -> u128 {
        let weighs_waits =
            kind == self.kind_with_waits && (self.weighs_waits() || kind == TrackKind::Waits);
        let is_work =
            |row: &Row| self.recording.stacks.leaf_frame(row.stack).category != Category::Idle;
        let all_series = threads.iter().flat_map(|&thread| self.shown_series(kind, thread));
        let samples = all_series.flat_map(|series| {
            series.rows(true).filter(is_work).filter_map(|row| self.weight(series, &row))
        });
        let waits = threads.iter().filter(|_| weighs_waits).map(|&it| self.wait_time_of(it));
        samples.chain(waits).map(u128::from).sum()
    }

    /// The rows of `thread`, in one series for each event.
    pub fn series(&self, thread: ThreadId) -> impl Iterator<Item = &'a Series> + use<'a> {
        let rows = self.rows;
        rows.threads
            .get(thread)
            .into_iter()
            .flat_map(|own| &own.series)
            .map(|&index| &rows.series[index])
    }

    /// The series of `thread` that are in the call tree of a track of `kind`.
    pub fn shown_series(&self, kind: TrackKind, thread: ThreadId) -> Vec<&'a Series> {
        // The samples of `offcpu-time` are the waits, which must not be in one call tree twice.
        let has_waits = kind == self.kind_with_waits && !self.settings.plain;
        let is_shown = |series: &&Series| {
            self.measure.has_event(series.event)
                && !(has_waits && self.event_of(series).kind == EventKind::OffCpuTime)
        };
        match kind {
            TrackKind::Main => self.series(thread).filter(is_shown).collect(),
            TrackKind::Event(event) => Vec::from_iter(self.rows.find(thread, event)),
            TrackKind::Waits => Vec::new(),
        }
    }

    /// Whether the samples on tracks of `kind` differ in weight. The rows of a hardware trace are
    /// changes of stack, none of which may be left out. So they have weights only if the format has.
    pub fn weights_vary(&self, kind: TrackKind) -> bool {
        self.event_on(kind).is_some_and(|event| match kind {
            _ if event.stats.is_trace => self.settings.format.has_weights(),
            _ if event.kind == EventKind::OffCpuTime => false,
            TrackKind::Event(id) => self.measure.weights_vary(self.recording, &[id]),
            TrackKind::Main | TrackKind::Waits => self.measured_weights_vary,
        })
    }

    /// Whether the samples that `--max-samples` dropped after the last row of `series` are shown.
    ///
    /// Where weights count, they are added to that row, which keeps the total true.
    pub fn shows_dropped(&self, series: &Series) -> bool {
        let is_measured = self.measure.has_event(series.event);
        let kind = if is_measured { TrackKind::Main } else { TrackKind::Event(series.event) };
        self.settings.format.has_weights()
            || (self.weights_vary(kind) && !self.settings.plain)
            || self.last_resort.is_some_and(|last| std::ptr::eq(last, series))
    }

    fn kept_waits(&self, thread: ThreadId) -> Option<&'a KeptWaits> {
        // `--tracks cpu` shows no waits, because a waiting thread is not on any CPU.
        if self.settings.tracks == Tracks::Cpu {
            return None;
        }
        let source = self.recording.capture(self.recording.capture_of(thread)).wait_source();
        Some(&self.rows.threads.get(thread)?.waits[source as usize])
    }

    /// The waits of a thread that are shown as markers.
    pub fn waits(&self, thread: ThreadId) -> impl Iterator<Item = &'a Wait> + use<'a> {
        self.kept_waits(thread).into_iter().flat_map(KeptWaits::kept)
    }

    /// The blocked and runnable phases of the waits in a thread's call tree. Each comes with its
    /// wait, and with its share of that wait's weight.
    pub fn wait_phases(
        &self,
        thread: ThreadId,
    ) -> impl Iterator<Item = (&'a Wait, Phase, u64)> + use<'a> {
        let level = self.rows.waits.level;
        let waits =
            self.kept_waits(thread).into_iter().flat_map(move |waits| waits.weighted(level));
        waits.flat_map(|(wait, weight)| {
            let weight_until = move |time: u64| {
                (u128::from(weight) * u128::from(time - wait.start) / u128::from(wait.length()))
                    as u64
            };
            wait.phases().map(move |phase| {
                (wait, phase, weight_until(phase.end) - weight_until(phase.start))
            })
        })
    }

    /// The time that `thread` waited, whether or not each of its waits is shown.
    pub fn wait_time_of(&self, thread: ThreadId) -> u64 {
        self.kept_waits(thread).map_or(0, |waits| waits.time)
    }

    pub fn wait_time(&self) -> u128 {
        self.wait_time
    }

    /// Whether the user asks about waits, or the recording has nothing else. Otherwise the waits are
    /// in the call tree only for those who tick "Include idle samples".
    pub fn weighs_waits(&self) -> bool {
        self.measure.weight.includes_waits()
            || self.event().is_none_or(|event| event.kind == EventKind::OffCpuTime)
    }

    fn waits_join_samples(&self) -> bool {
        if self.settings.format.has_weights() {
            return self.measure.weight.includes_waits()
                || self.weighs_thread_time(TrackKind::Main);
        }
        self.event().is_none_or(|Event { kind, .. }| {
            kind.measures_cpu_time() || *kind == EventKind::OffCpuTime || kind.is_scheduler()
        })
    }

    /// Whether the samples of an event appear as markers.
    pub fn is_marked(&self, id: EventId) -> bool {
        let event = self.recording.events.get(id);
        let is_shown_otherwise = self.measure.has_event(id)
            || event.kind == EventKind::OffCpuTime
            || event.stats.is_trace;
        event.kind.is_tracepoint() || !is_shown_otherwise
    }

    /// How many samples of `event` each of its rows stands for.
    pub fn thinning_factor(&self, event: &Event) -> u64 {
        self.rows.base_event(event).map_or(1, |base| base.samples.factor())
    }
}

/// The measured events share one scale if they can, so that their shares stay those of the periods.
fn time_scales(recording: &Recording, measure: &Measure) -> Vec<Option<Factor>> {
    let mut scales = vec![None; recording.events.len()];
    let measured = measure.events.iter().map(|&event| recording.events.get(event));
    let shared = Factor::to_cpu_time(recording, measured);
    // The periods of a hardware trace's rows are time already.
    for (id, event) in recording.events.counted().filter(|(_, event)| !event.stats.is_trace) {
        let own = || Factor::to_cpu_time(recording, [event].into_iter());
        scales[id.index()] = shared.filter(|_| measure.has_event(id)).or_else(own);
    }
    scales
}

fn check_cpu_tracks(recording: &Recording, measure: &Measure) -> Result<(), Error> {
    let message = if measure.weight.includes_waits() {
        "`--tracks cpu` shows no waits, because a waiting thread is on no CPU. Choose other tracks"
    } else if !measure.main_event(recording).is_some_and(|event| event.stats.has_cpus) {
        "no samples with a CPU, which `--tracks cpu` needs. Record with `--sample-cpu` or `-a`"
    } else {
        return Ok(());
    };
    Err(Error::NoSamples(message.into()))
}
