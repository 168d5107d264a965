//! Says where recordings that are read together do not fit each other.

use foldhash::HashSet;

use crate::diagnostics::{Warning, WarningKind};
use crate::model::{ChosenEvents, PartId, Recording};
use crate::settings::{Settings, Weight};
use crate::text::{printable, some_of};

pub fn warnings(recording: &Recording, settings: &Settings, chosen: &ChosenEvents) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(no_common_clock(recording));
    warnings.extend(starts_earlier(recording, settings));
    warnings.extend(without_chosen_event(recording, chosen));
    if chosen.counts_samples(recording) && chosen.has_unlike_rates(recording) {
        warnings.push(unlike_rates());
    }
    warnings.extend(without_periods(recording, chosen));
    warnings
}

fn no_common_clock(recording: &Recording) -> Option<Warning> {
    let unaligned = recording.counts.unaligned_parts.iter();
    let labels = list(unaligned.filter_map(|&part| recording.part_label(part).map(String::from)))?;
    let message = format!(
        "the recordings share no clock ({labels}), so each starts at 0. To line them up, record \
         with `perf record -k monotonic` and print with `--header`"
    );
    Some(Warning::new(WarningKind::UnalignedRecordings, message))
}

fn starts_earlier(recording: &Recording, settings: &Settings) -> Option<Warning> {
    if !settings.filter.has_relative_times() {
        return None;
    }
    let label = printable(recording.part_label(recording.counts.early_part?)?);
    let message = format!(
        "`--time +SECONDS` counts from the first recording, but {label} starts earlier. \
         Name that one first"
    );
    Some(Warning::new(WarningKind::UnalignedRecordings, message))
}

fn without_chosen_event(recording: &Recording, chosen: &ChosenEvents) -> Option<Warning> {
    let weighed = || chosen.weighed(recording).map(|(event, _)| event);
    let base_events: HashSet<_> = weighed().map(|event| event.base_event).collect();
    // A recording that has the event lacks nothing, even if the filters leave none of its samples.
    let filtered_out = recording
        .events
        .all()
        .filter(|event| event.stats.samples.count == 0 && base_events.contains(&event.base_event));
    let with_event: HashSet<_> = weighed().chain(filtered_out).map(|event| event.part).collect();
    let weighs_waits = chosen.weight.includes_waits() || chosen.events.is_empty();
    let is_empty = |part: &PartId| {
        let has_waits = weighs_waits && recording.part(*part).shown_waits().count > 0;
        !with_event.contains(part) && !has_waits
    };
    let empty = (0..recording.parts().len()).map(PartId::from).filter(is_empty);
    let labels = list(empty.filter_map(|part| label_and_file(recording, part)))?;
    let message = format!(
        "the result weighs {}, and has nothing from {labels}. `--event NAME` chooses another event",
        chosen.describe(recording)
    );
    Some(Warning::new(WarningKind::UnlikeRecordings, message))
}

/// For a result in which every sample counts 1, although samples stand for unlike amounts of time.
pub fn unlike_rates() -> Warning {
    Warning::new(
        WarningKind::UnlikeRecordings,
        "the recordings were sampled at unlike rates, but here every sample counts 1. \
         `--weight period` adds them up truly, if the text has periods (`-F +period`)",
    )
}

fn without_periods(recording: &Recording, chosen: &ChosenEvents) -> Option<Warning> {
    let weighs_periods = chosen.weight == Weight::Period
        && chosen.weighed(recording).any(|(event, _)| event.stats.has_periods_above_one());
    if !weighs_periods {
        return None;
    }
    let counted = chosen
        .weighed(recording)
        .filter(|(event, factor)| event.stats.periods.is_none() && *factor == 1);
    let labels = list(counted.filter_map(|(event, _)| label_and_file(recording, event.part)))?;
    let message = format!(
        "only some recordings have periods, so each sample of {labels} weighs just 1. Print all \
         with `-F +period`, or use `--weight count`"
    );
    Some(Warning::new(WarningKind::UnlikeRecordings, message))
}

/// `web-a (monday.txt)`. The label may be a host's name, while the user knows the recording by its
/// file.
fn label_and_file(recording: &Recording, part: PartId) -> Option<String> {
    let label = recording.part_label(part)?;
    match &recording.part(part).file {
        Some(file) if !file.ends_with(label) => Some(format!("{label} ({file})")),
        _ => Some(label.into()),
    }
}

/// The `labels` as a list for a message, unless there are none.
fn list(labels: impl Iterator<Item = String>) -> Option<String> {
    let labels: Vec<_> = labels.map(printable).collect();
    if labels.is_empty() { None } else { Some(some_of(labels.into_iter())) }
}
