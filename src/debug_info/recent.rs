//! Remembers each thread's latest call chain, to spare most frames their lookup.
//!
//! A thread's consecutive chains mostly have the same callers, and differ only near the leaf. The
//! frames that those callers were expanded to are then copied instead of being looked up again.

use crate::record::{RawFrame, Sample};

/// Threads share this many slots, by their ids.
const SLOTS: usize = 64;

#[derive(Default)]
pub struct RecentChains {
    slots: Vec<RecentChain>,
    /// Counts the calls of [`Self::forget`]. A chain of an earlier generation is stale.
    generation: u64,
}

/// A call chain as it was printed and as it was expanded, leaf first.
#[derive(Default)]
pub struct RecentChain {
    generation: u64,
    pid: Option<i32>,
    event: Vec<u8>,
    printed: Vec<RawFrame>,
    expanded: Vec<RawFrame>,
    /// For the outermost printed frames, as far as they may be copied: `lengths[i]` is how many
    /// frames the `i + 1` outermost were expanded to.
    lengths: Vec<usize>,
}

impl RecentChains {
    /// This is due whenever a frame may come to mean something else, as after a new memory map.
    pub fn forget(&mut self) {
        self.generation += 1;
    }

    /// The chain to go by for `sample`. It offers nothing to copy if there is none.
    pub fn of(&mut self, sample: &Sample<'_>) -> &mut RecentChain {
        self.slots.resize_with(SLOTS, RecentChain::default);
        let chain = &mut self.slots[sample.tid().unwrap_or(0).unsigned_abs() as usize % SLOTS];
        if (chain.generation, chain.pid) != (self.generation, sample.pid())
            || chain.event != sample.event
        {
            (chain.generation, chain.pid) = (self.generation, sample.pid());
            sample.event.clone_into(&mut chain.event);
            chain.lengths.clear();
        }
        chain
    }
}

impl RecentChain {
    /// Gives how many of the outermost frames of `next` need no lookup.
    ///
    /// What a frame's address means depends on the frame that it called. So the innermost of the
    /// frames that both chains have is not among them.
    pub fn match_callers(&mut self, next: &[RawFrame]) -> usize {
        let pairs = self.printed.iter().rev().zip(next.iter().rev());
        let shared = pairs.take_while(|(old, new)| old == new).count();
        self.lengths.truncate(shared.saturating_sub(1));
        self.lengths.len()
    }

    /// Appends the expansions of the matched callers to `expanded`, and remembers the new chain.
    ///
    /// `copyable_starts` is for the last printed frames that were looked up, as far as they may be
    /// copied next time: where in `expanded` each one's frames start.
    pub fn complete(
        &mut self,
        printed: &[RawFrame],
        expanded: &mut Vec<RawFrame>,
        copyable_starts: &[usize],
    ) {
        let copied = self.lengths.last().copied().unwrap_or(0);
        expanded.extend_from_slice(&self.expanded[self.expanded.len() - copied..]);
        self.lengths.extend(copyable_starts.iter().rev().map(|start| expanded.len() - start));
        printed.clone_into(&mut self.printed);
        expanded.clone_into(&mut self.expanded);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{FrameLineKind, Location, SymbolTable};

    #[test]
    fn copied_callers_give_the_same_chain_as_lookups() {
        let mut symbols = SymbolTable::default();
        let mut frame = |digit: u8| {
            let address = u64::from(digit - b'0');
            let location =
                Location { address, symbol: b"f", offset: None, dso: b"", inlined: false };
            symbols.raw_frame(location, FrameLineKind::Callchain)
        };
        // The frame `n` expands to `n` frames, and `2` may not be copied.
        let expand = |frame: &RawFrame| vec![*frame; frame.address as usize];
        let mut recent = RecentChain::default();
        for (digits, copied) in [("13345", 0), ("43345", 3), ("12345", 2), ("12345", 3), ("5", 0)] {
            let printed: Vec<_> = digits.bytes().map(&mut frame).collect();
            assert_eq!(recent.match_callers(&printed), copied, "{digits}");
            let (mut expanded, mut starts) = (Vec::new(), Vec::new());
            for frame in &printed[..printed.len() - copied] {
                starts.push(expanded.len());
                if frame.address == 2 {
                    starts.clear();
                }
                expanded.extend(expand(frame));
            }
            recent.complete(&printed, &mut expanded, &starts);
            assert_eq!(expanded, printed.iter().flat_map(expand).collect::<Vec<_>>());
        }
    }
}
