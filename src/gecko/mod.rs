//! Writes a timeline in the Gecko profile format, version 29, through borrowed views.

mod markers;
mod meta;
mod object;
mod ordered;
mod schema;
mod tables;
mod thread;

use std::io::{self, Write};

use serde::{Serialize, Serializer};

pub use meta::{COLORS, Palette};

use crate::profile::Timeline;
use meta::Meta;
use object::Object;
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
    let mut profile = Object::new(&mut out, "meta", &Meta::new(timeline, palette, &schemas))?;
    for required in ["libs", "processes", "pausedRanges"] {
        profile.add(required, &[(); 0])?;
    }
    let threads = profile.key("threads")?;
    threads.write_all(b"[")?;
    ordered::write(timeline.tracks.len(), jobs, threads, || {
        let (mut tables, schemas) = (Tables::new(timeline, &locations), &schemas);
        move |index, out| {
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            thread::write(timeline, &timeline.tracks[index], schemas, &mut tables, out)
        }
    })?;
    threads.write_all(b"]")?;
    profile.end()?;
    out.write_all(b"\n")?;
    out.flush()
}

fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// Rows may stop early; the viewer reads absent cells as null.
#[derive(Serialize)]
struct Table<D> {
    schema: Columns,
    data: D,
}

/// Names, in the order of a row's cells.
struct Columns(&'static [&'static str]);

impl Serialize for Columns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(0..))
    }
}
