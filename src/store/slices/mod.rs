//! Weights over time, in bounded memory. A report's timeline is made from them.
//!
//! Time is cut into at most 100 equal slices. When the recording outgrows them, their width is
//! doubled and neighbours are merged, so a recording of 3 s ends up with 94 slices of 32 ms. This
//! file does that, `slice` holds what one slice keeps, and `row` reads the finished slices.
//!
//! Each event, and each capture's waits, has slices of its own, because it is not yet known which
//! of them will be measured. `row` adds up those that are.

mod row;
mod slice;

use foldhash::HashMap;

use crate::measure::WeightSource;
use crate::model::StackId;
pub use row::SliceRow;
use slice::Slice;

const MOST_SLICES: i64 = 100;

/// Doubled six times, this is a millisecond, so that slices start at round times.
const LEAST_WIDTH_NS: u64 = 15_625;

/// The stacks that a slice keeps. It has fewer where there are more than eight events.
const STACKS_PER_SLICE: usize = 256;

/// The slices of each source of weight. Times are nanoseconds from the recording's start time.
#[derive(Default)]
pub struct TimeSlices {
    /// How often `LEAST_WIDTH_NS` was doubled.
    doublings: u32,
    /// The first and the last time.
    span: Option<(i64, i64)>,
    sources: HashMap<WeightSource, NumberedSlices>,
    /// The number of weights added so far. It seeds the random choice of stacks.
    added: u64,
}

/// The slices in which one source has weight, each with its index, in order.
#[derive(Default)]
struct NumberedSlices(Vec<(i64, Slice)>);

impl NumberedSlices {
    fn get_or_add(&mut self, index: i64) -> &mut Slice {
        let found = match self.0.last() {
            // Samples come in order of time, so this nearly always spares the search.
            Some((last, _)) if *last == index => Ok(self.0.len() - 1),
            _ => self.0.binary_search_by_key(&index, |(index, _)| *index),
        };
        let place = found.unwrap_or_else(|place| {
            self.0.insert(place, (index, Slice::default()));
            place
        });
        &mut self.0[place].1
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
        for index in slice_index(start, self.doublings)..=last_index {
            let to = if index == last_index { end } else { i128::from(index + 1) * width };
            let slice = self.add(source, index, stack, (to - from) as u64);
            if matches!(source, WeightSource::Event(_)) {
                slice.note_call(start);
            }
            from = to;
        }
    }

    fn stacks_per_slice(&self) -> usize {
        (STACKS_PER_SLICE * 8 / self.sources.len().max(8)).max(8)
    }

    fn add(&mut self, source: WeightSource, index: i64, stack: StackId, weight: u64) -> &mut Slice {
        let room = self.stacks_per_slice();
        self.added += 1;
        let slice = self.sources.entry(source).or_default().get_or_add(index);
        slice.add(stack, weight, self.added, room);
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
            let room = self.stacks_per_slice();
            for slices in self.sources.values_mut() {
                for (index, slice) in std::mem::take(slices).0 {
                    slices.get_or_add(index >> more).merge(slice, room);
                }
            }
            self.doublings += more;
        }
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
