//! A track's samples with their weights and CPU time, and its waits.

use super::axis::TimeAxis;
use super::content::Content;
use super::tracks::{Track, TrackKind};
use crate::model::{EventKind, StackId, WaitEnd, WaitFrame};
use crate::store::{Row, Series, ThreadRows};
use crate::symbols::Category;

/// What one thread brings to its track's call tree.
pub struct ThreadSamples {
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

/// The blocked part or the runnable part of one wait.
#[derive(Clone, Copy)]
pub struct WaitRow {
    /// `None` for a total of `perf record --off-cpu`, which has no place in time.
    pub start: Option<u64>,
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
    let is_shown = move |series: &&Series| match track.kind {
        // The samples of `offcpu-time` are shown as waits.
        TrackKind::Main => {
            content.chosen.has(series.event)
                && (plain || content.event_of(series).kind != EventKind::OffCpuTime)
        }
        TrackKind::Event(event) => series.event == event,
        TrackKind::Waits => false,
    };
    content.threads(&track.threads).map(move |thread| {
        let mut samples = Vec::new();
        for series in content.series(thread).filter(is_shown) {
            add_series(content, axis, series, &mut samples);
        }
        let has_waits = track.kind == waits_track && !plain;
        ThreadSamples {
            samples,
            waits: if has_waits { waits(content, axis, thread) } else { Vec::new() },
        }
    })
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
        if !content.chosen.has(series.event)
            || !(event.kind.measures_cpu_time() || event.stats.is_trace)
        {
            Self::None
        } else if content.settings.plain && content.thinning_factor(event) > 1 {
            Self::PerRow
        } else if event.stats.is_trace
            || (event.kind == EventKind::Clock && event.stats.periods.is_some())
        {
            Self::Period
        } else {
            Self::PerSample
        }
    }

    /// `gap` is the time since the row before.
    fn for_row(self, axis: &TimeAxis, row: &Row, gap: Option<u64>) -> u64 {
        match self {
            Self::None => 0,
            Self::Period => row.period,
            Self::PerRow => axis.interval,
            Self::PerSample => {
                let nominal =
                    axis.recorded_interval.unwrap_or(0).saturating_mul(row.sample_count.into());
                gap.filter(|&gap| gap < nominal / 2).unwrap_or(nominal)
            }
        }
    }
}

fn add_series(content: &Content<'_>, axis: &TimeAxis, series: &Series, rows: &mut Vec<SampleRow>) {
    let (event, cpu_time) = (content.event_of(series), CpuTime::of(content, series));
    let is_trace = event.stats.is_trace;
    let (mut previous_time, mut is_idle) = (None, false);
    let mut gap_before =
        |time: u64| previous_time.replace(time).and_then(|previous| time.checked_sub(previous));
    for row in &series.rows {
        let time = axis.place(event, row.time);
        let gap = gap_before(time);
        is_idle = content.recording.stacks.leaf_frame(row.stack).category == Category::Idle;
        rows.push(SampleRow {
            time,
            stack: Some(row.stack).filter(|&stack| !is_trace || stack != StackId::EMPTY),
            wait_frame: None,
            weight: row.weight,
            cpu_time: if is_idle { 0 } else { cpu_time.for_row(axis, row, gap) },
            length: (!is_trace && !event.is_untimed()).then_some(axis.interval),
        });
    }
    // The samples that were thinned away after the last row still count as CPU time.
    if let Some(dropped) = &series.dropped
        && matches!(cpu_time, CpuTime::Period | CpuTime::PerSample)
        && !is_idle
    {
        let time = axis.place(event, series.last_time);
        let cpu_time = cpu_time.for_row(axis, dropped, gap_before(time));
        rows.push(SampleRow { cpu_time, length: Some(0), ..SampleRow::empty(time) });
    }
}

fn waits<'a>(content: &Content<'a>, axis: &TimeAxis, thread: &'a ThreadRows) -> Vec<WaitRow> {
    let parts = content.waits(thread).flat_map(|(wait, weight)| {
        wait.parts().into_iter().filter(|(_, start, end)| start < end).map(
            move |(frame, start, end)| WaitRow {
                start: (wait.ending != WaitEnd::DurationOnly).then(|| axis.since_start(start)),
                length: end - start,
                weight: (u128::from(weight) * u128::from(end - start) / u128::from(wait.length()))
                    as u64,
                stack: wait.stack,
                frame,
            },
        )
    });
    parts.collect()
}
