//! Whether two recordings measure the same thing.

use crate::advice;
use crate::analysis::measurement::Measurement;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::measure::{are_unlike_rates, privilege_levels};
use crate::text::printable;

/// Fails if the weights cannot be compared, and warns if they can only with care.
pub fn check_alike(sides: &[Measurement<'_>; 2], files: [&str; 2]) -> Result<Vec<Warning>, Error> {
    let [old, new] = sides;
    let is_time = new.measure.weight.is_always_time();
    let events = old.measure.main_event(old.recording).zip(new.measure.main_event(new.recording));
    let Some((old_event, new_event)) = events.filter(|_| !is_time) else { return Ok(Vec::new()) };

    let [old_file, new_file] = files.map(printable);
    let [old_name, new_name] = [old_event, new_event].map(|event| printable(event.title()));
    if old_event.parsed_name().identity() != new_event.parsed_name().identity() {
        return Err(Error::NoSamples(format!(
            "unlike events cannot be compared: {old_file} has {old_name}, and {new_file} has \
             {new_name}. Choose one that both have with `--event`, or record both alike"
        )));
    }
    let counts = sides.each_ref().map(|side| side.measure.counts_samples(side.recording));
    if counts[0] != counts[1]
        && [old_event, new_event].iter().any(|event| event.stats.has_periods_above_one())
    {
        return Err(Error::NoSamples(format!(
            "only {} has the periods of {new_name}. Print both with `-F +period`, or use `--weight count`",
            if counts[0] { new_file } else { old_file }
        )));
    }

    let levels = sides.each_ref().map(|side| {
        let levels = side
            .measure
            .weighted_events(side.recording)
            .map(|(event, _)| privilege_levels(event.parsed_name()));
        // An event without a modifier counts at all levels.
        levels.fold([false; 2], |all, own| {
            [0, 1].map(|level| all[level] || own[level] || own == [false; 3])
        })
    });
    let has_unlike_rates =
        are_unlike_rates(old.recording.interval(old_event), new.recording.interval(new_event));
    let mut warnings = Vec::new();
    if levels[0] != levels[1] {
        let message = format!(
            "{old_name} and {new_name} do not cover the same code, so some changes are not real. \
             Record both with the same modifiers and privileges"
        );
        warnings.push(Warning::new(WarningKind::UnlikeRecordings, message));
    }
    if counts[1] && has_unlike_rates && new_event.kind.measures_cpu_time() {
        warnings.push(advice::unlike_rates());
    }
    Ok(warnings)
}
