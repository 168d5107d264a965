//! Finds out where the weights are less than exact.

use crate::diagnostics::{Occurrences, WeightWarning};
use crate::model::choice::ChosenEvents;
use crate::model::recording::Recording;
use crate::settings::Weight;

pub fn warnings(
    recording: &Recording,
    chosen: &ChosenEvents,
) -> impl Iterator<Item = WeightWarning> + use<> {
    let mut warnings = Vec::new();
    let events = || chosen.weighed(recording);
    match &chosen.weight {
        Weight::Field(field) => {
            let mut samples = Occurrences::default();
            for Occurrences { count, first_line } in events().map(|(e, _)| e.stats.bad_weights) {
                samples.add(count, first_line);
            }
            let warning = WeightWarning::BadValues { field: field.clone(), samples };
            warnings.extend((samples.count > 0).then_some(warning));
        }
        Weight::Wall => {
            warnings
                .extend((recording.waits().count == 0).then_some(WeightWarning::WallWithoutWaits));
            warnings.extend(chosen.events.is_empty().then_some(WeightWarning::WallWithoutCpuTime));
            let estimated = events().find(|(event, _)| !event.has_periods_of_cpu_time());
            warnings.extend(estimated.map(|(event, interval)| WeightWarning::EstimatedCpuTime {
                event: event.title().into(),
                interval,
            }));
        }
        Weight::Duration => {
            let unended = events().map(|(event, _)| event.stats.bad_weights.count).sum();
            warnings.extend((unended > 0).then_some(WeightWarning::UnendedCalls(unended)));
        }
        Weight::Period | Weight::Count | Weight::Wait => {}
    }
    let is_saturated = chosen.whole_weight(recording) > u64::MAX.into();
    warnings.into_iter().chain(is_saturated.then_some(WeightWarning::Saturated))
}
