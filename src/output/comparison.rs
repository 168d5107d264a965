//! The stacks of both sides in one table, for a flame graph or for the viewer.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::analysis::diff::Diff;
use crate::analysis::tree::Amount;
use crate::model::{StackCopier, StackId, Stacks};
use crate::output::folded;
use crate::output::processed::{Comparison, write_comparison};
use crate::output::viewer::Palette;
use crate::symbols::Symbol;

/// The table, and the old and the new weight for each thread name and stack in it.
type Merged<'a> = (Stacks, BTreeMap<(&'a [u8], StackId), [u64; 2]>);

fn merge<'a>(diff: &'a Diff<'_>) -> Merged<'a> {
    let (mut merged, mut weights) = (Stacks::default(), BTreeMap::<_, [u64; 2]>::new());
    for (side, measurement) in diff.sides.iter().enumerate() {
        let source = &measurement.recording.stacks;
        let mut copier = StackCopier::new(source);
        let mut samples: Vec<_> = measurement.totals.by_source(&measurement.measure).collect();
        samples.sort_unstable_by_key(|&(weight_source, label, stack, _)| {
            (stack, label, weight_source)
        });
        for (_, label, stack, sum) in samples {
            let stack = copier.copy_with(stack, &mut merged, |frame, merged| {
                let (name, library) = &diff.matching.functions
                    [diff.matching.number(side, source.frame(frame).function)];
                merged.intern_frame(&Symbol { name, library, ..source.symbol(frame) })
            });
            let comm = measurement.totals.label(label);
            let comm = diff.matching.renamed_comm(comm).filter(|_| side == 0).unwrap_or(comm);
            let weight = &mut weights.entry((comm, stack)).or_default()[side];
            *weight = weight.plus(sum.weight);
        }
    }
    weights.values_mut().for_each(|[old, _]| *old = diff.noise.scaled(*old));
    (merged, weights)
}

/// `comm;root;…;leaf OLD NEW`
pub fn write_folded(diff: &Diff<'_>, out: impl Write) -> io::Result<()> {
    let (stacks, weights) = merge(diff);
    folded::write_lines(
        &stacks,
        weights.into_iter().map(|((comm, stack), weights)| (comm, stack, weights)),
        out,
    )
}

pub fn write_profile(diff: &Diff<'_>, palette: Palette, out: impl Write) -> io::Result<()> {
    let (stacks, weights) = merge(diff);
    let weights: Vec<_> =
        weights.into_iter().map(|((_, stack), weights)| (stack, weights)).collect();
    let sides = diff.sides.each_ref().map(|side| (side.recording, &side.measure));
    write_comparison(&Comparison { stacks: &stacks, weights: &weights, sides }, palette, out)
}
