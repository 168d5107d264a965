//! Makes a track's table of samples: its rows arranged for the CPU graph, and its weights rounded.

use super::tables::{FrameRow, Tables};
use super::thread::Samples;
use crate::measure::Weight;
use crate::output::viewer::with_gaps;
use crate::symbols::Category;
use crate::timeline::{SampleRow, Timeline, Track};

/// With `rounds`, weights of CPU time and waits are rounded.
pub fn samples(
    timeline: &Timeline<'_>,
    track: &Track,
    rounds: bool,
    tables: &mut Tables<'_>,
) -> Samples {
    let data = &timeline.data;
    let rows = arrange(timeline.rows(track), timeline.axis.interval, &data.measure.weight);
    let (mut samples, mut weights) = (Samples::new(data.unit(track.kind)), Vec::new());
    with_gaps(rows, track, timeline, |row, cpu_delta| {
        let stack = row.stack.map(|stack| tables.sample(stack, row.wait_frame, row.weight));
        samples.push(row.time, stack, cpu_delta);
        weights.push(if stack.is_some() { row.weight } else { 0 });
    });
    if rounds && data.weighs_thread_time(track.kind) {
        let total = weights.iter().fold(0_u64, |sum, &weight| sum.saturating_add(weight));
        // In this order, the self time of each function, each line and each stack stays within a
        // step, and so does the CPU time without the waits.
        let leaf = |row: usize| {
            samples.stack[row].map(|stack| {
                let frame = tables.stacks[stack as usize].frame;
                let FrameRow { category, func, .. } = tables.frames.rows[frame as usize];
                (category == Category::Idle as u8, func, frame, stack)
            })
        };
        round(&mut weights, step(timeline.axis.interval, total), leaf);
    }
    samples.set_weights(weights.into_iter().map(i128::from));
    samples
}

/// A gap of up to this many intervals between two samples is drawn as light work, not as sleep.
/// The samples do not tell when in the gap the thread ran, so its CPU time is spread over all of it.
const SHORT_GAP_INTERVALS: u64 = 16;

/// Arranges a track's rows so that the viewer's graph shows their CPU time. They must be sorted by
/// time, and so is the result.
///
/// The viewer spreads a row's CPU time over the gap since the row before, and cuts off what does
/// not fit. It paints each half of that gap in the colour of the nearer row. The half beside a row
/// without a stack is hatched, and the half beside a wait is transparent. So CPU time is fully
/// painted only between two samples that follow each other directly.
///
/// Take a server that works a quarter of the time, with samples of 1 ms at 10, 14 and 18 ms. With
/// empty rows or waits between the samples, its graph would be all hatching. So short gaps are
/// *bridged*: each sample lasts until the next, and the graph is a solid band at 25%. The rows of
/// the waits in bridged gaps are moved on to the next gap that is not bridged.
///
/// Further rows with the sample's stack would fill the graph too. But when several tracks are
/// selected, the viewer drops the weights and counts rows, so they would change the shares.
fn arrange(rows: Vec<SampleRow>, interval: u64, weight: &Weight) -> Vec<SampleRow> {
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

const MILLISECOND: u64 = 1_000_000;

/// A profile with less time than this keeps its exact weights, as rounding would leave little.
pub const LEAST_ROUNDED_NS: u128 = MILLISECOND as u128;

/// The nanoseconds to which a track's weights are rounded, so that their sums are short.
///
/// The viewer's source view prints a line's sum in full, in a column six characters wide. At
/// `-F 999` that would be `385.385385`, cut to `385.3…`. Sums of whole, half, quarter or eighth
/// milliseconds are short, and exact in floating point.
///
/// If it can, the step is no longer than a sample, so that each sample still has weight, and no
/// more than a hundredth of the track's `total`, so that percentages stay true.
fn step(interval: u64, total: u64) -> u64 {
    let steps = [MILLISECOND, MILLISECOND / 2, MILLISECOND / 4];
    steps.into_iter().find(|&step| step <= interval.min(total / 100)).unwrap_or(MILLISECOND / 8)
}

/// Rounds each of `weights` to a multiple of `step`, by error diffusion: what one weight loses, the
/// next one gains. With a step of 10, the weights 4, 4, 4, 4, 4 become 0, 10, 0, 10, 0.
///
/// "Next" is in the order of `key`, which is given the index of a weight. The sum over any range of
/// keys is then within one step of the truth, so the caller uses each row's leaf function as the key.
/// The order of time would not do: if a program alternates between two functions, one of them could
/// get every remainder.
fn round<K: Ord>(weights: &mut [u64], step: u64, key: impl Fn(usize) -> K) {
    let uneven = (0..weights.len()).filter(|&index| !weights[index].is_multiple_of(step));
    let mut order: Vec<_> = uneven.map(|index| (key(index), index as u32)).collect();
    order.sort_unstable();
    let mut carried = step / 2;
    for (_, index) in order {
        let weight = &mut weights[index as usize];
        let due = weight.saturating_add(carried);
        carried = due % step;
        *weight = due - carried;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_runs_in_step_with_the_rounding_keeps_its_share() {
        let mut weights = [5; 8];
        round(&mut weights, 10, |index| index % 2);
        assert_eq!(weights, [10, 10, 0, 0, 10, 10, 0, 0]);
    }

    #[test]
    fn the_step_suits_the_interval_and_the_total() {
        let second = 1000 * MILLISECOND;
        assert_eq!(step(10 * MILLISECOND, second), MILLISECOND);
        assert_eq!(step(250_000, second), MILLISECOND / 4);
        assert_eq!(step(MILLISECOND, second / 20), MILLISECOND / 2);
        assert_eq!(step(1000, second), MILLISECOND / 8);
    }
}
