//! A shortcut: the frame lines that one lexer has met.
//!
//! Nearly all frame lines repeat an earlier one byte for byte, so the grammar need see each
//! distinct one only once. Without that, `folded` takes over twice the CPU time on recordings of
//! Java and Node.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::intern::{index_type, widen};

index_type! {
    /// A cached line's number, in order of arrival.
    LineId
}

/// Two words stand before each line's text: its id and its length.
const HEADER_SIZE: usize = 8;

#[derive(Default)]
pub struct LineCache {
    /// The entries, end to end. Waiting for memory is most of what a lookup costs, so a line's id
    /// lies next to its text.
    bytes: Vec<u8>,
    /// Half of each line's hash, and where its entry starts in `bytes`.
    lookup: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl LineCache {
    fn entry(&self, start: u32) -> (LineId, &[u8]) {
        let (header, rest) = self.bytes[start as usize..].split_at(HEADER_SIZE);
        let word = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]);
        (LineId(word(0)), &rest[..word(1) as usize])
    }

    /// The id of `line`. A new line is added only if `is_wanted` says so.
    pub fn find_or_add(&mut self, line: &[u8], is_wanted: impl FnOnce() -> bool) -> Option<LineId> {
        let hash = self.hasher.hash_one(line) as u32;
        let is_same = |&(other, start): &_| other == hash && self.entry(start).1 == line;
        match self.lookup.find(widen(hash), is_same) {
            Some(&(_, start)) => Some(self.entry(start).0),
            None if is_wanted() => Some(self.add(line, hash)),
            None => None,
        }
    }

    fn add(&mut self, line: &[u8], hash: u32) -> LineId {
        let (id, start) = (self.lookup.len() as u32, self.bytes.len() as u32);
        self.bytes.extend_from_slice([id, line.len() as u32].map(u32::to_ne_bytes).as_flattened());
        self.bytes.extend_from_slice(line);
        self.lookup.insert_unique(widen(hash), (hash, start), |&(hash, _)| widen(hash));
        LineId(id)
    }

    /// Roughly the memory that the lines take, here and in the reader's list of their frames.
    pub fn size(&self) -> usize {
        self.bytes.len() + self.lookup.len() * 32
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.lookup.clear();
    }
}
