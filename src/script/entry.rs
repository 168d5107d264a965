//! One record while its lines are being gathered.

use super::grammar::head::HeadKind;
use super::grammar::header::fact;
use super::grammar::side_band::{side_band, trace_error};
use super::heads::{HeadLine, Located};
use super::lexer::Span;
use crate::record::{Content, EventName, RawFrame, Record, Sample, SideBand, SymbolTable};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// No record: the buffers wait to be used again.
    #[default]
    Vacant,
    Sample,
    SideBand,
    TraceError,
    Comment,
    /// Takes frames, and is then dropped.
    Ignored,
}

/// A line's text, and its place in the current block if it has one.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub in_block: Option<Span>,
}

#[derive(Default)]
pub struct Entry {
    pub role: Role,
    pub line: u64,
    pub head: HeadLine,
    /// The first line is borrowed from the block, unless it outlives that or has to grow.
    in_block: Option<Span>,
    held: Vec<u8>,
    pub location: Option<RawFrame>,
    pub target: Option<RawFrame>,
    pub frames: Vec<RawFrame>,
    /// Whether an empty line has followed.
    pub ended: bool,
    pub is_too_deep: bool,
    /// Whether the payload has an odd number of quotes, once that was asked.
    open_quote: Option<bool>,
}

impl Entry {
    #[inline(always)]
    pub fn begin(&mut self, role: Role, line: u64, text: Text<'_>, located: Located<RawFrame>) {
        (self.role, self.line, self.in_block) = (role, line, text.in_block);
        (self.head, self.location, self.target) = (located.head, located.location, located.target);
        (self.ended, self.is_too_deep, self.open_quote) = (false, false, None);
        self.frames.clear();
        self.held.clear();
        if text.in_block.is_none() {
            self.held.extend_from_slice(text.bytes);
        }
    }

    pub fn text<'a>(&'a self, block: &'a [u8]) -> &'a [u8] {
        self.in_block.map_or(&self.held, |span| span.get(block))
    }

    /// Copies the first line, because the block is about to be used again.
    pub fn hold(&mut self, block: &[u8]) {
        if let Some(span) = self.in_block.take().filter(|_| self.role != Role::Vacant) {
            self.held.extend_from_slice(span.get(block));
        }
    }

    /// Whether this is a tracepoint with nothing yet after its payload.
    pub fn awaits_frames_after_payload(&self, block: &[u8]) -> bool {
        self.role == Role::Sample
            && self.frames.is_empty()
            && self.location.is_none()
            && !self.head.payload.is_empty()
            && EventName::parse(self.head.event.get(self.text(block))).is_tracepoint()
    }

    /// Whether the next line could be more of the payload.
    pub fn payload_may_go_on(&self, block: &[u8]) -> bool {
        !self.ended && self.awaits_frames_after_payload(block)
    }

    /// Whether the next line is more of the payload, whatever it looks like.
    pub fn is_in_string(&mut self, block: &[u8]) -> bool {
        self.payload_may_go_on(block) && self.has_open_quote(block)
    }

    fn has_open_quote(&mut self, block: &[u8]) -> bool {
        let is_open = self
            .open_quote
            .unwrap_or_else(|| has_odd_quotes(self.head.payload.get(self.text(block))));
        *self.open_quote.insert(is_open)
    }

    pub fn extend_payload(&mut self, block: &[u8], more: &[u8]) {
        self.open_quote = Some(self.has_open_quote(block) != has_odd_quotes(more));
        self.hold(block);
        if self.head.payload.is_empty() {
            self.head.payload.start = self.held.len() as u32;
        } else {
            self.held.push(b'\n');
        }
        self.held.extend_from_slice(more);
        self.head.payload.end = self.held.len() as u32;
    }

    pub fn has_dso(&self) -> bool {
        self.frames.first().or(self.location.as_ref()).is_some_and(|site| site.has_dso)
    }

    pub fn sites_mut(&mut self) -> impl Iterator<Item = &mut RawFrame> {
        self.frames.iter_mut().chain(&mut self.location).chain(&mut self.target)
    }

    /// Whether [`Self::record`] has something to give.
    pub fn is_record(&self, block: &[u8]) -> bool {
        match self.role {
            Role::Vacant | Role::Ignored => false,
            Role::Comment => fact(self.text(block)).is_some(),
            Role::Sample | Role::SideBand | Role::TraceError => true,
        }
    }

    #[inline]
    pub fn record<'a>(&'a self, block: &'a [u8], names: &'a SymbolTable) -> Option<Record<'a>> {
        let text = self.text(block);
        let has_chain = !self.frames.is_empty();
        let sites = if has_chain { &self.frames } else { self.location.as_slice() };
        let sample = Sample {
            has_chain,
            has_empty_chain: self.ended && sites.is_empty(),
            ..self.head.sample(text, sites, self.target, names)
        };
        let Sample { comm, sample_id, payload, .. } = sample;
        let content = match self.role {
            Role::Vacant | Role::Ignored => return None,
            Role::Comment => Content::Header(fact(text)?),
            Role::SideBand => Content::SideBand { comm, sample_id, what: side_band(payload)? },
            Role::TraceError => {
                let (sample_id, message) = trace_error(text);
                Content::SideBand { comm, sample_id, what: SideBand::TraceError { message } }
            }
            Role::Sample => Content::Sample(sample),
        };
        Some(Record { line: self.line, content })
    }
}

impl Role {
    pub fn of(kind: HeadKind) -> Self {
        match kind {
            HeadKind::Sample => Self::Sample,
            HeadKind::SideBand => Self::SideBand,
            HeadKind::DeferredChain | HeadKind::Metric => Self::Ignored,
        }
    }
}

fn has_odd_quotes(text: &[u8]) -> bool {
    memchr::memchr_iter(b'"', text).count() % 2 == 1
}
