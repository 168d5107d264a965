//! The finished slices side by side, with the weights of all that is measured added up.

use std::collections::BTreeMap;

use super::slice::{PrioritySample, Slice};
use super::{LEAST_WIDTH_NS, TimeSlices, doublings_for, slice_index};
use crate::measure::{Measure, WeightSource};
use crate::model::StackId;

/// From 10 to 100 slices without a gap. Times are nanoseconds from the recording's start time.
pub struct SliceRow<'a> {
    start: i64,
    width: u64,
    slices: Vec<Vec<Contribution<'a>>>,
    /// The whole weight of each source.
    pub sources: BTreeMap<WeightSource, f64>,
}

/// What one source of weight has in one slice.
#[derive(Clone, Copy)]
struct Contribution<'a> {
    slice: &'a Slice,
    /// What its weights are multiplied by.
    factor: u64,
}

impl TimeSlices {
    /// The row that covers `first..=last`. A very short recording is padded with empty slices.
    pub fn row(&self, measure: &Measure, first: i64, last: i64) -> SliceRow<'_> {
        let span = self.span_with(first, last);
        let doublings = doublings_for(span, self.doublings);
        let (first, last) = (slice_index(span.0, doublings), slice_index(span.1, doublings));
        let mut slices = vec![Vec::new(); ((last - first + 1) as usize).max(10)];
        let mut sources = BTreeMap::new();
        let in_order: BTreeMap<_, _> = self.sources.iter().collect();
        for (&source, of_source) in in_order {
            let Some(factor) = measure.factor(source) else { continue };
            for (index, slice) in &of_source.0 {
                let place = (index >> (doublings - self.doublings)) - first;
                slices[place as usize].push(Contribution { slice, factor });
                *sources.entry(source).or_default() += slice.weight as f64 * factor as f64;
            }
        }
        let width = LEAST_WIDTH_NS << doublings;
        SliceRow { start: first.saturating_mul(width as i64), width, slices, sources }
    }
}

impl SliceRow<'_> {
    pub fn slice_count(&self) -> usize {
        self.slices.len()
    }

    /// Where a slice starts.
    pub fn time(&self, index: usize) -> i64 {
        self.start.saturating_add_unsigned(self.width.saturating_mul(index as u64))
    }

    pub fn weight(&self, index: usize) -> u64 {
        let weights = self.slices[index].iter().map(|it| it.slice.weight.saturating_mul(it.factor));
        weights.fold(0, u64::saturating_add)
    }

    /// The start of the earliest call that reaches into a slice, under `--weight duration`.
    pub fn earliest_call(&self, index: usize) -> Option<i64> {
        self.slices[index].iter().filter_map(|it| it.slice.earliest_call).min()
    }

    /// The stacks that a slice kept, each with the weight that it stands for.
    pub fn stacks(&self, index: usize) -> impl Iterator<Item = (StackId, f64)> {
        self.slices[index].iter().flat_map(|&Contribution { slice, factor }| {
            slice.stacks().map(move |(stack, weight)| (stack, weight * factor as f64))
        })
    }

    /// The same for several slices together, with at most `count` stacks.
    pub fn sample_stacks(
        &self,
        indices: impl Iterator<Item = usize>,
        count: usize,
    ) -> Vec<(StackId, f64)> {
        let mut sample = PrioritySample::default();
        for contribution in indices.flat_map(|index| &self.slices[index]) {
            sample.add_slice(contribution.slice, contribution.factor as f64);
        }
        sample.trim(count);
        sample.estimates().collect()
    }

    /// The weight of a typical sample. The variance of a sum is about this times the sum.
    pub fn sample_weight(&self) -> f64 {
        let contributions = self.slices.iter().flatten();
        let squares = contributions.map(|it| it.slice.squares * (it.factor as f64).powi(2));
        squares.sum::<f64>() / self.sources.values().sum::<f64>()
    }

    /// The same for the weights that [`Self::stacks`] gives.
    pub fn kept_stack_weight(&self) -> f64 {
        let weights = || {
            (0..self.slices.len()).flat_map(|index| self.stacks(index)).map(|(_, weight)| weight)
        };
        weights().map(|weight| weight * weight).sum::<f64>() / weights().sum::<f64>()
    }
}
