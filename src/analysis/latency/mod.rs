//! What `latency` says: how long each kind of wait or call takes, and which single ones were the
//! longest. This is also its JSON.

mod groups;
mod longest;

use serde::{Serialize, Serializer};

use super::Measurement;
use super::wakers::RECORD_WAITS;
use crate::error::Error;
use crate::measure::enters_wanted_calls;
use crate::model::{Recording, StackId};
use crate::settings::Filter;
use crate::store::LatencyKey;
pub use groups::LatencyGroup;
pub use longest::LongInterval;

const RECORD_CALLS: &str = "perf record -g -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit";

#[derive(Serialize)]
pub struct Latency<'a> {
    /// The greatest total first.
    pub groups: Vec<LatencyGroup<'a>>,
    pub longest: Vec<LongInterval<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LatencyKind {
    Wait,
    Runnable,
    Syscall,
    Probe,
}

impl<'a> Latency<'a> {
    /// `most_longest` is the length of `longest`.
    pub fn new(measurement: &Measurement<'a>, most_longest: usize) -> Result<Self, Error> {
        let groups = groups::groups(measurement);
        if groups.is_empty() {
            return Err(nothing_to_time(&measurement.settings.filter));
        }
        Ok(Self { groups, longest: longest::longest(measurement, most_longest) })
    }
}

fn nothing_to_time(filter: &Filter) -> Error {
    let has_filters = filter.selects_records() || filter.selects_stacks();
    let place = if has_filters { "what the filters leave of the input" } else { "the input" };
    Error::NoSamples(format!(
        "no single waits or calls in {place}.\nTo record waits:\n  {RECORD_WAITS} -p PID\n\
         To record system calls:\n  {RECORD_CALLS} -p PID"
    ))
}

impl LatencyKind {
    /// `None` for what is not shown: waits that another source reports too, and under `--event`
    /// the calls of other events.
    fn of(measurement: &Measurement<'_>, key: LatencyKey) -> Option<Self> {
        let Measurement { recording, settings, .. } = measurement;
        let is_wanted =
            |event| enters_wanted_calls(settings.event.as_deref(), recording.events.get(event));
        match key {
            LatencyKey::Call { event, .. } if !is_wanted(event) => None,
            LatencyKey::Wait { capture, source, .. } | LatencyKey::Runnable { capture, source }
                if source != recording.capture(capture).wait_source() =>
            {
                None
            }
            LatencyKey::Wait { .. } => Some(Self::Wait),
            LatencyKey::Runnable { .. } => Some(Self::Runnable),
            LatencyKey::Call { event, .. } if recording.events.get(event).kind.is_syscall() => {
                Some(Self::Syscall)
            }
            LatencyKey::Call { .. } => Some(Self::Probe),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Wait => "wait",
            Self::Runnable => "runnable",
            Self::Syscall => "syscall",
            Self::Probe => "probe",
        }
    }
}

impl Serialize for LatencyKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A call has its own name. A wait is named after the innermost function outside the kernel.
fn name_of(recording: &Recording, key: LatencyKey) -> String {
    let stacks = &recording.stacks;
    match key {
        LatencyKey::Call { event, syscall } => recording.call_name(event, syscall).into(),
        LatencyKey::Runnable { .. } => "[runnable]".into(),
        LatencyKey::Wait { stack: StackId::EMPTY, state, .. } if state.is_runnable() => {
            "[preempted]".into()
        }
        LatencyKey::Wait { stack, .. } => {
            let in_program = stacks.walk(stack).find(|frame| !frame.category.is_kernel());
            let in_kernel = || stacks.leaf_frame(stacks.without_scheduler(stack));
            stacks.name(in_program.unwrap_or_else(in_kernel).function).into()
        }
    }
}
