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
