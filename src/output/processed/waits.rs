//! Turns waits into weighted samples.
//!
//! The viewer gives a row's whole weight to its instant. A long wait is therefore cut into several rows,
//! or a range inside it would be empty.

use crate::timeline::{SampleRow, Timeline, WaitRow};

/// One wait is cut into at most this many rows.
const MOST_ROWS_OF_WAIT: u64 = 256;

/// Cutting adds at most this many rows to a profile. With more wait time, the rows get longer.
const ROW_BUDGET: u64 = 200_000;

/// No row is shorter than this, or than the interval if that is less.
const SHORTEST_ROW_NS: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct WaitCutter {
    row_length: u64,
}

impl WaitCutter {
    pub fn new(timeline: &Timeline<'_>) -> Self {
        let Timeline { data, axis, .. } = timeline;
        let budget =
            data.settings.max_samples.map_or(ROW_BUDGET, |limit| ROW_BUDGET.min(limit as u64));
        let affordable = u64::try_from(data.wait_time() / u128::from(budget)).unwrap_or(u64::MAX);
        Self { row_length: affordable.max(axis.interval.clamp(1, SHORTEST_ROW_NS)) }
    }

    /// The rows for one thread's waits.
    pub fn rows(self, waits: Vec<WaitRow>) -> impl Iterator<Item = SampleRow> {
        waits.into_iter().flat_map(move |wait| {
            let count = (wait.length / self.row_length).clamp(1, MOST_ROWS_OF_WAIT);
            // The part of `whole` that the rows before `row` get.
            let until = move |whole: u64, row: u64| {
                (u128::from(whole) * u128::from(row) / u128::from(count)) as u64
            };
            (0..count).map(move |row| SampleRow {
                time: wait.start.saturating_add(until(wait.length, row)),
                stack: Some(wait.stack),
                wait_frame: Some(wait.frame),
                weight: until(wait.weight, row + 1) - until(wait.weight, row),
                cpu_time: 0,
                length: Some(until(wait.length, row + 1) - until(wait.length, row)),
            })
        })
    }
}
