//! Lays out the answers of `analysis` as text that fits a terminal. Each command has a module.

pub mod callers;
pub mod diff;
pub mod latency;
mod page;
pub mod report;
mod stack_lines;
pub mod tree;

pub use page::Terminal;
