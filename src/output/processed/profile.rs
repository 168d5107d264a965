//! A timeline as a processed profile.

use std::cell::RefCell;

use std::io::{self, Write};

use serde::Serialize;

use super::counters::counters;
use super::cpu_graph::{self, Bridging};
use super::document::{MarkerSchema, Meta, write_document};
use super::frames::FrameRow;
use super::info_panel;
use super::layout::Layout;
use super::rounding;
use super::tables::Tables;
use super::thread::{Markers, Samples, Thread, pid_text};
use super::waits::WaitCutter;
use crate::diagnostics::Warning;
use crate::model::StackId;
use crate::output::json::Streamed;
use crate::output::names::FunctionNames;
use crate::output::viewer::{CommonMeta, CpuDeltas, MarkerData, MarkerNames, Palette, Schemas};
use crate::output::viewer::{is_on_track, marker_category, milliseconds, with_gaps};
use crate::source_files::SourceFiles;
use crate::symbols::Category;
use crate::timeline::{Timeline, Track, TrackKind};

/// A marker's stack.
#[derive(Serialize)]
struct Cause {
    stack: u32,
}

/// With `source_files`, the files that hold samples are embedded.
pub fn write(
    timeline: &Timeline<'_>,
    palette: Palette,
    source_files: Option<&mut SourceFiles>,
    reading_warnings: &[Warning],
    out: impl Write,
) -> io::Result<()> {
    let content = &timeline.content;
    let layout = Layout::new(timeline);

    let schemas = Schemas::new(content);
    let mut meta = Meta::new(
        CommonMeta::new(timeline, palette),
        &content.recording.stacks,
        layout.visible_count,
    );
    meta.initial_selected_threads = [layout.selected];
    meta.extra = info_panel::of_profile(timeline, &layout, reading_warnings);
    let marker_schemas = schemas.all.iter();
    meta.marker_schema.extend(
        marker_schemas.map(|schema| MarkerSchema { head: &schema.head, fields: &schema.fields }),
    );

    let names = FunctionNames::new(&content.recording.stacks, content.settings.short_names);
    let tables = RefCell::new(Tables::new(&names));
    let cutter = WaitCutter::new(timeline);
    let all_time = layout.total_weight + content.wait_time();
    let rounds = !content.settings.keeps_periods && all_time >= rounding::LEAST_ROUNDED_NS;
    let counters = counters(timeline, &layout.tracks);
    let threads = layout.tracks.iter().map(|track| {
        let tables = &mut *tables.borrow_mut();
        let samples = samples(timeline, track, cutter, rounds, tables);
        thread(timeline, track, samples, markers(timeline, track, &schemas, tables))
    });
    write_document(&meta, Streamed::new(threads), &counters, &tables, source_files, out)
}

fn thread<D>(
    timeline: &Timeline<'_>,
    track: &Track,
    samples: Samples,
    markers: Markers<D>,
) -> Thread<D> {
    // The viewer cuts a name off after 18 characters, so what sets a track apart comes first.
    let name = match track.kind {
        TrackKind::Main => track.name.clone(),
        TrackKind::Event(event) => format!(
            "{} [{}]",
            timeline.content.recording.events.get(event).short_name(),
            track.name
        ),
        TrackKind::Waits => format!("Off CPU [{}]", track.name),
    };
    let mut thread = Thread::new(&name, track.pid, samples, markers);
    // The viewer shows a main thread's name in place of its process's, which may name the host.
    if track.is_main && timeline.content.recording.captures().len() > 1 {
        thread.name.clone_from(&track.process_name);
    }
    thread.pid = pid_text(track);
    thread.process_name.clone_from(&track.process_name);
    (thread.is_main_thread, thread.tid) = (track.is_main, track.tid);
    (thread.register_time, thread.unregister_time) =
        (milliseconds(track.start), track.end.map(milliseconds));
    thread
}

/// With `rounds`, weights of CPU time and waits are rounded.
fn samples(
    timeline: &Timeline<'_>,
    track: &Track,
    cutter: WaitCutter,
    rounds: bool,
    tables: &mut Tables<'_>,
) -> Samples {
    let rows = timeline.rows(track, |thread| cutter.rows(thread.waits.clone()));
    let weight = &timeline.content.measure.weight;
    let bridging = if weight.is_count() {
        // Without weights, the sidebar adds up the times between rows.
        Bridging::Never
    } else if weight.includes_waits() {
        Bridging::EmptyGaps
    } else {
        Bridging::GapsWithWaits
    };
    let rows = cpu_graph::arrange(rows, timeline.axis.interval, bridging);
    let (mut samples, mut cpu_deltas) = (Samples::new(timeline.unit(track)), CpuDeltas::default());
    let mut weights = Vec::new();
    with_gaps(rows, track, &timeline.axis, |row| {
        let stack = row.stack.map(|stack| tables.sample(stack, row.wait_frame, row.weight));
        samples.push(row.time, stack, cpu_deltas.next(row.cpu_time));
        weights.push(if stack.is_some() { row.weight } else { 0 });
    });
    if rounds && timeline.weighs_thread_time(track) {
        let total = weights.iter().fold(0_u64, |sum, &weight| sum.saturating_add(weight));
        // In this order, the self time of each function, each line and each stack stays within a
        // step, and so does the CPU time without the waits.
        let leaf = |row: usize| {
            samples.stack[row].map(|stack| {
                let frame = tables.stacks[stack as usize].frame;
                let FrameRow { category, func, .. } = tables.frames.rows[frame as usize];
                (category == Category::Idle as u8, func, frame, stack)
            })
        };
        rounding::round(&mut weights, rounding::step(timeline.axis.interval, total), leaf);
    }
    samples.set_weights(weights.into_iter().map(i128::from));
    samples
}

fn markers<'a>(
    timeline: &Timeline<'a>,
    track: &Track,
    schemas: &'a Schemas,
    tables: &mut Tables<'_>,
) -> Markers<impl Serialize + use<'a>> {
    let (recording, rows, mut names) =
        (timeline.content.recording, timeline.markers(track), MarkerNames::default());
    let causes = rows.iter().map(|row| {
        (row.stack != StackId::EMPTY).then(|| Cause { stack: tables.stack(row.stack, None) })
    });
    let causes: Vec<_> = causes.collect();
    Markers {
        length: rows.len(),
        has_any_on_track: rows.iter().any(|row| is_on_track(recording, row)),
        name: rows
            .iter()
            .map(|row| names.number(recording, row, |name| tables.frames.string(&name)))
            .collect(),
        start_time: rows.iter().map(|row| milliseconds(row.start)).collect(),
        end_time: rows.iter().map(|row| row.end.map(milliseconds)).collect(),
        phase: rows.iter().map(|row| row.end.is_some().into()).collect(),
        category: rows.iter().map(|row| marker_category(recording, row) as u8).collect(),
        data: Streamed::new(rows.into_iter().zip(causes).map(move |(row, cause)| MarkerData {
            recording,
            schemas,
            payload: row.payload,
            stack: cause.map(|cause| ("cause", cause)),
        })),
    }
}
