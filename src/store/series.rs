//! A series: the samples and markers that are kept of one event on one thread.
//!
//! Under `--max-samples`, a sample that is dropped is merged into the next one that is kept. So the
//! total weight and CPU time of a thread stay exact, however few rows are left.

use super::interface::{Marker, ResolvedSample};
use super::thinning::scramble;
use crate::model::{EventId, StackId, Syscall};
use crate::record::Fields;

/// How dropped samples are merged into the row that follows them.
#[derive(Clone, Copy, Default)]
pub struct Merging {
    /// Whether the event's periods measure time, as those of a clock and of `cycles` do.
    pub periods_add_up: bool,
    /// Whether the row gets the stack of one of its samples at random, with odds in proportion to
    /// their weights (weighted reservoir sampling). Otherwise a rare, heavy sample would nearly
    /// always give its weight to another stack.
    pub by_weight: bool,
}

/// A marker that is kept. A trace has millions, so it is not padded to eight bytes.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub struct KeptMarker {
    pub start: u64,
    end: u64,
    pub period: u64,
    pub stack: StackId,
    pub cpu: Cpu,
    pub syscall: Option<Syscall>,
    /// How many bytes of [`Series::fields`] are the enter's, and how many the exit's.
    lengths: [u32; 2],
    has_end: bool,
    survival_level: u8,
}

/// All that is kept of one event on one thread.
#[derive(Default)]
pub struct Series {
    pub event: EventId,
    pub rows: RowList,
    /// The samples that were dropped after the last row, as one row.
    pub dropped: Option<Row>,
    /// How many samples there were, kept or not.
    pub sample_count: u64,
    /// How many markers there were, kept or not.
    pub marker_count: u64,
    pub last_time: u64,
    pub(super) merging: Merging,
    markers: Vec<KeptMarker>,
    /// The packed fields of all markers, end to end.
    fields: Vec<u8>,
}

impl KeptMarker {
    pub fn end(&self) -> Option<u64> {
        if self.has_end { Some(self.end) } else { None }
    }
}

impl Series {
    pub fn new(event: EventId, merging: Merging) -> Self {
        Self { event, merging, ..Self::default() }
    }

    /// The rows. `with_dropped` makes the last one stand for the samples after it too.
    pub fn rows(&self, with_dropped: bool) -> impl Iterator<Item = Row> {
        let last = self.rows.last();
        let dropped = if with_dropped { self.dropped } else { None };
        let last = dropped.map(|dropped| dropped.merged_with(last, self.merging)).or(last);
        self.rows.iter().take(self.rows.len().saturating_sub(1)).chain(last)
    }

    /// Adds a sample. If it is not kept, it will be merged into the next row.
    pub fn add_sample(
        &mut self,
        sample: ResolvedSample,
        weight: u64,
        survival_level: u8,
        is_kept: bool,
    ) {
        self.sample_count += 1;
        self.last_time = self.last_time.max(sample.time);
        let row = Row {
            time: sample.time,
            period: sample.period.unwrap_or(0),
            weight,
            stack: sample.stack,
            cpu: Cpu::new(sample.cpu),
            sample_count: 1,
            survival_level,
        };
        if is_kept && self.dropped.is_none() {
            return self.rows.push(row);
        }
        let row = row.merged_with(self.dropped.take(), self.merging);
        if is_kept { self.rows.push(row) } else { self.dropped = Some(row) }
    }

    pub fn add_marker(
        &mut self,
        Marker { sample, fields, exit, syscall, .. }: Marker<'_>,
        survival_level: u8,
    ) {
        let (end, exit_fields) = exit.unwrap_or_default();
        self.fields.extend_from_slice(fields.0);
        self.fields.extend_from_slice(exit_fields.0);
        self.markers.push(KeptMarker {
            start: sample.time,
            end,
            period: sample.period.unwrap_or(0),
            stack: sample.stack,
            cpu: Cpu::new(sample.cpu),
            syscall,
            lengths: [fields.0.len() as u32, exit_fields.0.len() as u32],
            has_end: exit.is_some(),
            survival_level,
        });
    }

    /// Each marker with the fields of its enter and of its exit.
    pub fn markers(&self) -> impl Iterator<Item = (&KeptMarker, [Fields<'_>; 2])> {
        self.markers.iter().scan(&self.fields[..], |rest, marker| {
            let take = |length: u32| Fields(rest.split_off(..length as usize).unwrap_or_default());
            Some((marker, marker.lengths.map(take)))
        })
    }

    pub fn has_markers(&self) -> bool {
        !self.markers.is_empty()
    }

    /// Drops the rows that do not survive `level`, and gives the number of those that do.
    pub fn thin_rows(&mut self, level: u8) -> usize {
        let (mut dropped, merging) = (None, self.merging);
        for row in std::mem::take(&mut self.rows).iter() {
            let row = row.merged_with(dropped.take(), merging);
            if row.survival_level < level { dropped = Some(row) } else { self.rows.push(row) }
        }
        self.dropped = self.dropped.map(|last| last.merged_with(dropped, merging)).or(dropped);
        self.rows.shrink_to_fit();
        self.rows.len()
    }

    /// Drops the markers that do not survive `level`, and gives the number of those that do.
    pub fn thin_markers(&mut self, level: u8) -> usize {
        let kept = self.markers().filter(|(marker, _)| marker.survival_level >= level);
        self.fields =
            kept.flat_map(|(_, fields)| fields).flat_map(|fields| fields.0).copied().collect();
        self.markers.retain(|marker| marker.survival_level >= level);
        self.markers.shrink_to_fit();
        self.markers.len()
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let rows = self.rows.stacks_mut().chain(self.dropped.iter_mut().map(|row| &mut row.stack));
        rows.chain(self.markers.iter_mut().map(|marker| &mut marker.stack))
    }
}

/// A CPU's number that may not have been printed, in half the room of an `Option`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cpu(u32);

/// A sample that is kept. It also stands for the samples that were dropped right before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub time: u64,
    /// For CPU time and traces, the periods of all its samples; otherwise its own period.
    pub period: u64,
    /// The weight of all its samples.
    pub weight: u64,
    pub stack: StackId,
    pub cpu: Cpu,
    pub sample_count: u32,
    survival_level: u8,
}

/// The kept samples of one event on one thread, in little memory.
///
/// The samples of a clock or a tracepoint mostly differ only in their time, stack and CPU. The rest
/// of a row is therefore stored once for each run of rows that have it in common (run-length
/// encoding). A row then takes 16 bytes. One that starts a run takes 40, as with `cycles`, where each
/// sample has another period.
#[derive(Default)]
pub struct RowList {
    /// One for each row.
    places: Vec<Place>,
    runs: Vec<Run>,
}

/// When and where a sample was taken.
struct Place {
    time: u64,
    stack: StackId,
    cpu: Cpu,
}

/// What `length` consecutive rows have in common.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    period: u64,
    weight: u64,
    sample_count: u32,
    survival_level: u8,
    length: u16,
}

impl Row {
    /// This row, with the `earlier` samples merged into it.
    fn merged_with(mut self, earlier: Option<Self>, merging: Merging) -> Self {
        let Some(earlier) = earlier else { return self };
        self.sample_count = self.sample_count.saturating_add(earlier.sample_count);
        self.weight = self.weight.saturating_add(earlier.weight);
        if merging.periods_add_up {
            self.period = self.period.saturating_add(earlier.period);
        }
        let random = scramble(self.time ^ scramble(earlier.time ^ self.weight));
        if merging.by_weight
            && random.checked_rem(self.weight).is_some_and(|at| at < earlier.weight)
        {
            self.stack = earlier.stack;
        }
        self
    }
}

impl Cpu {
    fn new(cpu: Option<u32>) -> Self {
        Self(cpu.unwrap_or(u32::MAX))
    }

    pub fn get(self) -> Option<u32> {
        if self.0 == u32::MAX { None } else { Some(self.0) }
    }
}

impl Run {
    fn row(&self, &Place { time, stack, cpu }: &Place) -> Row {
        let &Self { period, weight, sample_count, survival_level, .. } = self;
        Row { time, period, weight, stack, cpu, sample_count, survival_level }
    }
}

impl RowList {
    #[inline]
    fn push(&mut self, row: Row) {
        let Row { time, period, weight, stack, cpu, sample_count, survival_level } = row;
        self.places.push(Place { time, stack, cpu });
        let run = Run { period, weight, sample_count, survival_level, length: 1 };
        match self.runs.last_mut() {
            Some(last) if last.length < u16::MAX && (Run { length: 1, ..*last }) == run => {
                last.length += 1;
            }
            _ => self.runs.push(run),
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Row> {
        let runs = self.runs.iter().flat_map(|run| std::iter::repeat_n(run, run.length.into()));
        runs.zip(&self.places).map(|(run, place)| run.row(place))
    }

    fn last(&self) -> Option<Row> {
        Some(self.runs.last()?.row(self.places.last()?))
    }

    fn shrink_to_fit(&mut self) {
        self.places.shrink_to_fit();
        self.runs.shrink_to_fit();
    }

    fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.places.iter_mut().map(|place| &mut place.stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_as_they_were_in_runs_of_any_length() {
        let row = |time: u64| Row {
            time,
            period: if time < 9 { time / 2 } else { 1000 },
            weight: u64::from(time == 12),
            stack: StackId::from(time as usize % 7),
            cpu: Cpu::new(Some(time as u32 % 3)),
            sample_count: 1 + u32::from(time == 15),
            survival_level: u8::from(time == 18),
        };
        let mut list = RowList::default();
        (0..200_000).map(row).for_each(|row| list.push(row));
        assert!(list.iter().eq((0..200_000).map(row)));
        assert_eq!((list.last(), list.runs.len()), (Some(row(199_999)), 15));
    }
}
