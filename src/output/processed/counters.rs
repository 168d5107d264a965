//! `counters`: a graph under each process for what its CPU graph cannot show, such as page faults.

use std::collections::BTreeMap;

use serde::Serialize;

use super::thread::{Number, pid_text};
use crate::measure::Unit;
use crate::output::viewer::milliseconds;
use crate::settings::Tracks;
use crate::text::duration;
use crate::timeline::{Increment, Timeline, Track, TrackKind};

/// A counter is a histogram over time, with about one bin for every four pixels.
const BINS: u64 = 250;

/// A bin of CPU time holds at least this many intervals, or its graph would be mostly noise.
const INTERVALS_PER_CPU_BIN: u64 = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counter {
    name: String,
    category: &'static str,
    description: String,
    pid: String,
    main_thread_index: usize,
    samples: CounterSamples,
    display: CounterDisplay,
}

/// Each count is what happened since the time before.
#[derive(Serialize)]
struct CounterSamples {
    length: usize,
    time: Vec<f64>,
    count: Vec<Number>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CounterDisplay {
    graph_type: &'static str,
    unit: &'static str,
    color: &'static str,
    marker_schema_location: (),
    sort_weight: usize,
    label: String,
    tooltip_rows: Vec<TooltipRow>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TooltipRow {
    r#type: &'static str,
    source: &'static str,
    format: TooltipFormat,
    label: String,
    requires_preview_selection: bool,
}

#[derive(Serialize)]
struct TooltipFormat {
    unit: &'static str,
}

/// The counters of all processes. `tracks` are in the order of the profile's `threads`.
pub fn counters(timeline: &Timeline<'_>, tracks: &[&Track]) -> Vec<Counter> {
    let mut processes = BTreeMap::<_, Vec<usize>>::new();
    for (index, track) in tracks.iter().enumerate() {
        if track.kind == TrackKind::Main {
            processes.entry((track.pid, track.pid_reuse)).or_default().push(index);
        }
    }
    let (axis, counted_events) = (&timeline.axis, timeline.counted_events());
    let mut counters = Vec::new();
    for indices in processes.values() {
        let own_tracks = || indices.iter().map(|&index| tracks[index]);
        let main = indices.iter().copied().find(|&index| tracks[index].is_main);
        let main = main.unwrap_or(indices[0]);
        let mut add = |name: &str, label: &str, unit, histogram: TimeHistogram| {
            if !histogram.bins.is_empty() {
                let display = CounterDisplay::new(label, unit, histogram.width, counters.len());
                counters.push(Counter {
                    name: name.into(),
                    category: "perf",
                    description: name.into(),
                    pid: pid_text(tracks[main]),
                    main_thread_index: main,
                    samples: histogram.into_samples(unit),
                    display,
                });
            }
        };

        // The viewer draws at most one CPU's worth on a track, however many threads it merges.
        let merges_threads = own_tracks().any(|track| track.threads.len() > 1);
        if merges_threads && timeline.data.settings.tracks != Tracks::Cpu {
            let rows = own_tracks().flat_map(|track| timeline.rows(track, |_| None));
            let cpu_times = rows.map(|row| Increment { time: row.time, amount: row.cpu_time });
            let bins = axis.end / axis.interval.saturating_mul(INTERVALS_PER_CPU_BIN).max(1);
            let histogram = TimeHistogram::new(axis.end, bins.clamp(1, BINS), cpu_times);
            add("CPU time", "CPU time", Unit::Nanoseconds, histogram);
        }
        for counted in &counted_events {
            let threads = own_tracks().flat_map(|track| &track.threads);
            let increments = threads.flat_map(|&thread| timeline.increments(counted, thread));
            let histogram = TimeHistogram::new(axis.end, BINS, increments);
            add(&counted.name, &counted.label, counted.unit, histogram);
        }
    }
    counters
}

struct TimeHistogram {
    /// The nanoseconds of one bin.
    width: u64,
    count: u64,
    /// The sum in each bin that is not empty.
    bins: BTreeMap<u64, i128>,
}

impl TimeHistogram {
    fn new(end: u64, count: u64, increments: impl Iterator<Item = Increment>) -> Self {
        // The viewer's totals leave out a point at the very end, so the last bin ends just before.
        let width = (end.saturating_sub(1) / count).max(1);
        let mut bins = BTreeMap::new();
        for Increment { time, amount } in increments.filter(|increment| increment.amount > 0) {
            *bins.entry((time / width).min(count - 1)).or_default() += i128::from(amount);
        }
        Self { width, count, bins }
    }

    /// A point at the end of each bin. Of a run of empty bins, the first and the last are enough to
    /// hold the line at 0.
    fn into_samples(self, unit: Unit) -> CounterSamples {
        // The viewer ignores the first point's count.
        let mut points = BTreeMap::from([(0, 0), (self.count, 0)]);
        for (&bin, &sum) in &self.bins {
            points.entry(bin).or_insert(0);
            points.insert(bin + 1, sum);
            points.entry((bin + 2).min(self.count)).or_insert(0);
        }
        CounterSamples {
            length: points.len(),
            time: points.keys().map(|edge| milliseconds(edge * self.width)).collect(),
            count: points.values().map(|&sum| Number::new(sum, unit)).collect(),
        }
    }
}

impl CounterDisplay {
    fn new(label: &str, unit: Unit, bin_width: u64, sort_weight: usize) -> Self {
        let (unit_name, format, color, subject) = match unit {
            Unit::Nanoseconds => ("ms", "number", "blue", format!("{label} (ms)")),
            Unit::Bytes => ("bytes", "bytes", "orange", label.into()),
            Unit::Count => ("count", "number", "green", label.into()),
        };
        let row = |source, range: &str| TooltipRow {
            r#type: "value",
            source,
            format: TooltipFormat { unit: format },
            label: format!("{subject} in {range}"),
            requires_preview_selection: source == "selection-total",
        };
        Self {
            graph_type: "line-rate",
            unit: unit_name,
            color,
            marker_schema_location: (),
            sort_weight,
            label: label.into(),
            tooltip_rows: vec![
                row("count", &format!("these {}", duration(bin_width))),
                row("selection-total", "the selection"),
                row("committed-range-total", "the whole graph"),
            ],
        }
    }
}
