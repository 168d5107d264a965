//! The commands that a user would want to run after the report.

use crate::analysis::measurement::Measurement;
use crate::analysis::summary::Summary;
use crate::measure::Unit;
use crate::model::Layer;
use crate::symbols::short_pattern;

const MOST_STEPS: usize = 3;

/// A command to run on the same input, with the same options and some more.
pub struct NextStep {
    pub command: &'static str,
    pub options: Vec<String>,
}

/// The most useful first.
pub fn next_steps(measurement: &Measurement<'_>, summary: &Summary<'_>) -> Vec<NextStep> {
    let settings = measurement.settings;
    let mut steps = Vec::<NextStep>::new();
    let mut offer = |command, options: &[&str]| {
        // Only `report` is worth running twice.
        if command == "report" || steps.iter().all(|step| step.command != command) {
            steps
                .push(NextStep { command, options: options.iter().map(|&it| it.into()).collect() });
        }
    };
    // Only `latency` shows which calls fail, and which single ones were slow.
    if summary.ranks_causes && summary.waits.is_empty() && !summary.syscalls.is_empty() {
        offer("latency", &[]);
    }
    if settings.filter.times.is_empty() {
        let explained = summary.stalls.iter().filter(|stall| stall.stack.is_some());
        if let Some(stall) = explained.max_by_key(|stall| stall.end_ns - stall.start_ns) {
            offer("latency", &["--time", &stall.time]);
        }
        let turn = summary.long_turns.iter().max_by_key(|turn| turn.end_ns - turn.start_ns);
        let spike = summary.spikes.iter().max_by_key(|spike| spike.weight);
        if let Some(time) = spike.map(|spike| &spike.time).or(turn.map(|turn| &turn.time)) {
            offer("report", &["--time", time]);
        }
    }
    if let Some(field) = size_field(measurement) {
        offer("report", &["--weight", field]);
    }
    if summary.states.as_ref().is_some_and(|states| states.blocked_ns > states.running_ns) {
        offer("latency", &[]);
    }
    if !settings.filter.hide_system && is_mostly_system(summary) {
        offer("report", &["--hide-system"]);
    }
    if let Some(function) = main_function(summary).filter(|_| summary.focus.is_none()) {
        offer("report", &["--focus", &short_pattern(function)]);
    }
    offer("tree", &[]);
    offer("view", &[]);
    steps.truncate(MOST_STEPS);
    steps
}

/// The event's field that holds a size, unless the user has chosen a weight.
fn size_field<'a>(measurement: &Measurement<'a>) -> Option<&'a str> {
    let Measurement { recording, settings, measure, .. } = measurement;
    let event = measure.main_event(recording).filter(|_| settings.weight.is_period())?;
    let mut numbers = event.columns.as_slice().iter().filter(|it| it.has_integers || it.has_hex);
    Some(&numbers.find(|column| Unit::of_field(&column.key, event) == Unit::Bytes)?.key)
}

/// Whether most of the weight is in the system's code, and hiding that would show the user's.
fn is_mostly_system(summary: &Summary<'_>) -> bool {
    let functions = &summary.ranking().functions;
    let in_system = functions.iter().filter(|it| !matches!(it.layer, Layer::Unnamed | Layer::User));
    let weight = in_system.map(|function| function.self_weight).fold(0, u64::saturating_add);
    weight > summary.ranked_weight / 2 && functions.iter().any(|it| it.layer == Layer::User)
}

/// The function that the screen puts first, if it has a name.
fn main_function<'a>(summary: &Summary<'a>) -> Option<&'a str> {
    let functions = &summary.ranking().functions;
    let running_in = summary.cpu.as_ref().and_then(|cpu| cpu.running_in.as_ref());
    let function = match running_in.filter(|_| !summary.ranks_causes) {
        Some(main) => functions.iter().find(|function| function.name == main.cause.function),
        None => functions.first(),
    };
    function.filter(|function| function.layer != Layer::Unnamed).map(|function| function.name)
}
