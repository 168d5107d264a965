//! Finds out where recordings that are read together do not fit each other.

use foldhash::HashSet;

use crate::diagnostics::PartsWarning;
use crate::model::choice::ChosenEvents;

use crate::model::events::Event;
use crate::model::part::PartId;
use crate::model::recording::Recording;
use crate::settings::{Settings, Weight};

pub fn warnings(
    recording: &Recording,
    settings: &Settings,
    chosen: &ChosenEvents,
) -> impl Iterator<Item = PartsWarning> + use<> {
    let label = |&part: &PartId| recording.part_label(part).map(String::from);
    let unaligned: Vec<_> = recording.counts.unaligned_parts.iter().filter_map(label).collect();
    let early = recording.counts.early_part.filter(|_| settings.filter.has_relative_times());

    // A part that only the filters leave empty lacks nothing.
    let base_events: HashSet<_> =
        chosen.weighed(recording).map(|(event, _)| event.base_event).collect();
    let is_filtered_out =
        |event: &&Event| event.stats.samples.count == 0 && base_events.contains(&event.base_event);
    let alike = chosen
        .weighed(recording)
        .map(|(event, _)| event)
        .chain(recording.events.all().filter(is_filtered_out));
    let with_samples: HashSet<_> = alike.map(|event| event.part).collect();
    let is_empty = |part: &PartId| {
        let weighs_waits = chosen.weight.includes_waits() || chosen.events.is_empty();
        let has_waits = weighs_waits && recording.part(*part).shown_waits().count > 0;
        !with_samples.contains(part) && !has_waits
    };
    let all = (0..recording.parts().len()).map(PartId::from);
    // The label may be a host's name, and the user knows the recording by its file.
    let describe = |part: PartId| match (label(&part)?, &recording.part(part).file) {
        (label, Some(file)) if !file.ends_with(&label) => Some(format!("{label} ({file})")),
        (label, _) => Some(label),
    };
    let empty: Vec<_> = all.filter(is_empty).filter_map(describe).collect();

    let has_periods = chosen.weight == Weight::Period
        && chosen.weighed(recording).any(|(event, _)| event.stats.has_periods_above_one());
    let counted = chosen
        .weighed(recording)
        .filter(|(event, factor)| has_periods && event.stats.periods.is_none() && *factor == 1);
    let without_periods: Vec<_> = counted.filter_map(|(event, _)| describe(event.part)).collect();
    let warnings = [
        (!unaligned.is_empty()).then_some(PartsWarning::NoCommonClock(unaligned)),
        early.as_ref().and_then(label).map(PartsWarning::StartsEarlier),
        (!empty.is_empty()).then(|| PartsWarning::WithoutChosenEvent {
            parts: empty,
            chosen: chosen.describe(recording),
        }),
        (chosen.counts_samples(recording) && chosen.has_unlike_rates(recording))
            .then_some(PartsWarning::UnlikeRates),
        (!without_periods.is_empty()).then_some(PartsWarning::WithoutPeriods(without_periods)),
    ];
    warnings.into_iter().flatten()
}
