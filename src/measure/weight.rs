//! The things that a stack can weigh, what one sample weighs, and in which unit.

use std::fmt;

use super::spellings::matches_name;
use crate::model::{Event, Recording};
use crate::record::{EventKind, EventName, Fields, Value};

/// What a stack weighs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// The periods of its samples, each 1 where none is printed.
    #[default]
    Period,
    /// The number of its samples.
    Count,
    /// The nanoseconds of its waits.
    Wait,
    /// Its CPU time and its waits together, in nanoseconds.
    Wall,
    /// The nanoseconds inside the system calls, or probes with returns, that it entered.
    Duration,
    /// A numeric field of the payload, such as `size`.
    Field(String),
}

/// What one sample weighs.
#[derive(Debug, PartialEq)]
pub enum SampleWeight {
    Known(u64),
    /// The field that is asked for is missing, negative or no number.
    Bad,
    /// The sample enters a call, and weighs the time until its exit.
    UntilExit,
}

impl Weight {
    const NAMED: [(&str, Self); 5] = [
        ("period", Self::Period),
        ("count", Self::Count),
        ("wait", Self::Wait),
        ("wall", Self::Wall),
        ("duration", Self::Duration),
    ];

    /// The weight that `--weight NAME` asks for.
    pub(crate) fn from_name(name: &str) -> Self {
        let named = Self::NAMED.into_iter().find(|(known, _)| *known == name);
        named.map_or_else(
            || Self::Field(name.strip_prefix("payload.").unwrap_or(name).into()),
            |(_, weight)| weight,
        )
    }

    /// The names of all weights but fields: `period, count and wait`.
    pub(super) fn names() -> String {
        let [names @ .., last] = Self::NAMED.map(|(name, _)| name);
        format!("{} and {last}", names.join(", "))
    }

    /// Whether a sample weighs its period, as it does by default.
    pub(crate) fn is_period(&self) -> bool {
        *self == Self::Period
    }

    /// Whether every sample weighs 1, so that a format without weights can show it.
    pub(crate) fn is_count(&self) -> bool {
        *self == Self::Count
    }

    /// The field of the payload that supplies the weight, if one does.
    pub(crate) fn field(&self) -> Option<&str> {
        if let Self::Field(key) = self { Some(key) } else { None }
    }

    /// Whether waits have weight.
    pub(crate) fn includes_waits(&self) -> bool {
        match self {
            Self::Wait | Self::Wall => true,
            Self::Period | Self::Count | Self::Duration | Self::Field(_) => false,
        }
    }

    /// Whether waits have weight, and samples have none.
    pub(crate) fn is_waits_only(&self) -> bool {
        *self == Self::Wait
    }

    /// What a sample of `event` weighs. `wanted_event` is the value of `--event`.
    pub(crate) fn of_sample(
        &self,
        wanted_event: Option<&str>,
        event: &Event,
        period: Option<u64>,
        fields: Fields<'_>,
    ) -> SampleWeight {
        SampleWeight::Known(match self {
            Self::Period => period.unwrap_or(1),
            // The measure's factor turns these periods into time at the end.
            Self::Wall if event.kind.measures_cpu_time() => period.unwrap_or(1),
            Self::Count | Self::Wall => 1,
            Self::Duration if self.times_calls(wanted_event, event) => {
                return SampleWeight::UntilExit;
            }
            Self::Wait | Self::Duration => 0,
            Self::Field(key) => match event.columns.get(fields, key).and_then(amount) {
                Some(amount) if scales_fields(event) => amount.saturating_mul(period.unwrap_or(1)),
                Some(amount) => amount,
                None => return SampleWeight::Bad,
            },
        })
    }

    /// Whether `event` enters calls that weigh the time inside them.
    pub(crate) fn times_calls(&self, wanted_event: Option<&str>, event: &Event) -> bool {
        *self == Self::Duration && enters_wanted_calls(wanted_event, event)
    }
}

/// Whether `event` enters calls that `--event` admits. Its value may name the enter or the exit.
pub fn enters_wanted_calls(wanted_event: Option<&str>, event: &Event) -> bool {
    let is_named = |wanted: &str| {
        let (name, wanted) = (event.parsed_name(), EventName::parse(wanted.as_bytes()));
        matches_name(name, wanted)
            || event.kind.paired_name(name.base).is_some_and(|exit| exit == wanted.base)
    };
    matches!(event.kind, EventKind::Enter(_)) && wanted_event.is_none_or(is_named)
}

/// As `--weight` spells it.
impl fmt::Display for Weight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(key) if Self::from_name(key) == *self => f.write_str(key),
            Self::Field(key) => write!(f, "payload.{key}"),
            _ => Self::NAMED
                .iter()
                .filter(|(_, weight)| weight == self)
                .try_for_each(|(name, _)| f.write_str(name)),
        }
    }
}

/// Whether a sample's period is the number of events that it stands for, each with fields like its
/// own. The periods of `sched_stat_*` are nanoseconds instead, and so are those of `sched_switch`
/// after `perf inject -s`.
pub(super) fn scales_fields(event: &Event) -> bool {
    match event.kind {
        EventKind::SchedStat => false,
        EventKind::Switch => event.skips_events(),
        kind => kind.is_tracepoint(),
    }
}

/// A field's value as a weight, if it is a number that is not negative.
fn amount(value: Value<'_>) -> Option<u64> {
    match value {
        Value::Integer(number) => number.try_into().ok(),
        // A probe prints a negative number in two's complement.
        Value::Hex(number) if number as i64 >= 0 => Some(number),
        Value::Decimal(number) if number >= 0.0 => Some(number.round() as u64),
        Value::Hex(_) | Value::Decimal(_) => None,
        // `0644` is not decimal.
        Value::Text([b'0', b'0'..=b'9', ..]) => None,
        // A number stays text if it needs all 64 bits, or ends in a zero after its point.
        Value::Text(text) => {
            let text = str::from_utf8(text).ok()?;
            if let Ok(number) = text.parse() {
                return Some(number);
            }
            let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
            if is_decimal { amount(Value::Decimal(text.parse().ok()?)) } else { None }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    Nanoseconds,
    Bytes,
    #[default]
    Count,
}

impl Unit {
    /// The unit of `weight` for the samples of `event`, or for waits if there is none.
    pub(super) fn of(weight: &Weight, event: Option<&Event>, recording: &Recording) -> Self {
        match (weight, event) {
            (Weight::Wait | Weight::Wall | Weight::Duration, _) | (_, None) => Self::Nanoseconds,
            (Weight::Count, _) => Self::Count,
            (Weight::Field(key), Some(event)) => Self::of_field(key, event),
            (Weight::Period, Some(event)) => {
                let is_time = match event.kind {
                    EventKind::Clock | EventKind::OffCpuTime | EventKind::SchedStat => true,
                    EventKind::Switch => recording.capture(event.capture).has_injected_sleeps(),
                    _ => false,
                };
                let has_periods = event.stats.periods.is_some();
                if is_time && has_periods { Self::Nanoseconds } else { Self::Count }
            }
        }
    }

    /// Guesses the unit of a field from its name, since the text gives none. `count` and `ret` are
    /// bytes only in a call such as `read`.
    pub fn of_field(key: &str, event: &Event) -> Self {
        let key = key.to_ascii_lowercase();
        let has_word = |words: &[&str]| key.split('_').any(|word| words.contains(&word));
        let moves_bytes = event.kind.is_syscall()
            && ["read", "write", "send", "recv"]
                .iter()
                .any(|verb| event.call_name().contains(verb))
            && !event.call_name().ends_with("mmsg");
        if has_word(&["ns", "nsec", "nsecs", "runtime", "delay"]) {
            Self::Nanoseconds
        } else if has_word(&["bytes", "nbytes", "len", "length", "sz"])
            || key.ends_with("size")
            || (moves_bytes && has_word(&["count", "ret"]))
        {
            Self::Bytes
        } else {
            Self::Count
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Nanoseconds => "nanoseconds",
            Self::Bytes => "bytes",
            Self::Count => "count",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_are_not_negative_are_amounts() {
        for (value, expected) in [
            (Value::Integer(7), Some(7)),
            (Value::Integer(-7), None),
            (Value::Hex(0x10), Some(16)),
            (Value::Hex(-11_i64 as u64), None),
            (Value::Decimal(1.5), Some(2)),
            (Value::Decimal(-1.5), None),
            (Value::Text(b"2.50"), Some(3)),
            (Value::Text(b"18446744073709551615"), Some(u64::MAX)),
            (Value::Text(b"0644"), None),
            (Value::Text(b"inf"), None),
            (Value::Text(b""), None),
        ] {
            assert_eq!(amount(value), expected, "{value}");
        }
    }
}
