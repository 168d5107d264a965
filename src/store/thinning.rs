//! Decides which rows stay under `--max-samples`, without knowing how many will come.
//!
//! Think of a knockout tournament among the rows, in their order. Of every two neighbours one wins,
//! of every two winners one wins again, and so on. The number of rounds that a row wins is its
//! survival level, and follows from its position alone.
//!
//! At first every row is kept. Whenever there are too many, the level that a row needs goes up by
//! one, which drops every second row. So early and late rows are always equally dense.

/// Holds the rows of one kind to a limit.
#[derive(Clone, Copy, Default)]
pub struct Thinner {
    kept: usize,
    /// How many halvings were done. Rows of a lower survival level are dropped.
    pub level: u8,
}

impl Thinner {
    /// Whether a new row is kept. If so, it is counted.
    pub fn admits(&mut self, survival_level: u8) -> bool {
        let is_kept = survival_level >= self.level;
        self.kept += usize::from(is_kept);
        is_kept
    }

    /// Halves the rows until they fit. `thin` drops those below a level, and counts the rest.
    pub fn enforce(&mut self, limit: Option<usize>, mut thin: impl FnMut(u8) -> usize) {
        while limit.is_some_and(|limit| self.kept > limit) {
            self.level += 1;
            self.kept = thin(self.level);
        }
    }

    /// How many rows each kept one stands for.
    pub fn factor(self) -> u64 {
        1 << self.level.min(63)
    }
}

/// The survival level of the row at `index` of a series. Of every two neighbours, a coin toss
/// decides which survives. Always taking the first would miss half of a program that alternates
/// between two things.
pub fn survival_level(series: usize, index: u64) -> u8 {
    let wins = |round: &u64| {
        let pair = index >> (round + 1);
        (index >> round) & 1 == scramble(scramble(series as u64 * 64 + round) ^ pair) & 1
    };
    (0..62).take_while(wins).count() as u8
}

/// Where a wait lies if all waits of its thread are laid end to end.
///
/// Waits are thinned by systematic sampling: a mark is set every 2^level nanoseconds along that
/// line, and a wait stays if a mark falls into it. So a wait of 2^level nanoseconds or more always
/// stays, and a shorter one with odds in proportion to its length.
#[derive(Clone, Copy)]
pub struct WaitTimeRange {
    start: u64,
    end: u64,
}

impl WaitTimeRange {
    pub fn new(thread: usize, earlier_wait_time: u64, length: u64) -> Self {
        // Each thread gets its own offset. Otherwise thinning would drop the waits of all
        // short-lived threads together.
        let start = (scramble(thread as u64) >> 16).saturating_add(earlier_wait_time);
        Self { start, end: start.saturating_add(length) }
    }

    pub fn survival_level(self) -> u8 {
        (self.start ^ self.end).checked_ilog2().unwrap_or(0) as u8
    }

    /// The wait time that it stands for after `level` halvings: 2^level for each mark in it.
    pub fn weight(self, level: u8) -> u64 {
        ((self.end >> level) - (self.start >> level)) << level
    }
}

/// A pseudo-random number made from `value`, by the finaliser of SplitMix64. It has no seed, because
/// the same input must always give the same output.
pub fn scramble(mut value: u64) -> u64 {
    value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_keeps_exactly_one_row() {
        for group in 0..50 {
            let rows = group * 16..(group + 1) * 16;
            assert_eq!(rows.filter(|&index| survival_level(3, index) >= 4).count(), 1);
        }
    }
}
