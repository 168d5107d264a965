//! Turns the periods of `cycles` into CPU time, for a profile's graph and for its weights.

use crate::model::{Event, Recording};

/// How many nanoseconds of CPU time one unit of an event's periods stands for.
///
/// A sample of the mean period stands for one [interval](Recording::interval). So at 3 GHz, a
/// sample of 1,500,000 cycles is 0.5 ms. Shares stay exactly those of the periods.
#[derive(Clone, Copy)]
pub struct CpuTimeScale(f64);

impl CpuTimeScale {
    /// One scale for all `events`. There is none unless each of them measures CPU time, has periods
    /// that are not time already, and has a known interval.
    pub fn of<'a>(recording: &Recording, events: impl Iterator<Item = &'a Event>) -> Option<Self> {
        let (mut nanoseconds, mut periods) = (0.0, 0.0);
        for event in events {
            if !event.kind.measures_cpu_time()
                || event.has_periods_of_cpu_time()
                || event.stats.is_trace
            {
                return None;
            }
            nanoseconds += event.stats.samples.count as f64 * recording.interval(event)? as f64;
            periods += event.stats.period_sum as f64;
        }
        if periods > 0.0 { Some(Self(nanoseconds / periods)) } else { None }
    }

    pub fn nanoseconds(self, periods: u64) -> u64 {
        (periods as f64 * self.0).round() as u64
    }
}
