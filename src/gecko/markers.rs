//! Marker rows and their data.

use foldhash::HashMap;

use super::buffer::Json;
use super::cells::{Serialized, Time};
use super::schema::{LOST, Schemas, TRACE_ERROR, WAIT};
use super::tables::Tables;
use crate::profile::{Mark, Notice, Pairing, Recording, StackId, Timeline, Track, Wait, WaitEnd};
use crate::record::LARGEST_EXACT;
use crate::symbols::Category;

const COLUMNS: &[&str] = &["name", "startTime", "endTime", "phase", "category", "data"];

/// Adds a track's table of markers, and their names and stacks to `tables`.
pub fn write<'a>(
    timeline: &Timeline<'a>,
    track: &Track,
    schemas: &Schemas,
    tables: &mut Tables<'a>,
    json: &mut Json,
) {
    let recording = timeline.recording;
    let mut event_names = HashMap::default();
    json.table("markers", COLUMNS, &timeline.markers(track), |json, row| {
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
        json.put(name).put(b",").put(Time(row.start));
        match row.end {
            Some(end) => json.put(b",").put(Time(end)).put(b",1,"),
            None => json.put(b",null,0,"),
        };
        json.put(category(recording, &row.what) as u8);
        put_data(recording, schemas, &row.what, json.put(br#",{"type":"#));
        if row.stack != StackId::EMPTY {
            // A marker's stack is a profile of one sample.
            json.put(br#","stack":{"samples":{"schema":{"stack":0},"data":[["#);
            json.put(tables.stack(row.stack)).put(b"]]}}");
        }
        json.put(b"}");
    });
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

/// The marker's type, and the members that follow it.
fn put_data(recording: &Recording, schemas: &Schemas, what: &Mark<'_>, json: &mut Json) {
    match what {
        Mark::Event { event, cpu, period, fields, .. } => {
            let keys = schemas.keys(*event);
            json.put(&keys.kind);
            for (&fields, keys) in fields.iter().zip(&keys.columns) {
                for (column, value) in fields {
                    if let Some(key) = &keys[column] {
                        json.put(key).put(value);
                    }
                }
            }
            if let Some(cpu) = *cpu {
                json.put(&keys.cpu).put(cpu);
            }
            match *period {
                Some(period) if period <= LARGEST_EXACT => json.put(&keys.period).put(period),
                Some(period) => json.put(&keys.period).put(Serialized(&*period.to_string())),
                None => json,
            };
        }
        Mark::Wait(wait) => put_wait(recording, wait, json.put(Serialized(WAIT))),
        Mark::Notice(Notice::Lost(count)) => {
            json.put(Serialized(LOST)).member("count", *count);
        }
        Mark::Notice(Notice::TraceError(message)) => {
            json.put(Serialized(TRACE_ERROR)).member("message", Serialized(&**message));
        }
    }
}

fn put_wait(recording: &Recording, wait: &Wait, json: &mut Json) {
    json.member("state", Serialized(wait.state.as_str()));
    json.member("reason", Serialized(wait.state.meaning()));
    if let Some((_, waker)) = wait.woken {
        match waker.map(|waker| recording.threads.get(waker)) {
            Some(waker) => json
                .member("waker", Serialized(waker.name().as_str()))
                .member("wakerTid", Serialized(waker.tid())),
            None => json.member("waker", Serialized("[interrupt]")),
        };
        json.member("blocked", Time(wait.runnable_from() - wait.start));
        json.member("runnable", Time(wait.end - wait.runnable_from()));
    }
    let estimate = match wait.ending {
        WaitEnd::Exact => return,
        WaitEnd::Estimate => "estimate: the thread was running again by then",
        WaitEnd::Unfinished => "estimate: the recording ends first",
        WaitEnd::Unplaced => "estimate: a total for this stack, with no place in time",
    };
    json.member("end", Serialized(estimate));
}
