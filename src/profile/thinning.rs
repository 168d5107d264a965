//! Decides which rows stay under `--max-samples`.
//!
//! Each row is given the number of halvings that it survives. When too many are kept, the bar is
//! raised by one. So old and new rows are always equally dense, without knowing how many will come.

/// Holds the rows of one kind to a limit.
#[derive(Clone, Copy, Default)]
pub struct Quota {
    kept: usize,
    /// Rows of a lower rank are dropped.
    pub bar: u8,
}

impl Quota {
    pub fn admits(&mut self, rank: u8) -> bool {
        self.kept += usize::from(rank >= self.bar);
        rank >= self.bar
    }

    /// Raises the bar until the rows fit. `thin` drops those below it and counts the rest.
    pub fn enforce(&mut self, limit: Option<usize>, mut thin: impl FnMut(u8) -> usize) {
        while limit.is_some_and(|limit| self.kept > limit) {
            self.bar += 1;
            self.kept = thin(self.bar);
        }
    }

    /// How many rows each kept one stands for.
    pub fn factor(self) -> u64 {
        1 << self.bar.min(63)
    }
}

/// The rank of a series' row: of every two neighbours, one is ranked higher, by a coin toss.
/// Always taking the first would lock onto a program that alternates between two things.
pub fn rank(series: usize, index: u64) -> u8 {
    let wins = |round: &u64| {
        let pair = index >> (round + 1);
        (index >> round) & 1 == scramble(scramble(series as u64 * 64 + round) ^ pair) & 1
    };
    (0..62).take_while(wins).count() as u8
}

/// A wait as a stretch of its thread's total waiting time. It survives as long as it covers a
/// multiple of 2^bar, so long waits stay and short ones stay in proportion to their length.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: u64,
    pub end: u64,
}

impl Stretch {
    /// Threads start at unrelated points, or all brief ones would share one fate.
    pub fn origin(thread: usize) -> u64 {
        scramble(thread as u64) >> 16
    }

    pub fn rank(self) -> u8 {
        (self.start ^ self.end).checked_ilog2().unwrap_or(0) as u8
    }

    /// The waiting time that it stands for.
    pub fn weight(self, bar: u8) -> u64 {
        ((self.end >> bar) - (self.start >> bar)) << bar
    }
}

/// The finaliser of SplitMix64. Fixed, because the same input must give the same bytes.
fn scramble(mut value: u64) -> u64 {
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
            assert_eq!(rows.filter(|&index| rank(3, index) >= 4).count(), 1);
        }
    }
}
