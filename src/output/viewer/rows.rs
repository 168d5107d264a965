//! A track's rows in the viewer's terms: its units, and the rows without a stack that mark the times
//! in which a thread did not run. Times stay integer nanoseconds until they are written.

use serde::Serialize;

use crate::measure::Unit;
use crate::timeline::{SampleRow, Timeline, Track};

/// Emits a track's sorted rows, and a row without a stack on each side of every gap.
///
/// The viewer lets a sample last until the next row, and spreads its CPU time back to the row
/// before. Without the empty rows, sleep would look like work. Samples of 1 ms at 10 and 50 ms
/// get empty rows at 9, 11, 49 and 51 ms.
///
/// Each row comes with its `threadCPUDelta`, in whole microseconds. `--plain` gets no empty rows.
pub fn with_gaps(
    rows: Vec<SampleRow>,
    track: &Track,
    timeline: &Timeline<'_>,
    mut add: impl FnMut(SampleRow, u64),
) {
    // What does not make a whole microsecond is carried over, so that the total stays true.
    let (axis, mut carried) = (&timeline.axis, 0_u64);
    let mut emit = |row: SampleRow| {
        let nanoseconds = carried.saturating_add(row.cpu_time);
        carried = nanoseconds % 1000;
        add(row, nanoseconds / 1000);
    };
    if timeline.data.settings.plain {
        return rows.into_iter().for_each(emit);
    }
    // A track's first row is at its start. Otherwise the viewer shows "the buffer was empty".
    let start = rows.first().map_or(track.start, |first| first.time.min(track.start));
    let mut previous = SampleRow { length: Some(0), ..SampleRow::empty(start) };
    emit(previous);
    for row in rows {
        if let Some(length) = previous.length {
            let previous_end = previous.time.saturating_add(length);
            let work_start = row.time.saturating_sub(row.cpu_time);
            let is_gap = match row.cpu_time {
                // A wait, or a sample of an event that is not CPU time.
                0 => row.time > previous_end.saturating_add(axis.interval),
                _ => work_start > previous.time.saturating_add(length.min(axis.interval)),
            };
            if is_gap && previous_end < work_start && previous.stack.is_some() {
                emit(SampleRow::empty(previous_end));
            }
            if is_gap && row.cpu_time > 0 {
                emit(SampleRow::empty(work_start));
            }
        }
        emit(row);
        previous = row;
    }
    if previous.stack.is_some() {
        let previous_end = previous.time.saturating_add(previous.length.unwrap_or(axis.interval));
        let latest = track.end.filter(|&exit| exit > previous.time).unwrap_or(axis.end);
        emit(SampleRow::empty(previous_end.min(latest).max(previous.time)));
    }
}

pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// An amount in the unit that the viewer expects. A whole one is written without `.0`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    Whole(i128),
    Fractional(f64),
}

impl Number {
    /// Turns nanoseconds into milliseconds, and leaves other units as they are.
    pub fn new(amount: i128, unit: Unit) -> Self {
        match unit {
            Unit::Nanoseconds if amount % 1_000_000 == 0 => Self::Whole(amount / 1_000_000),
            Unit::Nanoseconds => Self::Fractional(amount as f64 / 1e6),
            Unit::Bytes | Unit::Count => Self::Whole(amount),
        }
    }
}
