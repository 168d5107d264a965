//! Finds out what a recording lacks, and says how to make one that has it.
//!
//! This advice holds for every kind of output. A healthy recording gets none, because advice that
//! is printed on each run teaches people to ignore all of it. A warning states what was measured,
//! and ends in a [`remedy::remedy`].

mod cut_stacks;
mod missing_symbols;
mod recorded;
mod remedy;
mod several;

use crate::diagnostics::Warning;
use crate::measure::{Measure, weight_warnings};
use crate::model::Recording;
use crate::settings::Settings;

pub use cut_stacks::CutStacks;
#[cfg(feature = "cli")]
pub use remedy::Runtime;
#[cfg(feature = "cli")]
pub use several::unlike_rates;

pub fn advice(recording: &Recording, settings: &Settings, measure: &Measure) -> Vec<Warning> {
    let mut warnings = recorded::warnings(recording, settings, measure);
    warnings.extend(missing_symbols::warnings(recording));
    warnings.extend(CutStacks::new(recording, measure).advice());
    warnings.extend(weight_warnings(recording, measure));
    warnings.extend(several::warnings(recording, settings, measure));
    warnings
}
