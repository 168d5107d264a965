//! Writes a timeline in the Gecko profile format, version 29.

mod buffer;
mod cells;
mod markers;
mod meta;
mod ordered;
mod schema;
mod tables;
mod thread;

use std::io::{self, Write};

pub use meta::{COLORS, Palette};

use crate::profile::Timeline;
use meta::Meta;
use schema::Schemas;
use tables::{Locations, Tables};

/// Tracks are serialised on `jobs` threads; the bytes are the same for any number.
pub fn write(
    timeline: &Timeline<'_>,
    palette: Palette,
    jobs: usize,
    mut out: impl Write,
) -> io::Result<()> {
    let schemas = Schemas::new(timeline);
    let locations = Locations::new(timeline);
    // Perfetto recognises the format by its first key.
    out.write_all(br#"{"meta":"#)?;
    serde_json::to_writer(&mut out, &Meta::new(timeline, palette, &schemas))?;
    out.write_all(br#","libs":[],"processes":[],"pausedRanges":[],"threads":["#)?;
    ordered::write(timeline.tracks.len(), jobs, &mut out, || {
        let (mut tables, schemas) = (Tables::new(timeline, &locations), &schemas);
        move |index, json| {
            json.put_bytes(if index == 0 { b"\n" } else { b",\n" });
            thread::write(timeline, &timeline.tracks[index], schemas, &mut tables, json);
        }
    })?;
    out.write_all(b"]}\n")?;
    out.flush()
}
