//! What supplies the weights: which event, and whether the waits. Unlike things are never added up.

mod candidates;
mod spellings;

use std::cmp::Reverse;

use super::events::{Event, EventId};
use super::part::PartId;
use super::recording::Recording;
use super::unit::Unit;
use super::wait::WaitSource;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::record::EventKind;
use crate::settings::{Settings, Weight};
use candidates::Ranked;

pub use spellings::{matches_name, privilege_levels};

/// Where a weight comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    Event(EventId),
    Waits(PartId, WaitSource),
}

/// One event, or several spellings of one. Under `--weight duration`, all events that enter calls.
#[derive(Default)]
pub struct ChosenEvents {
    /// The most frequent first. Empty if the recording has nothing but waits.
    pub events: Vec<EventId>,
    pub weight: Weight,
    pub unit: Unit,
    /// For each chosen event, what its weights are multiplied by to be in `unit`.
    factors: Vec<Option<u64>>,
    wait_sources: Vec<WaitSource>,
}

impl ChosenEvents {
    /// The event that was asked for. By default, one that measures CPU time, else the most frequent.
    pub fn for_cost(recording: &Recording, settings: &Settings) -> Result<Self, Error> {
        Self::new(recording, settings, |event| event.kind.measures_cpu_time())
    }

    /// The event that was asked for. By default, a tracepoint or probe that has callers.
    pub fn for_callers(recording: &Recording, settings: &Settings) -> Result<Self, Error> {
        // The stack of a return probe lacks the function that returns.
        let is_exit = |event: &Event| matches!(event.kind, EventKind::Exit(_));
        Self::new(recording, settings, |event| {
            (event.kind.is_tracepoint(), event.stats.has_chains, !is_exit(event))
        })
    }

    fn new<K: Ord>(
        recording: &Recording,
        settings: &Settings,
        preference: impl Fn(&Event) -> K,
    ) -> Result<Self, Error> {
        let mut ranked: Ranked<'_> = recording.events.counted().collect();
        let counts = recording.events.counts_by_name();
        ranked.sort_by_key(|(_, event)| {
            let is_off_cpu = event.kind == EventKind::OffCpuTime;
            (Reverse(preference(event)), is_off_cpu, Reverse(counts[event.name.as_str()]))
        });
        let events = candidates::choose(recording, settings, ranked)?;
        let mut factors = vec![None; recording.events.len()];
        let all = || events.iter().map(|&id| recording.events.get(id));
        let with_cpu_time = all().find(|event| event.has_periods_of_cpu_time());
        for (&id, event) in events.iter().zip(all()) {
            factors[id.index()] = Some(match settings.weight {
                Weight::Wall => time_factor(recording, event)?,
                // Beside a recording whose periods are CPU time, one without periods must weigh time too.
                Weight::Period if with_cpu_time.is_some() => {
                    time_factor(recording, event).unwrap_or(1)
                }
                _ => 1,
            });
        }
        let first = with_cpu_time.or(all().next());
        Ok(Self {
            unit: Unit::of(&settings.weight, first, recording),
            weight: settings.weight.clone(),
            wait_sources: recording.parts().iter().map(|part| part.wait_source()).collect(),
            events,
            factors,
        })
    }

    pub fn has(&self, event: EventId) -> bool {
        matches!(self.factors.get(event.index()), Some(Some(_)))
    }

    /// What the weights from `origin` are multiplied by; `None` if they do not count.
    pub fn factor(&self, origin: Origin) -> Option<u64> {
        match origin {
            // The chosen event then supplies only a profile's graph of CPU time.
            Origin::Event(_) if self.weight == Weight::Wait => None,
            Origin::Event(event) => *self.factors.get(event.index())?,
            Origin::Waits(part, source) => {
                let is_shown = self.wait_sources[part.index()] == source;
                (is_shown && self.weight.includes_waits()).then_some(1)
            }
        }
    }

    /// The events whose samples have weight.
    pub fn weighed<'a>(&self, recording: &'a Recording) -> impl Iterator<Item = (&'a Event, u64)> {
        self.events
            .iter()
            .filter_map(|&id| Some((recording.events.get(id), self.factor(Origin::Event(id))?)))
    }

    /// The weight of all that passed the filter, before `--focus` and `--ignore`.
    pub fn whole_weight(&self, recording: &Recording) -> u128 {
        let events = self.weighed(recording);
        let samples =
            events.map(|(event, factor)| event.stats.weight.saturating_mul(factor.into()));
        let waits = if self.weight.includes_waits() { recording.waits().time } else { 0 };
        samples.fold(waits, u128::saturating_add)
    }

    /// Whether some samples weigh 1 each.
    pub fn counts_samples(&self, recording: &Recording) -> bool {
        let lacks_periods = || {
            self.weighed(recording)
                .any(|(event, factor)| event.stats.periods.is_none() && factor == 1)
        };
        self.weight == Weight::Count || (self.weight == Weight::Period && lacks_periods())
    }

    /// Whether a sample stands for clearly more CPU time in one part than in another.
    pub fn has_unlike_rates(&self, recording: &Recording) -> bool {
        let mut events = self
            .weighed(recording)
            .map(|(event, _)| event)
            .filter(|event| event.kind.measures_cpu_time());
        let Some(first) = events.next() else { return false };
        events.filter(|other| other.part != first.part).any(|other| {
            let intervals = recording.interval(first).zip(recording.interval(other));
            intervals.is_some_and(|(one, other)| one.abs_diff(other) > one.max(other) / 5)
        })
    }

    /// The most frequent of the chosen events, which stands for them all.
    pub fn first<'a>(&self, recording: &'a Recording) -> Option<&'a Event> {
        self.events.first().map(|&event| recording.events.get(event))
    }

    /// `cycles:u (120), cycles:k (7)`
    pub fn describe(&self, recording: &Recording) -> String {
        match self.weight {
            Weight::Wait => "the waits".into(),
            _ if self.events.is_empty() => "the waits".into(),
            _ => recording.events.describe(|event| self.has(event)),
        }
    }

    /// Says what becomes of the other events that pass `include`, if there are any.
    /// `treatment` is "left out" or "shown as markers".
    pub fn warn_of_others(
        &self,
        recording: &Recording,
        treatment: &str,
        include: impl Fn(EventId) -> bool,
    ) -> Option<Warning> {
        // Who asks for waits or calls knows that they are made from several events.
        let is_used = |id| match (&self.weight, recording.events.get(id)) {
            (Weight::Wait, _) => true,
            (Weight::Wall, event) => {
                event.kind.is_scheduler() || event.kind == EventKind::OffCpuTime
            }
            (Weight::Duration, event) => event.paired_event.is_some_and(|enter| self.has(enter)),
            _ => false,
        };
        let others = recording.events.describe(|id| !self.has(id) && !is_used(id) && include(id));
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

/// What makes nanoseconds of an event's weights. A sample without a period of CPU time, such as one
/// of `cycles`, is counted, and stands for one interval.
fn time_factor(recording: &Recording, event: &Event) -> Result<u64, Error> {
    if event.has_periods_of_cpu_time() {
        return Ok(1);
    }
    recording.interval(event).ok_or_else(|| {
        Error::NoSamples(format!(
            "the text does not tell how much CPU time a sample of {} stands for, which `--weight \
             wall` needs. Print with `--header`, or record `-e cpu-clock`",
            event.title()
        ))
    })
}

/// The error for a result in which nothing is left to weigh, although the input has samples or waits.
pub fn no_weight(recording: &Recording, settings: &Settings, chosen: &ChosenEvents) -> Error {
    match chosen.events.is_empty() && !chosen.weight.includes_waits() {
        true if recording.rejected.count > 0 => candidates::no_samples(recording, settings),
        true => Error::NoSamples(
            "no samples in the input, only waits. `--weight wait` weighs those".into(),
        ),
        false => Error::NoSamples(format!(
            "--focus and --ignore leave no samples of {}",
            chosen.describe(recording)
        )),
    }
}
