//! Writes the viewer's processed format, version 66, which has weights, lines and source.

#[cfg(feature = "cli")]
mod comparison;
mod document;
mod info_panel;
mod samples;
mod shared;
mod tables;
mod thread;

#[cfg(feature = "cli")]
pub use comparison::{ComparedSide, Comparison, write_comparison};

use std::cell::RefCell;
use std::cmp::Reverse;
use std::io::{self, Write};

use serde::Serialize;

use crate::diagnostics::Warning;
use crate::model::StackId;
use crate::output::json::Streamed;
use crate::output::names::FunctionNames;
use crate::output::viewer::{
    CommonMeta, MarkerData, MarkerNames, Palette, Schemas, is_on_track, marker_category,
    milliseconds,
};
use crate::source_files::SourceFiles;
use crate::timeline::{MOST_VISIBLE, Timeline, Track, TrackKind};
use document::{Meta, SchemaJson, counters, write_document};
use samples::{LEAST_ROUNDED_NS, samples};
use tables::Tables;
use thread::{Markers, Thread};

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
    let rounds = !data.settings.keeps_periods && all_time >= LEAST_ROUNDED_NS;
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

/// A track starts hidden if the heaviest one has this many times its weight.
const HIDDEN_RATIO: u128 = 100;

/// Which tracks the viewer shows and selects when it opens a profile.
struct TrackLayout<'t> {
    /// The visible tracks come first, because the viewer does not renumber them when it leaves the
    /// hidden ones out of an upload. Within each group, the heaviest is first.
    tracks: Vec<&'t Track>,
    visible_count: usize,
    /// An index into `tracks`.
    selected: usize,
    /// The weight of all main tracks.
    total_weight: u128,
}

struct RankedTrack<'t> {
    track: &'t Track,
    weight: u128,
    interest: u128,
    is_visible: bool,
}

impl<'t> TrackLayout<'t> {
    fn new(timeline: &'t Timeline<'_>) -> Self {
        let mut ranked: Vec<_> = (timeline.tracks.iter())
            .map(|track| {
                let weight = timeline.data.total_weight(track.kind, &track.threads);
                let interest = interest(timeline, track).unwrap_or(weight);
                RankedTrack { track, weight, interest, is_visible: false }
            })
            .collect();
        let is_main = |ranked: &RankedTrack<'_>| ranked.track.kind == TrackKind::Main;
        let is_real = |ranked: &RankedTrack<'_>| is_main(ranked) && !ranked.track.is_total;
        let weights = || ranked.iter().filter(|it| is_real(it)).map(|it| it.weight);
        let (heaviest, total_weight) = (weights().max().unwrap_or(0), weights().sum());

        ranked.sort_by_key(|it| Reverse((is_main(it), it.track.is_total, it.interest, it.weight)));
        let first = ranked.iter().position(|it| is_real(it) || timeline.opens_on_total);
        let selected_track = ranked[first.unwrap_or(0)].track;
        let is_selected = |track: &Track| std::ptr::eq(track, selected_track);
        let notable = ranked.iter_mut().filter(|it| {
            is_selected(it.track) || (is_main(it) && it.weight >= heaviest.div_ceil(HIDDEN_RATIO))
        });
        let mut visible_count = 0;
        for ranked in notable.take(MOST_VISIBLE) {
            ranked.is_visible = true;
            visible_count += 1;
        }

        ranked.sort_by_key(|it| Reverse((it.is_visible, is_main(it), it.weight)));
        let tracks: Vec<_> = ranked.into_iter().map(|it| it.track).collect();
        let selected = tracks.iter().position(|track| is_selected(track)).unwrap_or(0);
        Self { tracks, visible_count, selected, total_weight }
    }
}

/// How likely a track is to be what the user looks for, if its weight does not tell.
///
/// Where waits have weight, the heaviest thread is one that sleeps throughout, such as a database's
/// background writer. The threads that serve requests are those that both work and wait often.
fn interest(timeline: &Timeline<'_>, track: &Track) -> Option<u128> {
    let data = &timeline.data;
    if track.kind != TrackKind::Main
        || data.event().is_some() && !data.measure.weight.includes_waits()
    {
        return None;
    }
    let (mut cpu_samples, mut waits) = (0, 0);
    for &thread in &track.threads {
        let of_cpu = data.series(thread).filter(|it| data.event_of(it).kind.measures_cpu_time());
        cpu_samples += of_cpu.map(|series| u128::from(series.sample_count)).sum::<u128>();
        waits += data.waits(thread).count() as u128;
    }
    // Under `--weight wall`, a thread that never waits still has a call tree.
    let least_waits = if data.measure.weight.is_waits_only() { 0 } else { 1 };
    Some(cpu_samples.max(1) * waits.max(least_waits))
}
