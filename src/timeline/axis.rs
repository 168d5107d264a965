//! Where a profile starts and ends, and how long one sample lasts.

use super::profile_data::ProfileData;
use crate::model::Event;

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
    /// The time between two samples of text that has no times.
    untimed_step: u64,
}

impl TimeAxis {
    pub fn new(data: &ProfileData<'_>) -> Self {
        let (origin, last) = data.recording.span.unwrap_or_default();
        let interval = data.recorded_interval().unwrap_or(DEFAULT_INTERVAL);
        let mut axis = Self::of_length(origin, last - origin, interval);
        if let Some(event) = data.event() {
            if data.wait_time() > 0 && !event.kind.measures_cpu_time() {
                // Gecko shows a wait as one row for each interval. A rare event may come only once
                // a second, so its interval is divided until it is at most a millisecond.
                axis.interval /= axis.interval.div_ceil(DEFAULT_INTERVAL);
            }
            axis.interval = axis.interval.saturating_mul(data.thinning_factor(event));
        }
        let recording = data.recording;
        if recording.events.counted().any(|(_, event)| event.is_untimed()) {
            axis.end = axis.end.max(recording.counts.samples.saturating_mul(axis.untimed_step));
        }
        axis.end = axis.end.max(end_of_untimed_waits(data)).saturating_add(axis.interval);
        axis
    }

    pub fn of_length(origin: u64, end: u64, interval: u64) -> Self {
        Self { origin, end, interval, untimed_step: interval }
    }

    /// Converts a `time` on perf's clock.
    pub fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.origin)
    }

    /// When a sample of `event` was taken. If the text has no times, `time` is the sample's number in
    /// the input, and the samples are spaced evenly.
    pub fn sample_time(&self, event: &Event, time: u64) -> u64 {
        if event.is_untimed() {
            time.saturating_mul(self.untimed_step)
        } else {
            self.since_start(time)
        }
    }
}

/// Waits without a time, such as the totals of `perf record --off-cpu`, are laid end to end.
fn end_of_untimed_waits(data: &ProfileData<'_>) -> u64 {
    let ends = data.rows.threads.iter().map(|(thread, _)| {
        let untimed = data.waits(thread).filter(|wait| !wait.is_timed());
        untimed.map(|wait| wait.length()).fold(0, u64::saturating_add)
    });
    ends.max().unwrap_or(0)
}
