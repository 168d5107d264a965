//! Estimates the median time between two samples of one thread.

/// The most gaps that are remembered.
const GAPS_KEPT: usize = 4096;

/// A sample of the gaps, spread evenly over the recording. Whenever it is full, every second gap is
/// dropped, and from then on half as many are taken.
#[derive(Default)]
pub struct Gaps {
    kept: Vec<u64>,
    count: u64,
    /// One gap in 2^halvings is kept.
    halvings: u32,
}

impl Gaps {
    pub fn add(&mut self, gap: u64) {
        if self.count.trailing_zeros() >= self.halvings {
            self.kept.push(gap);
        }
        self.count += 1;
        if self.kept.len() == GAPS_KEPT {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }

    pub fn median(&self) -> Option<u64> {
        let mut gaps = self.kept.clone();
        gaps.sort_unstable();
        gaps.get(gaps.len().saturating_sub(1) / 2).copied()
    }
}
