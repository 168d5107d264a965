//! A shortcut: the frame lines that one lexer has met, each with the line that followed it.
//!
//! Nearly all frame lines repeat an earlier one byte for byte, so the grammar need see each
//! distinct one only once. Without that, `folded` takes over twice the CPU time on recordings of
//! Java and Node; without only the guess of the next line, 1.3 times.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::intern::{index_type, widen};

index_type! {
    /// A cached line's number, in order of arrival.
    LineId
}

/// Where a line's entry starts in the cache.
#[derive(Clone, Copy)]
pub struct CacheOffset(u32);

/// Three words stand before each line's text: its successor's offset, its id and its length.
const HEADER_SIZE: usize = 12;

#[derive(Default)]
pub struct LineCache {
    /// The entries, end to end. Waiting for memory is most of what a lookup costs, so all that is
    /// known of a line lies next to its text.
    bytes: Vec<u8>,
    /// Half of each line's hash, and its entry.
    lookup: HashTable<(u32, CacheOffset)>,
    hasher: RandomState,
}

impl LineCache {
    fn header(&self, entry: CacheOffset) -> [u32; 3] {
        let (words, _) = self.bytes[entry.0 as usize..][..HEADER_SIZE].as_chunks();
        [words[0], words[1], words[2]].map(u32::from_ne_bytes)
    }

    pub fn id(&self, entry: CacheOffset) -> LineId {
        LineId(self.header(entry)[1])
    }

    fn text(&self, entry: CacheOffset) -> &[u8] {
        &self.bytes[entry.0 as usize + HEADER_SIZE..][..self.header(entry)[2] as usize]
    }

    /// The line that followed `previous` last time, with its length, if `text` starts with it.
    ///
    /// A function is mostly called from where it was called last time. One comparison then
    /// replaces finding the line's end, hashing it and looking it up.
    pub fn guess_next(&self, previous: CacheOffset, text: &[u8]) -> Option<(CacheOffset, usize)> {
        let successor = CacheOffset(self.header(previous)[0]);
        let line = self.text(successor);
        text.starts_with(line).then_some((successor, line.len()))
    }

    pub fn set_successor(&mut self, entry: CacheOffset, successor: CacheOffset) {
        self.bytes[entry.0 as usize..][..4].copy_from_slice(&successor.0.to_ne_bytes());
    }

    /// The entry of `line`. A new one is added only if `is_wanted` says so.
    pub fn find_or_add(
        &mut self,
        line: &[u8],
        is_wanted: impl FnOnce() -> bool,
    ) -> Option<CacheOffset> {
        let hash = self.hasher.hash_one(line) as u32;
        let is_same = |&(other, entry): &_| other == hash && self.text(entry) == line;
        let found = self.lookup.find(widen(hash), is_same).map(|&(_, entry)| entry);
        found.or_else(|| is_wanted().then(|| self.add(line, hash)))
    }

    /// A new line is its own successor until another has followed it.
    fn add(&mut self, line: &[u8], hash: u32) -> CacheOffset {
        let entry = CacheOffset(self.bytes.len() as u32);
        let header = [entry.0, self.lookup.len() as u32, line.len() as u32];
        self.bytes.extend_from_slice(header.map(u32::to_ne_bytes).as_flattened());
        self.bytes.extend_from_slice(line);
        self.lookup.insert_unique(widen(hash), (hash, entry), |&(hash, _)| widen(hash));
        entry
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
