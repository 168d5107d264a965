//! Arranges a track's rows so that the viewer's graph shows their CPU time.
//!
//! The viewer spreads a row's CPU time over the gap since the row before, and cuts off what does
//! not fit. It paints each half of that gap in the colour of the nearer row. The half beside a row
//! without a stack is hatched, and the half beside a wait is transparent. So CPU time is fully
//! painted only between two samples that follow each other directly.
//!
//! Further rows with the sample's stack would fill the graph too. But when several tracks are
//! selected, the viewer drops the weights and counts rows, so they would count as samples.

use crate::timeline::SampleRow;

/// A gap of up to this many intervals between two samples is drawn as light work, not as sleep.
/// The samples do not tell when in the gap the thread ran, so its CPU time is spread over all of it.
const SHORT_GAP_INTERVALS: u64 = 16;

/// Which short gaps [`arrange`] bridges, by letting a sample last until the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Bridging {
    Never,
    /// Those without waits.
    EmptyGaps,
    /// Those with waits too. The rows of such waits make way, and come up to one short gap late.
    /// Their weights and their markers stay exact.
    GapsWithWaits,
}

/// Takes rows that are sorted by time, and gives them so.
pub fn arrange(rows: Vec<SampleRow>, interval: u64, bridging: Bridging) -> Vec<SampleRow> {
    let short_gap = interval.saturating_mul(SHORT_GAP_INTERVALS);
    let mut arranged = Vec::<SampleRow>::with_capacity(rows.len());
    let mut waits = Vec::new();
    for row in rows {
        if row.wait_frame.is_some() {
            waits.push(row);
            continue;
        }
        let is_recent = |earlier: &SampleRow| row.time - earlier.time <= short_gap;
        let may_bridge = match bridging {
            Bridging::Never => false,
            Bridging::EmptyGaps => waits.is_empty(),
            Bridging::GapsWithWaits => waits.first().is_none_or(is_recent),
        };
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

/// Moves `waits` to the end of `rows`. None of them starts after `latest`, if the order allows.
fn add_waits(rows: &mut Vec<SampleRow>, waits: &mut Vec<SampleRow>, latest: u64) {
    let earliest = rows.last().map_or(0, |last| last.time);
    let moved = |wait: SampleRow| SampleRow { time: wait.time.min(latest).max(earliest), ..wait };
    rows.extend(waits.drain(..).map(moved));
}
