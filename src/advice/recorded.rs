//! Advice on how `perf record` and `perf script` were run: what they lost, left out or distorted.

use super::remedy::{is_by_record, remedy};
use crate::diagnostics::{Occurrences, Warning, WarningKind};
use crate::measure::Measure;
use crate::model::{Event, FrameStats, Recording, WaitSource};
use crate::record::EventKind;
use crate::settings::Settings;
use crate::text::{duration, plural, printable};

pub fn warnings(recording: &Recording, settings: &Settings, measure: &Measure) -> Vec<Warning> {
    let warnings = [
        lost_samples(recording),
        trace_errors(recording),
        no_pids(recording),
        tracepoint_without_stacks(recording),
        no_call_chains(recording, measure),
        sampled_tracepoint(recording),
        impossible_periods(recording),
        unnamed_event(recording),
        branches_without_flags(recording, settings),
        upside_down_stacks(recording),
        estimated_waits(recording),
        missing_sleepers(recording, measure),
        late_scheduler_samples(recording),
        pooled_threads(recording),
        delta_time(recording),
    ];
    warnings.into_iter().flatten().collect()
}

fn lost_samples(recording: &Recording) -> Option<Warning> {
    let lost = recording.counts.lost_samples.if_any()?.describe("sample");
    let other = match (is_by_record(recording), recording.counts.has_switch_records) {
        (false, _) => "a larger buffer (`-m`)",
        (true, true) => "`--no-waits`",
        (true, false) => "a lower rate (`-F`)",
    };
    let remedy = remedy(recording, Some(&format!("record with {other}")));
    let message = format!("perf lost {lost}. {remedy}");
    Some(Warning::new(WarningKind::LostSamples, message))
}

fn trace_errors(recording: &Recording) -> Option<Warning> {
    let errors = recording.counts.trace_errors.if_any()?.describe("decoder error");
    let message = format!(
        "the trace has {errors}; stacks start anew after each. Record with a larger AUX buffer \
         (`-m,SIZE`) or an address filter"
    );
    Some(Warning::new(WarningKind::TraceErrors, message))
}

fn no_pids(recording: &Recording) -> Option<Warning> {
    let counts = &recording.counts;
    if counts.samples == 0 || counts.samples_with_pid > 0 || counts.has_task_records {
        return None;
    }
    Some(Warning::new(
        WarningKind::NoPids,
        "the text has no pids, so each thread is shown as a process. Use `perf script -F +pid`",
    ))
}

fn tracepoint_without_stacks(recording: &Recording) -> Option<Warning> {
    let event = first_event(recording, |event| may_have_lost_stacks(recording, event))?;
    let message = format!(
        "{event} has no stacks: `-F +pid` drops those of tracepoints. If it was recorded with \
         `perf record -g`, use `perf script -F +pid,+ip,+sym,+dso`"
    );
    Some(Warning::new(WarningKind::NoCallChains, message))
}

/// `perf script -F +pid` prints no stacks for tracepoints, even if they were recorded.
fn may_have_lost_stacks(recording: &Recording, event: &Event) -> bool {
    event.kind.is_tracepoint()
        && !event.stats.has_frames
        && event.stats.empty_chains == 0
        && recording.counts.samples_with_pid > 0
}

fn no_call_chains(recording: &Recording, measure: &Measure) -> Option<Warning> {
    let event = measure.main_event(recording)?;
    let has_other_advice =
        event.kind == EventKind::Branches || may_have_lost_stacks(recording, event);
    let (empty, all) = (event.stats.empty_chains, event.stats.samples.count);
    if (event.stats.has_chains && empty <= all / 5) || has_other_advice {
        return None;
    }
    let name = describe(event);
    let message = if event.stats.has_chains {
        // One cause is a frame pointer that leads to the address -1.
        format!(
            "{}% of the call chains of {name} are empty. `perf script` drops a chain that it takes \
             for damaged, leaf and all. Read the perf.data itself, or use `perf-gecko record`",
            empty * 100 / all
        )
    } else if event.stats.empty_chains > 0 && !event.stats.has_frames {
        format!(
            "{name} has call chains, but all are empty. Either the side that ran was left out \
             (`:u`, `--user-callchains`, `--kernel-callchains`, `kernel.perf_event_paranoid`), \
             or this perf cannot unwind DWARF stacks: see `perf version --build-options`"
        )
    } else {
        format!("{name} has no call chains. {}", remedy(recording, Some("`perf record -g`")))
    };
    Some(Warning::new(WarningKind::NoCallChains, message))
}

fn sampled_tracepoint(recording: &Recording) -> Option<Warning> {
    let event = first_event(recording, |event| is_sampled_tracepoint(recording, event))?;
    let message = format!(
        "{event} was sampled, so calls and waits are missing or too long. `-F` applies to \
         tracepoints too, and so does `-c` with `--no-period`: give the rate to the clock alone, \
         as in `-e cpu-clock/freq=99/`"
    );
    Some(Warning::new(WarningKind::SampledTracepoint, message))
}

/// Whether perf recorded only some of a tracepoint's events.
fn is_sampled_tracepoint(recording: &Recording, event: &Event) -> bool {
    let capture = recording.capture(event.capture);
    let states_sleeps = capture.has_injected_sleeps() || capture.header.traces_off_cpu;
    let has_periods = event.stats.periods.is_some_and(|(_, greatest)| greatest > 1)
        && event.kind != EventKind::SchedStat
        && !(event.kind == EventKind::Switch && states_sleeps);
    event.skips_events() || (event.kind.is_tracepoint() && has_periods)
}

/// The periods of a clock are taken for nanoseconds. Here they are too short to be true, and the
/// times of the samples bear that out.
fn impossible_periods(recording: &Recording) -> Option<Warning> {
    let mut events = recording.events.counted().map(|(_, event)| event);
    let (event, period, gap) = events.find_map(|event| {
        let ((least, period), gap) = (event.stats.periods?, event.stats.gaps.median()?);
        let is_false = event.has_impossible_periods() && least == period && gap / 2 >= period;
        if is_false { Some((event, period, gap)) } else { None }
    })?;
    let message = format!(
        "{} has a period of {}, but its samples are {} apart, so all CPU times are too low. After \
         `perf record --no-period`, print with `--header`. With `-c`, ask for 10000 or more",
        describe(event),
        duration(period),
        duration(gap)
    );
    Some(Warning::new(WarningKind::FalsePeriods, message))
}

fn unnamed_event(recording: &Recording) -> Option<Warning> {
    let event = first_event(recording, |event| event.name.is_empty())?;
    let message = format!(
        "{event} is taken for one event that measures CPU time. If several were recorded, print \
         with `-F +event`"
    );
    Some(Warning::new(WarningKind::UnnamedEvent, message))
}

fn branches_without_flags(recording: &Recording, settings: &Settings) -> Option<Warning> {
    let event = first_event(recording, |event| !settings.plain && is_trace_without_flags(event))?;
    let message = format!(
        "{event} lacks the flags or targets from which stacks are rebuilt. \
         Use `perf script --ns -F +pid,+flags,+addr`"
    );
    Some(Warning::new(WarningKind::BranchesWithoutFlags, message))
}

fn is_trace_without_flags(event: &Event) -> bool {
    // The hardware counter of the same name has a period above 1.
    event.kind == EventKind::Branches
        && !event.stats.is_trace
        && event.stats.periods.is_none_or(|(_, greatest)| greatest == 1)
}

fn upside_down_stacks(recording: &Recording) -> Option<Warning> {
    let FrameStats { turned_chains, chains_left_upside_down, .. } = recording.stacks.stats;
    let rest = match chains_left_upside_down {
        _ if turned_chains == 0 => return None,
        0 => String::new(),
        count => format!(", but not the first {count}, which did not show their order"),
    };
    let message = format!(
        "perf printed the stacks upside down, as it does with `call-graph.order = caller` in \
         `~/.perfconfig`. Turned round {}{rest}",
        plural(turned_chains, "call chain")
    );
    Some(Warning::new(WarningKind::UpsideDownStacks, message))
}

fn estimated_waits(recording: &Recording) -> Option<Warning> {
    let Occurrences { count, first } = recording.counts.estimated_waits.if_any()?;
    let uses_scheduler =
        recording.captures().iter().any(|capture| capture.wait_source() == WaitSource::Scheduler);
    if recording.counts.has_switch_records || !uses_scheduler {
        return None;
    }
    let remedy = match recording.common(|header| header.has_option(&["switch-events"])) {
        Some(true) => "Print with `--show-switch-events`".into(),
        Some(false) => remedy(recording, Some("record with `--switch-events`")),
        None => remedy(recording, Some("`--switch-events`, printed by `--show-switch-events`")),
    };
    let waits = plural(count, "wait");
    let message = format!("the end of {waits} is an estimate, first at {first}. {remedy}");
    Some(Warning::new(WarningKind::EstimatedWaits, message))
}

fn missing_sleepers(recording: &Recording, measure: &Measure) -> Option<Warning> {
    let is_wall_time = measure.weight.includes_waits() && !measure.weight.is_waits_only();
    if !is_wall_time || !recording.counts.lacks_sleeping_threads {
        return None;
    }
    let message = "threads that never ran are missing from `--weight wall`, and so may be the sleep \
                   before a thread's first record. Print with `--show-task-events`";
    Some(Warning::new(WarningKind::EstimatedWaits, message))
}

fn late_scheduler_samples(recording: &Recording) -> Option<Warning> {
    let samples = recording.counts.late_scheduler_samples.if_any()?.describe("sample");
    let message = format!(
        "the scheduler's events are far out of order in {samples}, so some waits are missing, or \
         lack their stack or waker. Record without `defer` in `--call-graph`"
    );
    Some(Warning::new(WarningKind::DeferredChains, message))
}

fn pooled_threads(recording: &Recording) -> Option<Warning> {
    if !recording.threads.has_pools() {
        return None;
    }
    Some(Warning::new(
        WarningKind::PooledThreads,
        "there were too many threads to keep apart, so later ones are pooled by name, without \
         their waits and intervals. `--comms`, `--pid` or `--time` leaves fewer",
    ))
}

/// Under `perf script --deltatime`, each time is the gap since the line before. Such times are
/// tiny, where real ones count from boot, and they step back as often as forward.
fn delta_time(recording: &Recording) -> Option<Warning> {
    const LONGEST_GAP_NS: i128 = 500_000_000;
    let (earliest, _) = recording.span?;
    let earliest_printed = i128::from(earliest) - recording.captures()[0].clock_offset.unwrap_or(0);
    let steps_back = recording.counts.steps_back_in_time;
    if earliest_printed >= LONGEST_GAP_NS || steps_back.count <= recording.counts.samples / 4 {
        return None;
    }
    let message = format!(
        "time starts near 0 and steps back on {}, so the timeline is not real. \
         Print without `--deltatime`",
        steps_back.describe("line")
    );
    Some(Warning::new(WarningKind::NoTimes, message))
}

/// Describes the first event that passes `test`.
fn first_event(recording: &Recording, test: impl Fn(&Event) -> bool) -> Option<String> {
    recording.events.counted().find(|(_, event)| test(event)).map(|(_, event)| describe(event))
}

/// `cycles (120 samples from line 7)`
fn describe(event: &Event) -> String {
    let Occurrences { count, first } = event.stats.samples;
    format!("{} ({} from {first})", printable(event.title()), plural(count, "sample"))
}
