//! A shortcut: the locations that one lexer has met.
//!
//! Nearly all frame lines repeat an earlier one byte for byte, so the grammar need see each
//! distinct one only once. Without this cache, `folded` takes over twice the CPU time on recordings
//! of Java and Node.
//!
//! A line is known by a 96-bit hash, and its text is not kept: fetching that text from memory to
//! compare it took a tenth of all the time. The chance that a billion lookups mistake even one line
//! for another is below 1 in 10^14.

use twox_hash::XxHash3_128;

use crate::intern::index_type;

index_type! {
    /// A cached line's number, in order of arrival.
    LineId
}

/// The usual length of a frame line, from which the number of slots follows.
const LINE_LENGTH: usize = 128;

/// The table starts small and grows, since filling the whole of it takes longer than reading a
/// short recording.
const FIRST_SET_COUNT: usize = 256;

/// A hash of a line. The top 96 bits are stored, and the lowest of those choose the set.
#[derive(Clone, Copy)]
pub struct Fingerprint(u128);

/// Four slots, newest first, in the 64 bytes that the CPU loads at once. A slot has the top bits of
/// a fingerprint, and an id in place of the low ones.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct SlotSet([u128; 4]);

/// A set-associative cache, like a CPU's: a line that finds its set full pushes the oldest out.
pub struct LineCache {
    sets: Vec<SlotSet>,
    most_sets: usize,
    line_count: usize,
    /// The total length of the lines, which bounds the memory that their symbols take.
    text_size: usize,
    size_limit: usize,
}

impl Fingerprint {
    pub fn of(line: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(line))
    }
}

impl LineCache {
    /// A cache that is full after `size_limit` bytes of lines.
    pub fn new(size_limit: usize) -> Self {
        let most_sets = (size_limit / LINE_LENGTH / 4).next_power_of_two();
        let sets = vec![SlotSet::default(); FIRST_SET_COUNT.min(most_sets)];
        Self { sets, most_sets, line_count: 0, text_size: 0, size_limit }
    }

    fn set_index(&self, line: Fingerprint) -> usize {
        (line.0 >> 32) as usize & (self.sets.len() - 1)
    }

    /// This has no branch that depends on the set, so in a loop the CPU can fetch many at once.
    #[inline]
    pub fn find(&self, line: Fingerprint) -> Option<LineId> {
        let mut id_plus_one = 0;
        for slot in self.sets[self.set_index(line)].0 {
            id_plus_one |= slot as u32 * u32::from((slot ^ line.0) >> 32 == 0);
        }
        id_plus_one.checked_sub(1).map(LineId)
    }

    /// Adds a line of `length` bytes that [`Self::find`] does not know.
    pub fn add(&mut self, line: Fingerprint, length: usize) -> LineId {
        let id = LineId::from(self.line_count);
        self.line_count += 1;
        self.text_size += length.max(LINE_LENGTH);
        if self.line_count > self.sets.len() && self.sets.len() < self.most_sets {
            self.grow();
        }
        self.insert(line.0 >> 32 << 32 | u128::from(id.0 + 1));
        id
    }

    fn insert(&mut self, slot: u128) {
        let index = self.set_index(Fingerprint(slot));
        let SlotSet([first, second, third, _]) = self.sets[index];
        self.sets[index] = SlotSet([slot, first, second, third]);
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![SlotSet::default(); (self.sets.len() * 4).min(self.most_sets)];
        for SlotSet(slots) in std::mem::replace(&mut self.sets, larger) {
            // The oldest goes in first, so that the newest is in front again.
            for slot in slots.into_iter().rev().filter(|&slot| slot != 0) {
                self.insert(slot);
            }
        }
    }

    /// Gives whether it was full. The ids then start again.
    pub fn clear_if_full(&mut self) -> bool {
        let is_full = self.text_size > self.size_limit;
        if is_full {
            self.sets.fill(SlotSet::default());
            (self.line_count, self.text_size) = (0, 0);
        }
        is_full
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_ids_while_the_table_grows() {
        let line = |number: usize| Fingerprint::of(&number.to_le_bytes());
        let mut cache = LineCache::new(32 << 20);
        for number in 0..5000 {
            cache.add(line(number), 80);
        }
        let found: Vec<_> = (0..5000).filter_map(|n| Some((n, cache.find(line(n))?))).collect();
        assert!(found.iter().all(|&(number, id)| id.index() == number));
        // A few lines are pushed out of sets that happen to be full.
        assert!(found.len() > 4900 && cache.sets.len() > FIRST_SET_COUNT, "{}", found.len());
    }
}
