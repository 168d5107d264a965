//! Answers without a browser. They are made from totals, not from samples.

pub mod callers;
pub mod folded;
mod rules;
mod screen;
mod sort;
mod summary;
mod terminal;
mod tree;

pub use rules::Rules;
pub use screen::write_screen;
pub use summary::Summary;
pub use terminal::Terminal;
