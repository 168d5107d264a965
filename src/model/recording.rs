//! What is known about a recording, whichever store keeps its samples.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::capture::{self, Capture, CaptureId, WaitStats};
use super::events::{Event, EventId, Events};
use super::header::{Header, Rate, Syscall};
use super::rejected::Rejected;
use super::stacks::Stacks;
use super::stall::Stall;
use super::threads::{ThreadId, Threads};
use super::wait::Wakeup;
use crate::diagnostics::Occurrences;
use crate::filter::Patterns;
use crate::record::{EventKind, Sample};

/// The tables that a store's ids refer to. Recordings that are read together are its `captures`.
#[derive(Default)]
pub struct Recording {
    pub stacks: Stacks,
    pub threads: Threads,
    pub events: Events,
    captures: Vec<Capture>,
    /// Made when first asked for, because each depends on all captures.
    capture_labels: OnceLock<Vec<String>>,
    pub is_redacted: bool,
    /// The first time in the input, whatever the filter. `--time +A` counts from here.
    pub start_time: Option<u64>,
    /// The first and the last time that passed the filter.
    pub span: Option<(u64, u64)>,
    /// The stalls that the filters select, if `Settings::finds_stalls` asks for them.
    pub stalls: Vec<Stall>,
    /// The selected threads that perf listed, but that slept through the whole recording.
    pub never_ran: Vec<ThreadId>,
    pub counts: Counts,
    pub rejected: Rejected,
    pub patterns: Patterns,
}

/// What the advice and the summaries need to know of the records.
#[derive(Default)]
pub struct Counts {
    pub samples: u64,
    pub samples_with_pid: u64,
    pub first_sample_time: Option<u64>,
    pub lost_samples: Occurrences,
    pub trace_errors: Occurrences,
    pub steps_back_in_time: Occurrences,
    pub estimated_waits: Occurrences,
    /// The switches and wake-ups that were printed too late to be joined to their wait.
    pub late_scheduler_samples: Occurrences,
    pub has_switch_records: bool,
    pub has_task_records: bool,
    /// Whether threads may have been asleep at the start, in text that does not list them.
    pub lacks_sleeping_threads: bool,
    /// The captures that share no clock with an earlier one, and were moved to `start_time`.
    pub unaligned_captures: Vec<CaptureId>,
    /// The first capture that starts before `start_time`.
    pub early_capture: Option<CaptureId>,
}

impl Recording {
    pub fn new(is_redacted: bool) -> Self {
        Self { is_redacted, captures: vec![Capture::default()], ..Self::default() }
    }

    pub fn captures(&self) -> &[Capture] {
        &self.captures
    }

    pub fn capture(&self, capture: CaptureId) -> &Capture {
        &self.captures[capture.index()]
    }

    /// The capture that is being read.
    pub fn current_capture(&self) -> CaptureId {
        CaptureId::from(self.captures.len() - 1)
    }

    pub fn current_capture_mut(&mut self) -> &mut Capture {
        self.capture_labels.take();
        let index = self.current_capture().index();
        &mut self.captures[index]
    }

    /// For a caller that reads the stacks while it adds to the capture's statistics.
    pub fn stacks_and_current_capture(&mut self) -> (&Stacks, &mut Capture) {
        let index = self.current_capture().index();
        (&self.stacks, &mut self.captures[index])
    }

    /// Exchanges the table of stacks with `other`, together with the patterns that mark its frames.
    /// The statistics stay, since they are about one recording.
    #[cfg(feature = "cli")]
    pub fn swap_stacks(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.stacks, &mut other.stacks);
        std::mem::swap(&mut self.stacks.stats, &mut other.stacks.stats);
        std::mem::swap(&mut self.patterns, &mut other.patterns);
    }

    /// Starts a capture, in which all threads and events are new.
    pub fn add_capture(&mut self, file: Option<String>) {
        self.captures.push(Capture::default());
        self.current_capture_mut().file = file;
        self.threads.start_capture(self.current_capture());
        self.events.start_capture(self.current_capture());
    }

    /// The event of this name in the current capture. A new one is judged by its first `payload`.
    pub fn intern_event(&mut self, sample: &Sample<'_>) -> EventId {
        let header = &self.captures[self.captures.len() - 1].header;
        self.events.intern(sample, header)
    }

    /// What tells a capture from the others; `None` if there are no others.
    pub fn capture_label(&self, capture: CaptureId) -> Option<&str> {
        let labels = || self.capture_labels.get_or_init(|| capture::labels(&self.captures));
        if self.captures.len() > 1 { Some(&labels()[capture.index()]) } else { None }
    }

    pub fn capture_of(&self, thread: ThreadId) -> CaptureId {
        self.threads.process(thread).capture
    }

    /// The name of a thread's process, after the label of its capture.
    pub fn process_name(&self, thread: ThreadId) -> String {
        self.labelled(thread, self.threads.process_name(thread))
    }

    /// `name`, after the label of `thread`'s capture.
    pub fn labelled(&self, thread: ThreadId, name: String) -> String {
        match self.capture_label(self.capture_of(thread)) {
            Some(label) => format!("{label}: {name}"),
            None => name,
        }
    }

    /// The value of a `field` of the header, if all captures agree on it.
    pub fn common<'a, T: PartialEq>(
        &'a self,
        field: impl Fn(&'a Header) -> Option<T>,
    ) -> Option<T> {
        let mut values = self.captures.iter().map(|capture| field(&capture.header));
        let first = values.next()?;
        if values.all(|value| value == first) { first } else { None }
    }

    /// The time of day at `time`, in nanoseconds since 1970. Without a reference time in any
    /// header, this is only the date of the first recording.
    pub fn wall_clock(&self, time: u64) -> Option<u64> {
        let exact = self.captures.iter().find_map(|capture| {
            let printed = i128::from(time) - capture.clock_offset.unwrap_or(0);
            (printed + capture.header.unix_offset()?).try_into().ok()
        });
        exact.or_else(|| self.captures[0].header.captured_on?.checked_mul(1_000_000_000))
    }

    /// Widens the span to include `time`.
    pub fn include_time(&mut self, time: u64) {
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
    }

    pub fn waker_name(&self, wakeup: Wakeup) -> String {
        wakeup.waker.map_or("[interrupt]".into(), |waker| self.threads.get(waker).name())
    }

    pub fn duration(&self) -> u64 {
        self.span.map_or(0, |(first, last)| last - first)
    }

    /// The waits of all captures.
    pub fn waits(&self) -> WaitStats {
        self.captures.iter().map(Capture::shown_waits).fold(WaitStats::default(), |all, capture| {
            WaitStats {
                count: all.count + capture.count,
                time: all.time + capture.time,
                focused_time: all.focused_time + capture.focused_time,
            }
        })
    }

    /// The rate at which `event` was to be sampled, if its header or its name says so.
    fn rate(&self, event: &Event) -> Option<Rate> {
        let name = event.parsed_name();
        let in_name = name.term("freq").map(Rate::Hertz).or(name.term("period").map(Rate::Period));
        event.sampling.map(|sampling| sampling.rate).or(in_name)
    }

    /// The sampling interval of `event`, in nanoseconds: the time between two samples of a thread
    /// that runs all the time. For a clock and for `cycles`, it is the CPU time of the mean period.
    /// Otherwise it follows from the rate that was asked for, or else from the median gap.
    pub fn interval(&self, event: &Event) -> Option<u64> {
        let (stats, is_clock) = (&event.stats, event.kind == EventKind::Clock);
        let mean_period = || (stats.period_sum / u128::from(stats.samples.count)) as u64;
        let asked_for = match self.rate(event) {
            Some(Rate::Hertz(hertz)) if !event.kind.is_tracepoint() && !stats.is_trace => {
                1_000_000_000_u64.checked_div(hertz)
            }
            Some(Rate::Period(period)) if is_clock => Some(period),
            _ => None,
        };
        let interval = if event.has_periods_of_cpu_time() {
            Some(mean_period())
        } else if event.has_periods_of_cycles() {
            // The kernel keeps to the rate that was asked for only on a busy CPU. On one that often
            // idles it shortens the period. Where the two agree, the round figure is the better.
            let estimate = (mean_period() as f64 / stats.gaps.clock_rate()).ceil() as u64;
            asked_for.filter(|asked| asked.abs_diff(estimate) <= asked / 10).or(Some(estimate))
        } else if asked_for.is_none() && stats.has_times {
            stats.gaps.median().or(self.duration().checked_div(stats.samples.count - 1))
        } else {
            asked_for
        };
        interval.filter(|&nanoseconds| nanoseconds > 0)
    }

    /// The name of a call that `event` starts. `syscall` is set for a raw system call.
    pub fn call_name(&self, event: EventId, syscall: Option<Syscall>) -> Cow<'_, str> {
        let event = self.events.get(event);
        let Some(syscall) = syscall else { return event.call_name().into() };
        match self.capture(event.capture).header.syscall_name(syscall) {
            Some(name) => name.into(),
            None => format!("syscall {}", syscall.number).into(),
        }
    }
}
