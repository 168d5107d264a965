//! `counters`: a graph under each process for what its CPU graph cannot show, such as page faults.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::measure::Unit;
use crate::output::viewer::{Number, milliseconds};
use crate::text::duration;
use crate::timeline::{Counted, Timeline, Track, TrackKind};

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
        if track.kind == TrackKind::Main && !track.is_total {
            processes.entry(track.process()).or_default().push(index);
        }
    }
    let mut counters = Vec::new();
    for indices in processes.values() {
        let own_tracks: Vec<_> = indices.iter().map(|&index| tracks[index]).collect();
        let main = indices[own_tracks.iter().position(|track| track.is_main).unwrap_or(0)];
        for counter in timeline.counters(&own_tracks) {
            let Counted { name, label, unit, .. } = counter.counted;
            let points = counter.points.iter();
            let (time, count) =
                points.map(|&(time, sum)| (milliseconds(time), Number::new(sum, *unit))).unzip();
            counters.push(Counter {
                name: name.into(),
                category: "perf",
                description: name.into(),
                pid: tracks[main].process_id(),
                main_thread_index: main,
                samples: CounterSamples { length: counter.points.len(), time, count },
                display: CounterDisplay::new(label, *unit, counter.bin_width, counters.len()),
            });
        }
    }
    counters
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
