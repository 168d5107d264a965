//! The frame lines that one lexer has met, each with the line that followed it last time.
//!
//! Waiting for memory is most of what a lookup costs, so all about a line lies right before its text.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::intern::{index_type, widen};

index_type! {
    /// A line's number, in order of arrival.
    Seen
}

/// Where a line's header starts.
#[derive(Clone, Copy)]
pub struct Place(u32);

/// The successor's place, the line's number, and its length.
const HEADER: usize = 12;

#[derive(Default)]
pub struct LineCache {
    bytes: Vec<u8>,
    lookup: HashTable<(u32, Place)>,
    hasher: RandomState,
}

impl LineCache {
    #[inline]
    fn header(&self, place: Place) -> [u32; 3] {
        let (words, _) = self.bytes[place.0 as usize..][..HEADER].as_chunks();
        [words[0], words[1], words[2]].map(u32::from_ne_bytes)
    }

    #[inline]
    pub fn get(&self, place: Place) -> (Seen, &[u8]) {
        let [_, number, length] = self.header(place);
        (Seen(number), &self.bytes[place.0 as usize + HEADER..][..length as usize])
    }

    /// A line is its own successor until another has followed it.
    #[inline]
    pub fn successor(&self, place: Place) -> Place {
        Place(self.header(place)[0])
    }

    pub fn set_successor(&mut self, place: Place, successor: Place) {
        self.bytes[place.0 as usize..][..4].copy_from_slice(&successor.0.to_ne_bytes());
    }

    /// The place of `line`. A new one is added only if `is_wanted` says so.
    #[inline]
    pub fn find_or_add(&mut self, line: &[u8], is_wanted: impl FnOnce() -> bool) -> Option<Place> {
        let hash = self.hasher.hash_one(line) as u32;
        let found =
            self.lookup.find(widen(hash), |entry| entry.0 == hash && self.get(entry.1).1 == line);
        found.map(|entry| entry.1).or_else(|| is_wanted().then(|| self.add(line, hash)))
    }

    fn add(&mut self, line: &[u8], hash: u32) -> Place {
        let place = Place(self.bytes.len() as u32);
        let header = [place.0, self.lookup.len() as u32, line.len() as u32];
        self.bytes.extend_from_slice(header.map(u32::to_ne_bytes).as_flattened());
        self.bytes.extend_from_slice(line);
        self.lookup.insert_unique(widen(hash), (hash, place), |entry| widen(entry.0));
        place
    }

    /// Roughly the memory that the lines take, here and where their numbers are looked up.
    pub fn size(&self) -> usize {
        self.bytes.len() + self.lookup.len() * 32
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.lookup.clear();
    }
}
