//! Where recordings that are read together do not fit each other.

use std::fmt;

use crate::text::{printable, some_of};

/// Each variant names recordings by their labels.
#[derive(Clone, Debug)]
pub enum PartsWarning {
    NoCommonClock(Vec<String>),
    WithoutChosenEvent {
        parts: Vec<String>,
        chosen: String,
    },
    /// `--time +A` was counted from a recording that is not the earliest.
    StartsEarlier(String),
    /// Their samples stand for unlike amounts, but each counts 1.
    UnlikeRates,
    /// They were printed without periods, and others with them.
    WithoutPeriods(Vec<String>),
    /// The events of a `diff`, of which only one counts in the kernel or in user code.
    UnlikeLevels([String; 2]),
}

impl fmt::Display for PartsWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |labels: &[String]| some_of(labels.iter().map(printable));
        match self {
            Self::NoCommonClock(parts) => write!(
                f,
                "the recordings share no clock ({}), so each starts at 0. To line them up, record \
                 with `perf record -k monotonic` and print with `--header`",
                list(parts)
            ),
            Self::WithoutChosenEvent { parts, chosen } => write!(
                f,
                "the result weighs {chosen}, and has nothing from {}. `--event NAME` chooses \
                 another event",
                list(parts)
            ),
            Self::StartsEarlier(part) => write!(
                f,
                "`--time +SECONDS` counts from the first recording, but {} starts earlier. \
                 Name that one first",
                printable(part)
            ),
            Self::UnlikeLevels([old, new]) => write!(
                f,
                "{old} and {new} do not cover the same code, so some changes are not real. \
                 Record both with the same modifiers and privileges"
            ),
            Self::WithoutPeriods(parts) => write!(
                f,
                "only some recordings have periods, so each sample of {} weighs just 1. Print all \
                 with `-F +period`, or use `--weight count`",
                list(parts)
            ),
            Self::UnlikeRates => f.write_str(
                "the recordings were sampled at unlike rates, but here every sample counts 1. \
                 `--weight period` adds them up truly, if the text has periods (`-F +period`)",
            ),
        }
    }
}
