//! The mean weights of both sides of a `diff`, stack by stack, for a flame graph or for the viewer.

use std::io::{self, Write};

use crate::analysis::diff::{BySide, Diff, Side};
use crate::output::folded::{Sample, write_lines};
use crate::output::processed::{ComparedSide, Comparison, write_comparison};
use crate::output::viewer::Palette;
use crate::settings::Settings;

/// `comm;root;…;leaf OLD NEW`
pub fn write_folded(diff: &Diff, out: impl Write) -> io::Result<()> {
    let means = diff.runs.mean_weights(|entry| (entry.comm, entry.stack));
    let samples = rounded(&means).map(|((comm, stack), weights)| Sample { comm, stack, weights });
    let comm = |number| diff.runs.comms.get(number as usize);
    write_lines(&diff.runs.stacks, comm, samples.collect(), out)
}

pub fn write_profile(
    diff: &Diff,
    settings: &Settings,
    palette: Palette,
    out: impl Write,
) -> io::Result<()> {
    let weights: Vec<_> = rounded(&diff.means).collect();
    let files = BySide::from_fn(|side| diff.files(side));
    let [before, after] = Side::BOTH.map(|side| {
        let run = &diff.first[side];
        ComparedSide { file: &files[side], recording: &run.recording, measure: &run.measure }
    });
    let comparison = Comparison { stacks: &diff.runs.stacks, weights: &weights, before, after };
    write_comparison(&comparison, settings, palette, out)
}

/// Makes whole numbers of the means, and carries what is rounded off over to the next stack.
///
/// A stack that one of five runs has sampled has a mean count of 0.2. If each were rounded by itself,
/// all rare stacks would vanish, and the sums of their callers would be too low.
fn rounded<K: Copy>(means: &[(K, BySide<f64>)]) -> impl Iterator<Item = (K, [u64; 2])> {
    let mut carried = BySide::<f64>::default();
    means.iter().map(move |&(key, mean)| {
        let whole = Side::BOTH.map(|side| {
            let whole = (mean[side] + carried[side]).round_ties_even().max(0.0);
            let whole = whole.clamp(mean[side].floor(), mean[side].ceil());
            carried[side] += mean[side] - whole;
            whole as u64
        });
        (key, whole)
    })
}
