//! Times as reports show them, and the values of `--time` that select them.

use crate::model::Recording;

/// Counts times from the earliest in the input, as `--time +` does.
#[derive(Clone, Copy)]
pub struct ShownTimes {
    /// The earliest time, on the shared clock.
    zero: u64,
    /// The first time in the input, from which the slices of the timeline count.
    start_time: u64,
    /// Set if `--time +` cannot count from `zero`, because that comes late in an input that can be
    /// read only once. It is `zero` as perf printed it.
    printed_zero: Option<u64>,
}

impl ShownTimes {
    pub fn new(recording: &Recording, can_read_again: bool) -> Self {
        let start_time = recording.start_time.unwrap_or(0);
        let zero = recording.earliest_time().unwrap_or(start_time);
        let mut printed_zero = None;
        if zero < start_time && !can_read_again {
            let first = recording.captures().iter().find(|it| it.earliest_time == Some(zero));
            let offset = first.and_then(|capture| capture.clock_offset).unwrap_or(0);
            printed_zero = u64::try_from(i128::from(zero) - offset).ok();
        }
        Self { zero, start_time, printed_zero }
    }

    /// Converts a time on the shared clock.
    pub fn of(self, time: u64) -> u64 {
        time.saturating_sub(self.zero)
    }

    /// Converts the edge of a slice.
    pub fn of_slice(self, time: i64) -> u64 {
        self.of(self.start_time.saturating_add_signed(time))
    }

    /// The value of `--time` that selects all from `start` to `end`, which are shown times. They
    /// are rounded outwards to milliseconds, or finer if they are less than 10 ms apart.
    pub fn time_option(self, start: u64, end: u64) -> String {
        let step = 10_u64.pow((end.saturating_sub(start) / 10).max(1).ilog10().min(6));
        let (sign, zero) = self.printed_zero.map_or(("+", 0), |zero| ("", zero));
        let start = start.saturating_add(zero) / step * step;
        let end = end.saturating_add(zero).div_ceil(step).saturating_mul(step);
        format!("{sign}{},{sign}{}", seconds(start), seconds(end))
    }
}

/// `1.25` for 1,250,000,000 ns.
fn seconds(nanoseconds: u64) -> String {
    let digits = format!("{}.{:09}", nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
    digits.trim_end_matches('0').trim_end_matches('.').into()
}

impl Recording {
    /// The earliest time in the input. It lies before `start_time` if the input is out of order.
    pub fn earliest_time(&self) -> Option<u64> {
        self.captures().iter().filter_map(|capture| capture.earliest_time).min()
    }

    /// Nanoseconds from `start_time`. Unsorted text can have earlier times.
    pub fn since_start(&self, time: u64) -> i64 {
        let difference = i128::from(time) - i128::from(self.start_time.unwrap_or(0));
        difference.clamp((i64::MIN / 2).into(), (i64::MAX / 2).into()) as i64
    }
}
