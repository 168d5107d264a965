//! A track's samples with their weights and CPU time, and its waits.

use super::axis::TimeAxis;
use super::content::Content;
use super::tracks::{Track, TrackKind};
use crate::measure::{Unit, WeightSource};
use crate::model::{Event, Phase, StackId, ThreadId, Wait, WaitFrame};
use crate::record::EventKind;
use crate::store::{Row, Series};
use crate::symbols::Category;

/// What one thread brings to its track's call tree.
pub struct ThreadSamples {
    pub id: ThreadId,
    /// Not sorted, if several events supply them.
    pub samples: Vec<SampleRow>,
    pub waits: Vec<WaitRow>,
}

/// One row of a track's table of samples.
#[derive(Clone, Copy)]
pub struct SampleRow {
    pub time: u64,
    /// `None` in a row that counts in no call tree.
    pub stack: Option<StackId>,
    /// The frame on top of `stack`, in a row that a writer has made of a wait.
    pub wait_frame: Option<WaitFrame>,
    pub weight: u64,
    /// The CPU time since the row before.
    pub cpu_time: u64,
    /// How long it lasts if nothing follows; `None` for until the next row.
    pub length: Option<u64>,
}

/// The blocked or the runnable phase of one wait.
#[derive(Clone, Copy)]
pub struct WaitRow {
    pub start: u64,
    /// False for a total of `perf record --off-cpu`, whose `start` is made up.
    pub is_timed: bool,
    pub length: u64,
    /// The wait time that it stands for. Without thinning, that is its length.
    pub weight: u64,
    pub stack: StackId,
    pub frame: WaitFrame,
}

impl SampleRow {
    /// A row without a stack.
    pub fn empty(time: u64) -> Self {
        Self { time, stack: None, wait_frame: None, weight: 0, cpu_time: 0, length: None }
    }
}

pub fn of_track<'t>(
    content: &'t Content<'t>,
    axis: &'t TimeAxis,
    track: &'t Track,
) -> impl Iterator<Item = ThreadSamples> + 't {
    let plain = content.settings.plain;
    let waits_track = if content.waits_join_samples() { TrackKind::Main } else { TrackKind::Waits };
    track.threads.iter().map(move |&thread| {
        let mut samples = Vec::new();
        for series in content.series(thread).filter(|series| is_shown(content, track, series)) {
            add_series(content, axis, series, &mut samples);
        }
        let has_waits = track.kind == waits_track && !plain;
        ThreadSamples {
            id: thread,
            samples,
            waits: if has_waits { waits(content, axis, thread) } else { Vec::new() },
        }
    })
}

/// The unit of a track's weights.
pub fn unit(content: &Content<'_>, track: &Track) -> Unit {
    let recording = content.recording;
    match track.kind {
        TrackKind::Main if content.event().is_some_and(|event| event.stats.is_trace) => {
            Unit::Nanoseconds
        }
        TrackKind::Main if content.has_time_scale() => Unit::Nanoseconds,
        TrackKind::Main => content.measure.unit,
        TrackKind::Event(event) if content.time_scale(event).is_some() => Unit::Nanoseconds,
        TrackKind::Event(event) => {
            content.measure.unit_of_other(recording, recording.events.get(event))
        }
        TrackKind::Waits => Unit::Nanoseconds,
    }
}

/// Whether a track's weights are CPU time or waits, as opposed to the exact times of traced calls.
pub fn weighs_thread_time(content: &Content<'_>, track: &Track) -> bool {
    let event = match track.kind {
        TrackKind::Main if content.measure.weight.includes_waits() => None,
        TrackKind::Main => content.event(),
        TrackKind::Event(event) => Some(content.recording.events.get(event)),
        TrackKind::Waits => None,
    };
    let is_thread_time = |event: &Event| {
        (event.kind.measures_cpu_time() || event.kind == EventKind::OffCpuTime)
            && !event.stats.is_trace
    };
    unit(content, track) == Unit::Nanoseconds && event.is_none_or(is_thread_time)
}

pub fn total_weight(content: &Content<'_>, track: &Track) -> u128 {
    let weighs_waits = match track.kind {
        TrackKind::Main => content.measure.weight.includes_waits() || content.event().is_none(),
        kind => kind == TrackKind::Waits,
    };
    let of_thread = |&thread: &ThreadId| {
        let shown = content.series(thread).filter(|series| is_shown(content, track, series));
        let rows = shown.flat_map(|series| series.rows(true).map(move |row| (series, row)));
        // An idle CPU has many samples, and is not busy.
        let is_busy =
            |row: &Row| content.recording.stacks.leaf_frame(row.stack).category != Category::Idle;
        let weights = rows
            .filter(|(_, row)| is_busy(row))
            .filter_map(|(series, row)| weight(content, series, &row));
        weights
            .chain(weighs_waits.then(|| content.wait_time_of(thread)))
            .map(u128::from)
            .sum::<u128>()
    };
    track.threads.iter().map(of_thread).sum()
}

fn is_shown(content: &Content<'_>, track: &Track, series: &Series) -> bool {
    // The samples of `offcpu-time` are the waits, which must not be in one call tree twice.
    let repeats_waits = || {
        content.event_of(series).kind == EventKind::OffCpuTime
            && !content.settings.plain
            && content.waits_join_samples()
    };
    match track.kind {
        TrackKind::Main => content.measure.has_event(series.event) && !repeats_waits(),
        TrackKind::Event(event) => series.event == event,
        TrackKind::Waits => false,
    }
}

/// A row's weight in its track's unit; `None` if it shows only CPU time.
pub fn weight(content: &Content<'_>, series: &Series, row: &Row) -> Option<u64> {
    let measure = &content.measure;
    if let Some(scale) = content.time_scale(series.event) {
        Some(scale.nanoseconds(row.weight))
    } else if measure.has_event(series.event) {
        Some(row.weight.saturating_mul(measure.factor(WeightSource::Event(series.event))?))
    } else if measure.weight.is_period() {
        Some(row.weight)
    } else {
        // `--weight` applies only to the measured event.
        Some(row.sample_count.into())
    }
}

/// How the CPU time of a series' rows is worked out.
#[derive(Clone, Copy, PartialEq)]
enum CpuTime {
    /// The event does not measure CPU time, or another one supplies the samples.
    None,
    /// The periods are nanoseconds.
    Period,
    /// A period of `cycles` is not a time. Each sample counts one interval, or the gap to the
    /// previous sample if that is under half an interval.
    PerSample,
    /// Each row counts one interval. Under `--plain`, the rows that thinning leaves must also stand
    /// for the threads that have none left.
    PerRow,
}

impl CpuTime {
    fn of(content: &Content<'_>, series: &Series) -> Self {
        let event = content.event_of(series);
        if !content.measure.has_event(series.event)
            || !(event.kind.measures_cpu_time() || event.stats.is_trace)
        {
            Self::None
        } else if content.settings.plain && content.thinning_factor(event) > 1 {
            Self::PerRow
        } else if event.stats.is_trace || event.has_periods_of_cpu_time() {
            Self::Period
        } else {
            Self::PerSample
        }
    }

    /// `gap` is the time since the row before.
    fn for_row(self, axis: &TimeAxis, interval: Option<u64>, row: &Row, gap: Option<u64>) -> u64 {
        match self {
            Self::None => 0,
            Self::Period => row.period,
            Self::PerRow => axis.interval,
            Self::PerSample => {
                let nominal = interval.unwrap_or(0).saturating_mul(row.sample_count.into());
                gap.filter(|&gap| gap < nominal / 2).unwrap_or(nominal)
            }
        }
    }
}

fn add_series(content: &Content<'_>, axis: &TimeAxis, series: &Series, rows: &mut Vec<SampleRow>) {
    let (event, cpu_time) = (content.event_of(series), CpuTime::of(content, series));
    let (is_trace, interval) = (event.stats.is_trace, content.recorded_interval(series));
    let (mut previous_time, mut is_idle, first) = (None, false, rows.len());
    let mut cpu_time_of = |row: &Row, time: u64| {
        let gap = previous_time.replace(time).and_then(|previous| time.checked_sub(previous));
        cpu_time.for_row(axis, interval, row, gap)
    };
    let shows_dropped = content.shows_dropped(series);
    rows.reserve(series.rows.len() + 1);
    for row in series.rows(shows_dropped) {
        let (time, weight) = (axis.place(event, row.time), weight(content, series, &row));
        let cpu_time = cpu_time_of(&row, time);
        is_idle = content.recording.stacks.leaf_frame(row.stack).category == Category::Idle;
        // A traced stack lasts until the next one, whose period is the time between the two.
        if let Some(previous) = rows[first..].last_mut().filter(|_| is_trace) {
            previous.weight = row.period;
        }
        let has_stack = weight.is_some() && (!is_trace || row.stack != StackId::EMPTY);
        rows.push(SampleRow {
            time,
            stack: has_stack.then_some(row.stack),
            wait_frame: None,
            weight: weight.filter(|_| !is_trace).unwrap_or(0),
            cpu_time: if is_idle { 0 } else { cpu_time },
            length: (!is_trace && !event.is_untimed()).then_some(axis.interval),
        });
    }
    // The samples that were thinned away after the last row still count as CPU time.
    if let Some(dropped) = series.dropped.as_ref().filter(|_| !shows_dropped && !is_idle)
        && matches!(cpu_time, CpuTime::Period | CpuTime::PerSample)
    {
        let time = axis.place(event, series.last_time);
        let cpu_time = cpu_time_of(dropped, time);
        rows.push(SampleRow { cpu_time, length: Some(0), ..SampleRow::empty(time) });
    }
}

fn waits(content: &Content<'_>, axis: &TimeAxis, thread: ThreadId) -> Vec<WaitRow> {
    let mut placer = axis.wait_placer();
    let row = |(wait, Phase { frame, start, end }, weight): (&Wait, _, u64)| WaitRow {
        start: placer.place(wait, start, end),
        is_timed: wait.is_timed(),
        length: end - start,
        weight,
        stack: wait.stack,
        frame,
    };
    content.wait_phases(thread).map(row).collect()
}
