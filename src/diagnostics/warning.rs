//! Any warning, and the wording of those about how a result is shown.

use std::fmt;

use super::advice::Advice;
use super::input::InputWarning;
use super::parts::PartsWarning;
use super::source::SourceWarning;
use super::weight::WeightWarning;
use crate::text::{duration, printable, some_of};

/// Something that the user should know about a result.
#[derive(Clone, Debug)]
pub enum Warning {
    Input(InputWarning),
    Advice(Advice),
    Weight(WeightWarning),
    Parts(PartsWarning),
    Source(SourceWarning),
    #[cfg(feature = "cli")]
    PerfData(super::perf_data::PerfDataWarning),
    /// Both lists read as `cycles (120), page-faults (7)`.
    OtherEvents {
        chosen: String,
        others: String,
        fate: Fate,
    },
    NoTimes,
    PeriodsVary {
        misplaced_percent: u32,
    },
    WaitSamplesThinned {
        factor: u64,
        step: u64,
    },
    Thinned {
        limit: usize,
        kept: Vec<Thinned>,
        interval: u64,
    },
    ManyTracks(usize),
    HeavyProfile {
        bytes: u64,
        limit: u64,
    },
}

/// What becomes of the events that do not supply the samples.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Markers,
    LeftOut,
}

/// What `--max-samples` kept of one kind of row.
#[derive(Clone, Debug)]
pub enum Thinned {
    Event { name: String, count: u64, factor: u64 },
    Waits { shorter_than: u64 },
    DataLosses { factor: u64 },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(warning) => warning.fmt(f),
            Self::Advice(advice) => advice.fmt(f),
            Self::Weight(warning) => warning.fmt(f),
            Self::Parts(warning) => warning.fmt(f),
            Self::Source(warning) => warning.fmt(f),
            #[cfg(feature = "cli")]
            Self::PerfData(warning) => warning.fmt(f),
            Self::OtherEvents { chosen, others, fate } => {
                let fate = match fate {
                    Fate::Markers => "shown as markers",
                    Fate::LeftOut => "left out",
                };
                write!(
                    f,
                    "the samples are {chosen}; {fate}: {others}. `--event NAME` chooses another"
                )
            }
            Self::NoTimes => f.write_str(
                "the text has no times, so the timeline shows only the order of the samples. \
                 Record with `-T` and print with `-F +time`",
            ),
            Self::PeriodsVary { misplaced_percent } => write!(
                f,
                "periods vary, and the Gecko format counts every sample alike: {misplaced_percent}% \
                 of the weight is shown on the wrong function. `--format processed` and \
                 `perf-gecko report` weigh samples by period"
            ),
            Self::WaitSamplesThinned { factor, step } => write!(
                f,
                "waits are thinned by {factor}: one wait sample stands for {factor} CPU samples, \
                 or {}. `--format processed` gives each wait its true length",
                duration(*step)
            ),
            Self::Thinned { limit, kept, interval } => write!(
                f,
                "thinned evenly for `--max-samples {limit}`: kept {}. The interval is {}",
                some_of(kept.iter().map(Thinned::to_string)),
                duration(*interval)
            ),
            Self::ManyTracks(count) => write!(
                f,
                "{count} threads make as many tracks. `--tracks name` or `--tracks process` \
                 merges them"
            ),
            Self::HeavyProfile { bytes, limit } => write!(
                f,
                "the profile is {} MB of JSON, and the viewer struggles past {} MB. \
                 `--max-samples N` thins it",
                bytes / 1_000_000,
                limit / 1_000_000
            ),
        }
    }
}

impl fmt::Display for Thinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event { name, count, factor } => {
                write!(f, "1 in {factor} of {} ({count})", printable(name))
            }
            Self::Waits { shorter_than } => {
                write!(f, "a share of the waits under {}", duration(*shorter_than))
            }
            Self::DataLosses { factor } => write!(f, "1 in {factor} of the markers for lost data"),
        }
    }
}
