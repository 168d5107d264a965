//! Waits as samples. Gecko has no weights, so a wait is a row repeated for each interval.

use crate::timeline::{SampleRow, ThreadSamples, TimeAxis, Timeline};

/// The most wait samples in a profile: about 10 MB of JSON.
const WAIT_BUDGET: u64 = 500_000;

/// The wait time that one row stands for.
#[derive(Clone, Copy)]
pub struct WaitStep {
    /// In intervals. It is above 1 where the rows would exceed the budget.
    pub factor: u64,
    /// In nanoseconds.
    pub length: u64,
}

impl WaitStep {
    pub fn new(timeline: &Timeline<'_>) -> Self {
        let Timeline { data, axis, .. } = timeline;
        let budget =
            data.settings.max_samples.map_or(WAIT_BUDGET, |limit| WAIT_BUDGET.min(limit as u64));
        let factor = (data.wait_time() / u128::from(axis.interval)).div_ceil(budget.into());
        let factor = factor.clamp(1, u64::MAX.into()) as u64;
        Self { factor, length: axis.interval.saturating_mul(factor) }
    }
}

/// Makes one row for each step of wait time.
///
/// What is left of a step is carried to the next wait, even another thread's. So a thousand threads
/// that each wait for a tenth of a step get a hundred rows, and not none.
pub struct WaitSampler {
    pub step: WaitStep,
    /// By thread, the blocked and the runnable time that earlier threads carry to it. It is worked
    /// out beforehand, because the tracks are written in parallel.
    carried: Vec<[u64; 2]>,
}

impl WaitSampler {
    pub fn new(timeline: &Timeline<'_>) -> Self {
        let (data, step) = (&timeline.data, WaitStep::new(timeline));
        // Starting at half a step rounds the total to the nearest number of rows.
        let mut sums = [u128::from(step.length / 2); 2];
        let mut carried = Vec::new();
        for (thread, _) in data.rows.threads.iter() {
            carried.push(sums.map(|sum| (sum % u128::from(step.length)) as u64));
            for (_, phase, weight) in data.wait_phases(thread) {
                sums[phase.frame as usize] += u128::from(weight);
            }
        }
        Self { step, carried }
    }

    /// The rows for one thread's waits.
    pub fn rows(&self, thread: &ThreadSamples, axis: &TimeAxis) -> Vec<SampleRow> {
        let step = self.step.length;
        let mut carried = self.carried.get(thread.id.index()).copied().unwrap_or_default();
        let (mut timed, mut untimed) = (Vec::new(), Vec::new());
        for wait in &thread.waits {
            let total = carried[wait.frame as usize].saturating_add(wait.weight);
            carried[wait.frame as usize] = total % step;
            let count = total / step;
            let length = wait.length / count.max(1);
            let rows = if wait.is_timed { &mut timed } else { &mut untimed };
            rows.extend((0..count).map(|index| SampleRow {
                time: wait.start.saturating_add(index * length),
                stack: Some(wait.stack),
                wait_frame: Some(wait.frame),
                weight: step,
                cpu_time: 0,
                length: Some(length),
            }));
        }
        if !untimed.is_empty() {
            fill_gaps(&thread.samples, &mut untimed, step, axis);
            timed.append(&mut untimed);
        }
        timed
    }
}

/// Moves `untimed` rows, each `step` long, to the times at which their thread has no `samples`.
///
/// These rows come from the totals of `perf record --off-cpu`. Laid over the samples, they would
/// hide the thread's work in the CPU graph and in the stack chart.
fn fill_gaps(samples: &[SampleRow], untimed: &mut [SampleRow], step: u64, axis: &TimeAxis) {
    let mut busy: Vec<_> = samples.iter().map(|row| row.time).collect();
    busy.sort_unstable();
    let (mut busy, mut time) = (busy.into_iter().peekable(), 0_u64);
    for row in untimed {
        while let Some(sample) = busy.next_if(|&next| next < time.saturating_add(axis.interval)) {
            time = time.max(sample.saturating_add(axis.interval));
        }
        row.time = time.min(axis.end - axis.interval);
        time = time.saturating_add(step);
    }
}
