//! A shortcut: finds runs of frame lines that repeat earlier lines of the same block.
//!
//! Call chains mostly end in the same callers as a recent one did. As in LZ77 compression, a small
//! hash table remembers where each frame's address was last seen, and the text from there on is
//! compared with the text at hand. All lines that match are known without being split, hashed or
//! looked up. On recordings of Java and Node that is four lines in five.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

/// A block has about a thousand distinct frames.
const SLOTS: usize = 4096;

/// For each hash of a frame's start, the index of the latest line in the block that had it.
pub struct Repeats(Box<[u32; SLOTS]>);

impl Default for Repeats {
    fn default() -> Self {
        Self(Box::new([u32::MAX; SLOTS]))
    }
}

impl Repeats {
    /// The earlier lines that the next lines of `block` repeat byte for byte; often none.
    ///
    /// `starts` has the offset of each line so far, and last that of the next line. The run ends
    /// before any line for which `is_frame` is false.
    #[inline]
    pub fn find(
        &mut self,
        block: &[u8],
        starts: &[u32],
        is_frame: impl Fn(usize) -> bool,
    ) -> Range<usize> {
        let next = starts.len() - 1;
        let rest = &block[starts[next] as usize..];
        let Some([b'\t', head @ ..]) = rest.first_chunk::<25>() else { return 0..0 };
        // These are the low digits of the address, and the first letters of the symbol.
        let key = u128::from_le_bytes(*head.last_chunk().unwrap_or(&[0; 16]));
        let slot = &mut self.0[FixedState::default().hash_one(key) as usize % SLOTS];
        // What an earlier block has left in the table is as harmless as a collision.
        let first = std::mem::replace(slot, next as u32) as usize;
        if first >= next {
            return 0..0;
        }
        // The match must end before the next line, or it would be compared again and again.
        let earlier = &block[starts[first] as usize..starts[next] as usize];
        let match_end = starts[first] + common_length(earlier, rest) as u32;
        let repeated =
            (first..next).take_while(|&line| starts[line + 1] <= match_end && is_frame(line));
        first..first + repeated.count()
    }
}

/// How many bytes the two texts have in common at their start. The last 31 may be missed.
fn common_length(one: &[u8], other: &[u8]) -> usize {
    const STEP: usize = 32;
    let (one, other) = (one.as_chunks::<STEP>().0, other.as_chunks::<STEP>().0);
    let equal = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let Some((one, other)) = one.get(equal).zip(other.get(equal)) else { return equal * STEP };
    let words = one.as_chunks().0.iter().zip(other.as_chunks().0);
    let mut length = equal * STEP;
    for (&one, &other) in words {
        let difference = u128::from_le_bytes(one) ^ u128::from_le_bytes(other);
        length += difference.trailing_zeros() as usize / 8;
        if difference != 0 {
            break;
        }
    }
    length
}
