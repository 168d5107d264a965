//! One track, as an element of `threads`.

use std::io::{self, Write};

use serde::Serialize;

use super::markers::markers;
use super::schema::Schemas;
use super::tables::{Tables, Text};
use super::{Columns, Table, milliseconds};
use crate::profile::{SampleRow, Timeline, Track};

/// The viewer wants all of these keys, even where no row has the cell.
const FRAME_COLUMNS: Columns = Columns(&[
    "location",
    "category",
    "subcategory",
    "relevantForJS",
    "innerWindowID",
    "line",
    "column",
]);
const SAMPLE_COLUMNS: Columns = Columns(&["stack", "time", "threadCPUDelta", "responsiveness"]);
const MARKER_COLUMNS: Columns =
    Columns(&["name", "startTime", "endTime", "phase", "category", "data"]);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Thread<'a, M> {
    name: &'a str,
    process_name: &'a str,
    process_type: &'static str,
    pid: Id,
    tid: Id,
    register_time: f64,
    unregister_time: Option<f64>,
    samples: Table<Vec<(Option<u32>, f64, u64)>>,
    markers: Table<M>,
    stack_table: Table<&'a [(Option<u32>, u32)]>,
    frame_table: Table<&'a [(u32, u8, u8)]>,
    string_table: &'a [Text<'a>],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Id {
    Signed(i32),
    /// Perfetto takes no others.
    Unsigned(u32),
    /// `8.1`: the viewer gives a second process with one pid no track.
    Reused(String),
}

pub fn write<'a>(
    timeline: &Timeline<'a>,
    track: &Track,
    schemas: &Schemas,
    tables: &mut Tables<'a>,
    out: &mut impl Write,
) -> io::Result<()> {
    tables.reset();
    let samples = samples(timeline.samples(track), tables);
    let marker_rows = timeline.markers(track);
    let markers = markers(timeline, &marker_rows, schemas, tables);

    let plain = timeline.recording.settings.plain;
    let id = |id: i32| if plain { Id::Unsigned(id as u32) } else { Id::Signed(id) };
    let is_reused = track.pid_reuse > 0 && !plain;
    let thread = Thread {
        // This name makes a track its process's row.
        name: if track.is_main && !plain { "GeckoMain" } else { &track.name },
        process_name: &track.process_name,
        process_type: "default",
        pid: if is_reused {
            Id::Reused(format!("{}.{}", track.pid, track.pid_reuse))
        } else {
            id(track.pid)
        },
        tid: id(track.tid),
        register_time: milliseconds(track.start),
        unregister_time: track.end.map(milliseconds),
        samples: Table { schema: SAMPLE_COLUMNS, data: samples },
        markers: Table { schema: MARKER_COLUMNS, data: markers },
        stack_table: Table { schema: Columns(&["prefix", "frame"]), data: &tables.stacks },
        frame_table: Table { schema: FRAME_COLUMNS, data: &tables.frames },
        string_table: &tables.strings,
    };
    Ok(serde_json::to_writer(out, &thread)?)
}

fn samples(rows: Vec<SampleRow>, tables: &mut Tables<'_>) -> Vec<(Option<u32>, f64, u64)> {
    // What does not make a whole microsecond is carried over, so that the total stays true.
    let mut carried = 0_u64;
    let rows = rows.into_iter().map(|row| {
        let stack = row.stack.map(|stack| match row.leaf {
            Some(leaf) => tables.stack_with_leaf(stack, leaf),
            None => tables.stack(stack),
        });
        let cpu_time = carried.saturating_add(row.cpu_time);
        carried = cpu_time % 1000;
        (stack, milliseconds(row.time), cpu_time / 1000)
    });
    rows.collect()
}
