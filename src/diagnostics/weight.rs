//! Where `--weight` could not be followed to the letter.

use std::fmt;

use super::occurrences::Occurrences;
use crate::text::{duration, printable};

#[derive(Clone, Debug)]
pub enum WeightWarning {
    BadValues {
        field: String,
        samples: Occurrences,
    },
    /// The total does not fit in 64 bits.
    Saturated,
    WallWithoutWaits,
    WallWithoutCpuTime,
    /// The CPU time under `--weight wall` is a number of samples times an interval.
    EstimatedCpuTime {
        event: String,
        interval: u64,
    },
    /// Calls under `--weight duration` that have no exit.
    UnendedCalls(u64),
}

impl fmt::Display for WeightWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadValues { field, samples } => write!(
                f,
                "`{}` is missing, negative or no number in {}. Those weigh 0",
                printable(field),
                samples.describe("sample")
            ),
            Self::Saturated => write!(
                f,
                "the weights add up to more than {}, and sums stop there, so shares are too even. \
                 Check that the weight is no address or error code",
                u64::MAX
            ),
            Self::WallWithoutWaits => f.write_str(
                "the input has no waits, so `--weight wall` is CPU time alone. Record with \
                 `--switch-events -e sched:sched_switch` too",
            ),
            Self::WallWithoutCpuTime => f.write_str(
                "the input has no samples of CPU time, so `--weight wall` is the waits alone. \
                 Record with `-e cpu-clock/freq=999/` too",
            ),
            Self::EstimatedCpuTime { event, interval } => write!(
                f,
                "each sample of {} is taken for {} of CPU time. The periods of `cpu-clock` are exact",
                printable(event),
                duration(*interval)
            ),
            Self::UnendedCalls(count) => write!(
                f,
                "{count} of the calls have no recorded end, and weigh 0. A call that is under way \
                 when the recording ends has none"
            ),
        }
    }
}
