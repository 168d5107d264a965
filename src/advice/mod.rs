//! Finds out what a recording lacks, and says how to make one that has it.
//!
//! This advice holds for every kind of output. A healthy recording gets none, because advice that
//! is printed on each run teaches people to ignore all of it. A warning states what was measured,
//! and ends in a [`remedy`].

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
    warnings.extend(missing_symbols::warnings(recording, cut.is_some()));
    warnings.extend(cut);
    warnings.extend(weight_warnings(recording, measure));
    warnings.extend(several::warnings(recording, settings, measure));
    warnings
}

/// `perf-gecko record`, and beside it at most one `other` way, such as "record with `-g`". That must
/// be something which the recording is known to lack. Nothing is named that was done already.
fn remedy(recording: &Recording, other: Option<&str>) -> String {
    match (is_by_record(recording), other) {
        (false, None) => "Use `perf-gecko record`".into(),
        (false, Some(other)) => format!("Use `perf-gecko record`, or {other}"),
        (true, Some(other)) => format!("Next time, {other}"),
        (true, None) => "No option of perf's is known to mend that".into(),
    }
}

fn is_by_record(recording: &Recording) -> bool {
    recording.common(|header| Some(header.perf_record.as_ref()?.is_ours())) == Some(true)
}

/// `perf-gecko record` does all else that Python needs. By hand it takes four options and a step.
const PYTHON_REMEDY: &str =
    "For Python's functions, run 3.13 or later under `perf-gecko record -- COMMAND`";
