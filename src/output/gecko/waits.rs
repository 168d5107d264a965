//! Waits as samples. Gecko has no weights, so a wait is a row repeated for each interval.

use crate::output::viewer::fill_gaps;
use crate::timeline::{SampleRow, ThreadSamples, TimeAxis, Timeline};

/// The most wait samples in a profile: about 10 MB of JSON.
const WAIT_BUDGET: u64 = 500_000;

/// Makes one row for each step of wait time.
#[derive(Clone, Copy)]
pub struct WaitSampler {
    /// How many intervals a step is. It is above 1 where the rows would exceed the budget.
    pub factor: u64,
    /// The wait time that one row stands for.
    pub step: u64,
}

impl WaitSampler {
    pub fn new(timeline: &Timeline<'_>) -> Self {
        let Timeline { content, axis, .. } = timeline;
        let budget =
            content.settings.max_samples.map_or(WAIT_BUDGET, |limit| WAIT_BUDGET.min(limit as u64));
        let factor = (content.wait_time() / u128::from(axis.interval)).div_ceil(budget.into());
        let factor = factor.clamp(1, u64::MAX.into()) as u64;
        Self { factor, step: axis.interval.saturating_mul(factor) }
    }

    /// The rows for one thread's waits.
    pub fn rows(self, thread: &ThreadSamples, axis: &TimeAxis) -> Vec<SampleRow> {
        // What is left of a step counts towards the next wait, even another thread's, so short waits
        // add up however many threads have them.
        let mut carried = thread
            .earlier_wait_time
            .map(|earlier| ((earlier + u128::from(self.step / 2)) % u128::from(self.step)) as u64);
        let (mut timed, mut untimed) = (Vec::new(), Vec::new());
        for wait in &thread.waits {
            let total = carried[wait.frame as usize].saturating_add(wait.weight);
            carried[wait.frame as usize] = total % self.step;
            let count = total / self.step;
            let length = wait.length / count.max(1);
            let rows = if wait.is_timed { &mut timed } else { &mut untimed };
            rows.extend((0..count).map(|index| SampleRow {
                time: wait.start.saturating_add(index * length),
                stack: Some(wait.stack),
                wait_frame: Some(wait.frame),
                weight: self.step,
                cpu_time: 0,
                length: Some(length),
            }));
        }
        if !untimed.is_empty() {
            fill_gaps(&thread.samples, &mut untimed, self.step, axis);
            timed.append(&mut untimed);
        }
        timed
    }
}
