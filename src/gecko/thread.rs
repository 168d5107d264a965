//! One track, as an element of `threads`.

use std::io::{self, Write};

use serde::Serialize;

use super::markers;
use super::object::Object;
use super::schema::Schemas;
use super::tables::Tables;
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
    let plain = timeline.recording.settings.plain;
    let id = |id: i32| if plain { Id::Unsigned(id as u32) } else { Id::Signed(id) };
    let pid = match track.pid_reuse {
        reuse @ 1.. if !plain => Id::Reused(format!("{}.{reuse}", track.pid)),
        _ => id(track.pid),
    };
    // This name makes a track its process's row.
    let name = if track.is_main && !plain { "GeckoMain" } else { &track.name };
    let mut thread = Object::new(out, "name", &name)?;
    thread.add("processName", &track.process_name)?;
    thread.add("processType", "default")?;
    thread.add("pid", &pid)?;
    thread.add("tid", &id(track.tid))?;
    thread.add("registerTime", &milliseconds(track.start))?;
    thread.add("unregisterTime", &track.end.map(milliseconds))?;

    tables.reset();
    thread.add(
        "samples",
        &Table { schema: SAMPLE_COLUMNS, data: samples(timeline.samples(track), tables) },
    )?;
    markers::write(timeline, track, schemas, tables, thread.key("markers")?)?;
    thread.add(
        "stackTable",
        &Table { schema: Columns(&["prefix", "frame"]), data: &tables.stacks },
    )?;
    thread.add("frameTable", &Table { schema: FRAME_COLUMNS, data: &tables.frames })?;
    thread.add("stringTable", &tables.strings)?;
    thread.end()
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
