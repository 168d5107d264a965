//! How an event was sampled, and so what the period that perf prints for it means.

use crate::record::EventKind;

/// The kernel lets a clock event fire no sooner than this after the last time, in nanoseconds.
pub const SHORTEST_CLOCK_PERIOD: u64 = 10_000;

/// How often an event was to be sampled: `perf record -F` or `-c`.
#[derive(Clone, Copy)]
pub enum Rate {
    Hertz(u64),
    Period(u64),
}

/// What the header says about the sampling of one event.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub rate: Rate,
    /// Whether each sample records its own period (`PERF_SAMPLE_PERIOD`).
    pub has_periods: bool,
}

impl Sampling {
    /// Whether the kernel recorded only some of a tracepoint's events. Under a fixed period it
    /// records them all, as long as each sample has room for its own period: see
    /// `perf_swevent_event` in `kernel/events/core.c`.
    pub fn skips_tracepoint_events(self) -> bool {
        match self.rate {
            Rate::Hertz(_) => true,
            Rate::Period(period) => period > 1 && !self.has_periods,
        }
    }

    /// The true period of a sample of an event of `kind`, for which perf `printed` a period or none.
    pub fn period(self, kind: EventKind, printed: Option<u64>) -> Option<u64> {
        if self.has_periods {
            return printed;
        }
        match self.rate {
            // perf prints the frequency in place of the period. The kernel turns the frequency of a
            // clock into one fixed period, but keeps adjusting that of any other event.
            Rate::Hertz(hertz) if printed == Some(hertz) => match kind {
                EventKind::Clock => 1_000_000_000_u64.checked_div(hertz),
                _ => None,
            },
            // By default, perf prints no period for a tracepoint.
            Rate::Period(period @ 2..) if kind.is_tracepoint() => printed.or(Some(period)),
            _ => printed,
        }
    }
}
