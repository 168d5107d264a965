//! Finds the ranges of addresses that hold a given address.

use std::ops::Range;

/// Values by ranges of addresses. The ranges may overlap.
pub struct RangeMap<T> {
    /// Sorted by their starts.
    items: Vec<(Range<u64>, T)>,
    /// For each item, the highest end among it and those before it. A search can stop once this
    /// is not above the address.
    highest_ends: Vec<u64>,
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl<T> RangeMap<T> {
    pub fn new(mut items: Vec<(Range<u64>, T)>) -> Self {
        // The search goes backwards, and should meet equal starts in their original order.
        items.reverse();
        items.sort_by_key(|(range, _)| range.start);
        let highest_ends = items.iter().scan(0, |highest, (range, _)| {
            *highest = range.end.max(*highest);
            Some(*highest)
        });
        Self { highest_ends: highest_ends.collect(), items }
    }

    /// The items whose range holds `address`. The one that starts nearest to it comes first.
    pub fn at(&self, address: u64) -> impl Iterator<Item = &(Range<u64>, T)> {
        let started = self.items.partition_point(|(range, _)| range.start <= address);
        (0..started)
            .rev()
            .take_while(move |&index| self.highest_ends[index] > address)
            .map(|index| &self.items[index])
            .filter(move |(range, _)| range.contains(&address))
    }

    pub fn contains(&self, address: u64) -> bool {
        self.at(address).next().is_some()
    }

    /// All items, by their starts.
    pub fn as_slice(&self) -> &[(Range<u64>, T)] {
        &self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_ranges_are_all_found_nearest_first() {
        let map = RangeMap::new(vec![(10..20, 'a'), (0..100, 'b'), (10..20, 'c'), (30..40, 'd')]);
        let at = |address| map.at(address).map(|(_, name)| name).collect::<String>();
        assert_eq!([at(10), at(20), at(39), at(100)], ["acb", "b", "db", ""]);
    }
}
