//! What a recording holds: records, their frames, the names of events and the fields of payloads.
//! A [`Source`] gives them, from `perf script` text or from a perf.data.

mod event;
mod fields;
mod frames;
mod pairs;
mod payload;
mod redaction;
mod sample;
mod sched;
mod side_band;

use crate::diagnostics::Position;
#[cfg(feature = "cli")]
use crate::diagnostics::Warning;
use crate::error::Error;

pub use event::{CallKind, EventKind, EventName, syscall_name};
pub use fields::{
    Fields, LARGEST_EXACT, PayloadSplitter, SplitPayload, Value, ValueKind, append_key,
};
pub use frames::{
    Declaration, Frame, FrameLineKind, Location, RawFrame, SourceLine, SymbolId, SymbolTable,
};
pub use pairs::{continues_payload, ends_in_buffer};
pub use payload::{PayloadGrammar, payload_field, payload_fields};
pub use redaction::{REDACTED, Redaction};
pub use sample::{Branch, BranchKind, Sample, SampleId};
pub use sched::is_short_switch;
pub use side_band::{MemoryMap, SideBand};

/// One record of `perf script` text: a sample, a `PERF_RECORD_*` line or a line of the header.
#[derive(Debug)]
pub struct Record<'a> {
    pub(crate) position: Position,
    pub(crate) kind: RecordKind<'a>,
}

/// What a [`Record`] is, with all that was parsed of it.
#[derive(Debug)]
#[non_exhaustive]
pub enum RecordKind<'a> {
    /// A sample of a counter, a tracepoint or a probe, with its stack.
    Sample(Sample<'a>),
    /// A record that is not a sample, such as a fork. perf prints these if it is given
    /// `--show-task-events`, `--show-switch-events` and the like.
    #[non_exhaustive]
    SideBand {
        /// The name of the thread that was running.
        comm: &'a [u8],
        /// That thread's ids, the CPU and the time.
        sample_id: SampleId,
        /// What happened.
        what: SideBand<'a>,
    },
    /// A fact about the recording, from `perf script --header`.
    Header(HeaderField<'a>),
}

impl<'a> Record<'a> {
    /// The number of its first line, counted from 1.
    pub fn line(&self) -> u64 {
        match self.position {
            Position::Line(line) => line,
            // Only the command reads a perf.data.
            #[cfg(feature = "cli")]
            Position::Time(_) => 0,
        }
    }

    /// What kind of record this is, and what it holds.
    pub fn kind(&self) -> &RecordKind<'a> {
        &self.kind
    }

    /// The sample, if this record is one.
    pub fn sample(&self) -> Option<&Sample<'a>> {
        match &self.kind {
            RecordKind::Sample(sample) => Some(sample),
            _ => None,
        }
    }
}

/// Lends one record at a time. All that follows a source is written once, for any of them.
pub trait Source {
    /// Gives `None` at the end of the input.
    fn next_record(&mut self) -> Result<Option<Record<'_>>, Error>;

    /// Tells how the reading went, once it has ended.
    #[cfg(feature = "cli")]
    fn finish(self: Box<Self>) -> Outcome;
}

/// What was wrong with an input.
#[cfg(feature = "cli")]
pub struct Outcome {
    pub warnings: Vec<Warning>,
    /// Whether any of the warnings is about a part that was left out.
    pub has_skipped: bool,
    /// Why the input could be read only in part.
    pub failure: Option<String>,
}

/// The fact that one `# key : value` line of `perf script --header` states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeaderField<'a> {
    /// `cmdline`: the `perf record` command, with the arguments of the recorded program.
    Command(&'a [u8]),
    /// `hostname`
    Host(&'a [u8]),
    /// `os release`: the kernel's version.
    Kernel(&'a [u8]),
    /// `arch`, such as `x86_64`.
    Architecture(&'a [u8]),
    /// `cpudesc`: the model of the CPU.
    CpuName(&'a [u8]),
    /// `nrcpus online`
    CpuCount(u32),
    /// `captured on`, in seconds since 1970. The text gives no time zone, so UTC is assumed.
    CapturedOn(u64),
    /// `reference time`: one instant on two clocks. perf prints it after `perf record -k`.
    Reference {
        /// Nanoseconds since 1970.
        unix: u64,
        /// Nanoseconds on the clock of the samples.
        clock: u64,
    },
    /// simpleperf recorded with `--trace-offcpu`, so a sample in the scheduler stands for a sleep.
    TraceOffCpu,
    /// An `event` that was sampled at a frequency, as with `perf record -F`.
    Frequency {
        /// The event's name.
        event: &'a [u8],
        /// Samples per second.
        hertz: u64,
        /// Whether each sample records its own period. After `--no-period` it does not, and perf
        /// prints `hertz` in its place.
        has_periods: bool,
    },
    /// An `event` that was sampled with a fixed period, as with `perf record -c`.
    Period {
        /// The event's name.
        event: &'a [u8],
        /// The period that was asked for.
        period: u64,
        /// Whether each sample records its own period. If so, the kernel ignores `period` for a
        /// tracepoint, and records every event.
        has_periods: bool,
    },
    /// How an `event` that has call chains found them. The record follows that of the event's
    /// frequency or period. If neither field is set, it was by frame pointers.
    #[non_exhaustive]
    Unwinder {
        /// Under `--call-graph dwarf`, the bytes of the stack that each sample copies.
        stack_copy: Option<u32>,
        /// Whether the CPU's last branches give the callers, as under `--call-graph lbr`.
        uses_branches: bool,
    },
}
