//! Which event supplies the samples. Unlike events are never added up.

use std::cmp::Reverse;

use super::{Event, EventId, Recording};
use crate::Error;
use crate::record::EventName;
use crate::text::{plural, printable, some_of};

/// One event, or several spellings of one. Empty if the recording has nothing but waits.
#[derive(Default)]
pub struct Choice {
    /// The most frequent first.
    pub events: Vec<EventId>,
    is_chosen: Vec<bool>,
}

impl Choice {
    pub fn has(&self, event: EventId) -> bool {
        self.is_chosen.get(event.index()) == Some(&true)
    }
}

impl Recording {
    /// The event that was asked for, else the most frequent of those that `prefer` ranks highest.
    pub fn choose<K: Ord>(&self, prefer: impl Fn(&Event) -> K) -> Result<Choice, Error> {
        let mut all: Vec<_> = self.events.counted().collect();
        all.sort_by_key(|(_, event)| {
            (Reverse(prefer(event)), event.is_wait_time, Reverse(event.tally.count))
        });
        let Some(&(_, best)) = all.first() else {
            let has_waits = self.counts.scheduler_waits > 0 && self.settings.event.is_none();
            return if has_waits { Ok(Choice::default()) } else { Err(self.no_samples()) };
        };

        let select = |test: &dyn Fn(&Event) -> bool| -> Vec<EventId> {
            all.iter().filter(|(_, event)| test(event)).map(|&(id, _)| id).collect()
        };
        let events = match &self.settings.event {
            None => {
                let mut parts = Vec::new();
                for id in select(&|event| event.family == best.family) {
                    let is_apart = |&part: &EventId| {
                        count_apart(
                            self.events.get(part).parsed_name(),
                            self.events.get(id).parsed_name(),
                        )
                    };
                    // There are only so many kinds of core and levels of privilege.
                    if parts.len() < 16 && parts.iter().all(is_apart) {
                        parts.push(id);
                    }
                }
                parts
            }
            Some(wanted) => match select(&|event| event.name == *wanted) {
                exact if !exact.is_empty() => exact,
                _ => select(&|event| {
                    answers_to(event.parsed_name(), EventName::parse(wanted.as_bytes()))
                }),
            },
        };
        if events.is_empty() {
            let wanted = printable(self.settings.event.as_deref().unwrap_or_default());
            let there_are = self.describe_events(|_| true);
            return Err(Error::NoSamples(format!(
                "no event `{wanted}` in the input. It has: {there_are}"
            )));
        }
        let mut is_chosen = vec![false; self.events.len()];
        events.iter().for_each(|event| is_chosen[event.index()] = true);
        Ok(Choice { events, is_chosen })
    }

    pub fn no_samples(&self) -> Error {
        Error::NoSamples(match self.rejected.count {
            0 => "no samples in the input. Expected the output of `perf script -F +pid`".into(),
            count => format!(
                "the filters leave no samples. The input has {}, with {}",
                plural(count, "sample"),
                self.rejected.describe(&self.settings.filter)
            ),
        })
    }

    /// Names the other events that pass `include` and says their `fate`, if there are any.
    pub fn describe_choice(
        &self,
        choice: &Choice,
        fate: &str,
        include: impl Fn(EventId) -> bool,
    ) -> Option<String> {
        let others = self.describe_events(|event| !choice.has(event) && include(event));
        let chosen = self.describe_events(|event| choice.has(event));
        (!others.is_empty()).then(|| {
            format!("the samples are {chosen}; {fate}: {others}. `--event NAME` chooses another")
        })
    }

    /// `cycles (120), page-faults (7)`
    pub fn describe_events(&self, include: impl Fn(EventId) -> bool) -> String {
        let events = self.events.counted().filter(|&(id, _)| include(id));
        some_of(
            events
                .map(|(_, event)| format!("{} ({})", printable(event.title()), event.tally.count)),
        )
    }
}

/// Whether no work is counted by both: they run on other cores, or at other privileges.
fn count_apart(one: EventName<'_>, other: EventName<'_>) -> bool {
    let levels = |name: EventName<'_>| b"ukh".map(|level| name.modifiers.contains(&level));
    let (ours, theirs) = (levels(one), levels(other));
    let both_limited = ours.contains(&true) && theirs.contains(&true);
    let other_cores = one.pmu != other.pmu && !one.pmu.is_empty() && !other.pmu.is_empty();
    other_cores || (both_limited && ours.iter().zip(theirs).all(|(ours, theirs)| !(ours & theirs)))
}

/// What `wanted` leaves out may be anything.
fn answers_to(event: EventName<'_>, wanted: EventName<'_>) -> bool {
    let is_other_level =
        |level| wanted.modifiers.contains(level) && !event.modifiers.contains(level);
    let has_level = b"ukh".iter().any(|level| event.modifiers.contains(level));
    event.base == wanted.base
        && (wanted.pmu.is_empty() || event.pmu.is_empty() || wanted.pmu == event.pmu)
        && !(has_level && b"ukh".iter().any(is_other_level))
}
