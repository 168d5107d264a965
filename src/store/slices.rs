//! Weights over time, in bounded memory.
//!
//! Time is cut into equal slices. When there would be too many, neighbours are merged. Each slice
//! keeps its exact weight, and a random choice of its stacks.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::thinning::scramble;
use crate::measure::{Measure, WeightSource};
use crate::model::StackId;

const MOST_SLICES: i64 = 100;

/// Doubled six times, this is a millisecond, so that slices start at round times.
const LEAST_WIDTH_NS: u64 = 15_625;

/// The stacks that a slice keeps. It has fewer where there are more than eight events.
const STACKS_PER_SLICE: usize = 256;

/// The slices of each source. Times are nanoseconds from the recording's source.
#[derive(Default)]
pub struct TimeSlices {
    doublings: u32,
    /// The first and the last time.
    span: Option<(i64, i64)>,
    sources: HashMap<WeightSource, BTreeMap<i64, Slice>>,
    draws: u64,
}

#[derive(Default)]
struct Slice {
    weight: u64,
    /// The sum of the squares of the weights, from which their noise is estimated.
    squares: f64,
    /// A priority sample: each stack with its weight, and that divided by a random fraction.
    candidates: Vec<(StackId, u64, f64)>,
    /// The highest priority that was left out.
    threshold: f64,
}

/// Slices without a gap, for the chosen sources together.
pub struct SliceRow<'a> {
    start: i64,
    width: u64,
    /// For each slice, what each source has in it, with the factor of its weights.
    slices: Vec<Vec<(&'a Slice, u64)>>,
    /// How many slices the recording reaches into. A very short one is padded.
    pub covered: usize,
}

impl SliceRow<'_> {
    /// Where a slice starts, from the recording's source.
    pub fn time(&self, index: usize) -> i64 {
        self.start.saturating_add_unsigned(self.width.saturating_mul(index as u64))
    }

    /// The same, but from the first slice if that lies before the source.
    pub fn shown_time(&self, index: usize) -> u64 {
        self.time(index).abs_diff(self.start.min(0))
    }

    pub fn weights(&self) -> impl Iterator<Item = u64> {
        let weight = |(slice, factor): &(&Slice, u64)| slice.weight.saturating_mul(*factor);
        self.slices.iter().map(move |parts| parts.iter().map(weight).fold(0, u64::saturating_add))
    }

    /// Stacks with weights whose sums, over any set of stacks, estimate those of a slice.
    pub fn stacks(&self, index: usize) -> impl Iterator<Item = (StackId, f64)> {
        self.slices[index].iter().flat_map(|&(slice, factor)| {
            slice.stacks().map(move |(stack, weight)| (stack, weight * factor as f64))
        })
    }

    /// The same for several slices together, with at most `count` stacks.
    pub fn draw_stacks(
        &self,
        indices: impl Iterator<Item = usize>,
        count: usize,
    ) -> Vec<(StackId, f64)> {
        let mut drawn = Vec::new();
        for &(slice, factor) in indices.flat_map(|index| &self.slices[index]) {
            let priorities = slice.candidates.iter().map(|candidate| candidate.2 * factor as f64);
            drawn.extend(
                slice
                    .stacks()
                    .map(|(stack, weight)| (stack, weight * factor as f64))
                    .zip(priorities),
            );
        }
        let mut threshold = 0.0;
        if drawn.len() > count {
            threshold = drawn.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1)).1.1;
        }
        drawn
            .into_iter()
            .take(count)
            .map(|((stack, weight), _)| (stack, weight.max(threshold)))
            .collect()
    }

    /// The weight of a typical sample. A sum's variance is about this times the sum.
    pub fn sample_weight(&self) -> f64 {
        let squares = self
            .slices
            .iter()
            .flatten()
            .map(|&(slice, factor)| slice.squares * (factor as f64).powi(2));
        squares.sum::<f64>() / self.weights().map(|weight| weight as f64).sum::<f64>()
    }

    /// The same for the weights of [`Self::stacks`].
    pub fn drawn_weight(&self) -> f64 {
        let weights = || {
            (0..self.slices.len()).flat_map(|index| self.stacks(index)).map(|(_, weight)| weight)
        };
        weights().map(|weight| weight * weight).sum::<f64>() / weights().sum::<f64>()
    }
}

impl Slice {
    fn add(&mut self, stack: StackId, weight: u64, draw: u64, room: usize) {
        self.weight = self.weight.saturating_add(weight);
        self.squares += (weight as f64).powi(2);
        let fraction = ((scramble(draw) >> 11) + 1) as f64 / (1_u64 << 53) as f64;
        let priority = weight as f64 / fraction;
        if priority > self.threshold {
            self.candidates.push((stack, weight, priority));
            if self.candidates.len() >= room * 2 {
                self.trim(room);
            }
        }
    }

    fn merge(&mut self, other: Self, room: usize) {
        self.weight = self.weight.saturating_add(other.weight);
        self.squares += other.squares;
        self.threshold = self.threshold.max(other.threshold);
        self.candidates.extend(other.candidates);
        self.trim(room);
    }

    fn trim(&mut self, room: usize) {
        if self.candidates.len() > room {
            let (_, next, _) =
                self.candidates.select_nth_unstable_by(room, |a, b| b.2.total_cmp(&a.2));
            self.threshold = self.threshold.max(next.2);
        }
        self.candidates.retain(|candidate| candidate.2 > self.threshold);
    }

    /// Stacks with weights whose sums, over any set of stacks, estimate the true ones without bias.
    fn stacks(&self) -> impl Iterator<Item = (StackId, f64)> {
        self.candidates.iter().map(|&(stack, weight, _)| (stack, self.threshold.max(weight as f64)))
    }
}

/// The fewest doublings with which `first..=last` has few enough slices.
fn doublings_for((first, last): (i64, i64), least: u32) -> u32 {
    let fits = |&doublings: &u32| index(last, doublings) - index(first, doublings) < MOST_SLICES;
    (least..).find(fits).unwrap_or(least)
}

fn index(time: i64, doublings: u32) -> i64 {
    time.div_euclid(LEAST_WIDTH_NS as i64) >> doublings
}

impl TimeSlices {
    pub fn add_sample(&mut self, source: WeightSource, time: i64, stack: StackId, weight: u64) {
        if weight > 0 {
            self.cover(time, time);
            self.add(source, index(time, self.doublings), stack, weight);
        }
    }

    /// Gives each slice the part of a wait or a call that lies in it.
    pub fn add_span(&mut self, source: WeightSource, start: i64, stack: StackId, length: u64) {
        let last = start.saturating_add_unsigned(length.saturating_sub(1));
        self.cover(start, last);
        let width = i128::from(LEAST_WIDTH_NS) << self.doublings;
        let (mut from, end) = (i128::from(start), i128::from(start) + i128::from(length));
        let last_slice = index(last, self.doublings);
        for slice in index(start, self.doublings)..=last_slice {
            let to = if slice == last_slice { end } else { i128::from(slice + 1) * width };
            self.add(source, slice, stack, (to - from) as u64);
            from = to;
        }
    }

    fn room(&self) -> usize {
        (STACKS_PER_SLICE * 8 / self.sources.len().max(8)).max(8)
    }

    fn add(&mut self, source: WeightSource, slice: i64, stack: StackId, weight: u64) {
        let room = self.room();
        self.draws += 1;
        let slice = self.sources.entry(source).or_default().entry(slice).or_default();
        slice.add(stack, weight, self.draws, room);
    }

    /// Widens the slices until they reach from `first` to `last` too.
    fn cover(&mut self, first: i64, last: i64) {
        let span = self.span.map_or((first, last), |(a, b)| (a.min(first), b.max(last)));
        self.span = Some(span);
        let more = doublings_for(span, self.doublings) - self.doublings;
        if more > 0 {
            let room = self.room();
            for slices in self.sources.values_mut() {
                for (index, slice) in std::mem::take(slices) {
                    slices.entry(index >> more).or_default().merge(slice, room);
                }
            }
            self.doublings += more;
        }
    }

    /// From 10 to 100 slices that cover `first..=last`.
    pub fn row(&self, measure: &Measure, (first, last): (i64, i64)) -> SliceRow<'_> {
        let span = self.span.map_or((first, last), |(a, b)| (a.min(first), b.max(last)));
        let doublings = doublings_for(span, self.doublings);
        let (first, last) = (index(span.0, doublings), index(span.1, doublings));
        let covered = (last - first + 1) as usize;
        let mut slices = vec![Vec::new(); covered.max(10)];
        let sources: BTreeMap<_, _> = self.sources.iter().collect();
        for (&source, of_origin) in sources {
            let Some(factor) = measure.factor(source) else { continue };
            for (index, slice) in of_origin {
                let place = (index >> (doublings - self.doublings)) - first;
                slices[place as usize].push((slice, factor));
            }
        }
        let width = LEAST_WIDTH_NS << doublings;
        SliceRow { start: first.saturating_mul(width as i64), width, slices, covered }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_estimates_each_stacks_weight_from_few_of_them() {
        let mut slice = Slice::default();
        for draw in 0..100_000 {
            let is_heavy = draw % 100 == 0;
            slice.add(usize::from(is_heavy).into(), if is_heavy { 297 } else { 1 }, draw, 256);
        }
        assert!(slice.candidates.len() < 512);
        let heavy: f64 = slice.stacks().filter(|(stack, _)| stack.index() == 1).map(|s| s.1).sum();
        assert!((heavy / slice.weight as f64 - 0.75).abs() < 0.1, "{heavy}");
    }
}
