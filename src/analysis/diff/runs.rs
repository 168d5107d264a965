//! Keeps what a comparison needs from each recording, so that the recording itself can be dropped.
//!
//! All runs of both sides share one table of stacks. A further run therefore costs a short list of
//! weights, and the stacks that no earlier run had.

use std::collections::BTreeMap;

use super::noise::Squares;
use super::sides::{BySide, Side};
use crate::analysis::Measurement;
use crate::analysis::tree::Amount;
use crate::intern::Texts;
use crate::model::{FunctionId, StackCopier, StackId, Stacks};
use crate::symbols::{Symbol, without_addresses, without_random_part};

#[derive(Default)]
pub struct Runs {
    pub stacks: Stacks,
    pub sides: BySide<Vec<RunWeights>>,
    /// The names of threads. They are told apart only for `--folded`.
    pub comms: Texts,
    /// For each side and stack, the sums over all runs from which `noise` estimates how precise
    /// the stack's weight is.
    pub(super) squares: BySide<BTreeMap<StackId, Squares>>,
    /// For each function, the runs that have it.
    pub(super) sightings: Vec<Vec<Sighting>>,
}

/// What is kept of one recording.
pub struct RunWeights {
    pub file: String,
    pub samples: u64,
    pub weight: u64,
    pub duration_ns: u64,
    /// What its weights are multiplied by. It is 1 without `--normalize`.
    pub scale: f64,
    pub stacks: Vec<StackWeight>,
}

#[derive(Clone, Copy)]
pub struct StackWeight {
    /// An index into [`Runs::comms`].
    pub comm: u32,
    pub stack: StackId,
    pub weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId {
    pub side: Side,
    pub index: u32,
}

/// Says that a run has a certain function, and whether as an inlined frame. A run can have both.
#[derive(Clone, Copy, PartialEq)]
pub struct Sighting {
    pub run: RunId,
    pub is_inlined: bool,
}

impl Runs {
    pub fn add(&mut self, side: Side, file: String, measurement: &Measurement<'_>) {
        let Measurement { recording, totals, measure, .. } = measurement;
        let run = RunId { side, index: self.sides[side].len() as u32 };
        // The totals come in the order of a hash table, but the output must not depend on that.
        let mut sums: Vec<_> = totals.by_source(measure).collect();
        sums.sort_unstable_by_key(|&(source, label, stack, _)| (stack, label, source));

        let mut copier = StackCopier::new(&recording.stacks);
        let mut stacks = Vec::with_capacity(sums.len());
        for (source, label, stack, sum) in sums {
            let stack = copier.copy_with(stack, &mut self.stacks, |frame, target| {
                // If a name kept an address that is new in each run, no stack that passes through
                // it could be shared between runs.
                let symbol = recording.stacks.symbol(frame);
                let library = without_random_part(symbol.library);
                let name = without_addresses(symbol.name).replace(symbol.library, &library);
                let copy =
                    target.intern_frame(&Symbol { name: &name, library: &library, ..symbol });

                let frame = target.frame(copy);
                let sighting = Sighting { run, is_inlined: frame.is_inlined() };
                self.sightings.resize(target.function_count(), Vec::new());
                let sightings = &mut self.sightings[frame.function.index()];
                if !sightings.contains(&sighting) {
                    sightings.push(sighting);
                }
                copy
            });
            let comm = self.comms.intern(totals.label(label)) as u32;
            stacks.push(StackWeight { comm, stack, weight: sum.weight });
            let squares = self.squares[side].entry(stack).or_default();
            *squares = squares.plus(if measure.is_sampled(recording, source) {
                Squares::of_samples(sum)
            } else {
                Squares::of_measurements(sum, measure.unit)
            });
        }

        let sum = measurement.sum();
        self.sides[side].push(RunWeights {
            file,
            samples: sum.count,
            weight: sum.weight,
            duration_ns: recording.duration(),
            scale: 1.0,
            stacks,
        });
    }

    pub(super) fn count(&self) -> usize {
        self.sides.old.len() + self.sides.new.len()
    }

    pub(super) fn sightings(&self, function: FunctionId) -> &[Sighting] {
        self.sightings.get(function.index()).map_or(&[], Vec::as_slice)
    }

    /// The mean of `value` over each side's runs.
    pub fn mean(&self, value: impl Fn(&RunWeights) -> u64) -> BySide<f64> {
        self.sides
            .map(|runs| runs.iter().map(|run| value(run) as f64).sum::<f64>() / runs.len() as f64)
    }

    /// Scales every run to the mean total of NEW.
    pub(super) fn normalize(&mut self) {
        let wanted = self.mean(|run| run.weight).new;
        for run in self.sides.old.iter_mut().chain(&mut self.sides.new) {
            if run.weight > 0 && wanted > 0.0 {
                run.scale = wanted / run.weight as f64;
            }
        }
    }

    /// The mean weights of the stacks, added up for each `key` and sorted by it.
    pub fn mean_weights<K: Ord>(&self, key: impl Fn(&StackWeight) -> K) -> Vec<(K, BySide<f64>)> {
        let mut sums = BTreeMap::<K, BySide<f64>>::new();
        for side in Side::BOTH {
            for run in &self.sides[side] {
                for entry in &run.stacks {
                    sums.entry(key(entry)).or_default()[side] += entry.weight as f64 * run.scale;
                }
            }
        }
        let mean =
            |sum: BySide<f64>| BySide::from_fn(|side| sum[side] / self.sides[side].len() as f64);
        sums.into_iter().map(|(key, sum)| (key, mean(sum))).collect()
    }

    /// Moves to another table of stacks. `new_ids` has the place in it of each present stack.
    pub(super) fn replace_stacks(&mut self, stacks: Stacks, new_ids: &[StackId]) {
        self.stacks = stacks;
        self.sightings = Vec::new();
        for side in Side::BOTH {
            for entry in self.sides[side].iter_mut().flat_map(|run| &mut run.stacks) {
                entry.stack = new_ids[entry.stack.index()];
            }
            for (stack, squares) in std::mem::take(&mut self.squares[side]) {
                let sum = self.squares[side].entry(new_ids[stack.index()]).or_default();
                *sum = sum.plus(squares);
            }
        }
    }
}
