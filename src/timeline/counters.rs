//! How much of each event happened when, for events that the CPU graph does not show.

use std::cmp::Reverse;

use super::axis::TimeAxis;
use super::profile_data::ProfileData;
use super::weights::weight;
use crate::measure::Unit;
use crate::model::{Event, EventId, ThreadId};
use crate::record::EventKind;

/// The viewer cannot start with a counter hidden, and a recording of `syscalls:*` has hundreds of
/// events. So besides the measured event, only this many of the most frequent get a counter.
const MOST_OTHER_EVENTS: usize = 4;

/// What one counter adds up.
pub struct CountedEvent {
    /// The event's name as perf prints it.
    pub name: String,
    /// A shorter name, for the side of the track: `malloc`, or `size of malloc`.
    pub label: String,
    pub unit: Unit,
    /// Each capture has its own id for an event, and a measured event can have several spellings.
    events: Vec<EventId>,
}

/// How much of an event happened at one time.
#[derive(Clone, Copy)]
pub struct Increment {
    pub time: u64,
    pub amount: u64,
}

/// The events that get a counter, the measured one first.
pub fn counted_events(data: &ProfileData<'_>) -> Vec<CountedEvent> {
    let ProfileData { recording, measure, .. } = data;
    let mut others = Vec::<CountedEvent>::new();
    for (id, event) in recording.events.counted() {
        // Switches and wake-ups are shown as waits, and one end of a call repeats the other.
        let is_in_waits = event.kind.is_scheduler() && event.kind != EventKind::Scheduler;
        let repeats = event.is_paired_exit()
            || event.paired_event.is_some_and(|other| measure.has_event(other));
        if measure.has_event(id) || !is_countable(event) || is_in_waits || repeats {
            continue;
        }
        match others.iter_mut().find(|known| known.name == event.title()) {
            Some(known) => known.events.push(id),
            None => {
                let is_time = event.has_periods_of_cpu_time() || data.time_scale(id).is_some();
                let (name, label) = (event.title().into(), event.short_name().into());
                let unit = if is_time { Unit::Nanoseconds } else { Unit::Count };
                others.push(CountedEvent { name, label, unit, events: vec![id] });
            }
        }
    }
    let sample_count = |&event: &EventId| recording.events.get(event).stats.samples.count;
    others.sort_by_cached_key(|other| Reverse(other.events.iter().map(sample_count).sum::<u64>()));
    others.truncate(MOST_OTHER_EVENTS);
    measured_event(data).into_iter().chain(others).collect()
}

fn measured_event(data: &ProfileData<'_>) -> Option<CountedEvent> {
    let (measure, event) = (&data.measure, data.event()?);
    if event.kind.measures_cpu_time() || !is_countable(event) || measure.weight.includes_waits() {
        return None;
    }
    let label = if measure.weight.is_period() || measure.weight.is_count() {
        event.short_name().into()
    } else if measure.events.iter().all(|&id| data.recording.events.get(id).name == event.name) {
        format!("{} of {}", measure.weight, event.short_name())
    } else {
        measure.weight.to_string()
    };
    let events = measure.events.clone();
    Some(CountedEvent { name: event.title().into(), label, unit: measure.unit, events })
}

/// The samples of `offcpu-time` are waits, and the rows of a hardware trace are no samples.
fn is_countable(event: &Event) -> bool {
    event.kind != EventKind::OffCpuTime && !event.stats.is_trace
}

/// What `thread` adds to a counter, in no particular order.
pub fn increments<'a>(
    data: &'a ProfileData<'_>,
    axis: &'a TimeAxis,
    counted: &'a CountedEvent,
    thread: ThreadId,
) -> impl Iterator<Item = Increment> {
    let all_series = data.series(thread).filter(|series| counted.events.contains(&series.event));
    all_series.flat_map(move |series| {
        let (event, measure) = (data.event_of(series), &data.measure);
        series.rows(true).map(move |row| {
            let amount = if measure.has_event(series.event) || measure.weight.is_period() {
                weight(data, series, &row).unwrap_or(0)
            } else if event.has_periods_of_cpu_time() {
                row.period
            } else {
                // The row's weight is that of `--weight`, which does not apply to this event.
                row.period.max(1).saturating_mul(row.sample_count.into())
            };
            Increment { time: axis.sample_time(event, row.time), amount }
        })
    })
}
