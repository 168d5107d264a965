//! What is measured: which event supplies the samples, what each sample weighs, and in what unit.
//!
//! The user states a [`Weight`] before anything is read. The event can be picked only at the end,
//! when it is known which events the input has. So weighing takes two steps:
//!
//! 1. While reading, [`Weight::of_sample`] weighs the samples of every event, and the store keeps
//!    each event's weights apart.
//! 2. At the end, a [`Measure`] picks the events that count, and gives each a [`Factor`] by which its
//!    stored weights are multiplied. The factor is 1, unless weights have to become time. Under
//!    `--weight wall`, a sample of `cycles` is stored with its period, and at 3 GHz its factor is 1/3.
//!
//! Each capture (the output of one run of `perf record`) has its own [`EventId`] for an event. So
//! the `cpu-clock` of two files is two events here, each with its own factor.
//!
//! No other module matches on `Weight`. They ask it or the `Measure` a question, so a new weight is
//! added here alone, and the compiler lists the questions that it has to answer.

mod candidates;
#[cfg(feature = "cli")]
mod reports;
mod spellings;
mod weight;

pub use candidates::Request;
#[cfg(feature = "cli")]
pub use spellings::privilege_levels;
pub use weight::{SampleWeight, Unit, Weight, enters_wanted_calls};

use std::cmp::Reverse;

use crate::diagnostics::{Occurrences, Warning, WarningKind};
use crate::error::Error;
use crate::model::{CaptureId, Event, EventId, Recording, WaitSource};
use crate::record::EventKind;
use crate::text::{duration, printable};
use candidates::Ranked;
use weight::scales_fields;

/// Where a weight comes from. A store adds up each source by itself, because it is not yet known
/// which of them will count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum WeightSource {
    /// The samples of one event, or the calls that it enters.
    Event(EventId),
    /// A capture can show the same waits in two ways, and only one of them will count.
    Waits(CaptureId, WaitSource),
}

/// The events whose samples make up a result, and how their weights are added up.
#[derive(Default)]
pub struct Measure {
    /// For each capture, one event or several spellings of it, such as `cycles:u` and `cycles:k`.
    /// The most frequent comes first. Under `--weight duration`, these are all events that enter
    /// calls. The list is empty if the recording has nothing but waits.
    pub events: Vec<EventId>,
    pub weight: Weight,
    pub unit: Unit,
    /// By event id, what its weights are multiplied by to be in `unit`. It is `None` for an event
    /// that is not in `events`.
    factors: Vec<Option<Factor>>,
    /// By capture, the source of the waits that count.
    wait_sources: Vec<WaitSource>,
}

impl Measure {
    /// Measures the event that `--event` names. By default that is one which measures CPU time, or
    /// else the most frequent.
    pub fn for_cost(recording: &Recording, request: Request<'_>) -> Result<Self, Error> {
        Self::new(recording, request, |event| event.kind.measures_cpu_time())
    }

    /// Ranks the events by `preference`, the greatest first, and then by their number of samples.
    /// The first that fits `--event` and `--weight` is measured.
    fn new<K: Ord>(
        recording: &Recording,
        request: Request<'_>,
        preference: impl Fn(&Event) -> K,
    ) -> Result<Self, Error> {
        let mut ranked: Ranked<'_> = recording.events.counted().collect();
        let counts = recording.events.counts_by_name();
        ranked.sort_by_key(|(_, event)| {
            let is_off_cpu = event.kind == EventKind::OffCpuTime;
            (Reverse(preference(event)), is_off_cpu, Reverse(counts[event.name.as_str()]))
        });
        let events = candidates::choose(recording, request, ranked)?;
        let mut factors = vec![None; recording.events.len()];
        let all = || events.iter().map(|&id| recording.events.get(id));
        let with_cpu_time = all().find(|event| event.has_periods_of_cpu_time());
        for (&id, event) in events.iter().zip(all()) {
            factors[id.index()] = Some(match request.weight {
                Weight::Wall => time_factor(recording, event)?,
                // If the periods of one capture are CPU time, then a capture that was printed
                // without periods must weigh time too, or it would vanish beside the other.
                Weight::Period if with_cpu_time.is_some() => {
                    time_factor(recording, event).unwrap_or(Factor::ONE)
                }
                Weight::Period | Weight::Count | Weight::Field(_) => Factor::ONE,
                Weight::Wait | Weight::Duration => Factor::ONE,
            });
        }
        let first = with_cpu_time.or(all().next());
        Ok(Self {
            unit: Unit::of(request.weight, first, recording),
            weight: request.weight.clone(),
            wait_sources: recording.captures().iter().map(|it| it.wait_source()).collect(),
            events,
            factors,
        })
    }

    pub fn has_event(&self, event: EventId) -> bool {
        matches!(self.factors.get(event.index()), Some(Some(_)))
    }

    /// The most frequent of the measured events, which stands for them all.
    pub fn main_event<'a>(&self, recording: &'a Recording) -> Option<&'a Event> {
        self.events.first().map(|&event| recording.events.get(event))
    }

    /// What the weights from `source` are multiplied by; `None` if they do not count.
    pub fn factor(&self, source: WeightSource) -> Option<Factor> {
        match source {
            // Under `--weight wait`, the event only supplies a profile's graph of CPU time.
            WeightSource::Event(_) if self.weight.is_waits_only() => None,
            WeightSource::Event(event) => *self.factors.get(event.index())?,
            WeightSource::Waits(capture, source) => {
                let is_shown = self.wait_sources[capture.index()] == source;
                (is_shown && self.weight.includes_waits()).then_some(Factor::ONE)
            }
        }
    }

    /// The events whose samples have weight, each with its [`factor`](Self::factor).
    pub fn weighted_events<'a>(
        &self,
        recording: &'a Recording,
    ) -> impl Iterator<Item = (&'a Event, Factor)> {
        self.events.iter().filter_map(|&id| {
            Some((recording.events.get(id), self.factor(WeightSource::Event(id))?))
        })
    }

    /// The weight of all that passed the filter, before `--focus` and `--ignore`.
    pub fn whole_weight(&self, recording: &Recording) -> u128 {
        let events = self.weighted_events(recording);
        let samples = events.map(|(event, factor)| factor.of_sum(event.stats.weight));
        let waits = if self.weight.includes_waits() { recording.waits().time } else { 0 };
        samples.fold(waits, u128::saturating_add)
    }

    /// Whether some samples weigh 1 each.
    pub fn counts_samples(&self, recording: &Recording) -> bool {
        let lacks_periods = || {
            self.weighted_events(recording)
                .any(|(event, factor)| event.stats.periods.is_none() && factor == Factor::ONE)
        };
        self.weight.is_count() || (self.weight.is_period() && lacks_periods())
    }

    /// Whether the samples of these `events` can differ in weight. They are the measured ones, or
    /// one other, which keeps its periods by default and is counted otherwise.
    pub fn weights_vary(&self, recording: &Recording, events: &[EventId]) -> bool {
        let is_measured = events.iter().any(|&id| self.has_event(id));
        let mut extremes = events.iter().flat_map(|&id| {
            let (least, greatest) = recording.events.get(id).stats.periods.unwrap_or((1, 1));
            [least, greatest]
                .map(|period| self.factors[id.index()].unwrap_or(Factor::ONE).of(period))
        });
        let periods_vary = extremes.next().is_some_and(|first| extremes.any(|it| it != first));
        match self.weight {
            Weight::Period => periods_vary,
            Weight::Wall => periods_vary && is_measured,
            Weight::Duration | Weight::Field(_) => is_measured,
            Weight::Count | Weight::Wait => false,
        }
    }

    /// Whether a sample stands for clearly more CPU time in one capture than in another.
    pub fn has_unlike_rates(&self, recording: &Recording) -> bool {
        let mut events = self
            .weighted_events(recording)
            .map(|(event, _)| event)
            .filter(|event| event.kind.measures_cpu_time());
        let Some(first) = events.next() else { return false };
        events
            .filter(|other| other.capture != first.capture)
            .any(|other| are_unlike_rates(recording.interval(first), recording.interval(other)))
    }

    /// The unit in which a profile shows an event that is not the measured one. `--weight` does not
    /// apply to such an event: it keeps its periods by default, and is counted otherwise.
    pub fn unit_of_other(&self, recording: &Recording, event: &Event) -> Unit {
        if self.weight.is_period() {
            Unit::of(&self.weight, Some(event), recording)
        } else {
            Unit::Count
        }
    }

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

/// Whether two intervals between samples are known, and differ by more than a fifth. A sample of
/// one then cannot be counted as equal to a sample of the other.
pub fn are_unlike_rates(one: Option<u64>, other: Option<u64>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.abs_diff(other) > one.max(other) / 5)
}

/// The factor that turns an event's periods into nanoseconds.
fn time_factor(recording: &Recording, event: &Event) -> Result<Factor, Error> {
    if event.has_periods_of_cpu_time() {
        return Ok(Factor::ONE);
    }
    Factor::to_cpu_time(recording, [event].into_iter()).ok_or_else(|| {
        Error::NoSamples(format!(
            "the text does not tell how much CPU time a sample of {} stands for, which `--weight \
             wall` needs. Print with `--header`, or record `-e cpu-clock`",
            event.title()
        ))
    })
}

/// What stored weights are multiplied by.
#[derive(Clone, Copy, PartialEq)]
pub struct Factor(pub f64);

impl Factor {
    pub const ONE: Self = Self(1.0);

    /// One factor that turns the periods of all `events` into nanoseconds, so that shares stay those
    /// of the periods. A sample of the mean period stands for one [interval](Recording::interval).
    ///
    /// There is none unless each event measures CPU time, has periods that are not time already,
    /// and has a known interval.
    pub fn to_cpu_time<'a>(
        recording: &Recording,
        events: impl Iterator<Item = &'a Event>,
    ) -> Option<Self> {
        let (mut nanoseconds, mut periods) = (0.0, 0.0);
        for event in events {
            if !event.kind.measures_cpu_time() || event.has_periods_of_cpu_time() {
                return None;
            }
            nanoseconds += event.stats.samples.count as f64 * recording.interval(event)? as f64;
            periods += event.stats.period_sum as f64;
        }
        (periods > 0.0).then_some(Self(nanoseconds / periods))
    }

    pub fn of(self, weight: u64) -> u64 {
        self.of_sum(weight.into()).min(u64::MAX.into()) as u64
    }

    /// With a factor of 1 the result is exact, even beyond the 53 bits of a float.
    pub fn of_sum(self, weight: u128) -> u128 {
        if self == Self::ONE { weight } else { (weight as f64 * self.0).round() as u128 }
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

pub fn weight_warnings(recording: &Recording, measure: &Measure) -> Vec<Warning> {
    let mut without_weight = Occurrences::default();
    for (event, _) in measure.weighted_events(recording) {
        without_weight.add(event.stats.bad_weights.count, event.stats.bad_weights.first);
    }
    let mut warnings = Vec::new();
    match &measure.weight {
        Weight::Field(field) if without_weight.count > 0 => {
            let message = format!(
                "`{}` is missing, negative or no number in {}. Those weigh 0",
                printable(field),
                without_weight.describe("sample")
            );
            warnings.push(Warning::new(WarningKind::MissingWeights, message));
        }
        Weight::Duration if without_weight.count > 0 => {
            let message = format!(
                "{} of the calls have no recorded end, and weigh 0. A call that is under way when \
                 the recording ends has none",
                without_weight.count
            );
            warnings.push(Warning::new(WarningKind::MissingWeights, message));
        }
        Weight::Wall => warnings.extend(inexact_wall_time(recording, measure)),
        Weight::Period | Weight::Count | Weight::Wait | Weight::Duration | Weight::Field(_) => {}
    }
    if let Weight::Field(field) = &measure.weight {
        warnings.extend(sampled_field(recording, measure, field));
    }
    if measure.whole_weight(recording) > u64::MAX.into() {
        let message = format!(
            "the weights add up to more than {}, and sums stop there, so shares are too even. \
             Check that the weight is no address or error code",
            u64::MAX
        );
        warnings.push(Warning::new(WarningKind::SaturatedWeights, message));
    }
    warnings
}

fn sampled_field(recording: &Recording, measure: &Measure, field: &str) -> Option<Warning> {
    let is_scaled = |event: &Event| scales_fields(event) && event.stats.has_periods_above_one();
    let mut events = measure.weighted_events(recording).map(|(event, _)| event);
    let event = events.find(|event| is_scaled(event) || event.skips_events())?;
    let consequence = if is_scaled(event) {
        "an estimate: each value is multiplied by its sample's period"
    } else {
        "too low. Record with periods, and print with `-F +period`"
    };
    let message = format!(
        "{} was sampled, so the sum of `{}` is {consequence}",
        printable(event.title()),
        printable(field)
    );
    Some(Warning::new(WarningKind::SampledTracepoint, message))
}

fn inexact_wall_time(recording: &Recording, measure: &Measure) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if recording.waits().count == 0 {
        warnings.push(Warning::new(
            WarningKind::InexactWallTime,
            "the input has no waits, so `--weight wall` is CPU time alone. Record with \
             `--switch-events -e sched:sched_switch` too",
        ));
    }
    if measure.events.is_empty() {
        warnings.push(Warning::new(
            WarningKind::InexactWallTime,
            "the input has no samples of CPU time, so `--weight wall` is the waits alone. \
             Record with `-e cpu-clock/freq=999/` too",
        ));
    }
    let mut events = measure.weighted_events(recording).map(|(event, _)| event);
    if let Some(event) = events.find(|event| !event.has_periods_of_cpu_time()) {
        let message = format!(
            "a sample of {} is taken for {} of CPU time on average. The periods of `cpu-clock` are exact",
            printable(event.title()),
            duration(recording.interval(event).unwrap_or(0))
        );
        warnings.push(Warning::new(WarningKind::InexactWallTime, message));
    }
    warnings
}
