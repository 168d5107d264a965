//! What is known about a recording, whichever store keeps its samples.

use std::borrow::Cow;

use super::events::{EventId, Events};
use super::header::Header;
use super::rejected::Rejected;
use super::stacks::Stacks;
use super::threads::Threads;
use super::wait::WaitSource;
use crate::diagnostics::Occurrences;

/// The tables that a store's ids refer to.
#[derive(Default)]
pub struct Recording {
    pub stacks: Stacks,
    pub threads: Threads,
    pub events: Events,
    pub header: Header,
    /// The first and the last time that passed the filter.
    pub span: Option<(u64, u64)>,
    pub counts: Counts,
    pub rejected: Rejected,
}

/// What the advice and the summaries need to know of the records.
#[derive(Default)]
pub struct Counts {
    pub samples: u64,
    pub samples_with_pid: u64,
    pub lost_samples: Occurrences,
    pub trace_errors: Occurrences,
    pub steps_back_in_time: Occurrences,
    pub estimated_waits: Occurrences,
    pub scheduler_waits: u64,
    pub off_cpu_waits: u64,
    pub has_switch_records: bool,
    pub has_task_records: bool,
}

impl Recording {
    /// Widens the span to include `time`.
    pub fn include_time(&mut self, time: u64) {
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
    }

    /// The source of the waits that are shown. Where `offcpu-time` was recorded, the scheduler's
    /// events would count the same time again.
    pub fn wait_source(&self) -> WaitSource {
        if self.counts.off_cpu_waits > 0 { WaitSource::OffCpuEvent } else { WaitSource::Scheduler }
    }

    /// The name of a call that `event` starts. `syscall` is the number of a raw system call.
    pub fn call_name(&self, event: EventId, syscall: Option<i32>) -> Cow<'_, str> {
        match syscall.map(|number| (number, self.header.syscall_name(number))) {
            Some((_, Some(name))) => name.into(),
            Some((number, None)) => format!("syscall {number}").into(),
            None => self.events.get(event).call_name().into(),
        }
    }
}
