//! Answers without a browser. They are made from totals, not from samples.

pub mod callers;
pub mod diff;
pub mod folded;
mod page;
mod patterns;
mod rules;
mod screen;
mod sort;
mod summary;
mod terminal;
mod tree;
mod weighed;

pub use patterns::check_patterns;
pub use rules::Rules;
pub use screen::{NextStep, next_steps, write_screen};
pub use summary::Summary;
pub use terminal::Terminal;
pub use weighed::Weighed;
