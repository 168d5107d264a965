//! What is known about a recording, whichever store keeps its samples.

use std::borrow::Cow;

use super::events::Events;
use super::facts::Facts;
use super::filter::Rejected;
use super::threads::Threads;
use super::{EventId, Pairing, Settings, Stacks};
use crate::diagnostics::Occurrences;

#[derive(Default)]
pub struct Recording {
    pub settings: Settings,
    pub stacks: Stacks,
    pub threads: Threads,
    pub events: Events,
    pub facts: Facts,
    /// The first and the last time that passed the filter.
    pub span: Option<(u64, u64)>,
    pub counts: Counts,
    pub(super) rejected: Rejected,
}

#[derive(Default)]
pub struct Counts {
    pub samples: u64,
    pub samples_with_pid: u64,
    pub frames: u64,
    pub unknown_frames: u64,
    pub lost_samples: Occurrences,
    pub trace_errors: Occurrences,
    pub steps_back_in_time: Occurrences,
    pub estimated_waits: Occurrences,
    pub scheduler_waits: u64,
    pub summed_waits: u64,
    /// Of either kind, tracepoint or record.
    pub has_switches: bool,
    pub has_switch_records: bool,
    pub has_task_records: bool,
}

impl Recording {
    pub(super) fn include_time(&mut self, time: u64) {
        self.span =
            Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
    }

    /// Whether the waits to show are those of `offcpu-time`. The scheduler's events would count
    /// the same time again.
    pub fn prefers_summed_waits(&self) -> bool {
        self.counts.summed_waits > 0
    }

    /// What an interval that starts with `event` is called.
    pub fn interval_name(&self, event: EventId, syscall: Option<i32>) -> Cow<'_, str> {
        let event = self.events.get(event);
        match syscall.filter(|_| event.pairing == Pairing::RawSyscallEnter) {
            Some(number) => match self.facts.syscall_name(number) {
                Some(name) => name.into(),
                None => format!("syscall {number}").into(),
            },
            None => event.interval_name().into(),
        }
    }
}
