//! The store that keeps every sample, marker and wait, or an even share of them.

use foldhash::HashMap;

use super::thinning::{Quota, Stretch, rank};
use super::{
    EventId, Fields, Marker, Notice, Observation, Recording, StackId, Store, ThreadId, Wait,
};

/// A value that may not have been printed, without the padding of an `Option`.
pub const NO_CPU: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Row {
    pub time: u64,
    /// For clocks and traces, the nanoseconds of all the samples that it stands for.
    pub period: u64,
    pub stack: StackId,
    pub cpu: u32,
    /// Itself and the dropped samples before it.
    pub stands_for: u32,
    rank: u8,
}

#[derive(Clone, Copy)]
pub struct KeptMarker {
    pub start: u64,
    pub end: Option<u64>,
    pub period: u64,
    pub stack: StackId,
    pub cpu: u32,
    pub syscall: Option<i32>,
    /// How many bytes of [`Series::fields`] are the enter's, and the exit's.
    lengths: [u32; 2],
    rank: u8,
}

/// What was dropped since the last row that was kept.
#[derive(Clone, Copy, Default)]
pub struct Remainder {
    pub count: u32,
    pub period: u64,
}

/// One event on one thread.
#[derive(Default)]
pub struct Series {
    pub event: EventId,
    pub rows: Vec<Row>,
    pub remainder: Remainder,
    pub sample_count: u64,
    pub last_time: u64,
    periods_add_up: bool,
    markers: Vec<KeptMarker>,
    marker_count: u64,
    fields: Vec<u8>,
}

/// All that is kept of one thread.
#[derive(Default)]
pub struct Lane {
    pub series: Vec<usize>,
    pub waits: Vec<(Wait, Stretch)>,
    waited: u64,
    pub notices: Vec<(u64, Notice, u8)>,
}

/// Events that may be merged are thinned alike.
#[derive(Default)]
pub struct Family {
    series: Vec<usize>,
    pub samples: Quota,
    pub markers: Quota,
    /// An even choice of the gaps between one thread's samples.
    gaps: Vec<u64>,
    gap_count: u64,
    gap_stride_log: u32,
}

#[derive(Default)]
pub struct Rows {
    limit: Option<usize>,
    pub series: Vec<Series>,
    series_of: HashMap<(ThreadId, EventId), usize>,
    /// For each event, the thread that had it last.
    latest_series: Vec<Option<(ThreadId, (usize, usize))>>,
    pub lanes: Vec<Lane>,
    pub families: Vec<Family>,
    pub wait_quota: Quota,
    pub notice_quota: Quota,
    notice_count: u64,
}

/// The element at `index`, which is made if need be.
fn slot<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}

impl Remainder {
    fn absorb(&mut self, row: &Row) {
        self.count = self.count.saturating_add(row.stands_for);
        self.period = self.period.saturating_add(row.period);
    }

    /// Makes `row` stand for what was dropped before it.
    fn pass_to(&mut self, row: &mut Row, periods_add_up: bool) {
        self.absorb(row);
        row.stands_for = self.count;
        row.period = if periods_add_up { self.period } else { row.period };
        *self = Self::default();
    }
}

impl Series {
    /// Each marker with the fields of its enter and of its exit.
    pub fn markers(&self) -> impl Iterator<Item = (&KeptMarker, [Fields<'_>; 2])> {
        self.markers.iter().scan(&self.fields[..], |rest, marker| {
            let mut take =
                |length: u32| Fields(rest.split_off(..length as usize).unwrap_or_default());
            Some((marker, marker.lengths.map(&mut take)))
        })
    }

    pub fn has_markers(&self) -> bool {
        !self.markers.is_empty()
    }

    fn thin_rows(&mut self, bar: u8) -> usize {
        let mut dropped = Remainder::default();
        self.rows.retain_mut(|row| {
            match row.rank >= bar {
                true => dropped.pass_to(row, self.periods_add_up),
                false => dropped.absorb(row),
            }
            row.rank >= bar
        });
        self.remainder.count = self.remainder.count.saturating_add(dropped.count);
        self.remainder.period = self.remainder.period.saturating_add(dropped.period);
        self.rows.shrink_to_fit();
        self.rows.len()
    }

    fn thin_markers(&mut self, bar: u8) -> usize {
        let kept = self.markers().filter(|(marker, _)| marker.rank >= bar);
        self.fields =
            kept.flat_map(|(_, fields)| fields).flat_map(|fields| fields.0).copied().collect();
        self.markers.retain(|marker| marker.rank >= bar);
        self.markers.shrink_to_fit();
        self.markers.len()
    }
}

impl Family {
    fn note_gap(&mut self, gap: u64) {
        const GAPS_KEPT: usize = 4096;
        if self.gap_count.trailing_zeros() >= self.gap_stride_log {
            self.gaps.push(gap);
        }
        self.gap_count += 1;
        if self.gaps.len() == GAPS_KEPT {
            self.gaps = self.gaps.iter().copied().step_by(2).collect();
            self.gap_stride_log += 1;
        }
    }

    /// The median gap between two samples of one thread.
    pub fn typical_gap(&self) -> Option<u64> {
        let mut gaps = self.gaps.clone();
        gaps.sort_unstable();
        gaps.get(gaps.len().saturating_sub(1) / 2).copied()
    }
}

impl Rows {
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit, ..Self::default() }
    }

    /// The indices of the series and of its family.
    #[inline]
    fn series_for(&mut self, recording: &Recording, seen: Observation) -> (usize, usize) {
        match self.latest_series.get(seen.event.index()) {
            Some(&Some((thread, indices))) if thread == seen.thread => indices,
            _ => self.look_up_series(recording, seen),
        }
    }

    fn look_up_series(&mut self, recording: &Recording, seen: Observation) -> (usize, usize) {
        let event = recording.events.get(seen.event);
        let series = *self.series_of.entry((seen.thread, seen.event)).or_insert_with(|| {
            let index = self.series.len();
            let periods_add_up = event.is_clock || event.tally.is_trace;
            self.series.push(Series { event: seen.event, periods_add_up, ..Series::default() });
            slot(&mut self.lanes, seen.thread.index()).series.push(index);
            slot(&mut self.families, event.family).series.push(index);
            index
        });
        *slot(&mut self.latest_series, seen.event.index()) =
            Some((seen.thread, (series, event.family)));
        (series, event.family)
    }

    fn rank(&self, series: usize, index: u64) -> u8 {
        self.limit.map_or(0, |_| rank(series, index))
    }

    fn add_row(&mut self, recording: &Recording, seen: Observation) {
        let (index, family) = self.series_for(recording, seen);
        let rank = self.rank(index, self.series[index].sample_count);
        let (series, family) = (&mut self.series[index], &mut self.families[family]);
        if series.sample_count > 0 && seen.time > series.last_time {
            family.note_gap(seen.time - series.last_time);
        }
        series.sample_count += 1;
        series.last_time = series.last_time.max(seen.time);

        let (period, cpu) = (seen.period.unwrap_or(0), seen.cpu.unwrap_or(NO_CPU));
        let mut row = Row { time: seen.time, period, stack: seen.stack, cpu, stands_for: 1, rank };
        if !family.samples.admits(rank) {
            return series.remainder.absorb(&row);
        }
        series.remainder.pass_to(&mut row, series.periods_add_up);
        series.rows.push(row);
        let members = &family.series;
        let thin = |bar| members.iter().map(|&index| self.series[index].thin_rows(bar)).sum();
        family.samples.enforce(self.limit, thin);
    }
}

impl Store for Rows {
    fn thread_limit(&self) -> usize {
        // With more tracks than samples, most would be empty.
        self.limit.map_or(usize::MAX, |limit| limit.max(4096))
    }

    fn sample(&mut self, recording: &Recording, seen: Observation, _: &[u8], _: Fields<'_>) {
        self.add_row(recording, seen);
    }

    fn branch(&mut self, _: &Recording, _: Observation, _: &[u8]) {}

    fn stack_changed(&mut self, recording: &Recording, seen: Observation) {
        self.add_row(recording, seen);
    }

    fn marker(
        &mut self,
        recording: &Recording,
        Marker { seen, fields, exit, syscall }: Marker<'_>,
    ) {
        let (index, family) = self.series_for(recording, seen);
        let rank = self.rank(index, self.series[index].marker_count);
        let (series, family) = (&mut self.series[index], &mut self.families[family]);
        series.marker_count += 1;
        if !family.markers.admits(rank) {
            return;
        }
        let halves = [fields.0, exit.map_or(&[], |(_, fields)| fields.0)];
        halves.iter().for_each(|half| series.fields.extend_from_slice(half));
        series.markers.push(KeptMarker {
            start: seen.time,
            end: exit.map(|(time, _)| time),
            period: seen.period.unwrap_or(0),
            stack: seen.stack,
            cpu: seen.cpu.unwrap_or(NO_CPU),
            syscall,
            lengths: halves.map(|half| half.len() as u32),
            rank,
        });
        let members = &family.series;
        let thin = |bar| members.iter().map(|&index| self.series[index].thin_markers(bar)).sum();
        family.markers.enforce(self.limit, thin);
    }

    fn wait(&mut self, thread: ThreadId, wait: Wait) {
        let lane = slot(&mut self.lanes, thread.index());
        let start = Stretch::origin(thread.index()).saturating_add(lane.waited);
        let stretch = Stretch { start, end: start.saturating_add(wait.length()) };
        lane.waited = lane.waited.saturating_add(wait.length());
        if self.wait_quota.admits(stretch.rank()) {
            lane.waits.push((wait, stretch));
        }
        self.wait_quota.enforce(self.limit, |bar| {
            let thin = |lane: &mut Lane| {
                lane.waits.retain(|(_, stretch)| stretch.rank() >= bar);
                lane.waits.len()
            };
            self.lanes.iter_mut().map(thin).sum()
        });
    }

    fn notice(&mut self, thread: ThreadId, time: u64, notice: Notice) {
        let rank = self.rank(0, self.notice_count);
        self.notice_count += 1;
        if self.notice_quota.admits(rank) {
            slot(&mut self.lanes, thread.index()).notices.push((time, notice, rank));
        }
        self.notice_quota.enforce(self.limit, |bar| {
            let thin = |lane: &mut Lane| {
                lane.notices.retain(|&(_, _, rank)| rank >= bar);
                lane.notices.len()
            };
            self.lanes.iter_mut().map(thin).sum()
        });
    }

    fn visit_stacks(&mut self, visit: &mut dyn FnMut(&mut StackId)) {
        for series in &mut self.series {
            series.rows.iter_mut().for_each(|row| visit(&mut row.stack));
            series.markers.iter_mut().for_each(|marker| visit(&mut marker.stack));
        }
        let waits = self.lanes.iter_mut().flat_map(|lane| &mut lane.waits);
        waits.for_each(|(wait, _)| visit(&mut wait.stack));
    }
}
