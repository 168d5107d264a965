//! Warns where the Gecko format misleads, because it counts every row alike.

use foldhash::HashMap;

use super::waits::WaitStep;
use crate::advice;
use crate::diagnostics::{Warning, WarningKind};
use crate::model::FunctionId;
use crate::record::EventKind;
use crate::text::duration;
use crate::timeline::{ProfileData, Timeline};

/// From this share of the weight on the wrong function, the picture misleads.
const NOTABLE_PERCENT: u32 = 10;

pub fn warnings(timeline: &Timeline<'_>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(misplaced_percent @ NOTABLE_PERCENT..) = misplaced_percent(&timeline.data) {
        let message = format!(
            "periods vary, and the Gecko format counts every sample alike: {misplaced_percent}% \
             of the weight is shown on the wrong function. `--format processed` and \
             `perf-gecko report` weigh samples by period"
        );
        warnings.push(Warning::new(WarningKind::PeriodsVary, message));
    }
    let ProfileData { recording, measure, .. } = &timeline.data;
    if !measure.counts_samples(recording) && measure.has_unlike_rates(recording) {
        warnings.push(advice::unlike_rates());
    }
    let WaitStep { factor, length: step } = WaitStep::new(timeline);
    if factor > 1 && !timeline.data.settings.plain {
        let message = format!(
            "waits are thinned by {factor}: one wait sample stands for {factor} CPU samples, \
             or {}. `--format processed` gives each wait its true length",
            duration(step)
        );
        warnings.push(Warning::new(WarningKind::Thinned, message));
    }
    warnings
}

/// The percentage of the weight that is shown on the wrong leaf function.
///
/// This is the total variation distance between the functions' shares of the samples and their
/// shares of the periods. If `f` has 76% of the samples but 4% of the periods, it is 72.
fn misplaced_percent(data: &ProfileData<'_>) -> Option<u32> {
    let event = data.event()?;
    let (least, greatest) = event.stats.periods?;
    let periods_vary = least != greatest || data.measure.events.len() > 1;
    let has_plain_samples = event.kind != EventKind::OffCpuTime && !event.stats.is_trace;
    if !(data.measure.weight.is_period() && periods_vary && has_plain_samples) {
        return None;
    }
    let mut leaves = HashMap::<FunctionId, (u128, u128)>::default();
    let (mut all_rows, mut all_periods) = (0, 0);
    let measured = data.rows.series.iter().filter(|series| data.measure.has_event(series.event));
    for row in measured.flat_map(|series| series.rows.iter()) {
        let function = data.recording.stacks.leaf_frame(row.stack).function;
        let (rows, periods) = leaves.entry(function).or_default();
        (*rows, *periods) = (*rows + 1, *periods + u128::from(row.period));
        (all_rows, all_periods) = (all_rows + 1, all_periods + u128::from(row.period));
    }
    let millionths = |part: u128, whole: u128| part * 1_000_000 / whole.max(1);
    let moved = leaves.values().map(|&(rows, periods)| {
        millionths(rows, all_rows).saturating_sub(millionths(periods, all_periods))
    });
    Some((moved.sum::<u128>() / 10_000) as u32)
}
