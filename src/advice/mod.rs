//! Finds out what a recording lacks, and names the option of perf's that supplies it.
//!
//! This advice holds for every kind of output. A healthy recording gets none, because advice that
//! is printed on each run teaches people to ignore all of it.

mod cut_stacks;
mod missing_symbols;
mod recorded;
mod runtime;
mod several;

use crate::diagnostics::Warning;
use crate::measure::{Measure, weight_warnings};
use crate::model::Recording;
use crate::settings::Settings;

pub use cut_stacks::CutStacks;
#[cfg(feature = "cli")]
pub use runtime::Runtime;
pub use several::unlike_rates;

pub fn advice(recording: &Recording, settings: &Settings, measure: &Measure) -> Vec<Warning> {
    let mut warnings = recorded::warnings(recording, settings, measure);
    let cut = CutStacks::new(recording, measure).advice();
    warnings.extend(missing_symbols::warnings(&recording.stacks, cut.as_ref()));
    warnings.extend(cut.map(|cut| cut.warning));
    warnings.extend(weight_warnings(recording, measure));
    warnings.extend(several::warnings(recording, settings, measure));
    warnings
}
