//! Lays the kept rows out as tracks on one time axis, once the input has ended.

mod markers;
mod samples;
mod tracks;
mod warnings;

pub use markers::Mark;
pub use samples::Leaf;
pub use tracks::{Grouping, Track};

use super::facts::Rate;
use super::rows::{Family, Lane, Series};
use super::thinning::Stretch;
use super::{Choice, Event, Recording, Rows, Wait, WaitEnd};
use crate::Error;

/// More wait samples than this are thinned: about 10 MB of JSON.
const WAIT_BUDGET: u64 = 500_000;

const MILLISECOND: u64 = 1_000_000;

/// All its times are nanoseconds from the start of the recording.
pub struct Timeline<'a> {
    pub recording: &'a Recording,
    rows: &'a Rows,
    pub choice: Choice,
    /// The start, on perf's clock.
    pub origin: u64,
    pub end: u64,
    /// The time that one sample stands for, after thinning.
    pub interval: u64,
    /// The same as recorded, unless nothing in the text tells.
    recorded_interval: Option<u64>,
    /// How many intervals one wait sample stands for.
    pub wait_factor: u64,
    pub tracks: Vec<Track>,
}

impl<'a> Timeline<'a> {
    pub fn new(recording: &'a Recording, rows: &'a Rows) -> Result<Self, Error> {
        let choice = recording.choose(|event| event.measures_cpu_time)?;
        let (origin, last) = recording.span.unwrap_or_default();
        let mut timeline = Self {
            recording,
            rows,
            choice,
            origin,
            end: last - origin,
            interval: MILLISECOND,
            recorded_interval: None,
            wait_factor: 1,
            tracks: Vec::new(),
        };
        if recording.settings.grouping == Grouping::Cpu
            && !timeline.event().is_some_and(|e| e.tally.has_cpus)
        {
            return Err(Error::NoSamples(
                "no samples with a CPU, which `--tracks cpu` needs. Record with `--sample-cpu` or `-a`".into(),
            ));
        }
        timeline.set_intervals();
        timeline.set_end();
        timeline.tracks = timeline.lay_out_tracks();
        Ok(timeline)
    }

    /// The event that supplies the samples.
    pub fn event(&self) -> Option<&'a Event> {
        self.choice.events.first().map(|&event| self.recording.events.get(event))
    }

    fn family(&self, event: &Event) -> Option<&'a Family> {
        self.rows.families.get(event.family)
    }

    fn series(&self, lane: &'a Lane) -> impl Iterator<Item = &'a Series> + use<'a> {
        let rows = self.rows;
        lane.series.iter().map(move |&index| &rows.series[index])
    }

    /// The waits of a lane that are shown.
    fn waits(&self, lane: &'a Lane) -> impl Iterator<Item = &'a (Wait, Stretch)> + use<'a> {
        let summed = self.recording.prefers_summed_waits();
        // A wait happens on no CPU.
        let is_shown = self.recording.settings.grouping != Grouping::Cpu;
        lane.waits.iter().filter(move |(wait, _)| is_shown && wait.is_summed == summed)
    }

    fn set_intervals(&mut self) {
        let waits = self.rows.lanes.iter().flat_map(|lane| self.waits(lane));
        let bar = self.rows.wait_quota.bar;
        let waited: u128 = waits.map(|(_, stretch)| u128::from(stretch.weight(bar))).sum();

        if let Some(event) = self.event() {
            self.recorded_interval = self.recorded_interval(event).filter(|&interval| interval > 0);
            let mut interval = self.recorded_interval.unwrap_or(MILLISECOND);
            if waited > 0 && !event.measures_cpu_time {
                // The gap between rare events is too coarse a unit for waits.
                interval /= interval.div_ceil(MILLISECOND);
            }
            let factor = self.family(event).map_or(1, |family| family.samples.factor());
            self.interval = interval.saturating_mul(factor);
        }
        let budget = self
            .recording
            .settings
            .max_samples
            .map_or(WAIT_BUDGET, |limit| WAIT_BUDGET.min(limit as u64));
        let factor = (waited / u128::from(self.interval)).div_ceil(budget.into());
        self.wait_factor = factor.clamp(1, u64::MAX.into()) as u64;
    }

    fn recorded_interval(&self, event: &Event) -> Option<u64> {
        let name = event.parsed_name();
        let stated = name.term("freq").map(Rate::Hertz).or(name.term("period").map(Rate::Period));
        let tally = &event.tally;
        match self.recording.facts.rate(&event.name).or(stated) {
            _ if event.is_clock && tally.periods.is_some() => {
                Some((tally.weight / u128::from(tally.count)) as u64)
            }
            Some(Rate::Hertz(hertz)) if !event.is_tracepoint && !tally.is_trace => {
                1_000_000_000_u64.checked_div(hertz)
            }
            Some(Rate::Period(period)) if event.is_clock => Some(period),
            _ if !tally.has_times => None,
            _ => self.family(event)?.typical_gap().or(self.end.checked_div(tally.count - 1)),
        }
    }

    fn set_end(&mut self) {
        if self.recording.events.counted().any(|(_, event)| is_untimed(event)) {
            self.end =
                self.end.max(self.recording.counts.samples.saturating_mul(self.untimed_step()));
        }
        // Totals that perf gave no place in time are laid end to end.
        for lane in &self.rows.lanes {
            let unplaced = self.waits(lane).filter(|(wait, _)| wait.ending == WaitEnd::Unplaced);
            self.end =
                self.end.max(unplaced.fold(0, |sum, (wait, _)| sum.saturating_add(wait.length())));
        }
        self.end = self.end.saturating_add(self.interval);
    }

    fn untimed_step(&self) -> u64 {
        self.recorded_interval.unwrap_or(MILLISECOND)
    }

    /// Places a time on perf's clock.
    fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.origin)
    }

    /// Places a sample of `event`. Those without times are in the order of the input.
    fn place(&self, event: &Event, time: u64) -> u64 {
        if is_untimed(event) {
            time.saturating_mul(self.untimed_step())
        } else {
            self.since_start(time)
        }
    }
}

fn is_untimed(event: &Event) -> bool {
    !event.tally.has_times && !event.is_wait_time
}
