//! A record whose lines are still being gathered. Its buffers are used again for the next one.

use super::grammar::header::{header_field, unwinder};
use super::grammar::record_line::{COMM_LIMIT, RecordLineKind};
use super::grammar::side_band::{side_band, trace_error};
use super::lex::token::RecordLineSpans;
use crate::diagnostics::Position;
use crate::record::{
    EventName, RawFrame, Record, RecordKind, Sample, SampleId, SideBand, SymbolTable,
    ends_in_buffer,
};
use crate::scan::find;

/// One line of the input, without its line end.
#[derive(Clone, Copy)]
pub struct InputLine<'a> {
    /// Counted from 1.
    pub number: u64,
    pub text: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PendingKind {
    /// No record: the buffers wait to be used again.
    #[default]
    None,
    Sample,
    SideBand,
    TraceError,
    Comment,
    /// A comment again, for the second fact that the header states about an event.
    Unwinder,
    /// A deferred call chain. It takes the frames below it, and is then dropped.
    Ignored,
}

impl From<RecordLineKind> for PendingKind {
    fn from(kind: RecordLineKind) -> Self {
        match kind {
            RecordLineKind::Sample => Self::Sample,
            RecordLineKind::SideBand => Self::SideBand,
            RecordLineKind::DeferredChain | RecordLineKind::Metric => Self::Ignored,
        }
    }
}

#[derive(Default)]
pub struct PendingRecord {
    pub kind: PendingKind,
    pub first_line: u64,
    /// The first line, followed by any further lines of the payload.
    pub text: Vec<u8>,
    pub fields: RecordLineSpans,
    /// The payload's fields, if a lexer has split it. A lexer sees only the first line, so this is
    /// emptied when the payload turns out to go on in further lines.
    pub split_payload: Vec<u8>,
    /// The location on the first line.
    pub ip: Option<RawFrame>,
    pub target: Option<RawFrame>,
    pub callchain: Vec<RawFrame>,
    /// Whether an empty line has followed.
    pub has_ended: bool,
    pub is_too_deep: bool,
    /// How many bytes stood in front of the first frame, which therefore could not be read.
    pub frame_prefix: Option<usize>,
    /// Whether it is the header's command line, which may go on in further lines.
    pub is_command: bool,
    /// Whether the payload has an odd number of quotes, once that was asked. Counting them again
    /// for each further line would take quadratic time.
    has_open_quote: Option<bool>,
}

impl PendingRecord {
    pub fn begin(&mut self, kind: PendingKind, line: InputLine<'_>, fields: &RecordLineSpans) {
        (self.kind, self.first_line) = (kind, line.number);
        (self.fields, self.ip, self.target) = (*fields, None, None);
        (self.has_ended, self.is_too_deep, self.has_open_quote) = (false, false, None);
        (self.is_command, self.frame_prefix) = (false, None);
        self.callchain.clear();
        self.split_payload.clear();
        line.text.clone_into(&mut self.text);
    }

    pub fn event(&self) -> &[u8] {
        self.fields.event.get(&self.text)
    }

    fn payload(&self) -> &[u8] {
        self.fields.payload.get(&self.text)
    }

    /// Whether this sample has three of these four: an id, a time, an event and a frame. Text from
    /// elsewhere has at most two by chance.
    pub fn is_certain(&self) -> bool {
        let SampleId { tid, time, .. } = self.fields.sample_id;
        let has_frame = self.ip.is_some() || !self.callchain.is_empty();
        let parts = [tid.is_some(), time.is_some(), !self.event().is_empty(), has_frame];
        parts.into_iter().filter(|&is_there| is_there).count() >= 3
    }

    /// What stands in front of perf's text on this sample's first line, if anything does.
    pub fn prefix(&self) -> Option<&[u8]> {
        // Without a call chain, perf pads the comm on the left. A prefix then seems to be the start
        // of a longer comm, with that padding inside it.
        let before_padded_comm = || {
            let comm = self.fields.comm.get(&self.text);
            let [_, .., b' '] = comm[..comm.len().checked_sub(COMM_LIMIT)?] else { return None };
            find(comm, b"  ").map(|_| self.fields.comm.end as usize - (COMM_LIMIT + 1))
        };
        self.text.get(..self.frame_prefix.or_else(before_padded_comm)?)
    }

    pub fn takes_frames(&self) -> bool {
        matches!(self.kind, PendingKind::Sample | PendingKind::Ignored)
    }

    /// Whether this is a tracepoint with nothing yet after its payload.
    pub fn ends_in_payload(&self) -> bool {
        self.kind == PendingKind::Sample
            && self.callchain.is_empty()
            && self.ip.is_none()
            && !self.fields.payload.is_empty()
            && EventName::parse(self.event()).is_tracepoint()
    }

    /// Whether the next line could be more of the payload.
    pub fn payload_may_go_on(&self) -> bool {
        !self.has_ended && self.ends_in_payload()
    }

    /// Whether the next line is more of the payload, whatever it looks like.
    pub fn is_in_string(&mut self) -> bool {
        self.payload_may_go_on() && self.has_open_quote()
    }

    /// The same for the bytes of a buffer, which go on even after an empty line.
    pub fn is_in_buffer(&self) -> bool {
        self.ends_in_payload() && ends_in_buffer(self.payload())
    }

    fn has_open_quote(&mut self) -> bool {
        let is_open = self.has_open_quote.unwrap_or_else(|| has_odd_quotes(self.payload()));
        *self.has_open_quote.insert(is_open)
    }

    pub fn extend_payload(&mut self, more: &[u8]) {
        self.split_payload.clear();
        self.has_open_quote = Some(self.has_open_quote() != has_odd_quotes(more));
        if self.fields.payload.is_empty() {
            self.fields.payload.start = self.text.len() as u32;
        } else {
            self.text.push(b'\n');
        }
        self.text.extend_from_slice(more);
        self.fields.payload.end = self.text.len() as u32;
    }

    /// Whether the innermost frame has a dso.
    pub fn has_dso(&self) -> bool {
        self.callchain.first().or(self.ip.as_ref()).is_some_and(|frame| frame.has_dso())
    }

    pub fn frames_mut(&mut self) -> impl Iterator<Item = &mut RawFrame> {
        self.callchain.iter_mut().chain(&mut self.ip).chain(&mut self.target)
    }

    /// Whether [`Self::record`] has something to give.
    pub fn is_record(&self) -> bool {
        match self.kind {
            PendingKind::None | PendingKind::Ignored => false,
            PendingKind::Comment => header_field(&self.text).is_some(),
            PendingKind::Unwinder => unwinder(&self.text).is_some(),
            PendingKind::Sample | PendingKind::SideBand | PendingKind::TraceError => true,
        }
    }

    #[inline(always)]
    pub fn record<'a>(&'a self, symbols: &'a SymbolTable) -> Option<Record<'a>> {
        let comm = self.fields.comm.get(&self.text);
        let sample_id = self.fields.known_sample_id();
        let kind = match self.kind {
            PendingKind::None | PendingKind::Ignored => return None,
            PendingKind::Comment => RecordKind::Header(header_field(&self.text)?),
            PendingKind::Unwinder => RecordKind::Header(unwinder(&self.text)?),
            PendingKind::SideBand => {
                RecordKind::SideBand { comm, sample_id, what: side_band(self.payload())? }
            }
            PendingKind::TraceError => {
                let (sample_id, message) = trace_error(&self.text);
                RecordKind::SideBand { comm, sample_id, what: SideBand::TraceError { message } }
            }
            PendingKind::Sample => {
                let has_chain = !self.callchain.is_empty();
                let callchain = if has_chain { &self.callchain } else { self.ip.as_slice() };
                let event = self.event();
                RecordKind::Sample(Sample {
                    comm,
                    sample_id,
                    period: self.fields.period,
                    event,
                    counted: event,
                    payload: self.payload(),
                    split_payload: &self.split_payload,
                    callchain,
                    has_chain,
                    has_empty_chain: self.has_ended && callchain.is_empty(),
                    branch: self.fields.branch.zip(self.target),
                    symbols,
                })
            }
        };
        Some(Record { position: Position::Line(self.first_line), kind })
    }
}

fn has_odd_quotes(text: &[u8]) -> bool {
    memchr::memchr_iter(b'"', text).count() % 2 == 1
}
