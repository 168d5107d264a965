//! Sorts the rows of the reports' tables, so that they all follow one rule.

use std::cmp::Reverse;

/// Sorts by a weight, and then by a second one. Equal items keep their order.
pub fn heaviest_first<T>(
    items: impl IntoIterator<Item = T>,
    weights: impl Fn(&T) -> (u64, u64),
) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by_cached_key(|item| Reverse(weights(item)));
    items
}
