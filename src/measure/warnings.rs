//! Says where `--weight` could not be followed exactly.

use super::weight::scales_fields;
use super::{Measure, Weight};
use crate::diagnostics::{Occurrences, Warning, WarningKind};
use crate::model::{Event, Recording};
use crate::text::{duration, printable};

pub fn weight_warnings(recording: &Recording, measure: &Measure) -> Vec<Warning> {
    let mut without_weight = Occurrences::default();
    for (event, _) in measure.weighted_events(recording) {
        without_weight.add(event.stats.bad_weights.count, event.stats.bad_weights.first_line);
    }
    let mut warnings = Vec::new();
    match &measure.weight {
        Weight::Field(field) if without_weight.count > 0 => {
            let message = format!(
                "`{}` is missing, negative or no number in {}. Those weigh 0",
                printable(field),
                without_weight.describe("sample")
            );
            warnings.push(Warning::new(WarningKind::MissingWeights, message));
        }
        Weight::Duration if without_weight.count > 0 => {
            let message = format!(
                "{} of the calls have no recorded end, and weigh 0. A call that is under way when \
                 the recording ends has none",
                without_weight.count
            );
            warnings.push(Warning::new(WarningKind::MissingWeights, message));
        }
        Weight::Wall => warnings.extend(inexact_wall_time(recording, measure)),
        Weight::Period | Weight::Count | Weight::Wait | Weight::Duration | Weight::Field(_) => {}
    }
    if let Weight::Field(field) = &measure.weight {
        warnings.extend(sampled_field(recording, measure, field));
    }
    if measure.whole_weight(recording) > u64::MAX.into() {
        let message = format!(
            "the weights add up to more than {}, and sums stop there, so shares are too even. \
             Check that the weight is no address or error code",
            u64::MAX
        );
        warnings.push(Warning::new(WarningKind::SaturatedWeights, message));
    }
    warnings
}

fn sampled_field(recording: &Recording, measure: &Measure, field: &str) -> Option<Warning> {
    let is_scaled = |event: &Event| scales_fields(event) && event.stats.has_periods_above_one();
    let mut events = measure.weighted_events(recording).map(|(event, _)| event);
    let event = events.find(|event| is_scaled(event) || event.skips_events())?;
    let consequence = if is_scaled(event) {
        "an estimate: each value is multiplied by its sample's period"
    } else {
        "too low. Record with periods, and print with `-F +period`"
    };
    let message = format!(
        "{} was sampled, so the sum of `{}` is {consequence}",
        printable(event.title()),
        printable(field)
    );
    Some(Warning::new(WarningKind::SampledTracepoint, message))
}

fn inexact_wall_time(recording: &Recording, measure: &Measure) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if recording.waits().count == 0 {
        warnings.push(Warning::new(
            WarningKind::InexactWallTime,
            "the input has no waits, so `--weight wall` is CPU time alone. Record with \
             `--switch-events -e sched:sched_switch` too",
        ));
    }
    if measure.events.is_empty() {
        warnings.push(Warning::new(
            WarningKind::InexactWallTime,
            "the input has no samples of CPU time, so `--weight wall` is the waits alone. \
             Record with `-e cpu-clock/freq=999/` too",
        ));
    }
    let estimated =
        measure.weighted_events(recording).find(|(event, _)| !event.has_periods_of_cpu_time());
    if let Some((event, interval)) = estimated {
        let message = format!(
            "each sample of {} is taken for {} of CPU time. The periods of `cpu-clock` are exact",
            printable(event.title()),
            duration(interval)
        );
        warnings.push(Warning::new(WarningKind::InexactWallTime, message));
    }
    warnings
}
