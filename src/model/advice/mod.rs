//! Finds out what a recording lacks.

mod missing_symbols;
mod parts;
mod weights;

use super::choice::ChosenEvents;
use super::events::Event;
use super::header::Rate;
use super::recording::Recording;
use super::stacks::FrameStats;
use super::wait::WaitSource;
use crate::diagnostics::{Advice, EventSamples, Warning};
use crate::record::EventKind;
use crate::settings::Settings;
use missing_symbols::missing_symbols;

/// The warnings that hold for every kind of output.
pub fn advice(recording: &Recording, settings: &Settings, chosen: &ChosenEvents) -> Vec<Warning> {
    let counts = &recording.counts;
    let lacks_pids = counts.samples_with_pid == 0 && counts.samples > 0 && !counts.has_task_records;
    let has_estimates = counts.estimated_waits.count > 0
        && !counts.has_switch_records
        && recording.parts().iter().any(|part| part.wait_source() == WaitSource::Scheduler);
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
        without_chains.map(|event| match has_only_empty_chains(event) {
            true => Advice::EmptyCallChains(samples_of(event)),
            false => Advice::NoCallChains(samples_of(event)),
        }),
        first_event(recording, |event| is_sampled_tracepoint(recording, event))
            .map(Advice::SampledTracepoint),
        first_event(recording, |event| event.name.is_empty()).map(Advice::UnnamedEvent),
        first_event(recording, |event| !settings.plain && is_trace_without_flags(event))
            .map(Advice::BranchesWithoutFlags),
        upside_down(&recording.stacks.stats),
        has_estimates.then_some(Advice::EstimatedWaits(counts.estimated_waits)),
        recording.threads.has_pools().then_some(Advice::PooledThreads),
        is_delta_time(recording).then_some(Advice::DeltaTime(counts.steps_back_in_time)),
    ];
    let symbols = missing_symbols(recording).into_iter().map(Advice::MissingSymbols);
    let of_recording = advice.into_iter().flatten().chain(symbols).map(Warning::Advice);
    let of_weights = weights::warnings(recording, chosen).map(Warning::Weight);
    let of_parts = parts::warnings(recording, settings, chosen).map(Warning::Parts);
    of_recording.chain(of_weights).chain(of_parts).collect()
}

fn first_event(recording: &Recording, test: impl Fn(&Event) -> bool) -> Option<EventSamples> {
    recording.events.counted().find(|(_, event)| test(event)).map(|(_, event)| samples_of(event))
}

fn samples_of(event: &Event) -> EventSamples {
    EventSamples { name: event.title().into(), samples: event.stats.samples }
}

/// Whether a tracepoint's stacks were not printed at all.
fn lacks_stacks(event: &Event) -> bool {
    event.kind.is_tracepoint() && !event.stats.has_frames && !event.stats.has_empty_chains
}

fn has_only_empty_chains(event: &Event) -> bool {
    event.stats.has_empty_chains && !event.stats.has_frames
}

/// A few chains can look upside down by chance, where an unwinder followed a junk address.
fn upside_down(stats: &FrameStats) -> Option<Advice> {
    let (root_first, inspected) = (stats.root_first_chains, stats.inspected_chains);
    let is_clear = root_first > stats.leaf_first_chains * 4 && root_first * 50 >= inspected;
    is_clear.then_some(Advice::UpsideDown { root_first, inspected })
}

/// Under `--deltatime`, each time is the gap since the line before. Such times are tiny, where
/// real ones count from boot, and they step back as often as forward.
fn is_delta_time(recording: &Recording) -> bool {
    const LONGEST_GAP_NS: i128 = 500_000_000;
    let counts = &recording.counts;
    let offset = recording.parts()[0].clock_offset.unwrap_or(0);
    recording.span.is_some_and(|(earliest, _)| i128::from(earliest) - offset < LONGEST_GAP_NS)
        && counts.steps_back_in_time.count > counts.samples / 4
}

/// Whether perf recorded only some of a tracepoint's events.
fn is_sampled_tracepoint(recording: &Recording, event: &Event) -> bool {
    let part = recording.part(event.part);
    let rate = part.header.rate(&event.name);
    let states_sleeps = part.has_injected_sleeps() || part.header.traces_off_cpu;
    let has_rate = matches!(rate, Some(Rate::Hertz(_) | Rate::Period(2..)));
    let has_periods = event.stats.periods.is_some_and(|(_, greatest)| greatest > 1)
        && event.kind != EventKind::SchedStat
        && !(event.kind == EventKind::Switch && states_sleeps);
    event.kind.is_tracepoint() && (has_rate || has_periods)
}

fn is_trace_without_flags(event: &Event) -> bool {
    // The hardware counter of the same name has a period above 1.
    event.kind == EventKind::Branches
        && !event.stats.is_trace
        && event.stats.periods.is_none_or(|(_, greatest)| greatest == 1)
}
