//! The name, category and data of a marker.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::ser::{Error, Serialize, Serializer};

use super::rows::milliseconds;
use super::schema::{COLOR, Keys, LOST, STALL, Schemas, TRACE_ERROR, WAIT};
use crate::model::{EventId, Recording, StackId, Stall, State, Syscall, Wait, WaitEnd, Wakeup};
use crate::output::json::Prepared;
use crate::output::json_object::JsonObject;
use crate::record::{Fields, LARGEST_EXACT};
use crate::store::DataLoss;
use crate::symbols::Category;
use crate::timeline::{MarkerPayload, MarkerRow};

/// The numbers of markers' names. An event's name is worked out once, not for each of a million
/// system calls.
#[derive(Default)]
pub struct MarkerNames(HashMap<NameKey, u32>);

/// All that decides the name of an event's marker.
#[derive(PartialEq, Eq, Hash)]
struct NameKey {
    event: EventId,
    syscall: Option<Syscall>,
    is_call: bool,
}

impl MarkerNames {
    /// `intern` gives the number of a name.
    pub fn number<'a>(
        &mut self,
        recording: &'a Recording,
        marker: &MarkerRow<'_>,
        intern: impl FnOnce(Cow<'a, str>) -> u32,
    ) -> u32 {
        let number = || intern(marker_name(recording, marker));
        match marker.payload {
            MarkerPayload::Event { event, syscall, .. } => {
                let key = NameKey { event, syscall, is_call: marker.end.is_some() };
                *self.0.entry(key).or_insert_with(number)
            }
            _ => number(),
        }
    }
}

fn marker_name<'a>(recording: &'a Recording, marker: &MarkerRow<'_>) -> Cow<'a, str> {
    match marker.payload {
        MarkerPayload::Event { event, syscall, .. } if marker.end.is_some() => {
            recording.call_name(event, syscall)
        }
        MarkerPayload::Event { event, .. } => recording.events.get(event).title().into(),
        MarkerPayload::Wait { .. } => "Off CPU".into(),
        MarkerPayload::Stall(_) => "Stall".into(),
        MarkerPayload::DataLoss(DataLoss::LostSamples(_)) => "Lost samples".into(),
        MarkerPayload::DataLoss(DataLoss::TraceError(_)) => "Trace error".into(),
    }
}

pub fn marker_category(recording: &Recording, marker: &MarkerRow<'_>) -> Category {
    match marker.payload {
        MarkerPayload::Wait { .. } => Category::Idle,
        MarkerPayload::Event { event, .. } if recording.events.get(event).kind.is_syscall() => {
            Category::Kernel
        }
        _ => Category::Other,
    }
}

/// Whether the schema of `marker` has the viewer draw it on the thread's track.
pub fn is_on_track(recording: &Recording, marker: &MarkerRow<'_>) -> bool {
    match marker.payload {
        MarkerPayload::Event { event, .. } => !recording.events.get(event).kind.is_scheduler(),
        MarkerPayload::Wait { .. } => false,
        MarkerPayload::Stall(_) | MarkerPayload::DataLoss(_) => true,
    }
}

/// A marker's `data`.
pub struct MarkerData<'a, T> {
    pub recording: &'a Recording,
    pub schemas: &'a Schemas,
    pub payload: MarkerPayload<'a>,
    /// The key and the value of its stack, which each format spells its own way.
    pub stack: Option<(&'static str, T)>,
}

impl<T: Serialize> Serialize for MarkerData<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<T: Serialize> MarkerData<'_, T> {
    fn json(&self) -> serde_json::Result<Prepared> {
        let mut data = JsonObject::new();
        match self.payload {
            MarkerPayload::Event { event, cpu, period, fields, .. } => {
                let keys = self.schemas.keys(event);
                add_payloads(&mut data, keys, fields)?;
                if let Some(cpu) = cpu {
                    data.add_spelled(&keys.cpu, cpu)?;
                }
                match period {
                    Some(period @ ..=LARGEST_EXACT) => data.add_spelled(&keys.period, period)?,
                    Some(period) => data.add_spelled(&keys.period, period.to_string())?,
                    None => {}
                }
            }
            MarkerPayload::Wait { wait, woken_from } => {
                add_wait(&mut data, self.recording, wait)?;
                if let Some(stack) = woken_from {
                    data.add("wakerFunction", self.recording.stacks.leaf_name(stack))?;
                }
            }
            MarkerPayload::Stall(stall) => add_stall(&mut data, self.recording, stall)?,
            MarkerPayload::DataLoss(DataLoss::LostSamples(count)) => {
                data.add("type", LOST)?;
                data.add(COLOR, "red")?;
                data.add("count", count)?;
            }
            MarkerPayload::DataLoss(DataLoss::TraceError(message)) => {
                data.add("type", TRACE_ERROR)?;
                data.add(COLOR, "red")?;
                data.add("message", message)?;
            }
        }
        if let Some((key, stack)) = &self.stack {
            data.add(key, stack)?;
        }
        Ok(data.finish())
    }
}

/// Adds an event's type, the `fields` of its enter and its exit, and the colour that they call for.
fn add_payloads(
    data: &mut JsonObject,
    keys: &Keys,
    fields: [Fields<'_>; 2],
) -> serde_json::Result<()> {
    data.add_entry(&keys.type_entry);
    let mut color = keys.color_entry.as_ref();
    for (half, fields) in fields.into_iter().enumerate() {
        for (column, value) in fields {
            if let Some(key) = &keys.columns[half][column] {
                data.add_field(key, value)?;
            }
            if keys.result_columns[half] == Some(column) && value.is_errno() {
                color = Some(&keys.failure_entry);
            }
        }
    }
    if let Some(color) = color {
        data.add_entry(color);
    }
    Ok(())
}

/// Sleeping is usually what a thread wants. Waiting for a CPU or for a disk is not.
fn wait_color(state: State) -> &'static str {
    if state.is_runnable() {
        "orange"
    } else if state.is_uninterruptible() {
        "magenta"
    } else {
        "grey"
    }
}

fn add_stall(
    data: &mut JsonObject,
    recording: &Recording,
    stall: &Stall,
) -> serde_json::Result<()> {
    data.add("type", STALL)?;
    data.add(COLOR, "red")?;
    data.add("threads", stall.threads.len())?;
    let Some(wakeup) = stall.wakeup else { return Ok(()) };
    add_waker(data, recording, wakeup)?;
    if wakeup.stack != StackId::EMPTY {
        // A marker can refer to only one stack, which is the waiter's. So this one is text.
        let stacks = &recording.stacks;
        let frames = stacks.walk(stacks.without_scheduler(wakeup.stack));
        let mut names: Vec<_> = frames.map(|frame| stacks.name(frame.function)).collect();
        names.reverse();
        data.add("wakerStack", names.join(" > "))?;
    }
    Ok(())
}

fn add_waker(
    data: &mut JsonObject,
    recording: &Recording,
    wakeup: Wakeup,
) -> serde_json::Result<()> {
    data.add("waker", recording.waker_name(wakeup))?;
    match wakeup.waker.map(|waker| recording.threads.get(waker)) {
        Some(waker) if waker.has_real_ids() => data.add("wakerTid", waker.tid()),
        _ => Ok(()),
    }
}

fn add_wait(data: &mut JsonObject, recording: &Recording, wait: &Wait) -> serde_json::Result<()> {
    data.add("type", WAIT)?;
    data.add(COLOR, wait_color(wait.state))?;
    data.add("state", wait.state.as_str())?;
    data.add("reason", wait.state.meaning())?;
    if let Some(wakeup) = wait.woken {
        add_waker(data, recording, wakeup)?;
        data.add("blocked", milliseconds(wait.runnable_from() - wait.start))?;
        data.add("runnable", milliseconds(wait.end - wait.runnable_from()))?;
    }
    let estimate = match wait.ending {
        WaitEnd::Exact => return Ok(()),
        WaitEnd::Estimate => "estimate: the thread was running again by then",
        WaitEnd::Unfinished => "estimate: the recording ends first",
        WaitEnd::DurationOnly => "estimate: a total for this stack, with no place in time",
    };
    data.add("end", estimate)
}
