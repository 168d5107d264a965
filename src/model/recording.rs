//! What is known about a recording, whichever store keeps its samples.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::events::{Event, EventId, Events};
use super::header::{Header, Rate, Syscall};
use super::part::{self, Part, PartId, WaitStats};
use super::rejected::Rejected;
use super::stacks::Stacks;
use super::thread::ThreadId;
use super::threads::Threads;
use super::wait::Wakeup;
use crate::diagnostics::Occurrences;
use crate::record::EventKind;

/// The tables that a store's ids refer to. Recordings that are read together are its `parts`.
#[derive(Default)]
pub struct Recording {
    pub stacks: Stacks,
    pub threads: Threads,
    pub events: Events,
    parts: Vec<Part>,
    /// Made when first asked for, because each depends on all parts.
    part_labels: OnceLock<Vec<String>>,
    pub is_redacted: bool,
    /// The first time in the input, whatever the filter. `--time +A` counts from here.
    pub origin: Option<u64>,
    /// The first and the last time that passed the filter.
    pub span: Option<(u64, u64)>,
    pub counts: Counts,
    pub rejected: Rejected,
    /// For each of the filter's patterns, whether any function fitted it.
    pub matched_patterns: Vec<bool>,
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
    pub has_switch_records: bool,
    pub has_task_records: bool,
    /// The parts that share no clock with an earlier one, and were moved to the origin.
    pub unaligned_parts: Vec<PartId>,
    /// The first part that starts before the origin.
    pub early_part: Option<PartId>,
}

impl Recording {
    pub fn new(is_redacted: bool) -> Self {
        Self { is_redacted, parts: vec![Part::default()], ..Self::default() }
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn part(&self, part: PartId) -> &Part {
        &self.parts[part.index()]
    }

    /// The part that is being read.
    pub fn current_part(&self) -> PartId {
        PartId::from(self.parts.len() - 1)
    }

    pub fn current_part_mut(&mut self) -> &mut Part {
        self.part_labels.take();
        let index = self.current_part().index();
        &mut self.parts[index]
    }

    /// Starts a part, in which all threads and events are new.
    pub fn add_part(&mut self, file: Option<String>) {
        self.parts.push(Part::default());
        self.current_part_mut().file = file;
        self.threads.start_part(self.current_part());
        self.events.start_part(self.current_part());
    }

    /// What tells a part from the others; `None` if there are no others.
    pub fn part_label(&self, part: PartId) -> Option<&str> {
        let labels =
            || self.part_labels.get_or_init(|| part::labels(&self.parts, self.is_redacted));
        (self.parts.len() > 1).then(|| labels()[part.index()].as_str())
    }

    pub fn part_of(&self, thread: ThreadId) -> PartId {
        self.threads.process(thread).part
    }

    /// The name of a thread's process, after the label of its part.
    pub fn process_name(&self, thread: ThreadId) -> String {
        self.labelled(thread, self.threads.process_name(thread))
    }

    /// `name`, after the label of `thread`'s part.
    pub fn labelled(&self, thread: ThreadId, name: String) -> String {
        match self.part_label(self.part_of(thread)) {
            Some(label) => format!("{label}: {name}"),
            None => name,
        }
    }

    /// What all parts' headers agree on.
    pub fn common<'a, T: PartialEq>(
        &'a self,
        field: impl Fn(&'a Header) -> Option<T>,
    ) -> Option<T> {
        let mut values = self.parts.iter().map(|part| field(&part.header));
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)?
    }

    /// Unix time in nanoseconds at `time`.
    pub fn wall_clock(&self, time: u64) -> Option<u64> {
        let exact = self.parts.iter().find_map(|part| {
            let printed = i128::from(time) - part.clock_offset.unwrap_or(0);
            (printed + part.header.unix_offset()?).try_into().ok()
        });
        exact.or_else(|| self.parts[0].header.captured_on?.checked_mul(1_000_000_000))
    }

    /// Widens the span to include `time`.
    pub fn include_time(&mut self, time: u64) {
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
    }

    /// Nanoseconds from the origin. Unsorted text can have earlier times.
    pub fn since_origin(&self, time: u64) -> i64 {
        let difference = i128::from(time) - i128::from(self.origin.unwrap_or(0));
        difference.clamp((i64::MIN / 2).into(), (i64::MAX / 2).into()) as i64
    }

    pub fn waker_name(&self, wakeup: Wakeup) -> String {
        wakeup.waker.map_or("[interrupt]".into(), |waker| self.threads.get(waker).name())
    }

    pub fn duration(&self) -> u64 {
        self.span.map_or(0, |(first, last)| last - first)
    }

    /// The waits of all parts.
    pub fn waits(&self) -> WaitStats {
        self.parts.iter().map(Part::shown_waits).fold(WaitStats::default(), |all, part| WaitStats {
            count: all.count + part.count,
            time: all.time + part.time,
            focused_time: all.focused_time + part.focused_time,
        })
    }

    /// The rate at which `event` was to be sampled, if its header or its name says so.
    pub fn rate(&self, event: &Event) -> Option<Rate> {
        let name = event.parsed_name();
        let in_name = name.term("freq").map(Rate::Hertz).or(name.term("period").map(Rate::Period));
        self.part(event.part).header.rate(&event.name).or(in_name)
    }

    /// The time between two of a thread's samples of `event`: the clock's period, else the stated
    /// rate, else the median gap.
    pub fn interval(&self, event: &Event) -> Option<u64> {
        let (stats, is_clock) = (&event.stats, event.kind == EventKind::Clock);
        let interval = match self.rate(event) {
            _ if event.has_periods_of_cpu_time() => {
                Some((stats.period_sum / u128::from(stats.samples.count)) as u64)
            }
            Some(Rate::Hertz(hertz)) if !event.kind.is_tracepoint() && !stats.is_trace => {
                1_000_000_000_u64.checked_div(hertz)
            }
            Some(Rate::Period(period)) if is_clock => Some(period),
            _ if !stats.has_times => None,
            _ => stats.gaps.median().or(self.duration().checked_div(stats.samples.count - 1)),
        };
        interval.filter(|&nanoseconds| nanoseconds > 0)
    }

    /// The name of a call that `event` starts. `syscall` is set for a raw system call.
    pub fn call_name(&self, event: EventId, syscall: Option<Syscall>) -> Cow<'_, str> {
        let event = self.events.get(event);
        let Some(syscall) = syscall else { return event.call_name().into() };
        match self.part(event.part).header.syscall_name(syscall) {
            Some(name) => name.into(),
            None => format!("syscall {}", syscall.number).into(),
        }
    }
}
