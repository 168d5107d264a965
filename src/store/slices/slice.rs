//! One slice of time: its exact weight, and a random choice of its stacks.
//!
//! The choice is a *priority sample* (Duffield, Lund and Thorup). Each stack gets a priority, which
//! is its weight divided by a random fraction, and those with the highest priorities are kept. The
//! highest priority that was left out is the threshold. If each kept stack counts with its weight or
//! the threshold, whichever is more, the sum over any set of stacks estimates the true sum without
//! bias.

use crate::model::StackId;
use crate::store::thinning::scramble;

#[derive(Default)]
pub struct Slice {
    pub weight: u64,
    /// The sum of the squares of the weights, from which their noise is estimated.
    pub squares: f64,
    /// The start of the earliest call that reaches into the slice.
    pub earliest_call: Option<i64>,
    stacks: PrioritySample,
}

#[derive(Default)]
pub struct PrioritySample {
    kept: Vec<KeptStack>,
    threshold: f64,
}

#[derive(Clone, Copy)]
struct KeptStack {
    stack: StackId,
    weight: f64,
    priority: f64,
}

impl Slice {
    /// `seed` decides the random fraction, and `room` is the number of stacks to keep.
    pub fn add(&mut self, stack: StackId, weight: u64, seed: u64, room: usize) {
        self.weight = self.weight.saturating_add(weight);
        let weight = weight as f64;
        self.squares += weight * weight;
        let fraction = ((scramble(seed) >> 11) + 1) as f64 / (1_u64 << 53) as f64;
        let priority = weight / fraction;
        if priority > self.stacks.threshold {
            self.stacks.kept.push(KeptStack { stack, weight, priority });
            // Trimming only now and then keeps the cost of each stack constant.
            if self.stacks.kept.len() >= room * 2 {
                self.stacks.trim(room);
            }
        }
    }

    pub fn note_call(&mut self, start: i64) {
        self.earliest_call = Some(self.earliest_call.map_or(start, |known| known.min(start)));
    }

    pub fn merge(&mut self, other: Self, room: usize) {
        self.weight = self.weight.saturating_add(other.weight);
        self.squares += other.squares;
        if let Some(start) = other.earliest_call {
            self.note_call(start);
        }
        self.stacks.threshold = self.stacks.threshold.max(other.stacks.threshold);
        self.stacks.kept.extend(other.stacks.kept);
        self.stacks.trim(room);
    }

    pub fn stacks(&self) -> impl Iterator<Item = (StackId, f64)> {
        self.stacks.estimates()
    }
}

impl PrioritySample {
    /// Adds the stacks of `slice`, with their weights multiplied by `factor`.
    pub fn add_slice(&mut self, slice: &Slice, factor: f64) {
        self.kept.extend(slice.stacks.kept.iter().map(|kept| KeptStack {
            stack: kept.stack,
            weight: kept.weight.max(slice.stacks.threshold) * factor,
            priority: kept.priority * factor,
        }));
    }

    /// Keeps the `room` stacks that have the highest priorities.
    pub fn trim(&mut self, room: usize) {
        if self.kept.len() > room {
            let highest_first = |a: &KeptStack, b: &KeptStack| b.priority.total_cmp(&a.priority);
            let (_, first_left_out, _) = self.kept.select_nth_unstable_by(room, highest_first);
            self.threshold = self.threshold.max(first_left_out.priority);
        }
        self.kept.retain(|kept| kept.priority > self.threshold);
    }

    /// The kept stacks, each with the weight that it stands for.
    pub fn estimates(&self) -> impl Iterator<Item = (StackId, f64)> {
        self.kept.iter().map(|kept| (kept.stack, kept.weight.max(self.threshold)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_estimates_each_stacks_weight_from_few_of_them() {
        let mut slice = Slice::default();
        for seed in 0..100_000 {
            let is_heavy = seed % 100 == 0;
            slice.add(usize::from(is_heavy).into(), if is_heavy { 297 } else { 1 }, seed, 256);
        }
        assert!(slice.stacks().count() < 512);
        let heavy: f64 = slice.stacks().filter(|(stack, _)| stack.index() == 1).map(|s| s.1).sum();
        assert!((heavy / slice.weight as f64 - 0.75).abs() < 0.1, "{heavy}");
    }
}
