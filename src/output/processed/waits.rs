//! Turns waits into weighted samples.
//!
//! The viewer gives a row's whole weight to its instant. A long wait is therefore cut into pieces,
//! or a range inside it would be empty.

use crate::timeline::{SampleRow, Timeline, WaitRow};

/// One wait is cut into at most this many pieces.
const MOST_PIECES: u64 = 256;

/// Cutting adds at most this many rows to a profile. With more wait time, the pieces get longer.
const PIECE_BUDGET: u64 = 200_000;

/// No piece is shorter than this, or than the interval if that is less.
const SHORTEST_PIECE_NS: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct WaitCutter {
    piece_length: u64,
}

impl WaitCutter {
    pub fn new(timeline: &Timeline<'_>) -> Self {
        let Timeline { data, axis, .. } = timeline;
        let budget =
            data.settings.max_samples.map_or(PIECE_BUDGET, |limit| PIECE_BUDGET.min(limit as u64));
        let affordable = u64::try_from(data.wait_time() / u128::from(budget)).unwrap_or(u64::MAX);
        Self { piece_length: affordable.max(axis.interval.clamp(1, SHORTEST_PIECE_NS)) }
    }

    /// The rows for one thread's waits.
    pub fn rows(self, waits: Vec<WaitRow>) -> impl Iterator<Item = SampleRow> {
        waits.into_iter().flat_map(move |wait| {
            let count = (wait.length / self.piece_length).clamp(1, MOST_PIECES);
            // The part of `whole` that the pieces before `piece` get.
            let until = move |whole: u64, piece: u64| {
                (u128::from(whole) * u128::from(piece) / u128::from(count)) as u64
            };
            (0..count).map(move |piece| SampleRow {
                time: wait.start.saturating_add(until(wait.length, piece)),
                stack: Some(wait.stack),
                wait_frame: Some(wait.frame),
                weight: until(wait.weight, piece + 1) - until(wait.weight, piece),
                cpu_time: 0,
                length: Some(until(wait.length, piece + 1) - until(wait.length, piece)),
            })
        })
    }
}
