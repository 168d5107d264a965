//! The weight in each stretch of the recording.

use serde::Serialize;

use crate::analysis::measurement::Measurement;
use crate::analysis::tree::Amount;
use crate::store::SliceRow;

#[derive(Serialize)]
pub struct TimeSlice {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
}

/// `None` if some of the `weight` has no place in time.
pub fn slices<'a>(measurement: &Measurement<'a>, weight: u64) -> Option<SliceRow<'a>> {
    let Measurement { recording, totals, measure, .. } = measurement;
    let (first, last) = recording.span?;
    let row =
        totals.slices.row(measure, (recording.since_start(first), recording.since_start(last)));
    (row.weights().fold(0, u64::plus) == weight).then_some(row)
}

pub fn timeline(row: &SliceRow<'_>) -> Vec<TimeSlice> {
    let slice = |(index, weight)| TimeSlice {
        start_ns: row.shown_time(index),
        end_ns: row.shown_time(index + 1),
        weight,
    };
    row.weights().enumerate().map(slice).collect()
}
