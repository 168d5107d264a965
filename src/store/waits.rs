//! The waits of one thread that are kept for a profile.

use super::thinning::WaitTimeRange;
use crate::model::{StackId, ThreadId, Wait};

/// A thread's waits from one source.
#[derive(Default)]
pub struct KeptWaits {
    kept: Vec<(Wait, WaitTimeRange)>,
    /// The wait that would survive the most thinning. It stands for all if none is kept.
    last_survivor: Option<(Wait, u8)>,
    /// The length of all waits, kept or not.
    pub time: u64,
}

impl KeptWaits {
    /// Adds a wait. `admits` says whether one of its survival level is kept.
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

    /// Waits with the time that each stands for after `level` halvings. These add up to `time`.
    pub fn weighted(&self, level: u8) -> impl Iterator<Item = (&Wait, u64)> {
        let estimates =
            self.kept.iter().map(move |(wait, range)| (wait, u128::from(range.weight(level))));
        let estimated: u128 = estimates.clone().map(|(_, weight)| weight).sum();
        let scaled = estimates.scan((0, 0), move |(sum, given), (wait, weight)| {
            *sum += weight;
            let due = sum.saturating_mul(self.time.into()).checked_div(estimated)? as u64;
            Some((wait, due.saturating_sub(std::mem::replace(given, due))))
        });
        let stand_in = self.last_survivor.as_ref().filter(|_| estimated == 0);
        scaled.chain(stand_in.map(|(wait, _)| (wait, self.time)))
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let kept = self.kept.iter_mut().map(|(wait, _)| wait);
        kept.chain(self.last_survivor.as_mut().map(|(wait, _)| wait)).flat_map(Wait::stacks_mut)
    }
}
