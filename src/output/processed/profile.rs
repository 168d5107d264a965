//! Writes a timeline as a processed profile, one track after another.

use std::cell::RefCell;
use std::io::{self, Write};

use serde::Serialize;

use super::counters::counters;
use super::document::{Meta, SchemaJson, write_document};
use super::info_panel;
use super::layout::TrackLayout;
use super::rounding;
use super::samples::samples;
use super::tables::Tables;
use super::thread::{Markers, Thread};
use crate::diagnostics::Warning;
use crate::model::StackId;
use crate::output::json::Streamed;
use crate::output::names::FunctionNames;
use crate::output::viewer::{CommonMeta, MarkerData, MarkerNames, Palette, Schemas};
use crate::output::viewer::{is_on_track, marker_category, milliseconds};
use crate::source_files::SourceFiles;
use crate::timeline::{Timeline, Track};

/// A marker's stack, which the viewer calls its cause.
#[derive(Serialize)]
struct MarkerCause {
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
    let data = &timeline.data;
    let layout = TrackLayout::new(timeline);

    let schemas = Schemas::new(data);
    let mut meta =
        Meta::new(CommonMeta::new(timeline, palette), &data.recording.stacks, layout.visible_count);
    meta.initial_selected_threads = [layout.selected];
    meta.extra = info_panel::of_profile(timeline, reading_warnings);
    let marker_schemas = schemas.all.iter();
    meta.marker_schema.extend(
        marker_schemas.map(|schema| SchemaJson { head: &schema.head, fields: &schema.fields }),
    );

    let names = FunctionNames::new(&data.recording.stacks, data.settings.short_names);
    let tables = RefCell::new(Tables::new(&names));
    let all_time = layout.total_weight + data.wait_time();
    let rounds = !data.settings.keeps_periods && all_time >= rounding::LEAST_ROUNDED_NS;
    let counters = counters(timeline, &layout.tracks);
    let threads = layout.tracks.iter().map(|track| {
        let tables = &mut *tables.borrow_mut();
        let samples = samples(timeline, track, rounds, tables);
        let mut thread = Thread::new(track, samples, markers(timeline, track, &schemas, tables));
        // The viewer shows a main thread's name in place of its process's, which may name the host.
        if track.is_main && data.recording.captures().len() > 1 {
            thread.name.clone_from(&track.process_name);
        }
        thread
    });
    write_document(&meta, Streamed::new(threads), &counters, &tables, source_files, out)
}

fn markers<'a>(
    timeline: &Timeline<'a>,
    track: &Track,
    schemas: &'a Schemas,
    tables: &mut Tables<'_>,
) -> Markers<impl Serialize + use<'a>> {
    let (recording, rows, mut names) =
        (timeline.data.recording, timeline.markers(track), MarkerNames::default());
    let causes = rows.iter().map(|row| {
        (row.stack != StackId::EMPTY).then(|| MarkerCause { stack: tables.stack(row.stack, None) })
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
