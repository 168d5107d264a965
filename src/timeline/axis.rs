//! Where a profile starts and ends, and how long one sample lasts.

use super::content::Content;
use crate::model::{Event, EventKind, Rate, WaitEnd};

/// The interval where nothing in the text tells one.
const DEFAULT_INTERVAL: u64 = 1_000_000;

/// Turns times on perf's clock into nanoseconds from the start of the profile.
pub struct TimeAxis {
    /// The start, on perf's clock.
    pub origin: u64,
    /// The end, counted from the start.
    pub end: u64,
    /// The time that one row stands for, after thinning.
    pub interval: u64,
    /// The time between two samples as they were recorded, if the text tells.
    pub recorded_interval: Option<u64>,
}

impl TimeAxis {
    pub fn new(content: &Content<'_>) -> Self {
        let (origin, last) = content.recording.span.unwrap_or_default();
        let mut axis = Self {
            origin,
            end: last - origin,
            interval: DEFAULT_INTERVAL,
            recorded_interval: None,
        };
        if let Some(event) = content.event() {
            axis.recorded_interval =
                recorded_interval(content, event, axis.end).filter(|&ns| ns > 0);
            axis.interval = axis.untimed_step();
            if content.wait_time() > 0 && !event.kind.measures_cpu_time() {
                // The gap between rare events is too coarse a unit for waits.
                axis.interval /= axis.interval.div_ceil(DEFAULT_INTERVAL);
            }
            axis.interval = axis.interval.saturating_mul(content.thinning_factor(event));
        }
        let end =
            axis.end.max(axis.end_of_untimed_samples(content)).max(end_of_untimed_waits(content));
        axis.end = end.saturating_add(axis.interval);
        axis
    }

    /// Places a time on perf's clock.
    pub fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.origin)
    }

    /// Places a sample of `event`. Those without times are in the order of the input.
    pub fn place(&self, event: &Event, time: u64) -> u64 {
        match event.is_untimed() {
            true => time.saturating_mul(self.untimed_step()),
            false => self.since_start(time),
        }
    }

    fn untimed_step(&self) -> u64 {
        self.recorded_interval.unwrap_or(DEFAULT_INTERVAL)
    }

    fn end_of_untimed_samples(&self, content: &Content<'_>) -> u64 {
        let recording = content.recording;
        let has_any = recording.events.counted().any(|(_, event)| event.is_untimed());
        if has_any { recording.counts.samples.saturating_mul(self.untimed_step()) } else { 0 }
    }
}

/// A thread's waits that have no place in time are laid end to end.
fn end_of_untimed_waits(content: &Content<'_>) -> u64 {
    let ends = content.rows.threads.iter().map(|(_, thread)| {
        let untimed =
            content.waits(thread).filter(|(wait, _)| wait.ending == WaitEnd::DurationOnly);
        untimed.fold(0_u64, |sum, (wait, _)| sum.saturating_add(wait.length()))
    });
    ends.max().unwrap_or(0)
}

/// The clock's period, else the stated rate, else the median gap between a thread's samples.
fn recorded_interval(content: &Content<'_>, event: &Event, duration: u64) -> Option<u64> {
    let name = event.parsed_name();
    let in_name = name.term("freq").map(Rate::Hertz).or(name.term("period").map(Rate::Period));
    let (stats, is_clock) = (&event.stats, event.kind == EventKind::Clock);
    match content.recording.header.rate(&event.name).or(in_name) {
        _ if is_clock && stats.periods.is_some() => {
            Some((stats.period_sum / u128::from(stats.samples.count)) as u64)
        }
        Some(Rate::Hertz(hertz)) if !event.kind.is_tracepoint() && !stats.is_trace => {
            1_000_000_000_u64.checked_div(hertz)
        }
        Some(Rate::Period(period)) if is_clock => Some(period),
        _ if !stats.has_times => None,
        _ => content
            .rows
            .base_event(event)?
            .gaps
            .median()
            .or(duration.checked_div(stats.samples.count - 1)),
    }
}
