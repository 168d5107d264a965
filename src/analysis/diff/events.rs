//! Checks that two recordings measure the same thing.

use crate::advice;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::measure::{Measure, are_unlike_rates, privilege_levels};
use crate::model::Recording;
use crate::text::printable;

/// A recording that is kept to say what all runs of its side measure.
pub struct FirstRun {
    pub file: String,
    pub recording: Recording,
    pub measure: Measure,
}

impl FirstRun {
    /// Fails if another run's weights cannot be compared with this one's, and warns if they can
    /// only with care.
    pub fn check_alike(
        &self,
        file: &str,
        recording: &Recording,
        measure: &Measure,
    ) -> Result<Vec<Warning>, Error> {
        if measure.weight.is_always_time() {
            return Ok(Vec::new());
        }
        let (Some(first_event), Some(event)) =
            (self.measure.main_event(&self.recording), measure.main_event(recording))
        else {
            return Ok(Vec::new());
        };

        let (first_file, file) = (printable(&self.file), printable(file));
        let (first_name, name) = (printable(first_event.title()), printable(event.title()));
        if first_event.parsed_name().identity() != event.parsed_name().identity() {
            return Err(Error::NoSamples(format!(
                "unlike events cannot be compared: {first_file} has {first_name}, and {file} has \
                 {name}. Choose one that both have with `--event`, or record both alike"
            )));
        }
        let counts_samples = measure.counts_samples(recording);
        if self.measure.counts_samples(&self.recording) != counts_samples
            && (first_event.stats.has_periods_above_one() || event.stats.has_periods_above_one())
        {
            return Err(Error::NoSamples(format!(
                "only {} has the periods of {name}. Print both with `-F +period`, or use \
                 `--weight count`",
                if counts_samples { first_file } else { file }
            )));
        }

        let mut warnings = Vec::new();
        if levels(&self.recording, &self.measure) != levels(recording, measure) {
            let message = format!(
                "{first_name} and {name} do not cover the same code, so some changes are not \
                 real. Record both with the same modifiers and privileges"
            );
            warnings.push(Warning::new(WarningKind::UnlikeRecordings, message));
        }
        if counts_samples
            && event.kind.measures_cpu_time()
            && are_unlike_rates(self.recording.interval(first_event), recording.interval(event))
        {
            warnings.push(advice::unlike_rates());
        }
        Ok(warnings)
    }
}

/// Whether the measured events count in user space, and whether they do in the kernel.
fn levels(recording: &Recording, measure: &Measure) -> [bool; 2] {
    let mut all = [false; 2];
    for (event, _) in measure.weighted_events(recording) {
        let own = privilege_levels(event.parsed_name());
        // An event without a modifier counts at all levels.
        let has_none = own == [false; 3];
        all = [all[0] || own[0] || has_none, all[1] || own[1] || has_none];
    }
    all
}
