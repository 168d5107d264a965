//! One track, as an element of `threads`.

use serde::Serialize;

use super::buffer::Json;
use super::cells::{Serialized, Time};
use super::markers;
use super::schema::Schemas;
use super::tables::Tables;
use crate::profile::{Timeline, Track};

/// The viewer wants all of these keys, even where no row has the cell.
const FRAME_COLUMNS: &[&str] =
    &["location", "category", "subcategory", "relevantForJS", "innerWindowID", "line", "column"];
const SAMPLE_COLUMNS: &[&str] = &["stack", "time", "threadCPUDelta", "responsiveness"];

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
    json: &mut Json,
) {
    let plain = timeline.recording.settings.plain;
    let id = |id: i32| if plain { Id::Unsigned(id as u32) } else { Id::Signed(id) };
    let pid = match track.pid_reuse {
        reuse @ 1.. if !plain => Id::Reused(format!("{}.{reuse}", track.pid)),
        _ => id(track.pid),
    };
    // This name makes a track its process's row.
    let name = if track.is_main && !plain { "GeckoMain" } else { &track.name };
    json.put(br#"{"name":"#).put(Serialized(name));
    json.member("processName", Serialized(&*track.process_name));
    json.member("processType", Serialized("default"));
    json.member("pid", Serialized(pid)).member("tid", Serialized(id(track.tid)));
    json.member("registerTime", Time(track.start)).member("unregisterTime", track.end.map(Time));

    tables.reset();
    // What does not make a whole microsecond is carried over, so that the total stays true.
    let mut carried = 0_u64;
    json.table("samples", SAMPLE_COLUMNS, &timeline.samples(track), |json, row| {
        let stack = row.stack.map(|stack| match row.leaf {
            Some(leaf) => tables.stack_with_leaf(stack, leaf),
            None => tables.stack(stack),
        });
        let cpu_time = carried.saturating_add(row.cpu_time);
        carried = cpu_time % 1000;
        json.put(stack).put(b",").put(Time(row.time)).put(b",").put(cpu_time / 1000);
    });
    markers::write(timeline, track, schemas, tables, json);
    json.table("stackTable", &["prefix", "frame"], &tables.stacks, |json, row| {
        json.put(row.0).put(b",").put(row.1);
    });
    json.table("frameTable", FRAME_COLUMNS, &tables.frames, |json, row| {
        json.put(row.0).put(b",").put(row.1).put(b",").put(row.2);
    });
    json.member("stringTable", Serialized(&tables.strings)).put(b"}");
}
