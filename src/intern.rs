//! Interning: tables that store each distinct value once, and give it a small index.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Declares an index into one table, so that using it on another fails to compile.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use index_type;

/// Texts, end to end in one buffer and numbered in order of arrival.
#[derive(Default)]
pub struct TextTable<Buffer> {
    buffer: Buffer,
    /// Where each text ends in `buffer`.
    ends: Vec<usize>,
    /// Pairs of a text's hash and its index. With the hash at hand, growing reads no text.
    lookup: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// For text as perf printed it, which need not be UTF-8.
pub type Texts = TextTable<Vec<u8>>;

/// For text that is known to be UTF-8, so that reading it back needs no check.
pub type Strings = TextTable<String>;

impl Texts {
    pub fn intern(&mut self, text: &[u8]) -> usize {
        self.find_or_add(text, |buffer| buffer.extend_from_slice(text))
    }

    pub fn get(&self, index: usize) -> &[u8] {
        self.bytes(index)
    }
}

impl Strings {
    pub fn intern(&mut self, text: &str) -> usize {
        self.find_or_add(text.as_bytes(), |buffer| buffer.push_str(text))
    }

    pub fn get(&self, index: usize) -> &str {
        &self.buffer[self.range(index)]
    }
}

impl<Buffer: AsRef<[u8]>> TextTable<Buffer> {
    fn hash(&self, text: &[u8]) -> u32 {
        self.hasher.hash_one(text) as u32
    }

    pub fn find(&self, text: &[u8]) -> Option<usize> {
        self.find_hashed(text, self.hash(text))
    }

    /// `append` puts `text` at the end of the buffer.
    fn find_or_add(&mut self, text: &[u8], append: impl FnOnce(&mut Buffer)) -> usize {
        // Among a few texts, such as the names of events, comparing is faster than hashing.
        if self.len() <= 4
            && let Some(index) = (0..self.len()).find(|&index| self.bytes(index) == text)
        {
            return index;
        }
        let hash = self.hash(text);
        self.find_hashed(text, hash).unwrap_or_else(|| {
            let index = self.len();
            append(&mut self.buffer);
            self.ends.push(self.buffer.as_ref().len());
            self.lookup.insert_unique(widen(hash), (hash, index as u32), |entry| widen(entry.0));
            index
        })
    }

    fn find_hashed(&self, text: &[u8], hash: u32) -> Option<usize> {
        let same = |entry: &(u32, u32)| entry.0 == hash && self.bytes(entry.1 as usize) == text;
        self.lookup.find(widen(hash), same).map(|entry| entry.1 as usize)
    }

    fn range(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    fn bytes(&self, index: usize) -> &[u8] {
        &self.buffer.as_ref()[self.range(index)]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Roughly the bytes of memory in use.
    pub fn size(&self) -> usize {
        self.buffer.as_ref().len() + self.ends.len() * 32
    }
}

/// Fills a 64-bit hash from a 32-bit one. hashbrown takes the bucket from the low bits and the tag
/// from the high ones, so both halves must vary.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Remembers what was worked out from each text, such as the library that a dso's path stands for.
///
/// An input can bring any number of distinct texts, so the cache starts afresh once they take
/// [`Self::SIZE_LIMIT`] bytes.
pub struct TextCache<T> {
    texts: Texts,
    /// One for each of `texts`.
    results: Vec<T>,
}

impl<T> Default for TextCache<T> {
    fn default() -> Self {
        Self { texts: Texts::default(), results: Vec::new() }
    }
}

impl<T> TextCache<T> {
    pub const SIZE_LIMIT: usize = 256 << 10;

    /// The result for `text`. `work_out` is called only if it is not remembered.
    #[inline]
    pub fn get(&mut self, text: &[u8], work_out: impl FnOnce() -> T) -> &T {
        if self.size() > Self::SIZE_LIMIT {
            *self = Self::default();
        }
        let index = self.texts.intern(text);
        if index == self.results.len() {
            self.results.push(work_out());
        }
        &self.results[index]
    }

    /// Roughly the bytes that the texts take.
    pub fn size(&self) -> usize {
        self.texts.size()
    }
}

/// Small values, numbered in order of arrival. The hash table holds a copy of each, which saves
/// a cache miss on each lookup.
pub struct Values<T> {
    values: Vec<T>,
    lookup: HashTable<(T, u32)>,
    hasher: RandomState,
}

impl<T> Default for Values<T> {
    fn default() -> Self {
        Self { values: Vec::new(), lookup: HashTable::new(), hasher: RandomState::default() }
    }
}

impl<T: Copy + Eq + Hash> Values<T> {
    pub fn intern(&mut self, value: T) -> usize {
        let Self { values, lookup, hasher } = self;
        let entry = lookup.entry(
            hasher.hash_one(value),
            |entry| entry.0 == value,
            |entry| hasher.hash_one(entry.0),
        );
        let entry = entry.or_insert_with(|| {
            values.push(value);
            (value, values.len() as u32 - 1)
        });
        entry.get().1 as usize
    }

    /// Changes what `index` stands for. Interning the former value still gives `index`.
    pub fn redefine(&mut self, index: usize, value: T) {
        self.values[index] = value;
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn as_slice(&self) -> &[T] {
        &self.values
    }
}
