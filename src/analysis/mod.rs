//! Works out the answers of the commands that print no profile, such as `report` and `diff`.
//!
//! Everything here starts from the totals of each stack, not from single samples. How an answer
//! looks on the screen is up to `output::terminal`.

pub mod call_tree;
pub mod callers;
pub mod diff;
pub mod latency;
pub mod measurement;
pub mod summary;
pub mod times;
pub mod tree;
pub mod wakers;
pub mod workers;

pub use callers::Rules;
pub use measurement::Measurement;
pub use summary::Summary;
