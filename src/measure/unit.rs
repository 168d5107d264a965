//! What a weight is measured in.

use super::Weight;
use crate::model::{Event, Recording};
use crate::record::EventKind;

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
