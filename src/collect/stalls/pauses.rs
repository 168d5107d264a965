//! The longest pauses of a thread, in bounded memory.

use crate::model::Wait;

/// A shorter pause is only counted. It is too short to be a stall, or to excuse one.
const SHORTEST_KEPT_NS: u64 = 10_000_000;

/// How many pauses a log keeps.
pub const PAUSES_KEPT: usize = 32;

/// A time in which a thread, or a whole pool of them, did nothing.
#[derive(Clone, Copy)]
pub struct Pause {
    pub start: u64,
    pub end: u64,
    /// The log's [`PauseLog::activity`] when the pause began.
    pub activity_before: u64,
    /// How many samples the other threads of the pool had during the pause.
    pub pool_samples: u64,
    /// The wait whose blocked phase this is. `None` for a gap between two samples.
    pub wait: Option<Wait>,
}

#[derive(Default)]
pub struct PauseLog {
    /// The first and the last time at which the thread was seen running.
    pub first: u64,
    pub last: u64,
    /// A rough count of the work done so far. A log of gaps counts 1 for each sample. A log of waits
    /// counts 1 for each wait, and 1 for each millisecond that the thread ran between them.
    pub activity: u64,
    /// The number of pauses, kept or not.
    count: u64,
    /// The longest first.
    pub longest: Vec<Pause>,
}

impl Pause {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    /// Whether this pause takes up more than half of `other`.
    pub fn covers_most_of(&self, other: &Self) -> bool {
        let overlap = self.end.min(other.end).saturating_sub(self.start.max(other.start));
        overlap > other.length() / 2
    }
}

impl PauseLog {
    pub fn is_empty(&self) -> bool {
        self.activity == 0
    }

    pub fn lifetime(&self) -> u64 {
        self.last.saturating_sub(self.first)
    }

    pub fn add(&mut self, pause: Pause) {
        self.count += 1;
        if pause.length() >= SHORTEST_KEPT_NS {
            let rank = self.longest.partition_point(|kept| kept.length() >= pause.length());
            if rank < PAUSES_KEPT {
                self.longest.truncate(PAUSES_KEPT - 1);
                self.longest.insert(rank, pause);
            }
        }
    }

    /// Takes a sample. The gap since the previous one is a pause, unless records were lost in it.
    pub fn add_sample(&mut self, time: u64, pool_samples: u64, latest_loss: u64) {
        if self.is_empty() {
            (self.first, self.last) = (time, time);
        } else if time < self.last {
            // The text is not in order of time, so what looked like a gap may not be one.
            self.first = self.first.min(time);
            self.longest.retain(|pause| time <= pause.start || pause.end <= time);
        } else {
            let (start, activity_before) = (self.last, self.activity);
            if start >= latest_loss {
                self.add(Pause { start, end: time, activity_before, pool_samples, wait: None });
            }
            self.last = time;
        }
        self.activity += 1;
    }

    /// The 99th percentile of the pauses. The three longest are always set aside, so that a thread
    /// with few pauses can have a stall too. It is 0 if the percentile is too short to be kept.
    pub fn usual_pause(&self) -> u64 {
        let set_aside = (self.count / 100).clamp(3, PAUSES_KEPT as u64 - 1);
        self.longest.get(set_aside as usize).map_or(0, Pause::length)
    }

    /// The kept pause that takes up most of `other`.
    pub fn pause_during(&self, other: &Pause) -> Option<&Pause> {
        self.longest.iter().find(|pause| pause.covers_most_of(other))
    }
}
