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

/// Adds a row to `rows` for each stored row of `series`.
fn add_series(data: &ProfileData<'_>, axis: &TimeAxis, series: &Series, rows: &mut Vec<SampleRow>) {
    let (event, first, mut is_idle) = (data.event_of(series), rows.len(), false);
    let (is_trace, shows_dropped) = (event.stats.is_trace, data.shows_dropped(series));
    let has_cpu_time =
        data.measure.has_event(series.event) && (event.kind.measures_cpu_time() || is_trace);
    // If `--plain` keeps one sample in eight, each counts as eight intervals. The exact amounts would
    // need a made-up row for the samples that were dropped after the last one.
    let is_exact = !data.settings.plain || data.thinning_factor(event) == 1;
    let cpu_time_of = |row: &Row| match (has_cpu_time, is_exact) {
        (true, true) => data.cpu_time(series, row),
        (true, false) => axis.interval,
        (false, _) => 0,
    };
    rows.reserve(series.rows.len() + 1);
    for row in series.rows(shows_dropped) {
        let (time, weight) = (axis.sample_time(event, row.time), weight(data, series, &row));
        let cpu_time = cpu_time_of(&row);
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
        && has_cpu_time
        && is_exact
    {
        let time = axis.sample_time(event, series.last_time);
        let cpu_time = cpu_time_of(dropped);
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
