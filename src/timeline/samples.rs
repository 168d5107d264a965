//! Turns the store's rows into the rows of a track: its samples with their CPU time, and its waits.

use super::axis::TimeAxis;
use super::profile_data::ProfileData;
use super::tracks::{Track, TrackKind};
use super::weights::weight;
use crate::model::{Phase, StackId, ThreadId, Wait, WaitFrame};
use crate::record::EventKind;
use crate::store::{Row, Series};
use crate::symbols::Category;

/// What one thread brings to its track's call tree.
pub struct ThreadSamples {
    pub id: ThreadId,
    /// They are not sorted by time if several events supply them, as on a hybrid CPU.
    pub samples: Vec<SampleRow>,
    pub waits: Vec<WaitRow>,
}

/// One row of a track's table of samples.
#[derive(Clone, Copy)]
pub struct SampleRow {
    pub time: u64,
    /// `None` in a row that counts in no call tree. Such a row marks the edge of a gap, or only
    /// carries CPU time for the graph.
    pub stack: Option<StackId>,
    /// `[blocked]` or `[runnable]`, which goes on top of `stack`, if the row is part of a wait.
    pub wait_frame: Option<WaitFrame>,
    pub weight: u64,
    /// The CPU time since the row before.
    pub cpu_time: u64,
    /// How long the row lasts before the thread counts as asleep. With `None`, it lasts until the
    /// next row, however late that comes, and no empty row is put between the two.
    pub length: Option<u64>,
}

/// The blocked or the runnable phase of one wait.
#[derive(Clone, Copy)]
pub struct WaitRow {
    pub start: u64,
    /// False for a total of `perf record --off-cpu`, whose `start` is made up.
    pub is_timed: bool,
    pub length: u64,
    /// The wait time that it stands for. This is its length, unless `--max-samples` has dropped
    /// other waits and this one stands for them too.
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

/// The samples and waits of each thread on `track`.
pub fn of_track<'t>(
    data: &'t ProfileData<'t>,
    axis: &'t TimeAxis,
    track: &'t Track,
) -> impl Iterator<Item = ThreadSamples> + 't {
    let plain = data.settings.plain;
    let waits_track = if data.waits_join_samples() { TrackKind::Main } else { TrackKind::Waits };
    track.threads.iter().map(move |&thread| {
        let mut samples = Vec::new();
        for series in data.series(thread).filter(|series| is_shown(data, track, series)) {
            add_series(data, axis, series, &mut samples);
        }
        let has_waits = track.kind == waits_track && !plain;
        ThreadSamples {
            id: thread,
            samples,
            waits: if has_waits { waits(data, axis, thread) } else { Vec::new() },
        }
    })
}

/// Whether the rows of `series` are in the call tree of `track`.
pub fn is_shown(data: &ProfileData<'_>, track: &Track, series: &Series) -> bool {
    // The samples of `offcpu-time` are the waits, which must not be in one call tree twice.
    let repeats_waits = || {
        data.event_of(series).kind == EventKind::OffCpuTime
            && !data.settings.plain
            && data.waits_join_samples()
    };
    match track.kind {
        TrackKind::Main => data.measure.has_event(series.event) && !repeats_waits(),
        TrackKind::Event(event) => series.event == event,
        TrackKind::Waits => false,
    }
}

/// How the CPU time of a series' rows is worked out.
#[derive(Clone, Copy, PartialEq)]
enum CpuTime {
    /// The event does not measure CPU time, or another one supplies the samples.
    None,
    /// The periods are nanoseconds.
    Period,
    /// A period of `cycles` is not a time, so each sample counts as one interval. The exception is a
    /// sample that follows the last within half an interval, as in the burst while perf still
    /// tunes its period. That one counts only as the gap.
    PerSample,
    /// For `--plain` with `--max-samples`. If one sample in eight is kept, each counts as eight
    /// intervals. The exact amounts would need a made-up row for the samples that were dropped
    /// after the last one, and `--plain` has no such rows.
    PerRow,
}

impl CpuTime {
    fn of(data: &ProfileData<'_>, series: &Series) -> Self {
        let event = data.event_of(series);
        if !data.measure.has_event(series.event)
            || !(event.kind.measures_cpu_time() || event.stats.is_trace)
        {
            Self::None
        } else if data.settings.plain && data.thinning_factor(event) > 1 {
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
                match gap {
                    Some(gap) if gap < nominal / 2 => gap,
                    _ => nominal,
                }
            }
        }
    }
}

/// Adds a row to `rows` for each stored row of `series`.
fn add_series(data: &ProfileData<'_>, axis: &TimeAxis, series: &Series, rows: &mut Vec<SampleRow>) {
    let (event, cpu_time) = (data.event_of(series), CpuTime::of(data, series));
    let (is_trace, interval) = (event.stats.is_trace, data.recorded_interval(series));
    let (mut previous_time, mut is_idle, first) = (None, false, rows.len());
    let mut cpu_time_of = |row: &Row, time: u64| {
        let gap = previous_time.replace(time).and_then(|previous| time.checked_sub(previous));
        cpu_time.for_row(axis, interval, row, gap)
    };
    let shows_dropped = data.shows_dropped(series);
    rows.reserve(series.rows.len() + 1);
    for row in series.rows(shows_dropped) {
        let (time, weight) = (axis.sample_time(event, row.time), weight(data, series, &row));
        let cpu_time = cpu_time_of(&row, time);
        is_idle = data.recording.stacks.leaf_frame(row.stack).category == Category::Idle;
        let mut sample =
            SampleRow { cpu_time: if is_idle { 0 } else { cpu_time }, ..SampleRow::empty(time) };
        if is_trace {
            // A row of a hardware trace is a change of stack, and its period is the time since the
            // change before. That time was spent in the stack before, so it is that row's weight.
            if let Some(previous) = rows[first..].last_mut() {
                previous.weight = row.period;
            }
            if weight.is_some() && row.stack != StackId::EMPTY {
                sample.stack = Some(row.stack);
            }
        } else {
            if let Some(weight) = weight {
                (sample.stack, sample.weight) = (Some(row.stack), weight);
            }
            if !event.is_untimed() {
                sample.length = Some(axis.interval);
            }
        }
        rows.push(sample);
    }
    // The samples that were thinned away after the last row still count as CPU time.
    if let Some(dropped) = &series.dropped
        && !shows_dropped
        && !is_idle
        && matches!(cpu_time, CpuTime::Period | CpuTime::PerSample)
    {
        let time = axis.sample_time(event, series.last_time);
        let cpu_time = cpu_time_of(dropped, time);
        rows.push(SampleRow { cpu_time, length: Some(0), ..SampleRow::empty(time) });
    }
}

fn waits(data: &ProfileData<'_>, axis: &TimeAxis, thread: ThreadId) -> Vec<WaitRow> {
    let mut placer = axis.wait_placer();
    let row = |(wait, Phase { frame, start, end }, weight): (&Wait, _, u64)| WaitRow {
        start: placer.start_of(wait, start, end),
        is_timed: wait.is_timed(),
        length: end - start,
        weight,
        stack: wait.stack,
        frame,
    };
    data.wait_phases(thread).map(row).collect()
}
