//! The waits of one thread that are kept for a profile.
//!
//! Without `--max-samples` that is all of them. With it, `thinning` drops short waits, and those
//! that stay stand for the dropped ones too, so that the thread's time off the CPU stays the same.

use super::thinning::WaitTimeRange;
use crate::model::{StackId, ThreadId, Wait};

/// A thread's waits from one source: the scheduler's events, or samples that state their length.
#[derive(Default)]
pub struct KeptWaits {
    kept: Vec<(Wait, WaitTimeRange)>,
    /// The wait that would survive the most thinning. It stands for all if none is kept.
    last_survivor: Option<(Wait, u8)>,
    /// The length of all waits, kept or not.
    pub time: u64,
}

impl KeptWaits {
    /// Adds a wait. `admits` is given its survival level, and says whether such a wait is kept.
    pub fn add(&mut self, thread: ThreadId, wait: Wait, admits: impl FnOnce(u8) -> bool) {
        let range = WaitTimeRange::new(thread.index(), self.time, wait.length());
        self.time = self.time.saturating_add(wait.length());
        let level = range.survival_level();
        if wait.length() > 0 && self.last_survivor.is_none_or(|(_, highest)| level > highest) {
            self.last_survivor = Some((wait, level));
        }
        if admits(level) {
            self.kept.push((wait, range));
        }
    }

    /// Drops the waits that do not survive `level`, and gives the number of those that do.
    pub fn thin(&mut self, level: u8) -> usize {
        self.kept.retain(|(_, range)| range.survival_level() >= level);
        self.kept.len()
    }

    pub fn kept(&self) -> impl Iterator<Item = &Wait> {
        self.kept.iter().map(|(wait, _)| wait)
    }

    /// The kept waits, each with the time that it stands for after `level` halvings.
    ///
    /// Thinning gives only an estimate for each wait, so the estimates are scaled to add up to
    /// `time` exactly. The running sum is what gets rounded, so that rounding errors do not add up.
    pub fn weighted(&self, level: u8) -> impl Iterator<Item = (&Wait, u64)> {
        let estimates =
            self.kept.iter().map(move |(wait, range)| (wait, u128::from(range.weight(level))));
        let all_estimates: u128 = estimates.clone().map(|(_, estimate)| estimate).sum();
        let (mut estimated_so_far, mut given_so_far) = (0_u128, 0_u64);
        let scaled = estimates.map_while(move |(wait, estimate)| {
            estimated_so_far += estimate;
            let due =
                estimated_so_far.saturating_mul(self.time.into()).checked_div(all_estimates)?;
            let time = (due as u64).saturating_sub(given_so_far);
            given_so_far = due as u64;
            Some((wait, time))
        });
        let stand_in = match &self.last_survivor {
            Some((wait, _)) if all_estimates == 0 => Some((wait, self.time)),
            _ => None,
        };
        scaled.chain(stand_in)
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let kept = self.kept.iter_mut().map(|(wait, _)| wait);
        kept.chain(self.last_survivor.as_mut().map(|(wait, _)| wait)).flat_map(Wait::stacks_mut)
    }
}
