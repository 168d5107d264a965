//! Splits a block into lines, and notices the runs of frames that repeat earlier ones.
//!
//! Call chains mostly end in the same callers as a recent one did. As in LZ77 compression, a small
//! hash table remembers where each frame's address was last seen, and the text from there on is
//! compared with the text at hand. All lines that match are known without being searched for their
//! ends, hashed or looked up. On recordings of Java and Node, that is four lines in five, and
//! without this a conversion takes 1.13 times the CPU time.

use std::hash::BuildHasher;
use std::mem::replace;
use std::ops::Range;

use foldhash::fast::FixedState;
use memchr::memchr;

/// A block has one or two thousand distinct frames.
const SLOTS: usize = 8192;

/// A lexer reads no more lines of a block, since each can take 150 bytes in its batch. perf's lines
/// are so long that a block has fewer. The reader takes any others one by one.
const MOST_LINES: usize = 20_000;

/// Some consecutive lines of a block.
pub enum LineRun {
    /// One line, with this index, that starts with a TAB as frames do.
    Indented(usize),
    /// One line of any other kind.
    Other,
    /// Lines that are byte for byte the same as these earlier ones. All start with a TAB.
    Repeat(Range<usize>),
}

pub struct Splitter {
    /// For each hash of a frame's start, the index of the latest line that had it.
    latest_lines: Box<[u32; SLOTS]>,
    runs: Vec<LineRun>,
}

impl Splitter {
    pub fn new() -> Self {
        Self { latest_lines: Box::new([u32::MAX; SLOTS]), runs: Vec::new() }
    }

    /// Fills `starts` with the offset of each whole line in `block`, up to about [`MOST_LINES`], and
    /// last with that of the first byte after them.
    /// Gives the runs that these lines fall into.
    pub fn split(&mut self, block: &[u8], starts: &mut Vec<u32>) -> &[LineRun] {
        self.runs.clear();
        starts.clear();
        starts.push(0);
        while starts.len() <= MOST_LINES {
            let next = starts.len() - 1;
            let earlier = self.find_repeat(block, starts);
            if !earlier.is_empty() {
                let distance = starts[next] - starts[earlier.start];
                starts.extend_from_within(earlier.start + 1..=earlier.end);
                starts[next + 1..].iter_mut().for_each(|start| *start += distance);
                self.runs.push(LineRun::Repeat(earlier));
            } else if let Some(newline) = memchr(b'\n', &block[starts[next] as usize..]) {
                starts.push(starts[next] + newline as u32 + 1);
                let is_indented = block[starts[next] as usize] == b'\t';
                self.runs.push(if is_indented { LineRun::Indented(next) } else { LineRun::Other });
            } else {
                break;
            }
        }
        &self.runs
    }

    /// The earlier frames that the text after the last of `starts` repeats; often none.
    fn find_repeat(&mut self, block: &[u8], starts: &[u32]) -> Range<usize> {
        let next = starts.len() - 1;
        let rest = &block[starts[next] as usize..];
        // The key is the low half of the address, and the first letters of the symbol.
        let ([b'\t', ..], Some(&key)) = (rest, rest.get(9..).and_then(<[u8]>::first_chunk)) else {
            return 0..0;
        };
        let slot = FixedState::default().hash_one(u128::from_le_bytes(key)) as usize % SLOTS;
        // What an earlier block has left in the table is as harmless as a collision.
        let first = replace(&mut self.latest_lines[slot], next as u32) as usize;
        if first >= next {
            return 0..0;
        }
        let earlier = &block[starts[first] as usize..starts[next] as usize];
        let match_end = starts[first] + common_length(earlier, rest) as u32;
        let is_repeated = |line: &[u32]| line[1] <= match_end && block[line[0] as usize] == b'\t';
        first..first + starts[first..].windows(2).take_while(|line| is_repeated(line)).count()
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
