//! Graphs of how much of an event happened when, for what a track's CPU graph cannot show.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::axis::TimeAxis;
use super::profile_data::{ProfileData, TrackKind};
use super::samples::ThreadRows;
use super::tracks::Track;
use crate::measure::Unit;
use crate::model::{Event, EventId};
use crate::record::EventKind;
use crate::settings::Tracks;

/// The viewer cannot start with a counter hidden, and a recording of `syscalls:*` has hundreds of
/// events. So besides the measured event, only this many of the most frequent get a counter.
const MOST_OTHER_EVENTS: usize = 4;

/// A counter is a histogram over time, with about one bin for every four pixels.
const BINS: u64 = 250;

/// A bin of CPU time holds at least this many intervals, or its graph would be mostly noise.
const INTERVALS_PER_CPU_BIN: u64 = 8;

/// What a counter adds up.
pub struct Counted {
    /// The event's name as perf prints it.
    pub name: String,
    /// A shorter name, for the side of the track: `malloc`, or `size of malloc`.
    pub label: String,
    pub unit: Unit,
    /// Each capture has its own id for an event, and a measured event can have several spellings.
    /// They are sorted. There are none for the CPU time of tracks that merge threads.
    events: Vec<EventId>,
}

/// One graph.
pub struct Counter<'t> {
    pub counted: &'t Counted,
    /// The nanoseconds of one bin.
    pub bin_width: u64,
    /// Times, each with the amount since the time before.
    pub points: Vec<(u64, i128)>,
}

/// What gets a counter: the CPU time where tracks merge threads, the measured event, and others.
pub fn counted(data: &ProfileData<'_>) -> Vec<Counted> {
    let ProfileData { recording, measure, settings, .. } = data;
    if settings.plain {
        return Vec::new();
    }
    let (mut others, mut indices) = (Vec::new(), HashMap::default());
    for (id, event) in recording.events.counted() {
        // Switches and wake-ups are shown as waits, and one end of a call repeats the other.
        let is_in_waits = event.kind.is_scheduler() && event.kind != EventKind::Scheduler;
        let repeats = event.is_paired_exit()
            || event.paired_event.is_some_and(|other| measure.has_event(other));
        if measure.has_event(id) || !is_countable(event) || is_in_waits || repeats {
            continue;
        }
        let index = *indices.entry(event.title()).or_insert(others.len());
        if index == others.len() {
            let is_time = event.has_periods_of_cpu_time() || data.time_scale(id).is_some();
            let (name, label) = (event.title().into(), event.short_name().into());
            let unit = if is_time { Unit::Nanoseconds } else { Unit::Count };
            others.push(Counted { name, label, unit, events: Vec::new() });
        }
        others[index].events.push(id);
    }
    let sample_count = |&event: &EventId| recording.events.get(event).stats.samples.count;
    others.sort_by_cached_key(|other| Reverse(other.events.iter().map(sample_count).sum::<u64>()));
    others.truncate(MOST_OTHER_EVENTS);
    // The viewer draws at most one CPU's worth on a track, however many threads it merges.
    let cpu_time = (!matches!(data.grouping, Tracks::Thread | Tracks::Cpu)).then(|| {
        let (name, label) = ("CPU time".into(), "CPU time".into());
        Counted { name, label, unit: Unit::Nanoseconds, events: Vec::new() }
    });
    cpu_time.into_iter().chain(measured_event(data)).chain(others).collect()
}

fn measured_event(data: &ProfileData<'_>) -> Option<Counted> {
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
    let mut events = measure.events.clone();
    events.sort_unstable();
    Some(Counted { name: event.title().into(), label, unit: measure.unit, events })
}

/// The samples of `offcpu-time` are waits, and the rows of a hardware trace are no samples.
fn is_countable(event: &Event) -> bool {
    event.kind != EventKind::OffCpuTime && !event.stats.is_trace
}

impl Counted {
    /// The counter that adds up what happened on these main `tracks`, unless that is nothing.
    pub fn counter(
        &self,
        data: &ProfileData<'_>,
        axis: &TimeAxis,
        tracks: &[&Track],
    ) -> Option<Counter<'_>> {
        let threads = tracks.iter().flat_map(|track| &track.threads);
        if self.events.is_empty() {
            tracks.iter().find(|track| track.threads.len() > 1)?;
            let rows =
                threads.flat_map(|&id| ThreadRows::new(data, axis, TrackKind::Main, id).samples);
            let bins = axis.end / axis.interval.saturating_mul(INTERVALS_PER_CPU_BIN).max(1);
            let amounts = rows.map(|row| (row.time, row.cpu_time));
            return Counter::new(self, axis.end, bins.clamp(1, BINS), amounts);
        }
        let all_series = threads.flat_map(|&id| data.series(id));
        let amounts = all_series
            .filter(|it| self.events.binary_search(&it.event).is_ok())
            .flat_map(|series| {
                let event = data.event_of(series);
                let has_weight =
                    data.measure.has_event(series.event) || data.measure.weight.is_period();
                series.rows(true).map(move |row| {
                    let amount = if has_weight {
                        data.weight(series, &row).unwrap_or(0)
                    } else if event.kind.measures_cpu_time() {
                        row.period.max(row.sample_count.into())
                    } else {
                        // The row's weight is that of `--weight`, which does not apply to this event.
                        row.period.max(1).saturating_mul(row.sample_count.into())
                    };
                    (axis.sample_time(event, row.time), amount)
                })
            });
        Counter::new(self, axis.end, BINS, amounts)
    }
}

impl<'t> Counter<'t> {
    /// Adds `amounts` up in `count` bins, which reach from 0 to `end`. `None` if all are 0.
    fn new(
        counted: &'t Counted,
        end: u64,
        count: u64,
        amounts: impl Iterator<Item = (u64, u64)>,
    ) -> Option<Self> {
        // The viewer's totals leave out a point at the very end, so the last bin ends just before.
        let bin_width = (end.saturating_sub(1) / count).max(1);
        // A point stands at the end of its bin. The viewer ignores the amount of the first.
        let mut sums = vec![0; count as usize + 1];
        amounts.for_each(|(time, amount)| {
            sums[(time / bin_width).min(count - 1) as usize + 1] += i128::from(amount);
        });
        sums.iter().find(|&&sum| sum > 0)?;
        // Of a run of empty bins, the first and the last are enough to hold the line at 0.
        let is_needed = |&edge: &usize| {
            edge == 0 || sums.get(edge - 1..=edge + 1).is_none_or(|around| around != [0; 3])
        };
        let edges = (0..sums.len()).filter(is_needed);
        let points = edges.map(|edge| (edge as u64 * bin_width, sums[edge])).collect();
        Some(Self { counted, bin_width, points })
    }
}
