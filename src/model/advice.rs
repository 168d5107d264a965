//! Finds out what a recording lacks.

use super::choice::ChosenEvents;
use super::event_kind::EventKind;
use super::events::Event;
use super::header::Rate;
use super::recording::Recording;
use crate::diagnostics::{Advice, EventSamples, Warning};
use crate::settings::Settings;

/// The warnings that hold for every kind of output.
pub fn advice(recording: &Recording, settings: &Settings, chosen: &ChosenEvents) -> Vec<Warning> {
    let counts = &recording.counts;
    let lacks_pids = counts.samples_with_pid == 0 && counts.samples > 0 && !counts.has_task_records;
    let has_estimates = counts.estimated_waits.count > 0 && !counts.has_switch_records;
    let starts_at_zero = recording.span.is_some_and(|(first, _)| first == 0);
    let is_delta_time = starts_at_zero && counts.steps_back_in_time.count > counts.samples / 4;
    let stripped = first_event(recording, lacks_stacks).filter(|_| counts.samples_with_pid > 0);
    let without_chains = chosen.first(recording).filter(|event| {
        !event.stats.has_chains
            && event.kind != EventKind::Branches
            && !(stripped.is_some() && lacks_stacks(event))
    });
    let advice = [
        (counts.lost_samples.count > 0).then_some(Advice::LostSamples(counts.lost_samples)),
        (counts.trace_errors.count > 0).then_some(Advice::TraceErrors(counts.trace_errors)),
        lacks_pids.then_some(Advice::NoPids),
        stripped.map(Advice::TracepointWithoutStacks),
        without_chains.map(samples_of).map(Advice::NoCallChains),
        first_event(recording, |event| is_sampled_tracepoint(recording, event))
            .map(Advice::SampledTracepoint),
        first_event(recording, |event| event.name.is_empty()).map(Advice::UnnamedEvent),
        first_event(recording, |event| !settings.plain && is_trace_without_flags(event))
            .map(Advice::BranchesWithoutFlags),
        (counts.unknown_frames > counts.frames / 2).then(|| Advice::UnknownFrames {
            percent: counts.unknown_frames * 100 / counts.frames,
        }),
        has_estimates.then_some(Advice::EstimatedWaits(counts.estimated_waits)),
        recording.threads.has_pools().then_some(Advice::PooledThreads),
        is_delta_time.then_some(Advice::DeltaTime(counts.steps_back_in_time)),
    ];
    advice.into_iter().flatten().map(Warning::Advice).collect()
}

fn first_event(recording: &Recording, test: impl Fn(&Event) -> bool) -> Option<EventSamples> {
    recording.events.counted().find(|(_, event)| test(event)).map(|(_, event)| samples_of(event))
}

fn samples_of(event: &Event) -> EventSamples {
    EventSamples { name: event.title().into(), samples: event.stats.samples }
}

fn lacks_stacks(event: &Event) -> bool {
    event.kind.is_tracepoint() && !event.stats.has_frames
}

/// Whether perf recorded only some of a tracepoint's events.
fn is_sampled_tracepoint(recording: &Recording, event: &Event) -> bool {
    let rate = recording.header.rate(&event.name);
    let has_rate = matches!(rate, Some(Rate::Hertz(_) | Rate::Period(2..)));
    let has_periods = event.stats.periods.is_some_and(|(_, greatest)| greatest > 1)
        && event.kind != EventKind::SchedStat;
    event.kind.is_tracepoint() && (has_rate || has_periods)
}

fn is_trace_without_flags(event: &Event) -> bool {
    // The hardware counter of the same name has a period above 1.
    event.kind == EventKind::Branches
        && !event.stats.is_trace
        && event.stats.periods.is_none_or(|(_, greatest)| greatest == 1)
}
