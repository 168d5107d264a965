//! Where a profile starts and ends, and how long one sample lasts.

use super::profile_data::ProfileData;
use crate::model::{Event, Wait};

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

/// Gives the waits of one thread, in their order, a start on the axis. Those that have no time, as
/// the totals of `perf record --off-cpu` have none, are laid end to end from the start.
pub struct WaitPlacer<'a> {
    axis: &'a TimeAxis,
    untimed_end: u64,
}

impl WaitPlacer<'_> {
    /// The start of `wait`, or of a phase of it, which lasts from `start` to `end` on perf's clock.
    pub fn start_of(&mut self, wait: &Wait, start: u64, end: u64) -> u64 {
        if wait.is_timed() {
            return self.axis.since_start(start);
        }
        let earlier_end = self.untimed_end;
        self.untimed_end = earlier_end.saturating_add(end - start);
        earlier_end
    }
}

impl TimeAxis {
    pub fn new(data: &ProfileData<'_>) -> Self {
        let (origin, last) = data.recording.span.unwrap_or_default();
        let mut axis = Self {
            origin,
            end: last - origin,
            interval: DEFAULT_INTERVAL,
            untimed_step: DEFAULT_INTERVAL,
        };
        if let Some(event) = data.event() {
            axis.untimed_step = data.recorded_interval().unwrap_or(DEFAULT_INTERVAL);
            axis.interval = axis.untimed_step;
            if data.wait_time() > 0 && !event.kind.measures_cpu_time() {
                // Gecko shows a wait as one row for each interval. A rare event may come only once
                // a second, so its interval is divided until it is at most a millisecond.
                axis.interval /= axis.interval.div_ceil(DEFAULT_INTERVAL);
            }
            axis.interval = axis.interval.saturating_mul(data.thinning_factor(event));
        }
        let end =
            axis.end.max(axis.end_of_untimed_samples(data)).max(axis.end_of_untimed_waits(data));
        axis.end = end.saturating_add(axis.interval);
        axis
    }

    /// An axis for rows that have no times of their own.
    #[cfg(feature = "cli")]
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

    pub fn wait_placer(&self) -> WaitPlacer<'_> {
        WaitPlacer { axis: self, untimed_end: 0 }
    }

    fn end_of_untimed_waits(&self, data: &ProfileData<'_>) -> u64 {
        let ends = data.rows.threads.iter().map(|(thread, _)| {
            let mut placer = self.wait_placer();
            for wait in data.waits(thread) {
                placer.start_of(wait, wait.start, wait.end);
            }
            placer.untimed_end
        });
        ends.max().unwrap_or(0)
    }

    fn end_of_untimed_samples(&self, data: &ProfileData<'_>) -> u64 {
        let recording = data.recording;
        let has_any = recording.events.counted().any(|(_, event)| event.is_untimed());
        if has_any { recording.counts.samples.saturating_mul(self.untimed_step) } else { 0 }
    }
}
