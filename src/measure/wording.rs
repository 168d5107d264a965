//! What reports and messages say about a measure.

use super::Request;
use super::{Measure, Weight, candidates};
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::model::{Event, EventId, Recording};
use crate::record::EventKind;

impl Measure {
    /// `cycles:u (120), cycles:k (7)`, or `the waits`.
    pub fn describe(&self, recording: &Recording) -> String {
        if self.weight.is_waits_only() || self.events.is_empty() {
            "the waits".into()
        } else {
            recording.events.describe(|event| self.has_event(event))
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
        let is_cpu_time = self.main_event(recording).is_some_and(|it| it.kind.measures_cpu_time());
        // A user who asks for waits or calls knows that they are made from several events.
        let is_used = |event: &Event| match self.weight {
            Weight::Wait => true,
            Weight::Wall => event.kind.is_scheduler() || event.kind == EventKind::OffCpuTime,
            Weight::Duration => event.paired_event.is_some_and(|enter| self.has_event(enter)),
            // Beside CPU time, these are recorded for the waits. That is the usual way to record,
            // so it deserves no warning.
            Weight::Period | Weight::Count | Weight::Field(_) => {
                is_cpu_time && (event.kind == EventKind::Switch || event.kind.is_wakeup())
            }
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
pub fn no_weight(recording: &Recording, request: Request<'_>, measure: &Measure) -> Error {
    if !measure.events.is_empty() || measure.weight.includes_waits() {
        let measured = measure.describe(recording);
        Error::NoSamples(format!("--focus and --ignore leave no samples of {measured}"))
    } else if recording.rejected.count > 0 {
        candidates::no_samples(recording, request)
    } else {
        Error::NoSamples("no samples in the input, only waits. `--weight wait` weighs those".into())
    }
}
