//! The name, category and data of a marker.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::schema::{COLOR, LOST, STALL, Schemas, TRACE_ERROR, WAIT};
use super::time::milliseconds;
use crate::model::{EventId, Recording, StackId, Stall, State, Syscall, Wait, WaitEnd, Wakeup};
use crate::record::{EventKind, LARGEST_EXACT, Value};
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
        MarkerPayload::Wait(_) => "Off CPU".into(),
        MarkerPayload::Stall(_) => "Stall".into(),
        MarkerPayload::DataLoss(DataLoss::LostSamples(_)) => "Lost samples".into(),
        MarkerPayload::DataLoss(DataLoss::TraceError(_)) => "Trace error".into(),
    }
}

pub fn marker_category(recording: &Recording, marker: &MarkerRow<'_>) -> Category {
    match marker.payload {
        MarkerPayload::Wait(_) => Category::Idle,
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
        MarkerPayload::Wait(_) => false,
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
        let mut data = serializer.serialize_map(None)?;
        match self.payload {
            MarkerPayload::Event { event, cpu, period, fields, .. } => {
                let keys = self.schemas.keys(event);
                data.serialize_entry("type", &keys.marker_type)?;
                let mut has_failed = false;
                for (half, fields) in fields.into_iter().enumerate() {
                    for (column, value) in fields {
                        if let Some(key) = &keys.columns[half][column] {
                            data.serialize_entry(key, &value)?;
                        }
                        has_failed |= keys.result_columns[half] == Some(column) && is_errno(value);
                    }
                }
                if let Some(color) = event_color(self.recording.events.get(event).kind, has_failed)
                {
                    data.serialize_entry(&keys.color, color)?;
                }
                if let Some(cpu) = cpu {
                    data.serialize_entry(&keys.cpu, &cpu)?;
                }
                match period {
                    Some(period @ ..=LARGEST_EXACT) => {
                        data.serialize_entry(&keys.period, &period)?
                    }
                    Some(period) => data.serialize_entry(&keys.period, &period.to_string())?,
                    None => {}
                }
            }
            MarkerPayload::Wait(wait) => {
                add_wait(&mut data, self.recording, wait)?;
                if self.schemas.has_waker_functions
                    && let Some(function) = waker_function(self.recording, wait)
                {
                    data.serialize_entry("wakerFunction", function)?;
                }
            }
            MarkerPayload::Stall(stall) => add_stall(&mut data, self.recording, stall)?,
            MarkerPayload::DataLoss(DataLoss::LostSamples(count)) => {
                data.serialize_entry("type", LOST)?;
                data.serialize_entry(COLOR, "red")?;
                data.serialize_entry("count", count)?;
            }
            MarkerPayload::DataLoss(DataLoss::TraceError(message)) => {
                data.serialize_entry("type", TRACE_ERROR)?;
                data.serialize_entry(COLOR, "red")?;
                data.serialize_entry("message", message)?;
            }
        }
        if let Some((key, stack)) = &self.stack {
            data.serialize_entry(key, stack)?;
        }
        data.end()
    }
}

/// A system call fails by returning its error number, negated.
fn is_errno(result: Value<'_>) -> bool {
    matches!(result, Value::Integer(-4095..=-1))
}

/// Calls that succeed, and other tracepoints, keep the viewer's default blue. They can number
/// millions, and a colour would make each longer.
fn event_color(kind: EventKind, has_failed: bool) -> Option<&'static str> {
    if has_failed {
        Some("red")
    } else if kind.is_scheduler() {
        Some("purple")
    } else if kind.is_tracepoint() {
        None
    } else {
        Some("green")
    }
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

fn add_stall<M: SerializeMap>(
    data: &mut M,
    recording: &Recording,
    stall: &Stall,
) -> Result<(), M::Error> {
    data.serialize_entry("type", STALL)?;
    data.serialize_entry(COLOR, "red")?;
    data.serialize_entry("threads", &stall.threads.len())?;
    let Some(wakeup) = stall.wakeup else { return Ok(()) };
    add_waker(data, recording, wakeup)?;
    if wakeup.stack != StackId::EMPTY {
        // A marker can refer to only one stack, which is the waiter's. So this one is text.
        let stacks = &recording.stacks;
        let frames = stacks.walk(stacks.without_scheduler(wakeup.stack));
        let mut names: Vec<_> = frames.map(|frame| stacks.name(frame.function)).collect();
        names.reverse();
        data.serialize_entry("wakerStack", &names.join(" > "))?;
    }
    Ok(())
}

fn add_waker<M: SerializeMap>(
    data: &mut M,
    recording: &Recording,
    wakeup: Wakeup,
) -> Result<(), M::Error> {
    data.serialize_entry("waker", &recording.waker_name(wakeup))?;
    match wakeup.waker.map(|waker| recording.threads.get(waker)) {
        Some(waker) if waker.has_real_ids() => data.serialize_entry("wakerTid", &waker.tid()),
        _ => Ok(()),
    }
}

/// The innermost function of the waker's own program, or else its innermost outside the kernel, or
/// else its leaf. `None` for an interrupt, whose stack is that of whichever thread it found.
fn waker_function<'a>(recording: &'a Recording, wait: &Wait) -> Option<&'a str> {
    let (stacks, Wakeup { waker, stack, .. }) = (&recording.stacks, wait.woken?);
    if waker.is_none() || stack == StackId::EMPTY {
        return None;
    }
    let outside_kernel = || stacks.walk(stack).find(|frame| !frame.category.is_kernel());
    let frame = stacks.innermost_users_function(stack).or_else(outside_kernel);
    Some(stacks.name(frame.unwrap_or_else(|| stacks.leaf_frame(stack)).function))
}

fn add_wait<M: SerializeMap>(
    data: &mut M,
    recording: &Recording,
    wait: &Wait,
) -> Result<(), M::Error> {
    data.serialize_entry("type", WAIT)?;
    data.serialize_entry(COLOR, wait_color(wait.state))?;
    data.serialize_entry("state", wait.state.as_str())?;
    data.serialize_entry("reason", wait.state.meaning())?;
    if let Some(wakeup) = wait.woken {
        add_waker(data, recording, wakeup)?;
        data.serialize_entry("blocked", &milliseconds(wait.runnable_from() - wait.start))?;
        data.serialize_entry("runnable", &milliseconds(wait.end - wait.runnable_from()))?;
    }
    let estimate = match wait.ending {
        WaitEnd::Exact => return Ok(()),
        WaitEnd::Estimate => "estimate: the thread was running again by then",
        WaitEnd::Unfinished => "estimate: the recording ends first",
        WaitEnd::DurationOnly => "estimate: a total for this stack, with no place in time",
    };
    data.serialize_entry("end", estimate)
}
