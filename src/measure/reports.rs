//! What only the commands that print no profile, such as `report` and `diff`, ask of a measure.

use super::{Measure, Request, Unit, Weight, WeightSource};
use crate::error::Error;
use crate::model::{Event, Recording};
use crate::record::EventKind;
use crate::text::{duration, grouped, plural};

impl Measure {
    /// Measures the event that `--event` names. By default that is a tracepoint or probe that has
    /// call chains.
    pub fn for_callers(recording: &Recording, request: Request<'_>) -> Result<Self, Error> {
        // The stack of a return probe lacks the function that returns.
        let is_exit = |event: &Event| matches!(event.kind, EventKind::Exit(_));
        Self::new(recording, request, |event| {
            (event.kind.is_tracepoint(), event.stats.has_chains, !is_exit(event))
        })
    }

    /// Whether the weights from `source` are estimates from samples. Otherwise every event was
    /// recorded, as is every wait and every hit of a tracepoint, and their sum is exact.
    pub fn is_sampled(&self, recording: &Recording, source: WeightSource) -> bool {
        let WeightSource::Event(event) = source else { return false };
        let Event { kind, stats, .. } = recording.events.get(event);
        match kind {
            // The periods of these are lengths of time.
            EventKind::OffCpuTime | EventKind::SchedStat | EventKind::Switch => false,
            _ if kind.is_tracepoint() => stats.has_periods_above_one(),
            // `perf record -e page-faults -c 1` records every one.
            _ => stats.periods != Some((1, 1)) || kind.measures_cpu_time(),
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
}

impl Weight {
    /// Whether it is in nanoseconds whatever the event, so that unlike events can be compared.
    pub(crate) fn is_always_time(&self) -> bool {
        match self {
            Self::Wait | Self::Wall | Self::Duration => true,
            Self::Period | Self::Count | Self::Field(_) => false,
        }
    }
}

impl Unit {
    /// `1.2 s`, `80.0 MiB` or `96,012`.
    pub fn format(self, weight: u64) -> String {
        match self {
            // Three digits are enough beside a percentage.
            Self::Nanoseconds if weight >= 1_000_000_000 => {
                let seconds = weight as f64 / 1e9;
                let text = format!("{seconds:.*}", if seconds < 10.0 { 2 } else { 1 });
                format!(
                    "{} s",
                    text.strip_suffix('0').filter(|text| !text.ends_with('.')).unwrap_or(&text)
                )
            }
            Self::Nanoseconds => duration(weight),
            Self::Bytes => size(weight),
            Self::Count => grouped(weight),
        }
    }
}

/// `750 B` or `80.0 MiB`.
fn size(bytes: u64) -> String {
    match bytes.checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / (1_u64 << (power * 10)) as f64)
        }
    }
}
