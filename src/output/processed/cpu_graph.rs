//! Arranges a track's rows so that the viewer's graph shows their CPU time.
//!
//! The viewer spreads a row's CPU time over the gap since the row before, and cuts off what does
//! not fit. It paints each half of that gap in the colour of the nearer row. The half beside a row
//! without a stack is hatched, and the half beside a wait is transparent. So CPU time is fully
//! painted only between two samples that follow each other directly.
//!
//! Take a server that works a quarter of the time, with samples of 1 ms at 10, 14 and 18 ms. With
//! empty rows or waits between the samples, its graph would be all hatching. So short gaps are
//! *bridged*: each sample lasts until the next, and the graph is a solid band at 25%. The rows of
//! the waits in bridged gaps are moved on to the next gap that is not bridged.
//!
//! Further rows with the sample's stack would fill the graph too. But when several tracks are
//! selected, the viewer drops the weights and counts rows, so they would change the shares.

use crate::measure::Weight;
use crate::timeline::SampleRow;

/// A gap of up to this many intervals between two samples is drawn as light work, not as sleep.
/// The samples do not tell when in the gap the thread ran, so its CPU time is spread over all of it.
const SHORT_GAP_INTERVALS: u64 = 16;

/// Bridges the short gaps between `rows`. They must be sorted by time, and so is the result.
pub fn arrange(rows: Vec<SampleRow>, interval: u64, weight: &Weight) -> Vec<SampleRow> {
    let short_gap = interval.saturating_mul(SHORT_GAP_INTERVALS);
    let mut arranged = Vec::<SampleRow>::with_capacity(rows.len());
    // The rows of the waits since the last gap that was not bridged.
    let mut waits = Vec::new();
    for row in rows {
        if row.wait_frame.is_some() {
            waits.push(row);
            continue;
        }
        let is_recent = |earlier: &SampleRow| row.time - earlier.time <= short_gap;
        // Once the oldest of the postponed waits is a short gap late, one gap is left open, and takes
        // them all. Where waits have weight, their rows must stay at their true times.
        let may_postpone = |oldest| !weight.includes_waits() && is_recent(oldest);
        // Without weights, the sidebar adds up the times between rows.
        let may_bridge = !weight.is_count() && waits.first().is_none_or(may_postpone);
        match arranged.last_mut() {
            Some(last) if may_bridge && is_recent(last) && is_work(last) && is_work(&row) => {
                last.length = None;
            }
            // A sample's CPU time needs a gap of its own length before it.
            _ => add_waits(&mut arranged, &mut waits, row.time.saturating_sub(row.cpu_time)),
        }
        arranged.push(row);
    }
    add_waits(&mut arranged, &mut waits, u64::MAX);
    arranged
}

fn is_work(row: &SampleRow) -> bool {
    row.cpu_time > 0 && row.stack.is_some()
}

/// Appends `waits` to `rows`. Their times are moved to lie between the last row's and `latest`.
fn add_waits(rows: &mut Vec<SampleRow>, waits: &mut Vec<SampleRow>, latest: u64) {
    let earliest = rows.last().map_or(0, |last| last.time);
    let moved = |wait: SampleRow| SampleRow { time: wait.time.min(latest).max(earliest), ..wait };
    rows.extend(waits.drain(..).map(moved));
}
