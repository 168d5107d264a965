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
use document::{Meta, counters, write_document};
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
    let common = CommonMeta::new(timeline, &schemas, palette);
    let mut meta = Meta::new(common, &data.recording.stacks, layout.visible_count);
    meta.initial_selected_threads = [layout.selected];
    meta.extra = info_panel::of_profile(timeline, reading_warnings);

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

impl<'t> TrackLayout<'t> {
    fn new(timeline: &'t Timeline<'_>) -> Self {
        let weighed =
            |track: &'t Track| (track, timeline.data.total_weight(track.kind, &track.threads));
        let mut ranked: Vec<_> = timeline.tracks.iter().map(weighed).collect();
        let is_main = |track: &Track| track.kind == TrackKind::Main;
        let is_real = |track: &Track| is_main(track) && !track.is_total;
        let weights = || ranked.iter().filter(|it| is_real(it.0)).map(|&(_, weight)| weight);
        let (heaviest, total_weight) = (weights().max().unwrap_or(0), weights().sum());

        ranked.sort_by_cached_key(|&(track, weight)| {
            Reverse((is_main(track), track.is_total, interest(timeline, track), weight))
        });
        let first = ranked.iter().position(|it| is_real(it.0) || timeline.opens_on_total);
        let first = ranked[first.unwrap_or(0)].0;
        let (mut visible, mut hidden): (Vec<_>, Vec<_>) =
            ranked.into_iter().partition(|&(track, weight)| {
                std::ptr::eq(track, first)
                    || (is_main(track) && weight >= heaviest.div_ceil(HIDDEN_RATIO))
            });
        hidden.extend(visible.drain(visible.len().min(MOST_VISIBLE)..));
        for group in [&mut visible, &mut hidden] {
            group.sort_by_key(|&(track, weight)| Reverse((is_main(track), weight)));
        }
        let tracks: Vec<_> = visible.iter().chain(&hidden).map(|&(track, _)| track).collect();
        let selected = tracks.iter().position(|&track| std::ptr::eq(track, first)).unwrap_or(0);
        Self { tracks, visible_count: visible.len(), selected, total_weight }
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
