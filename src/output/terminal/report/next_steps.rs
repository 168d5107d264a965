//! The commands that a user would want to run after the report.

use crate::analysis::measurement::Measurement;
use crate::analysis::summary::{FunctionKind, Summary};
use crate::measure::Unit;
use crate::symbols::{Pattern, is_outermost, is_scheduler_or_tracer, short_pattern};

const MOST_STEPS: usize = 3;

/// A command to run on the same input, with the same options and some more.
pub struct NextStep {
    pub command: &'static str,
    pub options: Vec<String>,
}

/// The most useful first.
pub fn next_steps(measurement: &Measurement<'_>, summary: &Summary<'_>) -> Vec<NextStep> {
    let settings = measurement.settings;
    let mut steps = Vec::new();
    let mut offer = |command, options: &[&str]| {
        steps.push(NextStep { command, options: options.iter().map(|&it| it.into()).collect() });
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
        let explained = summary.spikes.iter().filter(|spike| spike.function.is_some());
        if let Some(spike) = explained.max_by_key(|spike| spike.weight) {
            offer("report", &["--time", &spike.time]);
        }
    }
    if let Some(weight) = better_weight(measurement, summary) {
        offer("report", &["--weight", &weight]);
    }
    if !settings.filter.hide_system && is_mostly_system(summary) {
        offer("report", &["--hide-system"]);
    }
    let functions = &summary.ranking().functions;
    // The user's function that costs most, even if one of the system's costs more.
    let hot = functions.iter().take_while(|it| it.self_weight > summary.weight / 25);
    let hot = hot.filter(|it| it.kind.is_named());
    let hot = hot.filter(|it| !(it.is_system && is_scheduler_or_tracer(it.name)));
    let hottest =
        hot.filter(|it| !is_outermost(it.name) || it.name == "main").min_by_key(|it| it.kind);
    if summary.focus.is_none()
        && let Some(function) = hottest
    {
        offer("report", &["--focus", &unambiguous_pattern(function.name, summary)]);
    }
    offer("tree", &[]);
    offer("view", &[]);
    steps.truncate(MOST_STEPS);
    steps
}

/// A `--weight` that would tell more about this recording than the default does.
fn better_weight(measurement: &Measurement<'_>, summary: &Summary<'_>) -> Option<String> {
    let Measurement { recording, settings, measure, .. } = measurement;
    if !settings.weight.is_period() {
        return None;
    }
    let cpu_time =
        if summary.unit == Unit::Nanoseconds { summary.weight } else { summary.duration_ns };
    if recording.waits().focused_time > u128::from(cpu_time) * 2 {
        return Some("wait".into());
    }
    let event = measure.main_event(recording)?;
    if event.paired_event.is_some() {
        return Some("duration".into());
    }
    let mut numbers = event.columns.as_slice().iter().filter(|it| it.has_integers || it.has_hex);
    let size = numbers.find(|column| Unit::of_field(&column.key, event) == Unit::Bytes)?;
    Some(size.key.clone())
}

/// Whether most of the weight is in the system's code, and hiding that would show the user's.
fn is_mostly_system(summary: &Summary<'_>) -> bool {
    let functions = &summary.ranking().functions;
    let in_system = functions.iter().filter(|function| function.is_system);
    let weight = in_system.map(|function| function.self_weight).fold(0, u64::saturating_add);
    weight > summary.weight / 2 && functions.iter().any(|it| it.kind == FunctionKind::Users)
}

/// The short form of `name`, unless that would select another function too, such as an overload.
fn unambiguous_pattern(name: &str, summary: &Summary<'_>) -> String {
    let short = short_pattern(name);
    let pattern = Pattern::new(&short);
    let mut others = summary.ranking().functions.iter().filter(|other| other.name != name);
    let is_ambiguous = others.any(|other| pattern.fits(other.name, &[]));
    // The whole name of a template can fill the screen, and its instances are one function to a user.
    if is_ambiguous && name.len() <= 60 { name.into() } else { short }
}
