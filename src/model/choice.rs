//! Which event supplies the samples. Unlike events are never added up.

use std::cmp::Reverse;

use super::event_kind::EventKind;
use super::events::{Event, EventId, Events};
use super::recording::Recording;
use crate::diagnostics::{Fate, Warning};
use crate::error::Error;
use crate::record::EventName;
use crate::settings::Settings;
use crate::text::{plural, printable, some_of};

/// The most spellings of one event that are merged. There are only so many kinds of core and
/// levels of privilege, and each spelling is compared with all the others.
const MAX_SPELLINGS: usize = 16;

/// One event, or several spellings of one. Empty if the recording has nothing but waits.
#[derive(Default)]
pub struct ChosenEvents {
    /// The most frequent first.
    pub events: Vec<EventId>,
    is_chosen: Vec<bool>,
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
        let mut ranked: Vec<_> = recording.events.counted().collect();
        ranked.sort_by_key(|(_, event)| {
            let is_off_cpu = event.kind == EventKind::OffCpuTime;
            (Reverse(preference(event)), is_off_cpu, Reverse(event.stats.samples.count))
        });
        let events = match (&settings.event, ranked.first()) {
            (None, None) if recording.counts.scheduler_waits > 0 => Vec::new(),
            (_, None) => return Err(no_samples(recording, settings)),
            (None, Some((_, best))) => disjoint_spellings(&ranked, best),
            (Some(wanted), Some(_)) => named(&ranked, wanted).ok_or_else(|| {
                Error::NoSamples(format!(
                    "no event `{}` in the input. It has: {}",
                    printable(wanted),
                    describe(&recording.events, |_| true)
                ))
            })?,
        };
        let mut is_chosen = vec![false; recording.events.len()];
        for event in &events {
            is_chosen[event.index()] = true;
        }
        Ok(Self { events, is_chosen })
    }

    pub fn has(&self, event: EventId) -> bool {
        self.is_chosen.get(event.index()) == Some(&true)
    }

    /// The most frequent of the chosen events, which stands for them all.
    pub fn first<'a>(&self, recording: &'a Recording) -> Option<&'a Event> {
        self.events.first().map(|&event| recording.events.get(event))
    }

    /// `cycles:u (120), cycles:k (7)`
    pub fn describe(&self, recording: &Recording) -> String {
        describe(&recording.events, |event| self.has(event))
    }

    /// Says what becomes of the other events that pass `include`, if there are any.
    pub fn warn_of_others(
        &self,
        recording: &Recording,
        fate: Fate,
        include: impl Fn(EventId) -> bool,
    ) -> Option<Warning> {
        let others = describe(&recording.events, |event| !self.has(event) && include(event));
        let chosen = self.describe(recording);
        (!others.is_empty()).then_some(Warning::OtherEvents { chosen, others, fate })
    }
}

/// The error for a recording of which nothing is left.
pub fn no_samples(recording: &Recording, settings: &Settings) -> Error {
    Error::NoSamples(match recording.rejected.count {
        0 => "no samples in the input. Expected the output of `perf script -F +pid`".into(),
        count => format!(
            "the filters leave no samples. The input has {}, with {}",
            plural(count, "sample"),
            recording.rejected.describe(&settings.filter)
        ),
    })
}

fn describe(events: &Events, include: impl Fn(EventId) -> bool) -> String {
    let included = events.counted().filter(|&(id, _)| include(id));
    some_of(
        included.map(|(_, event)| {
            format!("{} ({})", printable(event.title()), event.stats.samples.count)
        }),
    )
}

/// `best`, and the other spellings of it that count no work twice.
fn disjoint_spellings(ranked: &[(EventId, &Event)], best: &Event) -> Vec<EventId> {
    let mut spellings = Vec::<(EventId, EventName<'_>)>::new();
    for (id, event) in ranked.iter().filter(|(_, event)| event.base_event == best.base_event) {
        let name = event.parsed_name();
        if spellings.len() < MAX_SPELLINGS
            && spellings.iter().all(|&(_, other)| are_disjoint(other, name))
        {
            spellings.push((*id, name));
        }
    }
    spellings.into_iter().map(|(id, _)| id).collect()
}

/// The events that `--event` names: exactly, or else without modifiers, terms and PMU.
fn named(ranked: &[(EventId, &Event)], wanted: &str) -> Option<Vec<EventId>> {
    let select = |test: &dyn Fn(&Event) -> bool| {
        let found = ranked.iter().filter(|(_, event)| test(event)).map(|&(id, _)| id);
        Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    let parsed = EventName::parse(wanted.as_bytes());
    select(&|event| event.name == wanted)
        .or_else(|| select(&|event| matches_name(event.parsed_name(), parsed)))
}

/// Whether an event is limited to user, kernel and hypervisor code, in this order.
fn privilege_levels(name: EventName<'_>) -> [bool; 3] {
    b"ukh".map(|level| name.modifiers.contains(&level))
}

/// Whether two events count no work twice: they run on other cores, or at other privileges.
fn are_disjoint(one: EventName<'_>, other: EventName<'_>) -> bool {
    let (ours, theirs) = (privilege_levels(one), privilege_levels(other));
    let both_limited = ours.contains(&true) && theirs.contains(&true);
    let share_a_level = ours.iter().zip(theirs).any(|(&ours, theirs)| ours && theirs);
    let other_cores = one.pmu != other.pmu && !one.pmu.is_empty() && !other.pmu.is_empty();
    other_cores || (both_limited && !share_a_level)
}

/// Whether `event` fits the name given to `--event`. What that name leaves out may be anything.
fn matches_name(event: EventName<'_>, wanted: EventName<'_>) -> bool {
    let (has, wants) = (privilege_levels(event), privilege_levels(wanted));
    let lacks_a_level =
        has.contains(&true) && has.iter().zip(wants).any(|(&has, wants)| wants && !has);
    event.base == wanted.base
        && (wanted.pmu.is_empty() || event.pmu.is_empty() || wanted.pmu == event.pmu)
        && !lacks_a_level
}
