//! What the times between a thread's samples tell: the sampling interval, and the CPU's clock rate.

use std::ops::RangeInclusive;

/// The most gaps that are remembered.
const GAPS_KEPT: usize = 4096;

/// The clock rates of CPUs at work, in GHz, which is cycles in a nanosecond. A lower rate between
/// two samples means that the thread slept. A server at a third of its load looks just like a CPU
/// of a third of the speed, and is far more common.
const CLOCK_RATES: RangeInclusive<f64> = 1.5..=6.0;

/// Assumed if no thread ever ran from one sample to the next. It is within a factor of two of all
/// [`CLOCK_RATES`].
const USUAL_CLOCK_RATE: f64 = 3.0;

/// Timers jitter, so in a recording of a thread that always sleeps, one or two gaps can look like
/// work. A clock rate needs this many gaps, or half of all that there are.
const LEAST_GAPS_AT_WORK: usize = 10;

/// A sample of the gaps, spread evenly over the recording. Whenever it is full, every second gap is
/// dropped, and from then on half as many are taken.
#[derive(Default)]
pub struct Gaps {
    /// The nanoseconds of each, and the events that were counted in it.
    kept: Vec<(u64, u64)>,
    count: u64,
    /// One gap in 2^halvings is kept.
    halvings: u32,
}

impl Gaps {
    /// Takes a gap that is not empty, and the `periods` of the samples at its two ends.
    ///
    /// Some kernels give a sample the period that it ends, and some the one that it starts. While
    /// perf tunes the period, those differ up to twentyfold. The lesser is never too many.
    pub fn add(&mut self, nanoseconds: u64, periods: [u64; 2]) {
        if self.count.trailing_zeros() >= self.halvings {
            self.kept.push((nanoseconds, periods[0].min(periods[1])));
        }
        self.count += 1;
        if self.kept.len() == GAPS_KEPT {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }

    pub fn median(&self) -> Option<u64> {
        let mut gaps: Vec<_> = self.kept.iter().map(|&(nanoseconds, _)| nanoseconds).collect();
        gaps.sort_unstable();
        gaps.get(gaps.len().saturating_sub(1) / 2).copied()
    }

    /// The cycles in a nanosecond of CPU time, if the periods are cycles. A brief sleep lowers the
    /// rate in its gap, and nothing raises it. So this is the upper quartile, and not the median.
    pub fn clock_rate(&self) -> f64 {
        let rates =
            self.kept.iter().map(|&(nanoseconds, cycles)| cycles as f64 / nanoseconds as f64);
        let mut rates: Vec<_> = rates.filter(|rate| CLOCK_RATES.contains(rate)).collect();
        if rates.len() < LEAST_GAPS_AT_WORK.min(self.kept.len() / 2) {
            return USUAL_CLOCK_RATE;
        }
        rates.sort_unstable_by(f64::total_cmp);
        rates.get(rates.len() * 3 / 4).copied().unwrap_or(USUAL_CLOCK_RATE)
    }
}
