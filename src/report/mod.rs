//! Answers without a browser. They keep totals, not samples, so endless input needs no more memory.

pub mod callers;
pub mod folded;
mod rules;
mod screen;
mod summary;
mod terminal;
mod totals;
mod tree;

pub use rules::Rules;
pub use screen::write_screen;
pub use summary::Summary;
pub use terminal::Terminal;
pub use totals::{Split, Totals};

/// Sorts by a weight and a second one; equals keep their order. With one type of key, the binary
/// needs one copy of the sort.
fn heaviest_first<T>(
    items: impl IntoIterator<Item = T>,
    weights: impl Fn(&T) -> (u64, u64),
) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by_cached_key(|item| std::cmp::Reverse(weights(item)));
    items
}
