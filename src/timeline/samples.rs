//! Turns the store's rows into the rows of a track: its samples with their CPU time, and its waits.

use super::axis::TimeAxis;
use super::profile_data::{ProfileData, TrackKind};
use crate::model::{Phase, StackId, ThreadId, Wait, WaitFrame};
use crate::store::{Row, Series};
use crate::symbols::Category;

/// What one thread brings to its track's call tree.
pub struct ThreadRows {
    /// They are not sorted by time if several events supply them, as on a hybrid CPU.
    pub samples: Vec<SampleRow>,
    /// The blocked and the runnable phases of its waits, each with whether its time is real. That of
    /// a total of `perf record --off-cpu` is not.
    pub waits: Vec<(SampleRow, bool)>,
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
    /// That of a wait is its length, unless it also stands for waits that `--max-samples` dropped.
    pub weight: u64,
    /// The CPU time since the row before.
    pub cpu_time: u64,
    /// How long the row lasts before the thread counts as asleep. With `None`, it lasts until the
    /// next row, however late that comes, and no empty row is put between the two.
    pub length: Option<u64>,
}

impl SampleRow {
    /// A row without a stack.
    pub fn empty(time: u64) -> Self {
        Self { time, stack: None, wait_frame: None, weight: 0, cpu_time: 0, length: None }
    }

    /// Cuts a phase of a wait into `count` rows that follow each other.
    pub(super) fn pieces_of_wait(self, count: u64) -> impl Iterator<Item = Self> {
        let length = self.length.unwrap_or(0);
        (0..count).map(move |index| Self {
            time: self.time.saturating_add(fraction(length, index, count)),
            weight: part(self.weight, index, count),
            length: Some(part(length, index, count)),
            ..self
        })
    }
}

fn fraction(whole: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(whole) * u128::from(numerator) / u128::from(denominator)) as u64
}

/// One of `count` parts that are nearly equal, and add up to `whole` exactly.
fn part(whole: u64, index: u64, count: u64) -> u64 {
    fraction(whole, index + 1, count) - fraction(whole, index, count)
}

/// Turns each of `samples` into as many rows as `counts` says. They share its weight and its CPU
/// time, and are spread over that time. The CPU time of a sample without rows goes to the next.
pub fn repeat(samples: &[SampleRow], counts: impl Iterator<Item = u64>) -> Vec<SampleRow> {
    let (mut rows, mut cpu_time) = (Vec::<SampleRow>::with_capacity(samples.len()), 0_u64);
    for (sample, count) in samples.iter().zip(counts) {
        cpu_time = cpu_time.saturating_add(sample.cpu_time);
        let gap = sample.time.saturating_sub(rows.last().map_or(0, |last| last.time));
        // A row without a length, as in a hardware trace, holds from its time on and not up to it.
        let span = if sample.length.is_some() { cpu_time.min(gap) } else { 0 };
        rows.extend((0..count).map(|index| SampleRow {
            time: sample.time - span + fraction(span, index + 1, count),
            weight: part(sample.weight, index, count),
            cpu_time: part(cpu_time, index, count),
            ..*sample
        }));
        if count > 0 {
            cpu_time = 0;
        }
    }
    if let Some(last) = samples.last().filter(|_| cpu_time > 0) {
        rows.push(SampleRow { cpu_time, length: Some(0), ..SampleRow::empty(last.time) });
    }
    rows
}

impl ThreadRows {
    /// The rows of `thread` on a track of `kind`: one for each sample, and for each phase of a wait.
    pub fn new(data: &ProfileData<'_>, axis: &TimeAxis, kind: TrackKind, thread: ThreadId) -> Self {
        let mut samples = Vec::new();
        for series in data.shown_series(kind, thread) {
            add_series(data, axis, series, &mut samples);
        }
        let has_waits = kind == data.kind_with_waits && !data.settings.plain;
        Self { samples, waits: if has_waits { waits(data, axis, thread) } else { Vec::new() } }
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
        let (time, weight) = (axis.sample_time(event, row.time), data.weight(series, &row));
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

fn waits(data: &ProfileData<'_>, axis: &TimeAxis, thread: ThreadId) -> Vec<(SampleRow, bool)> {
    let row = |(wait, Phase { frame, start, end }, weight): (&Wait, _, u64)| {
        let (time, length) = (axis.since_start(start), Some(end - start));
        let (stack, wait_frame) = (Some(wait.stack), Some(frame));
        (SampleRow { time, stack, wait_frame, weight, cpu_time: 0, length }, wait.is_timed())
    };
    data.wait_phases(thread).map(row).collect()
}
