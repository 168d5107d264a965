//! What perf printed: records, their frames, the names of events and the fields of payloads.

mod branch;
mod declaration;
mod event_kind;
mod event_name;
mod fields;
mod frames;
mod header;
mod location;
mod pairs;
mod payload;
mod redaction;
mod sample;
mod sched;
mod side_band;
mod split_payload;
mod value;

pub use branch::{Branch, BranchKind};
pub use declaration::Declaration;
pub use event_kind::{CallKind, EventKind, syscall_name};
pub use event_name::EventName;
pub use fields::Fields;
pub use frames::{Frame, RawFrame, SourceLine, SymbolId, SymbolTable};
pub use header::HeaderField;
pub use location::{FrameLineKind, Location};
pub use pairs::{continues_payload, ends_in_buffer};
pub use payload::{PayloadGrammar, payload_field, payload_fields};
pub use redaction::{REDACTED, Redaction};
pub use sample::{Sample, SampleId};
pub use sched::is_short_switch;
pub use side_band::{MemoryMap, SideBand};
pub use split_payload::{PayloadSplitter, SplitPayload, append_key};
pub use value::{LARGEST_EXACT, Value, ValueKind};

use crate::diagnostics::Position;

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
