//! Writes a timeline in the Gecko profile format, version 29.
//!
//! The format has no weights: every row of samples counts 1, so the timeline makes rows that
//! weigh alike. The tracks are turned into JSON on several threads.

mod ordered;
mod tables;
mod thread;

use std::io::{self, Write};

use serde::ser::{Error, Serialize, Serializer};

use crate::output::json::{Prepared, Streamed, write_document};
use crate::output::names::FunctionNames;
use crate::output::viewer::{CommonMeta, Number, Palette, Schemas, milliseconds};
use crate::timeline::{Counted, Timeline, Track, TrackKind};
use ordered::map_in_order;
use tables::{FrameLocations, Tables};
use thread::{BYTES_PER_ROW, Table, ThreadWriter};

/// A track with more rows than this, or with most of all rows, goes straight to the output. Its
/// JSON would otherwise wait in memory for its turn.
const LARGE_TRACK: u64 = 100_000;

/// A whole profile, or one element of its `processes`.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, T> {
    /// Perfetto recognises the format by its first key.
    meta: &'a Meta<'a>,
    libs: [(); 0],
    processes: Vec<Document<'a, [ReadyTrack<'a>; 1]>>,
    paused_ranges: [(); 0],
    threads: T,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counters: Vec<Counter<'a>>,
}

#[derive(serde::Serialize)]
struct Counter<'a> {
    name: String,
    category: &'static str,
    description: &'a str,
    samples: Table<Vec<(f64, Number)>>,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Meta<'a> {
    #[serde(flatten)]
    common: CommonMeta<'a>,
    shutdown_time: (),
    /// Keeps the viewer from asking Mozilla's servers for symbols.
    presymbolicated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    configuration: Option<Configuration>,
}

/// The only place in this format for sentences that the viewer shows under Profile Info.
#[derive(serde::Serialize)]
struct Configuration {
    features: Vec<String>,
    threads: [(); 0],
    capacity: u8,
}

/// A track whose turn has come to be written.
struct ReadyTrack<'a> {
    writer: &'a ThreadWriter<'a>,
    track: &'a Track,
    /// Its JSON, if a worker has made that already.
    prepared: Option<serde_json::Result<Prepared>>,
    /// How many threads may make it otherwise.
    jobs: usize,
}

impl Serialize for ReadyTrack<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.prepared {
            Some(json) => json.as_ref().map_err(S::Error::custom)?.serialize(serializer),
            None => self
                .writer
                .thread(self.track, &mut self.writer.tables(), self.jobs)
                .serialize(serializer),
        }
    }
}

impl<'a, T> Document<'a, T> {
    fn new(meta: &'a Meta<'a>, threads: T, counters: Vec<Counter<'a>>) -> Self {
        Self { meta, libs: [], processes: Vec::new(), paused_ranges: [], threads, counters }
    }
}

/// The viewer draws all counters under one process, so each adds up all processes.
fn counters<'a>(timeline: &'a Timeline<'_>) -> Vec<Counter<'a>> {
    let tracks: Vec<_> = timeline.tracks.iter().filter(|it| it.kind == TrackKind::Main).collect();
    let is_one_process = tracks.iter().all(|track| track.process() == tracks[0].process());
    let counters = timeline.counters(&tracks).into_iter().map(|counter| {
        let Counted { name, label, unit, .. } = counter.counted;
        let points = counter.points.iter();
        let data = points.map(|&(time, sum)| (milliseconds(time), Number::new(sum, *unit)));
        Counter {
            name: if is_one_process { label.clone() } else { format!("{label} (all processes)") },
            category: "perf",
            description: name,
            samples: Table { schema: &["time", "count"], data: data.collect() },
        }
    });
    counters.collect()
}

/// The viewer draws the counters under the first main thread. So this moves that of the busiest
/// track's process to the front. If that thread has no track, it gives an empty one in its place.
fn place_counters(timeline: &Timeline<'_>, tracks: &mut [&Track]) -> Option<Track> {
    let busiest = *tracks.iter().rev().max_by_key(|track| timeline.row_count(track))?;
    let is_its_main = |track: &&Track| track.is_main && track.process() == busiest.process();
    if let Some(main) = tracks.iter().position(is_its_main) {
        tracks[..=main].rotate_right(1);
        return None;
    }
    Some(Track { is_main: true, tid: busiest.pid, threads: Vec::new(), ..busiest.clone() })
}

/// Tracks are serialised on `jobs` threads; the bytes are the same for any number.
pub fn write(
    timeline: &Timeline<'_>,
    palette: Palette,
    jobs: usize,
    out: impl Write,
) -> io::Result<()> {
    let schemas = Schemas::new(&timeline.data);
    let names =
        FunctionNames::new(&timeline.data.recording.stacks, timeline.data.settings.short_names);
    let locations = FrameLocations::new(names, timeline.even_rows.wait_factor);
    let writer = &ThreadWriter { timeline, schemas: &schemas, locations: &locations };
    let mut common = CommonMeta::new(timeline, &schemas, palette);
    // The viewer drops `arguments` when it imports this format.
    if let Some(command) = &common.arguments {
        common.product.clone_from(command);
    }
    let features: Vec<_> = timeline.warnings_about_rows().iter().map(ToString::to_string).collect();
    let configuration =
        (!features.is_empty()).then_some(Configuration { features, threads: [], capacity: 0 });
    let meta = Meta { common, shutdown_time: (), presymbolicated: true, configuration };
    let all_rows: u64 = timeline.tracks.iter().map(|track| timeline.row_count(track)).sum();
    let mut tracks: Vec<_> = timeline.tracks.iter().collect();
    let empty_main =
        if timeline.counted.is_empty() { None } else { place_counters(timeline, &mut tracks) };
    let tracks = &tracks;
    let start_worker = || {
        let mut tables: Tables<'_> = writer.tables();
        move |index: usize| {
            let track = tracks[index];
            let rows = timeline.row_count(track);
            let is_small = rows <= LARGE_TRACK.min(all_rows / 2);
            let size = rows as usize * BYTES_PER_ROW;
            let prepared =
                is_small.then(|| Prepared::new(&writer.thread(track, &mut tables, 1), size));
            ReadyTrack { writer, track, prepared, jobs }
        }
    };
    map_in_order(timeline.tracks.len(), jobs, start_worker, |threads| {
        let mut document = Document::new(&meta, Streamed::new(threads), counters(timeline));
        // The empty track goes with the counters into `processes`, so `threads` has only real ones.
        if let Some(track) = empty_main.as_ref().filter(|_| !document.counters.is_empty()) {
            let main = [ReadyTrack { writer, track, prepared: None, jobs }];
            let counters = std::mem::take(&mut document.counters);
            document.processes.push(Document::new(&meta, main, counters));
        }
        write_document(&document, out)
    })
}
