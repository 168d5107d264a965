//! Decides what one line is, by trying the parts of the grammar in turn. Nothing here is cached.

use nom::Offset;

use crate::record::{Branch, FrameLineKind, Location, RawFrame, SampleId, SymbolTable};
use crate::scan::{is_hex, span};
use crate::script::grammar::after_event::{after_event, last_address};
use crate::script::grammar::extra_fields::{extra_fields_start, without_extra_fields};
use crate::script::grammar::location::{frame, is_exact_frame, location};
use crate::script::grammar::other_line::{OtherLine, frame_prefix, is_certain_comment, other_line};
use crate::script::grammar::record_line::{RecordLine, RecordLineKind, fields_alone, record_line};
use crate::script::grammar::stderr::find_message;

/// What one line is. `L` stands for a location on it: an id in a cache, a frame, or the parsed text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<L> {
    Frame(L),
    Record(LexedRecordLine<L>),
    Other(OtherLine),
}

/// A record's first line, with the locations on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LexedRecordLine<L> {
    pub fields: RecordLineSpans,
    /// Where the sample was taken, if it has no call chain.
    pub ip: Option<L>,
    /// Where a branch led.
    pub target: Option<L>,
}

/// The fields of a record's first line. Spans count from the start of the line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordLineSpans {
    pub kind: RecordLineKind,
    pub sample_id: SampleId,
    pub period: Option<u64>,
    pub comm: Span,
    pub event: Span,
    pub payload: Span,
    pub branch: Option<Branch>,
    /// Where the time ends; 0 without one.
    pub time_end: u32,
}

/// Stores locations, and hands out small values that stand for them.
pub trait Locations<'a> {
    type Handle;

    /// The handle for `text`. `parse` need not be called if that text is known already.
    fn handle(
        &mut self,
        text: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
    ) -> Option<Self::Handle>;
}

impl<'a> Locations<'a> for SymbolTable {
    type Handle = RawFrame;

    fn handle(
        &mut self,
        _: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
    ) -> Option<RawFrame> {
        parse().map(|(location, kind)| self.raw_frame(location, kind))
    }
}

/// A line without its line end, and without what can stand before a file's first line: a byte
/// order mark, or the escape with which a shell leaves its prompt.
pub fn trim_line(raw: &[u8]) -> &[u8] {
    let mut line = match raw {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest,
        [0x1b, rest @ ..] => rest.strip_prefix(b"[?2004l\r").unwrap_or(raw),
        _ => raw,
    };
    while let [rest @ .., b'\n' | b'\r'] = line {
        line = rest;
    }
    line
}

/// Reads one line, given with its line end.
pub fn token<'a, L: Locations<'a>>(raw: &'a [u8], locations: &mut L) -> Token<L::Handle> {
    let line = trim_line(raw);
    if line.is_empty() {
        return Token::Other(OtherLine::Blank);
    }
    if let Some(message) = find_message(line) {
        let is_alone = message.len() == line.len();
        return Token::Other(if is_alone {
            OtherLine::PerfStderr
        } else {
            OtherLine::SplitByStderr
        });
    }
    if is_certain_comment(line) {
        return Token::Other(OtherLine::Comment);
    }
    if !is_exact_frame(line)
        && let Some(record) = record_line(line).or_else(|| fields_before_ip(line))
    {
        return Token::Record(LexedRecordLine::new(&record, line, locations));
    }
    // A prefix such as `Dec 25` or a line's number would pass for the address.
    let has_no_prefix = |&(_, kind): &_| {
        kind == FrameLineKind::IpOnly || line.starts_with(b"\t") || frame_prefix(line).is_none()
    };
    match locations.handle(raw, || frame(line).filter(has_no_prefix)) {
        Some(frame) => Token::Frame(frame),
        None => Token::Other(other_line(line)),
    }
}

/// A sample on one line with neither time nor event: `-F comm,tid,ip,sym`.
fn fields_before_ip(line: &[u8]) -> Option<RecordLine<'_>> {
    let before_extras = &line[..extra_fields_start(line).unwrap_or(line.len())];
    let at = last_address(before_extras)?;
    let is_code = location(without_extra_fields(&line[at..]))?.address > 0xfff;
    // The address is 16 columns wide, after a space.
    let (fields, rest) = line.split_at(at + span(&line[at..], is_hex).0.len() - 17);
    if is_code && !fields.trim_ascii().is_empty() { fields_alone(fields, rest) } else { None }
}

impl<L> Token<L> {
    pub fn map<M>(self, convert: impl Fn(L) -> M) -> Token<M> {
        match self {
            Self::Frame(location) => Token::Frame(convert(location)),
            Self::Record(lexed) => Token::Record(lexed.map(convert)),
            Self::Other(other) => Token::Other(other),
        }
    }
}

impl<L> LexedRecordLine<L> {
    /// Finishes reading `line`, which the grammar has read as far as its event.
    pub fn new<'a>(
        record: &RecordLine<'a>,
        line: &[u8],
        locations: &mut impl Locations<'a, Handle = L>,
    ) -> Self {
        if record.kind != RecordLineKind::Sample {
            return RecordLineSpans::new(record, record.rest, line).into();
        }
        let after = after_event(record.event, record.rest);
        let fields = RecordLineSpans::new(record, after.payload, line);
        let mut handle =
            |text| locations.handle(text, || Some((location(text)?, FrameLineKind::Callchain)));
        Self {
            fields: RecordLineSpans { branch: after.branch, ..fields },
            ip: after.ip.and_then(&mut handle),
            target: after.target.and_then(&mut handle),
        }
    }

    pub fn map<M>(self, convert: impl Fn(L) -> M) -> LexedRecordLine<M> {
        let Self { fields, ip, target } = self;
        LexedRecordLine { fields, ip: ip.map(&convert), target: target.map(&convert) }
    }
}

impl<L> From<RecordLineSpans> for LexedRecordLine<L> {
    fn from(fields: RecordLineSpans) -> Self {
        Self { fields, ip: None, target: None }
    }
}

impl RecordLineSpans {
    pub fn new(record: &RecordLine<'_>, payload: &[u8], line: &[u8]) -> Self {
        Self {
            kind: record.kind,
            sample_id: record.sample_id,
            period: record.period,
            comm: Span::of(record.comm, line),
            event: Span::of(record.event, line),
            payload: Span::of(payload, line),
            branch: None,
            time_end: record.time_end as u32,
        }
    }

    /// Whether the line has a time, or a tid and an event, which prose never has.
    pub fn is_unambiguous(&self) -> bool {
        self.sample_id.time.is_some() || (self.sample_id.tid.is_some() && !self.event.is_empty())
    }

    /// The ids and the time, without the `[-01]` that perf prints where the CPU is not known.
    pub fn known_sample_id(&self) -> SampleId {
        let cpu = self.sample_id.cpu.filter(|&cpu| cpu as i32 >= 0);
        SampleId { cpu, ..self.sample_id }
    }
}

/// Part of a text. Unlike a slice, it can travel between threads along with that text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Where `part` lies in `text`, of which it must be a slice unless it is empty.
    pub fn of(part: &[u8], text: &[u8]) -> Self {
        let start = if part.is_empty() { 0 } else { text.offset(part) as u32 };
        Self { start, end: start + part.len() as u32 }
    }

    pub fn get(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}
