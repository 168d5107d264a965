//! Marker rows and their data.

use std::io::{self, Write};

use foldhash::HashMap;
use serde::Serialize;

use super::object::{self, Object};
use super::schema::{LOST, Schemas, TRACE_ERROR, WAIT};
use super::tables::Tables;
use super::{Columns, Table, milliseconds};
use crate::json::Exact;
use crate::profile::{Mark, Notice, Pairing, Recording, StackId, Timeline, Track, Wait, WaitEnd};
use crate::symbols::Category;

const COLUMNS: Columns = Columns(&["name", "startTime", "endTime", "phase", "category", "data"]);

/// A marker's stack is a profile of one sample.
#[derive(Serialize)]
struct Cause {
    samples: Table<[[u32; 1]; 1]>,
}

/// Writes a track's table of markers, and adds their names and stacks to `tables`.
pub fn write<'a>(
    timeline: &Timeline<'a>,
    track: &Track,
    schemas: &Schemas,
    tables: &mut Tables<'a>,
    out: &mut impl Write,
) -> io::Result<()> {
    let recording = timeline.recording;
    let mut event_names = HashMap::default();
    let mut table = Object::new(out, "schema", &COLUMNS)?;
    let out = table.key("data")?;
    out.write_all(b"[")?;
    for (number, row) in timeline.markers(track).iter().enumerate() {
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
            Mark::Wait(_) => tables.name("Off CPU".into()),
            Mark::Notice(Notice::Lost(_)) => tables.name("Lost samples".into()),
            Mark::Notice(Notice::TraceError(_)) => tables.name("Trace error".into()),
        };
        if number > 0 {
            out.write_all(b",")?;
        }
        out.write_all(b"[")?;
        cell(out, &name)?;
        cell(out, &milliseconds(row.start))?;
        cell(out, &row.end.map(milliseconds))?;
        cell(out, &u8::from(row.end.is_some()))?;
        cell(out, &(category(recording, &row.what) as u8))?;

        let mut data = data(recording, schemas, &row.what, out)?;
        if row.stack != StackId::EMPTY {
            let samples = Table { schema: Columns(&["stack"]), data: [[tables.stack(row.stack)]] };
            data.add("stack", &Cause { samples })?;
        }
        data.end()?;
        out.write_all(b"]")?;
    }
    out.write_all(b"]")?;
    table.end()
}

#[inline]
fn cell(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    object::write(out, value)?;
    out.write_all(b",")
}

fn category(recording: &Recording, what: &Mark<'_>) -> Category {
    match what {
        Mark::Wait(_) => Category::Idle,
        Mark::Notice(_) => Category::Other,
        Mark::Event { event, .. } => match recording.events.get(*event).pairing {
            Pairing::None | Pairing::ProbeEntry | Pairing::ProbeReturn => Category::Other,
            _ => Category::Kernel,
        },
    }
}

fn data<'o, W: Write>(
    recording: &Recording,
    schemas: &Schemas,
    what: &Mark<'_>,
    out: &'o mut W,
) -> io::Result<Object<'o, W>> {
    let mut data;
    match what {
        Mark::Event { event, cpu, period, fields, .. } => {
            let keys = schemas.keys(*event);
            data = Object::reopen(out, &keys.opening)?;
            for (&fields, keys) in fields.iter().zip(&keys.columns) {
                for (column, value) in fields {
                    keys[column].as_ref().map_or(Ok(()), |key| data.add_known(key, &value))?;
                }
            }
            cpu.map_or(Ok(()), |cpu| data.add_known(&keys.cpu, &cpu))?;
            period.map_or(Ok(()), |period| data.add_known(&keys.period, &Exact(period)))?;
        }
        Mark::Wait(wait) => {
            data = Object::new(out, "type", &WAIT)?;
            add_wait(recording, wait, &mut data)?;
        }
        Mark::Notice(Notice::Lost(count)) => {
            data = Object::new(out, "type", &LOST)?;
            data.add("count", count)?;
        }
        Mark::Notice(Notice::TraceError(message)) => {
            data = Object::new(out, "type", &TRACE_ERROR)?;
            data.add("message", message)?;
        }
    }
    Ok(data)
}

fn add_wait(
    recording: &Recording,
    wait: &Wait,
    data: &mut Object<'_, impl Write>,
) -> io::Result<()> {
    data.add("state", wait.state.as_str())?;
    data.add("reason", wait.state.meaning())?;
    if let Some((_, waker)) = wait.woken {
        let waker = waker.map(|waker| recording.threads.get(waker));
        data.add("waker", &waker.map_or("[interrupt]".into(), |waker| waker.name()))?;
        waker.map_or(Ok(()), |waker| data.add("wakerTid", &waker.tid()))?;
        data.add("blocked", &milliseconds(wait.runnable_from() - wait.start))?;
        data.add("runnable", &milliseconds(wait.end - wait.runnable_from()))?;
    }
    match wait.ending {
        WaitEnd::Exact => Ok(()),
        WaitEnd::Estimate => data.add("end", "estimate: the thread was running again by then"),
        WaitEnd::Unfinished => data.add("end", "estimate: the recording ends first"),
        WaitEnd::Unplaced => {
            data.add("end", "estimate: a total for this stack, with no place in time")
        }
    }
}
