//! The wording of every warning. The stage that notices something decides whether to warn.

mod advice;
mod input;
mod occurrences;
mod parts;
#[cfg(feature = "cli")]
mod perf_data;
mod source;
mod warning;
mod weight;

pub use advice::*;
pub use input::*;
pub use occurrences::Occurrences;
pub use parts::PartsWarning;
#[cfg(feature = "cli")]
pub use perf_data::*;
pub use source::{SourceProblem, SourceWarning};
pub use warning::{Fate, Thinned, Warning};
pub use weight::WeightWarning;
