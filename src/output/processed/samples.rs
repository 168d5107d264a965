//! Makes a track's table of samples: its rows arranged for the CPU graph, and its weights rounded.

use super::cpu_graph::arrange;
use super::frames::FrameRow;
use super::rounding;
use super::tables::Tables;
use super::thread::Samples;
use crate::output::viewer::with_gaps;
use crate::symbols::Category;
use crate::timeline::{Timeline, Track};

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
        rounding::round(&mut weights, rounding::step(timeline.axis.interval, total), leaf);
    }
    samples.set_weights(weights.into_iter().map(i128::from));
    samples
}
