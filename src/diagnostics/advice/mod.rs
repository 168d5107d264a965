//! What a recording lacks, and the option of perf's that supplies it.

mod missing_symbols;

use std::fmt;

pub use missing_symbols::{MissingSymbols, Share, SymbolCause};

use super::occurrences::Occurrences;
use crate::text::{plural, printable};

/// A warning that holds for every kind of output.
#[derive(Clone, Debug)]
pub enum Advice {
    LostSamples(Occurrences),
    TraceErrors(Occurrences),
    NoPids,
    TracepointWithoutStacks(EventSamples),
    NoCallChains(EventSamples),
    EmptyCallChains(EventSamples),
    SampledTracepoint(EventSamples),
    UnnamedEvent(EventSamples),
    BranchesWithoutFlags(EventSamples),
    MissingSymbols(MissingSymbols),
    UpsideDown { root_first: u64, inspected: u64 },
    EstimatedWaits(Occurrences),
    PooledThreads,
    DeltaTime(Occurrences),
}

/// An event, and where to find its samples in the text.
#[derive(Clone, Debug)]
pub struct EventSamples {
    pub name: String,
    pub samples: Occurrences,
}

impl fmt::Display for EventSamples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Occurrences { count, first_line } = self.samples;
        write!(f, "{} ({} from line {first_line})", printable(&self.name), plural(count, "sample"))
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LostSamples(lost) => write!(
                f,
                "perf lost {}. Record with a larger buffer (`-m`) or a lower rate (`-F`)",
                lost.describe("sample")
            ),
            Self::TraceErrors(errors) => write!(
                f,
                "the trace has {}; stacks start anew after each. Record with a larger AUX buffer \
                 (`-m,SIZE`) or an address filter",
                errors.describe("decoder error")
            ),
            Self::NoPids => f.write_str(
                "the text has no pids, so each thread is shown as a process. \
                 Use `perf script -F +pid`",
            ),
            Self::TracepointWithoutStacks(event) => write!(
                f,
                "{event} has no stacks: `-F +pid` drops those of tracepoints. If it was recorded \
                 with `perf record -g`, use `perf script -F +pid,+ip,+sym,+dso`"
            ),
            Self::NoCallChains(event) => {
                write!(f, "{event} has no call chains. Record with `perf record -g`")
            }
            Self::EmptyCallChains(event) => write!(
                f,
                "{event} has call chains, but all are empty. Either the side that ran was left out \
                 (`:u`, `--user-callchains`, `--kernel-callchains`, `kernel.perf_event_paranoid`), \
                 or this perf cannot unwind DWARF stacks: see `perf version --build-options`"
            ),
            Self::SampledTracepoint(event) => write!(
                f,
                "{event} was sampled, so calls and waits are missing or too long. `-F` and `-c` \
                 apply to tracepoints too: give the rate to the clock alone, as in \
                 `-e cpu-clock/freq=99/`"
            ),
            Self::UnnamedEvent(event) => write!(
                f,
                "{event} is taken for one event that measures CPU time. If several were recorded, \
                 print with `-F +event`"
            ),
            Self::BranchesWithoutFlags(event) => write!(
                f,
                "{event} lacks the flags or targets from which stacks are rebuilt. \
                 Use `perf script --ns -F +pid,+flags,+addr`"
            ),
            Self::MissingSymbols(missing) => missing.fmt(f),
            Self::UpsideDown { root_first, inspected } => write!(
                f,
                "the stacks are upside down: perf printed the root first in {root_first} of the \
                 first {}. Remove `call-graph.order = caller` from `~/.perfconfig`, or print with \
                 `PERF_CONFIG=/dev/null perf script`",
                plural(*inspected, "call chain")
            ),
            Self::EstimatedWaits(Occurrences { count, first_line }) => write!(
                f,
                "the end of {} is an estimate, first at line {first_line}. Record with \
                 `--switch-events` and print with `--show-switch-events`",
                plural(*count, "wait")
            ),
            Self::PooledThreads => f.write_str(
                "there were too many threads to keep apart, so later ones are pooled by name, \
                 without their waits and intervals. `--comms`, `--pid` or `--time` leaves fewer",
            ),
            Self::DeltaTime(steps) => write!(
                f,
                "time starts near 0 and steps back on {}, so the timeline is not real. \
                 Print without `--deltatime`",
                steps.describe("line")
            ),
        }
    }
}
