//! What reports and messages say about a measure.

use super::{Measure, Unit, Weight, candidates};
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::model::{Event, EventId, Recording};
use crate::record::EventKind;
use crate::settings::Settings;
use crate::text::plural;

impl Measure {
    /// `cycles:u (120), cycles:k (7)`, or `the waits`.
    pub fn describe(&self, recording: &Recording) -> String {
        if self.weight.is_waits_only() || self.events.is_empty() {
            "the waits".into()
        } else {
            recording.events.describe(|event| self.has_event(event))
        }
    }

    /// Names `count` of the things that have weight: `521 samples of cpu-clock`, or `12 waits`.
    pub fn describe_count(&self, count: u64, event_names: &str) -> String {
        match self.weight {
            Weight::Wait => plural(count, "wait"),
            Weight::Wall => format!("{count} samples and waits"),
            Weight::Duration => plural(count, "call"),
            Weight::Period | Weight::Count | Weight::Field(_) => match event_names {
                "" => plural(count, "sample"),
                _ => format!("{} of {event_names}", plural(count, "sample")),
            },
        }
    }

    /// The words that follow a total: `of CPU time`, in `521.5 ms of CPU time`.
    pub fn words_after_total(&self, recording: &Recording) -> String {
        let is_cpu_time = self.main_event(recording).is_some_and(Event::has_periods_of_cpu_time);
        match &self.weight {
            Weight::Period if is_cpu_time => "of CPU time".into(),
            Weight::Period if self.unit == Unit::Count => "events".into(),
            Weight::Wait => "off the CPU".into(),
            Weight::Wall => "of wall time".into(),
            Weight::Field(key) => format!("of {key}"),
            Weight::Period | Weight::Count | Weight::Duration => "in all".into(),
        }
    }

    /// Names the events that are not measured and pass `include`, if there are any.
    /// `treatment` is "left out" or "shown as markers".
    pub fn warn_of_others(
        &self,
        recording: &Recording,
        treatment: &str,
        include: impl Fn(EventId) -> bool,
    ) -> Option<Warning> {
        // A user who asks for waits or calls knows that they are made from several events.
        let is_used = |event: &Event| match self.weight {
            Weight::Wait => true,
            Weight::Wall => event.kind.is_scheduler() || event.kind == EventKind::OffCpuTime,
            Weight::Duration => event.paired_event.is_some_and(|enter| self.has_event(enter)),
            Weight::Period | Weight::Count | Weight::Field(_) => false,
        };
        let others = recording.events.describe(|id| {
            !self.has_event(id) && !is_used(recording.events.get(id)) && include(id)
        });
        if others.is_empty() {
            return None;
        }
        let message = format!(
            "the samples are {}; {treatment}: {others}. `--event NAME` chooses another",
            self.describe(recording)
        );
        Some(Warning::new(WarningKind::OtherEvents, message))
    }
}

/// The error for a result in which nothing has weight, although the input has samples or waits.
pub fn no_weight(recording: &Recording, settings: &Settings, measure: &Measure) -> Error {
    if !measure.events.is_empty() || measure.weight.includes_waits() {
        let measured = measure.describe(recording);
        Error::NoSamples(format!("--focus and --ignore leave no samples of {measured}"))
    } else if recording.rejected.count > 0 {
        candidates::no_samples(recording, settings)
    } else {
        Error::NoSamples("no samples in the input, only waits. `--weight wait` weighs those".into())
    }
}
