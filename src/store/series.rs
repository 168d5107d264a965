//! A series: the samples and markers that are kept of one event on one thread.
//!
//! Under `--max-samples`, a sample that is dropped is merged into the next one that is kept. So the
//! total weight and CPU time of a thread stay exact, however few rows are left.

use super::interface::{Marker, ResolvedSample};
use super::row_list::{Cpu, Row, RowList};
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
