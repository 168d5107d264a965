//! Marker rows and their data.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::schema::{LOST, Schemas, TRACE_ERROR, WAIT};
use super::tables::Tables;
use super::{Columns, Table, milliseconds};
use crate::json::Exact;
use crate::profile::{
    Mark, MarkerRow, Notice, Pairing, Recording, StackId, Timeline, Wait, WaitEnd,
};
use crate::symbols::Category;

/// Adds the names and stacks of `rows` to `tables`, and gives the view that writes them.
pub fn markers<'a, 'r>(
    timeline: &Timeline<'a>,
    rows: &'r [MarkerRow<'a>],
    schemas: &'r Schemas,
    tables: &mut Tables<'a>,
) -> impl Serialize + use<'a, 'r> {
    let recording = timeline.recording;
    let mut event_names = HashMap::default();
    let numbers = rows.iter().map(|row| {
        let name = match row.what {
            Mark::Event { event, syscall, .. } => {
                let interval = row.end.map(|_| syscall);
                *event_names.entry((event, interval)).or_insert_with(|| {
                    tables.name(match interval {
                        Some(syscall) => recording.interval_name(event, syscall),
                        None => recording.events.get(event).title().into(),
                    })
                })
            }
            Mark::Wait(_) => tables.name(Cow::Borrowed("Off CPU")),
            Mark::Notice(Notice::Lost(_)) => tables.name(Cow::Borrowed("Lost samples")),
            Mark::Notice(Notice::TraceError(_)) => tables.name(Cow::Borrowed("Trace error")),
        };
        (name, (row.stack != StackId::EMPTY).then(|| tables.stack(row.stack)))
    });
    Markers { recording, schemas, rows, numbers: numbers.collect() }
}

struct Markers<'a> {
    recording: &'a Recording,
    schemas: &'a Schemas,
    rows: &'a [MarkerRow<'a>],
    /// Each row's name and stack in the track's tables.
    numbers: Vec<(u32, Option<u32>)>,
}

impl Serialize for Markers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows.iter().zip(&self.numbers).map(|(row, &(name, stack))| {
            let phase = u8::from(row.end.is_some());
            let data = Data { markers: self, what: &row.what, stack };
            let category = self.category(&row.what) as u8;
            (name, milliseconds(row.start), row.end.map(milliseconds), phase, category, data)
        }))
    }
}

impl Markers<'_> {
    fn category(&self, what: &Mark<'_>) -> Category {
        match what {
            Mark::Wait(_) => Category::Idle,
            Mark::Notice(_) => Category::Other,
            Mark::Event { event, .. } => match self.recording.events.get(*event).pairing {
                Pairing::None | Pairing::ProbeEntry | Pairing::ProbeReturn => Category::Other,
                _ => Category::Kernel,
            },
        }
    }
}

struct Data<'a> {
    markers: &'a Markers<'a>,
    what: &'a Mark<'a>,
    stack: Option<u32>,
}

/// A marker's stack is a profile of one sample.
#[derive(Serialize)]
struct Cause {
    samples: Table<[[u32; 1]; 1]>,
}

impl Serialize for Data<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self.what {
            Mark::Event { event, cpu, period, fields, .. } => {
                let keys = self.markers.schemas.keys(*event);
                map.serialize_entry("type", &keys.kind)?;
                for (fields, keys) in fields.iter().zip(&keys.columns) {
                    for (column, value) in fields.filter(|&(column, _)| !keys[column].is_empty()) {
                        map.serialize_entry(&keys[column], &value)?;
                    }
                }
                cpu.map(|cpu| map.serialize_entry(&keys.cpu, &cpu)).transpose()?;
                period
                    .map(|period| map.serialize_entry(&keys.period, &Exact(period)))
                    .transpose()?;
            }
            Mark::Wait(wait) => self.wait(wait, &mut map)?,
            Mark::Notice(Notice::Lost(count)) => {
                map.serialize_entry("type", LOST)?;
                map.serialize_entry("count", count)?;
            }
            Mark::Notice(Notice::TraceError(message)) => {
                map.serialize_entry("type", TRACE_ERROR)?;
                map.serialize_entry("message", message)?;
            }
        }
        if let Some(stack) = self.stack {
            let samples = Table { schema: Columns(&["stack"]), data: [[stack]] };
            map.serialize_entry("stack", &Cause { samples })?;
        }
        map.end()
    }
}

impl Data<'_> {
    fn wait<M: SerializeMap>(&self, wait: &Wait, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("type", WAIT)?;
        map.serialize_entry("state", wait.state.as_str())?;
        map.serialize_entry("reason", wait.state.meaning())?;
        if let Some((_, waker)) = wait.woken {
            let waker = self.markers.recording.threads.get(waker);
            map.serialize_entry("waker", &waker.name())?;
            map.serialize_entry("wakerTid", &waker.tid())?;
            map.serialize_entry("blocked", &milliseconds(wait.runnable_from() - wait.start))?;
            map.serialize_entry("runnable", &milliseconds(wait.end - wait.runnable_from()))?;
        }
        let doubt = match wait.ending {
            WaitEnd::Exact => return Ok(()),
            WaitEnd::Estimate => "estimate: the thread was running again by then",
            WaitEnd::Unfinished => "estimate: the recording ends first",
            WaitEnd::Unplaced => "estimate: a total for this stack, with no place in time",
        };
        map.serialize_entry("end", doubt)
    }
}
