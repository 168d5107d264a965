//! The wording of every warning. The stage that notices something decides whether to warn.

mod advice;
mod input;
mod occurrences;
#[cfg(feature = "cli")]
mod perf_data;
mod warning;

pub use advice::*;
pub use input::*;
pub use occurrences::Occurrences;
#[cfg(feature = "cli")]
pub use perf_data::*;
pub use warning::{Fate, Thinned, Warning};
