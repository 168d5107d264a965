//! The top level of a processed profile: `meta`, and the `counters` under each process.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};

use super::info_panel::InfoSection;
use super::shared::{libs, shared};
use super::tables::Tables;
use crate::measure::Unit;
use crate::model::Stacks;
use crate::output::json;
use crate::output::viewer::{CommonMeta, Number, milliseconds};
use crate::source_files::SourceFiles;
use crate::text::duration;
use crate::timeline::{Counted, Timeline, Track, TrackKind};

const PROCESSED_VERSION: u32 = 66;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta<'a> {
    preprocessed_profile_version: u32,
    #[serde(flatten)]
    common: CommonMeta<'a>,
    /// Keeps the viewer from asking Mozilla's servers for symbols.
    symbolicated: bool,
    symbolication_not_supported: bool,
    source_code_is_not_on_searchfox: bool,
    /// Removes the switch between script and native frames.
    uses_only_one_stack_type: bool,
    /// False lets the viewer order the threads of a process by name.
    keep_profile_thread_order: bool,

    initial_visible_threads: Vec<usize>,
    /// Only one track is selected, because with several the viewer shows counts in place of weights.
    pub initial_selected_threads: [usize; 1],
    pub extra: Vec<InfoSection>,
}

impl<'a> Meta<'a> {
    /// The first `visible_count` threads are visible, and the first of them is selected.
    pub fn new(common: CommonMeta<'a>, stacks: &Stacks, visible_count: usize) -> Self {
        Self {
            preprocessed_profile_version: PROCESSED_VERSION,
            common,
            symbolicated: true,
            symbolication_not_supported: true,
            source_code_is_not_on_searchfox: true,
            uses_only_one_stack_type: !stacks.frames().any(|frame| frame.category.is_script()),
            keep_profile_thread_order: false,
            initial_visible_threads: (0..visible_count).collect(),
            initial_selected_threads: [0],
            extra: Vec::new(),
        }
    }
}

/// Writes a profile. `threads` fill `tables` as they are written, so the tables come last.
pub fn write_document(
    meta: &Meta<'_>,
    threads: impl serde::Serialize,
    counters: &[Counter],
    tables: &RefCell<Tables<'_>>,
    source_files: Option<&mut SourceFiles>,
    out: impl Write,
) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    let mut serializer = json::serializer(&mut out);
    let mut document = serializer.serialize_struct("Profile", 5)?;
    document.serialize_field("meta", meta)?;
    document.serialize_field("threads", &threads)?;
    if !counters.is_empty() {
        document.serialize_field("counters", counters)?;
    }
    let tables = tables.borrow();
    let contents = match source_files {
        Some(files) => files.read(&tables.frames.wanted_sources()),
        None => vec![None; tables.frames.sources.len()],
    };
    document.serialize_field("libs", &libs(&tables.frames))?;
    document.serialize_field("shared", &shared(&tables, &contents))?;
    document.end()?;
    writeln!(out)?;
    out.flush()
}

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
