//! The wording of every warning. The stage that notices something decides whether to warn.

mod input;
mod occurrences;

pub use input::*;
pub use occurrences::Occurrences;
