//! What a sample weighs. This is the one place where that is decided.

use crate::model::{Event, Fields, matches_name};
use crate::record::{EventKind, EventName, Value};
use crate::settings::{Settings, Weight};

#[derive(Debug, PartialEq)]
pub enum SampleWeight {
    Known(u64),
    /// Its field is missing, negative or no number.
    Bad,
    /// It weighs the time until its exit.
    UntilExit,
}

pub fn weigh(
    settings: &Settings,
    event: &Event,
    period: Option<u64>,
    fields: Fields<'_>,
) -> SampleWeight {
    SampleWeight::Known(match &settings.weight {
        Weight::Period => period.unwrap_or(1),
        // Samples of other events are counted, and multiplied by their interval at the end.
        Weight::Wall if event.kind == EventKind::Clock => period.unwrap_or(1),
        Weight::Count | Weight::Wall => 1,
        Weight::Duration if is_timed_call(settings, event) => return SampleWeight::UntilExit,
        Weight::Wait | Weight::Duration => 0,
        Weight::Field(key) => match event.columns.get(fields, key).and_then(amount) {
            Some(amount) => amount,
            None => return SampleWeight::Bad,
        },
    })
}

/// Whether `event` enters calls whose time is asked for. `--event` may name either end.
pub fn is_timed_call(settings: &Settings, event: &Event) -> bool {
    let is_named = |wanted: &String| {
        let (name, wanted) = (event.parsed_name(), EventName::parse(wanted.as_bytes()));
        matches_name(name, wanted)
            || event.kind.paired_name(name.base).is_some_and(|exit| exit == wanted.base)
    };
    settings.weight == Weight::Duration
        && matches!(event.kind, EventKind::Enter(_))
        && settings.event.as_ref().is_none_or(is_named)
}

fn amount(value: Value<'_>) -> Option<u64> {
    match value {
        Value::Integer(number) => number.try_into().ok(),
        // A probe prints a negative number in two's complement.
        Value::Hex(number) => Some(number).filter(|&number| number as i64 >= 0),
        Value::Decimal(number) => (number >= 0.0).then_some(number.round() as u64),
        // A number stays text if it needs all 64 bits, or ends in a zero after its point.
        Value::Text([b'0', b'0'..=b'9', ..]) => None,
        Value::Text(text) => {
            let text = str::from_utf8(text).ok()?;
            let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
            text.parse()
                .ok()
                .or_else(|| amount(Value::Decimal(text.parse().ok().filter(|_| is_decimal)?)))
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
