//! The weight in each slice of the recording's time.

use serde::Serialize;

use crate::analysis::Measurement;
use crate::analysis::times::ShownTimes;
use crate::store::SliceRow;

#[derive(Serialize)]
pub struct TimeSlice {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
}

/// `None` if some of the whole `weight` has no place in time.
pub fn slices<'a>(measurement: &Measurement<'a>, weight: u64) -> Option<SliceRow<'a>> {
    let Measurement { recording, totals, measure, .. } = measurement;
    let (first, last) = recording.span?;
    let row = totals.slices.row(measure, recording.since_start(first), recording.since_start(last));
    let in_slices =
        (0..row.slices.len()).map(|index| row.weight(index)).fold(0, u64::saturating_add);
    if in_slices == weight { Some(row) } else { None }
}

pub fn timeline(row: &SliceRow<'_>, times: ShownTimes) -> Vec<TimeSlice> {
    let slice = |index| TimeSlice {
        start_ns: times.of_slice(row.time(index)),
        end_ns: times.of_slice(row.time(index + 1)),
        weight: row.weight(index),
    };
    (0..row.slices.len()).map(slice).collect()
}
