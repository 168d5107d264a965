//! A track's sample rows: the samples, their CPU time, waits, and empty rows around gaps.

use super::tracks::Shows;
use super::{Timeline, Track, is_untimed};
use crate::profile::rows::{Lane, Series};
use crate::profile::{StackId, WaitEnd};
use crate::symbols::Category;

/// A made-up frame on top of the stack that went to sleep.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Leaf {
    Blocked,
    Runnable,
}

#[derive(Clone, Copy)]
pub struct SampleRow {
    pub time: u64,
    /// `None` in a row that only ends or starts a stretch of activity.
    pub stack: Option<StackId>,
    pub leaf: Option<Leaf>,
    /// CPU time since the row before.
    pub cpu_time: u64,
    /// How long it lasts if nothing follows; `None` for until the next row.
    length: Option<u64>,
}

impl SampleRow {
    fn empty(time: u64) -> Self {
        Self { time, stack: None, leaf: None, cpu_time: 0, length: None }
    }
}

impl Leaf {
    /// Its name says how many intervals it stands for, where that is not one.
    pub fn name(self, factor: u64) -> String {
        let state = if self == Self::Blocked { "blocked" } else { "runnable" };
        if factor == 1 { format!("[{state}]") } else { format!("[{state} ×{factor}]") }
    }
}

impl<'a> Timeline<'a> {
    /// Sorted by time.
    pub fn samples(&self, track: &Track) -> Vec<SampleRow> {
        let plain = self.recording.settings.plain;
        let mut rows = Vec::new();
        if let Shows::Series(members) = &track.shows {
            members
                .iter()
                .for_each(|&index| self.add_series(&self.rows.series[index], false, &mut rows));
        }
        for lane in self.lanes(track) {
            let first = rows.len();
            for series in self.series(lane).filter(|_| track.shows == Shows::Threads) {
                let is_sample = plain || !self.recording.events.get(series.event).is_wait_time;
                if self.choice.has(series.event) && is_sample {
                    self.add_series(series, true, &mut rows);
                }
            }
            let waits_track = if self.waits_join_samples() { Shows::Threads } else { Shows::Waits };
            if track.shows == waits_track && !plain {
                self.add_waits(lane, first, &mut rows);
            }
        }
        rows.sort_by_key(|row| row.time);
        if plain { rows } else { self.with_gaps(&rows, track) }
    }

    fn add_series(&self, series: &Series, claims_cpu: bool, rows: &mut Vec<SampleRow>) {
        let event = self.recording.events.get(series.event);
        let is_trace = event.tally.is_trace;
        let has_exact_time = is_trace || (event.is_clock && event.tally.periods.is_some());
        let claims_cpu = claims_cpu && (event.measures_cpu_time || is_trace);
        // Without made-up rows, those that stay must also stand for threads that have none left.
        let is_thinned = self.family(event).is_some_and(|family| family.samples.bar > 0);
        let is_share = self.recording.settings.plain && is_thinned;
        let mut previous = None;
        // Cycles are no time, but a sample stands for an interval, or for less in a burst.
        let mut cpu_time = |time: u64, period: u64, count: u32| {
            let gap = previous.replace(time).and_then(|previous| time.checked_sub(previous));
            let nominal = self.recorded_interval.unwrap_or(0).saturating_mul(count.into());
            match gap {
                _ if !claims_cpu => 0,
                _ if is_share => self.interval,
                _ if has_exact_time => period,
                Some(gap) if gap < nominal / 2 => gap,
                _ => nominal,
            }
        };
        let mut is_idle = false;
        for row in &series.rows {
            let time = self.place(event, row.time);
            let cpu_time = cpu_time(time, row.period, row.stands_for);
            is_idle = self.recording.stacks.leaf_frame(row.stack).category == Category::Idle;
            rows.push(SampleRow {
                time,
                stack: Some(row.stack).filter(|&stack| !is_trace || stack != StackId::EMPTY),
                leaf: None,
                cpu_time: if is_idle { 0 } else { cpu_time },
                length: (!is_trace && !is_untimed(event)).then_some(self.interval),
            });
        }
        // The CPU time of samples that were thinned away after the last one that stayed.
        if series.remainder.count > 0 && claims_cpu && !is_idle && !is_share {
            let time = self.place(event, series.last_time);
            let cpu_time = cpu_time(time, series.remainder.period, series.remainder.count);
            rows.push(SampleRow { cpu_time, length: Some(0), ..SampleRow::empty(time) });
        }
    }

    /// One row for each step of waiting. What is left of a step counts towards the next wait, so
    /// short waits add up. The lane's own samples are in `rows` from `first` on.
    fn add_waits(&self, lane: &'a Lane, first: usize, rows: &mut Vec<SampleRow>) {
        let step = self.interval.saturating_mul(self.wait_factor);
        let mut carried = [step / 2; 2];
        let mut unplaced = Vec::new();
        let own_end = rows.len();
        for (wait, stretch) in self.waits(lane) {
            let woken = wait.runnable_from();
            for (leaf, start, end) in
                [(Leaf::Blocked, wait.start, woken), (Leaf::Runnable, woken, wait.end)]
            {
                let share =
                    u128::from(stretch.weight(self.rows.wait_quota.bar)) * u128::from(end - start);
                let total = carried[leaf as usize]
                    .saturating_add((share / u128::from(wait.length().max(1))) as u64);
                carried[leaf as usize] = total % step;
                let Some(length) = (end - start).checked_div(total / step) else { continue };
                let made = (0..total / step).map(|index| SampleRow {
                    time: self.since_start(start + index * length),
                    stack: Some(wait.stack),
                    leaf: Some(leaf),
                    cpu_time: 0,
                    length: Some(length),
                });
                if wait.ending == WaitEnd::Unplaced {
                    unplaced.extend(made)
                } else {
                    rows.extend(made)
                }
            }
        }
        if !unplaced.is_empty() {
            let mut busy: Vec<_> = rows[first..own_end].iter().map(|row| row.time).collect();
            busy.sort_unstable();
            self.fill_gaps(&busy, step, &mut unplaced);
            rows.append(&mut unplaced);
        }
    }

    /// Gives rows that have no time of their own the times at which the thread has no samples.
    fn fill_gaps(&self, mut busy: &[u64], step: u64, rows: &mut [SampleRow]) {
        let mut time = 0_u64;
        for row in rows {
            while let [next, rest @ ..] = busy
                && *next < time.saturating_add(self.interval)
            {
                (time, busy) = (time.max(next.saturating_add(self.interval)), rest);
            }
            row.time = time.min(self.end - self.interval);
            time = time.saturating_add(step);
        }
    }

    /// The viewer lets a sample last until the next row, and spreads its CPU time back to the
    /// row before. Empty rows on both sides of a gap make sleep look like sleep.
    fn with_gaps(&self, rows: &[SampleRow], track: &Track) -> Vec<SampleRow> {
        let mut all = Vec::with_capacity(rows.len() + rows.len() / 4 + 2);
        let start = rows.first().map_or(track.start, |first| first.time.min(track.start));
        let mut previous = SampleRow { length: Some(0), ..SampleRow::empty(start) };
        all.push(previous);
        for &row in rows {
            if let Some(length) = previous.length {
                let closing = previous.time.saturating_add(length);
                let opening = row.time.saturating_sub(row.cpu_time);
                let is_gap = match row.cpu_time {
                    0 => row.time > closing.saturating_add(self.interval),
                    _ => opening > previous.time.saturating_add(length.min(self.interval)),
                };
                if is_gap && closing < opening && previous.stack.is_some() {
                    all.push(SampleRow::empty(closing));
                }
                if is_gap && row.cpu_time > 0 {
                    all.push(SampleRow::empty(opening));
                }
            }
            all.push(row);
            previous = row;
        }
        if previous.stack.is_some() {
            let closing = previous.time.saturating_add(previous.length.unwrap_or(self.interval));
            let latest = track.end.filter(|&died| died > previous.time).unwrap_or(self.end);
            all.push(SampleRow::empty(closing.min(latest).max(previous.time)));
        }
        all
    }
}
