//! The weight in each stretch of the recording.

use serde::Serialize;

use crate::analysis::tree::Amount;
use crate::analysis::weighed::Weighed;
use crate::store::SliceRow;

#[derive(Serialize)]
pub struct TimeSlice {
    pub start_ns: u64,
    pub end_ns: u64,
    pub weight: u64,
}

/// `None` if some of the `weight` has no place in time.
pub fn slices<'a>(weighed: &Weighed<'a>, weight: u64) -> Option<SliceRow<'a>> {
    let Weighed { recording, totals, chosen, .. } = weighed;
    let (first, last) = recording.span?;
    let row =
        totals.slices.row(chosen, (recording.since_origin(first), recording.since_origin(last)));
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
