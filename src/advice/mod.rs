//! Finds out what a recording lacks, and names the option of perf's that supplies it.
//!
//! This advice holds for every kind of output. A healthy recording gets none, because advice that
//! is printed on each run teaches people to ignore all of it.

mod missing_symbols;
mod recorded;
mod several;
mod weights;

use crate::diagnostics::Warning;
use crate::model::{ChosenEvents, Recording};
use crate::settings::Settings;

pub use several::unlike_rates;

pub fn advice(recording: &Recording, settings: &Settings, chosen: &ChosenEvents) -> Vec<Warning> {
    let mut warnings = recorded::warnings(recording, settings, chosen);
    warnings.extend(missing_symbols::warnings(recording));
    warnings.extend(weights::warnings(recording, chosen));
    warnings.extend(several::warnings(recording, settings, chosen));
    warnings
}
