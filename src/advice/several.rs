//! Says where recordings that are read together do not fit each other.

use foldhash::HashSet;

use crate::diagnostics::{Warning, WarningKind};
use crate::measure::{Factor, Measure};
use crate::model::{CaptureId, Recording};
use crate::settings::Settings;
use crate::text::{printable, some_of};

pub fn warnings(recording: &Recording, settings: &Settings, measure: &Measure) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(no_common_clock(recording));
    warnings.extend(starts_earlier(recording, settings));
    warnings.extend(without_measured_event(recording, measure));
    if measure.counts_samples(recording) && measure.has_unlike_rates(recording) {
        warnings.push(unlike_rates());
    }
    warnings.extend(without_periods(recording, measure));
    warnings
}

fn no_common_clock(recording: &Recording) -> Option<Warning> {
    let unaligned = recording.counts.unaligned_captures.iter();
    let labels =
        list(unaligned.filter_map(|&capture| recording.capture_label(capture).map(String::from)))?;
    let message = format!(
        "the recordings share no clock ({labels}), so each starts at 0. To line them up, record \
         with `perf record -k monotonic` and print with `--header`"
    );
    Some(Warning::new(WarningKind::UnalignedRecordings, message))
}

fn starts_earlier(recording: &Recording, settings: &Settings) -> Option<Warning> {
    if !settings.filter.has_relative_times() || settings.filter.zero_time.is_some() {
        return None;
    }
    let label = printable(recording.capture_label(recording.counts.early_capture?)?);
    let message = format!(
        "`--time +SECONDS` counts from the first recording, but {label} starts earlier. \
         Name that one first"
    );
    Some(Warning::new(WarningKind::UnalignedRecordings, message))
}

fn without_measured_event(recording: &Recording, measure: &Measure) -> Option<Warning> {
    let measurement = || measure.weighted_events(recording).map(|(event, _)| event);
    let base_events: HashSet<_> = measurement().map(|event| event.base_event).collect();
    // A recording that has the event lacks nothing, even if the filters leave none of its samples.
    let filtered_out = recording
        .events
        .all()
        .filter(|event| event.stats.samples.count == 0 && base_events.contains(&event.base_event));
    let with_event: HashSet<_> =
        measurement().chain(filtered_out).map(|event| event.capture).collect();
    let weighs_waits = measure.weight.includes_waits() || measure.events.is_empty();
    let is_empty = |capture: &CaptureId| {
        let has_waits = weighs_waits && recording.capture(*capture).shown_waits().count > 0;
        !with_event.contains(capture) && !has_waits
    };
    let empty = (0..recording.captures().len()).map(CaptureId::from).filter(is_empty);
    let labels = list(empty.filter_map(|capture| label_and_file(recording, capture)))?;
    let message = format!(
        "the result weighs {}, and has nothing from {labels}. `--event NAME` chooses another event",
        measure.describe(recording)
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

fn without_periods(recording: &Recording, measure: &Measure) -> Option<Warning> {
    let weighs_periods = measure.weight.is_period()
        && measure.weighted_events(recording).any(|(event, _)| event.stats.has_periods_above_one());
    if !weighs_periods {
        return None;
    }
    let counted = measure
        .weighted_events(recording)
        .filter(|(event, factor)| event.stats.periods.is_none() && *factor == Factor::ONE);
    let labels = list(counted.filter_map(|(event, _)| label_and_file(recording, event.capture)))?;
    let message = format!(
        "only some recordings have periods, so each sample of {labels} weighs just 1. Print all \
         with `-F +period`, or use `--weight count`"
    );
    Some(Warning::new(WarningKind::UnlikeRecordings, message))
}

/// `web-a (monday.txt)`. The label may be a host's name, while the user knows the recording by its
/// file.
fn label_and_file(recording: &Recording, capture: CaptureId) -> Option<String> {
    let label = recording.capture_label(capture)?;
    match &recording.capture(capture).file {
        Some(file) if !file.ends_with(label) => Some(format!("{label} ({file})")),
        _ => Some(label.into()),
    }
}

/// The `labels` as a list for a message, unless there are none.
fn list(labels: impl Iterator<Item = String>) -> Option<String> {
    let labels: Vec<_> = labels.map(printable).collect();
    if labels.is_empty() { None } else { Some(some_of(labels.into_iter())) }
}
