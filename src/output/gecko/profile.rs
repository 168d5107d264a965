//! The top level of a Gecko profile. Its tracks are turned into JSON on several threads.

use std::io::{self, Write};

use serde::ser::{Error, Serialize, Serializer};

use super::ordered::map_in_order;
use super::tables::{FrameLocations, Tables};
use super::thread::ThreadWriter;
use super::waits::WaitSampler;
use crate::output::json::{Prepared, Streamed, write_document};
use crate::output::names::FunctionNames;
use crate::output::viewer::{CommonMeta, Field, Palette, SchemaHead, Schemas};
use crate::timeline::{Timeline, Track};

/// A track with more rows than this, or with most of all rows, goes straight to the output. Its
/// JSON would otherwise wait in memory for its turn.
const LARGE_TRACK: u64 = 100_000;

/// Twice the JSON that a row usually brings, with its share of the stacks and names.
const BYTES_PER_ROW: usize = 200;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, T> {
    /// Perfetto recognises the format by its first key.
    meta: Meta<'a>,
    libs: [(); 0],
    processes: [(); 0],
    paused_ranges: [(); 0],
    threads: T,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Meta<'a> {
    #[serde(flatten)]
    common: CommonMeta<'a>,
    shutdown_time: (),
    /// Keeps the viewer from asking Mozilla's servers for symbols.
    presymbolicated: bool,
    marker_schema: Vec<SchemaJson<'a>>,
}

#[derive(serde::Serialize)]
struct SchemaJson<'a> {
    #[serde(flatten)]
    head: &'a SchemaHead,
    data: &'a [Field],
}

/// A track whose turn has come to be written.
struct ReadyTrack<'a> {
    writer: &'a ThreadWriter<'a>,
    track: &'a Track,
    /// Its JSON, if a worker has made that already.
    prepared: Option<serde_json::Result<Prepared>>,
}

impl Serialize for ReadyTrack<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.prepared {
            Some(json) => json.as_ref().map_err(S::Error::custom)?.serialize(serializer),
            None => self.writer.thread(self.track, &mut self.writer.tables()).serialize(serializer),
        }
    }
}

/// Tracks are serialised on `jobs` threads; the bytes are the same for any number.
pub fn write(
    timeline: &Timeline<'_>,
    palette: Palette,
    jobs: usize,
    out: impl Write,
) -> io::Result<()> {
    let (schemas, waits) = (Schemas::new(&timeline.data), WaitSampler::new(timeline));
    let names =
        FunctionNames::new(&timeline.data.recording.stacks, timeline.data.settings.short_names);
    let locations = FrameLocations::new(names, waits.step.factor);
    let writer = &ThreadWriter { timeline, schemas: &schemas, locations: &locations, waits };
    let marker_schema =
        schemas.all.iter().map(|schema| SchemaJson { head: &schema.head, data: &schema.fields });
    let mut common = CommonMeta::new(timeline, palette);
    // The viewer drops `arguments` when it imports this format.
    if let Some(command) = &common.arguments {
        common.product.clone_from(command);
    }
    let meta = Meta {
        common,
        shutdown_time: (),
        presymbolicated: true,
        marker_schema: marker_schema.collect(),
    };
    let all_rows: u64 = timeline.tracks.iter().map(|track| timeline.row_count(track)).sum();
    let start_worker = || {
        let mut tables: Tables<'_> = writer.tables();
        move |index: usize| {
            let track = &timeline.tracks[index];
            let rows = timeline.row_count(track);
            let is_small = rows <= LARGE_TRACK.min(all_rows / 2);
            let prepared = if is_small {
                Some(Prepared::new(
                    &writer.thread(track, &mut tables),
                    rows as usize * BYTES_PER_ROW,
                ))
            } else {
                None
            };
            ReadyTrack { writer, track, prepared }
        }
    };
    map_in_order(timeline.tracks.len(), jobs, start_worker, |threads| {
        let threads = Streamed::new(threads);
        write_document(&Document { meta, libs: [], processes: [], paused_ranges: [], threads }, out)
    })
}
