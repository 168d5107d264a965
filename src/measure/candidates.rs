//! Finds the events that can supply a weight, and words the error if there are none.

use super::spellings::{disjoint_spellings, named};
use super::weight::Weight;
use crate::error::Error;
use crate::error::opening::{EMPTY_INPUT, UNKNOWN_EVENT};
use crate::filter::Filter;
use crate::model::{Event, EventId, Header, Recording};
use crate::record::EventKind;
use crate::text::{plural, printable, some_of};

/// What the user asked to be measured.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub weight: &'a Weight,
    /// The name that `--event` gives.
    pub event: Option<&'a str>,
    /// If it leaves no samples, the error says what it could have selected.
    pub filter: &'a Filter,
}

/// Events, the most preferred first.
pub type Ranked<'a> = Vec<(EventId, &'a Event)>;

const HOW_TO_RECORD_WAITS: &str = "Record them with `perf record -g --switch-events -e \
    cpu-clock/freq=999/ -e sched:sched_switch`, and print with `--show-switch-events`";

/// Picks from `ranked` the events that `--event` names and that can supply `--weight`.
pub fn choose(
    recording: &Recording,
    request: Request<'_>,
    mut ranked: Ranked<'_>,
) -> Result<Vec<EventId>, Error> {
    let has_waits = recording.waits().count > 0;
    if ranked.is_empty() && (!has_waits || request.event.is_some()) {
        return Err(no_samples(recording, request));
    }
    if let Some(wanted) = request.event {
        ranked = named(&ranked, wanted).ok_or_else(|| {
            let all = recording.events.describe(|_| true);
            Error::NoSamples(format!(
                "{UNKNOWN_EVENT}{}` in the input. It has: {all}",
                printable(wanted)
            ))
        })?;
    }
    let fail = |message: String| Err(Error::NoSamples(message));
    let candidates = ranked.clone();
    let among = || recording.events.describe(|id| candidates.iter().any(|known| known.0 == id));
    match request.weight {
        Weight::Period | Weight::Count => {}
        Weight::Wait if !has_waits => {
            return fail(format!("no waits in the input to weigh. {HOW_TO_RECORD_WAITS}"));
        }
        Weight::Wait => ranked.retain(|(_, event)| event.kind.measures_cpu_time()),
        Weight::Wall => {
            ranked.retain(|(_, event)| event.kind.measures_cpu_time());
            if ranked.is_empty() && (!has_waits || request.event.is_some()) {
                return fail(format!(
                    "`--weight wall` adds up CPU time and waits, and {} is neither. \
                     {HOW_TO_RECORD_WAITS}",
                    among()
                ));
            }
        }
        Weight::Duration => return calls(recording, &ranked),
        Weight::Field(key) => {
            ranked.retain(|(_, event)| event.columns.has(key));
            // Where the field is text, all weights are 0. Prefer an event in which it is a number.
            ranked.sort_by_key(|(_, event)| event.stats.weight == 0);
            if ranked.is_empty() {
                return fail(format!(
                    "no field `{}` in {}. {}. The other weights are {}",
                    printable(key),
                    among(),
                    list_fields(&candidates),
                    Weight::names()
                ));
            }
        }
    }
    Ok(disjoint_spellings(&ranked))
}

/// The events that enter calls whose ends are known. If `ranked` has an exit, its enter is taken.
fn calls(recording: &Recording, ranked: &Ranked<'_>) -> Result<Vec<EventId>, Error> {
    let (mut enters, mut seen) = (Vec::new(), foldhash::HashSet::default());
    for &(id, event) in ranked {
        let enter =
            if matches!(event.kind, EventKind::Exit(_)) { event.paired_event } else { Some(id) };
        let has_ends = |&enter: &EventId| recording.events.get(enter).stats.timed_calls > 0;
        enters.extend(enter.filter(has_ends).filter(|&enter| seen.insert(enter)));
    }
    let has_pairs = recording.events.all().any(|event| event.paired_event.is_some());
    if enters.is_empty() && has_pairs && recording.rejected.count > 0 {
        return Err(Error::NoSamples(
            "the filters leave no call whose duration is known. A call is selected by its start"
                .into(),
        ));
    }
    if enters.is_empty() {
        return Err(Error::NoSamples(
            "no calls in the input whose duration is known. Record both ends: `perf record -g -e \
             raw_syscalls:sys_enter -e raw_syscalls:sys_exit`, or a probe with its `%return`"
                .into(),
        ));
    }
    Ok(enters)
}

fn list_fields(events: &Ranked<'_>) -> String {
    let columns = events.iter().flat_map(|(_, event)| event.columns.as_slice());
    let mut columns: Vec<_> = columns.collect();
    columns.sort_by_key(|column| column.has_text);
    let mut seen = foldhash::HashSet::default();
    let keys = columns.into_iter().filter(|column| seen.insert(&column.key));
    match some_of(keys.map(|column| printable(Weight::Field(column.key.clone()).to_string()))) {
        none if none.is_empty() => "There are no fields".into(),
        keys => format!("The fields are: {keys}"),
    }
}

/// The error for a recording of which nothing is left.
pub fn no_samples(recording: &Recording, request: Request<'_>) -> Error {
    // A header or a task record shows that the text is perf's, and that perf had no more to print.
    let is_from_perf = recording.counts.has_task_records
        || recording.captures().iter().any(|capture| capture.header.captured_on.is_some());
    let is_watched = |header: &Header| {
        Some(header.has_option(&["pid", "tid"])? && header.has_option(&["switch-events"])?)
    };
    Error::NoSamples(match recording.rejected.count {
        0 if recording.common(is_watched) == Some(true) => format!(
            "{EMPTY_INPUT} No thread ran at all: each has been blocked or stopped since before the \
             recording. `cat /proc/PID/task/*/stack` or a debugger shows where"
        ),
        0 if is_from_perf => format!(
            "{EMPTY_INPUT} perf recorded none: record for longer, or while the program works"
        ),
        0 => format!("{EMPTY_INPUT} Expected the output of `perf script -F +pid`"),
        count => format!(
            "the filters leave no samples. The input has {}, with {}",
            plural(count, "sample"),
            recording.rejected.describe(request.filter)
        ),
    })
}
