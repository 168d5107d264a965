//! Weights over time. A report's timeline and its spikes are made from them.
//!
//! Time is cut into at most 100 equal slices. When the recording outgrows them, their width is
//! doubled and neighbours are merged, so a recording of 3 s ends up with 94 slices of 32 ms. A slice
//! has the exact weight of each stack, so the memory follows the distinct stacks.
//!
//! Each event, and each capture's waits, has slices of its own, because it is not yet known which
//! of them will be measured. A [`SliceRow`] has those that are.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::measure::{Factor, Measure, WeightSource};
use crate::model::StackId;

const MOST_SLICES: i64 = 100;

/// Doubled six times, this is a millisecond, so that slices start at round times.
const LEAST_WIDTH_NS: u64 = 15_625;

/// The slices of each source of weight. Times are nanoseconds from the recording's start time.
#[derive(Default)]
pub struct TimeSlices {
    /// How often `LEAST_WIDTH_NS` was doubled.
    doublings: u32,
    /// The first and the last time.
    span: Option<(i64, i64)>,
    /// The slices in which each source has weight, by their index.
    sources: HashMap<WeightSource, HashMap<i64, Slice>>,
}

#[derive(Default)]
pub struct Slice {
    pub weight: u64,
    /// The sum of the squares of the weights, from which their noise is estimated.
    pub squares: f64,
    /// The start of the earliest call that reaches into the slice.
    pub earliest_call: Option<i64>,
    pub stacks: HashMap<StackId, u64>,
}

/// From 10 to 100 slices without a gap. Times are nanoseconds from the recording's start time.
pub struct SliceRow<'a> {
    start: i64,
    pub width: u64,
    pub slices: Vec<Vec<Contribution<'a>>>,
}

/// What one source of weight has in one slice.
#[derive(Clone, Copy)]
pub struct Contribution<'a> {
    pub source: WeightSource,
    pub slice: &'a Slice,
    /// What its weights are multiplied by.
    pub factor: Factor,
}

impl Slice {
    fn add(&mut self, stack: StackId, weight: u64) {
        self.weight = self.weight.saturating_add(weight);
        let of_stack = self.stacks.entry(stack).or_default();
        *of_stack = of_stack.saturating_add(weight);
    }

    fn note_call(&mut self, start: Option<i64>) {
        self.earliest_call = self.earliest_call.into_iter().chain(start).min();
    }

    fn merge(&mut self, other: Self) {
        other.stacks.into_iter().for_each(|(stack, weight)| self.add(stack, weight));
        self.squares += other.squares;
        self.note_call(other.earliest_call);
    }
}

impl TimeSlices {
    pub fn add_sample(&mut self, source: WeightSource, time: i64, stack: StackId, weight: u64) {
        if weight > 0 {
            self.cover(time, time);
            self.add(source, slice_index(time, self.doublings), stack, weight);
        }
    }

    /// Gives each slice the part of a wait or a call that lies in it.
    pub fn add_span(&mut self, source: WeightSource, start: i64, stack: StackId, length: u64) {
        let last = start.saturating_add_unsigned(length.saturating_sub(1));
        self.cover(start, last);
        let width = i128::from(LEAST_WIDTH_NS) << self.doublings;
        let (mut from, end) = (i128::from(start), i128::from(start) + i128::from(length));
        let last_index = slice_index(last, self.doublings);
        let call_start = matches!(source, WeightSource::Event(_)).then_some(start);
        for index in slice_index(start, self.doublings)..=last_index {
            let to = if index == last_index { end } else { i128::from(index + 1) * width };
            self.add(source, index, stack, (to - from) as u64).note_call(call_start);
            from = to;
        }
    }

    fn add(&mut self, source: WeightSource, index: i64, stack: StackId, weight: u64) -> &mut Slice {
        let slice = self.sources.entry(source).or_default().entry(index).or_default();
        slice.add(stack, weight);
        slice.squares += (weight as f64).powi(2);
        slice
    }

    /// The span so far, widened to include `first..=last`.
    fn span_with(&self, first: i64, last: i64) -> (i64, i64) {
        self.span.map_or((first, last), |span| (span.0.min(first), span.1.max(last)))
    }

    /// Widens the slices until they reach from `first` to `last` too.
    fn cover(&mut self, first: i64, last: i64) {
        let span = self.span_with(first, last);
        self.span = Some(span);
        let more = doublings_for(span, self.doublings) - self.doublings;
        if more > 0 {
            for slices in self.sources.values_mut() {
                for (index, slice) in BTreeMap::from_iter(std::mem::take(slices)) {
                    slices.entry(index >> more).or_default().merge(slice);
                }
            }
            self.doublings += more;
        }
    }

    /// The row that covers `first..=last`. A very short recording is padded with empty slices.
    pub fn row(&self, measure: &Measure, first: i64, last: i64) -> SliceRow<'_> {
        let span = self.span_with(first, last);
        let doublings = doublings_for(span, self.doublings);
        let (first, last) = (slice_index(span.0, doublings), slice_index(span.1, doublings));
        let mut slices = vec![Vec::new(); ((last - first + 1) as usize).max(10)];
        for (&source, of_source) in BTreeMap::from_iter(&self.sources) {
            let Some(factor) = measure.factor(source) else { continue };
            for (index, slice) in BTreeMap::from_iter(of_source) {
                let place = (index >> (doublings - self.doublings)) - first;
                slices[place as usize].push(Contribution { source, slice, factor });
            }
        }
        let width = LEAST_WIDTH_NS << doublings;
        SliceRow { start: first.saturating_mul(width as i64), width, slices }
    }
}

impl SliceRow<'_> {
    /// Where a slice starts.
    pub fn time(&self, index: usize) -> i64 {
        self.start.saturating_add_unsigned(self.width.saturating_mul(index as u64))
    }

    pub fn weight(&self, index: usize) -> u64 {
        let weights = self.slices[index].iter().map(|it| it.factor.of(it.slice.weight));
        weights.fold(0, u64::saturating_add)
    }
}

/// The fewest doublings, from `least` on, with which `first..=last` has few enough slices.
fn doublings_for((first, last): (i64, i64), least: u32) -> u32 {
    let fits = |&doublings: &u32| {
        slice_index(last, doublings) - slice_index(first, doublings) < MOST_SLICES
    };
    (least..).find(fits).unwrap_or(least)
}

fn slice_index(time: i64, doublings: u32) -> i64 {
    time.div_euclid(LEAST_WIDTH_NS as i64) >> doublings
}
