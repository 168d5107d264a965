//! Says which slices of the timeline can be compared with each other.
//!
//! A slice that was only partly recorded has less weight for that reason alone, and one in which
//! two captures overlap has more. Statistics calls this the slice's *exposure*. A stall is not part
//! of the usual either: it would make the healthy time around it look like a spike.
//!
//! Three kinds of slice are left out altogether: those that are less than half recorded, those that
//! a stall emptied, and the idle ones of a program that is otherwise busy.

use crate::measure::WeightSource;
use crate::model::Recording;
use crate::store::SliceRow;

/// A slice that takes part in the search for spikes.
pub struct ExposedSlice {
    /// Its place in the [`SliceRow`].
    pub index: usize,
    /// What its weights are divided by to be comparable. It is 1 where one capture covers it all.
    pub exposure: f64,
}

pub fn exposed_slices(recording: &Recording, row: &SliceRow<'_>) -> Vec<ExposedSlice> {
    // The part of a slice that lies in a span of the shared clock, from 0 to 1.
    let part_in = |index: usize, (start, end): (u64, u64)| {
        let (from, to) = (row.time(index), row.time(index + 1));
        let (start, end) = (recording.since_start(start), recording.since_start(end));
        (to.min(end) as f64 - from.max(start) as f64).max(0.0) / (to as f64 - from as f64)
    };
    let mut weights = vec![0.0; recording.captures().len()];
    for (&source, weight) in &row.sources {
        let capture = match source {
            WeightSource::Event(event) => recording.events.get(event).capture,
            WeightSource::Waits(capture, _) => capture,
        };
        weights[capture.index()] += weight;
    }

    // Each capture is expected to spread its weight evenly over the slices that it covers.
    let indices = 0..row.slice_count();
    let (mut expected, mut covered) = (vec![0.0; indices.len()], vec![0.0; indices.len()]);
    for (capture, weight) in recording.captures().iter().zip(weights) {
        let part = |index| capture.selected_spans.iter().map(|&span| part_in(index, span)).sum();
        let parts: Vec<f64> = indices.clone().map(part).collect();
        let length: f64 = parts.iter().sum();
        if weight > 0.0 && length > 0.0 {
            for (index, part) in parts.into_iter().enumerate() {
                expected[index] += weight * part / length;
                covered[index] += part;
            }
        }
    }
    let usual = expected.iter().sum::<f64>() / covered.iter().map(|it| it.min(1.0)).sum::<f64>();

    // A stalled slice stays if it is heavy: the holder of a lock may be burning the CPU in it.
    let is_emptied_by_stall = |index: usize| {
        let mut stalls = recording.stalls.iter();
        (row.weight(index) as f64) < expected[index] * 2.0 / 3.0
            && stalls.any(|stall| part_in(index, (stall.start, stall.end)) > 0.0)
    };
    let mut kept: Vec<_> =
        indices.filter(|&index| covered[index] >= 0.5 && !is_emptied_by_stall(index)).collect();

    // A server is often recorded from before its load begins until after it has ended. If it is
    // busy for a third of the time or more, that is the usual, and the idle slices are left out.
    let is_busy = |&index: &usize| row.weight(index) as f64 >= expected[index] / 10.0;
    if kept.iter().copied().filter(is_busy).count() >= kept.len() / 3 {
        kept.retain(is_busy);
    }
    let exposed = |index| ExposedSlice { index, exposure: expected[index] / usual };
    kept.into_iter().map(exposed).collect()
}
