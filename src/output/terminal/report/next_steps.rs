//! What a user would ask next.

use crate::analysis::measurement::Measurement;
use crate::analysis::summary::Summary;
use crate::measure::Unit;
use crate::symbols::short_pattern;

pub enum NextStep {
    /// The same report with one more option and its value.
    Report(&'static str, String),
    /// The same selection in the viewer.
    View,
}

/// One or two steps, the most useful first.
pub fn next_steps(measurement: &Measurement<'_>, summary: &Summary<'_>) -> Vec<NextStep> {
    let (settings, recording) = (measurement.settings, measurement.recording);
    let with_culprit = summary.spikes.iter().filter(|spike| spike.function.is_some());
    let spike = with_culprit.max_by_key(|spike| spike.weight);
    let zoom = spike.filter(|_| settings.filter.times.is_empty());

    let cpu_time =
        if summary.unit == Unit::Nanoseconds { summary.weight } else { summary.duration_ns };
    let mostly_waits =
        settings.weight.is_period() && recording.waits().focused_time > u128::from(cpu_time) * 2;

    // Labels such as `[blocked]` and `[libc.so.6]` name no function to look into.
    let is_named = |name: &&str| !name.starts_with('[');
    let hottest = match summary.waits.first().filter(|_| settings.weight.is_waits_only()) {
        Some(waits) => {
            let stacks = &recording.stacks;
            stacks.innermost_users_function(waits.stack_id).map(|frame| stacks.name(frame.function))
        }
        None => summary
            .ranking()
            .functions
            .iter()
            .filter(|it| it.self_weight > 0)
            .map(|it| it.name)
            .find(is_named),
    };
    let steps = [
        zoom.map(|spike| NextStep::Report("--time", spike.time.clone())),
        mostly_waits.then(|| NextStep::Report("--weight", "wait".into())),
        hottest
            .filter(|_| summary.focus.is_none())
            .map(|name| NextStep::Report("--focus", short_pattern(name))),
        Some(NextStep::View),
    ];
    steps.into_iter().flatten().take(2).collect()
}
