//! What perf printed: records, their frames, the names of events and the fields of payloads.

mod bare_hex;
mod branch;
mod event_kind;
mod event_name;
mod frames;
mod header;
mod location;
mod pairs;
mod payload;
mod sample;
mod sched;
mod side_band;
mod value;

pub use branch::{Branch, BranchKind};
pub use event_kind::{CallKind, EventKind, syscall_name};
pub use event_name::EventName;
pub use frames::{Frame, RawFrame, SourceLine, SymbolId, SymbolTable};
pub use header::HeaderField;
pub use location::{FrameLineKind, Location};
pub use pairs::continues_payload;
pub use payload::Layout;
pub use sample::{Sample, SampleId};
pub use sched::is_short_switch;
pub use side_band::SideBand;
pub use value::{LARGEST_EXACT, Value};

/// One record of `perf script` text: a sample, a `PERF_RECORD_*` line or a line of the header.
#[derive(Debug)]
pub struct Record<'a> {
    pub(crate) line: u64,
    pub(crate) content: Content<'a>,
}

#[derive(Debug)]
pub enum Content<'a> {
    Sample(Sample<'a>),
    SideBand { comm: &'a [u8], sample_id: SampleId, what: SideBand<'a> },
    Header(HeaderField<'a>),
}

impl<'a> Record<'a> {
    /// The number of its first line, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The sample, if this record is one.
    pub fn sample(&self) -> Option<&Sample<'a>> {
        match &self.content {
            Content::Sample(sample) => Some(sample),
            _ => None,
        }
    }
}
