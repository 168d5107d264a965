//! Decides what each line of a block is, without regard to its neighbours.
//!
//! Nearly all frame lines repeat an earlier one byte for byte, so the grammar sees each distinct
//! one once and the rest are looked up.

use memchr::memchr;
use nom::Offset;

use super::grammar::aside::{Aside, aside, ends_in_message, is_certain_comment, tear};
use super::grammar::head::{Head, HeadKind, Lead, fields_alone, head};
use super::grammar::location::{Location, Shape, frame, is_exact_frame, location};
use super::grammar::tail::{last_address, tail};
use super::line_cache::{LineCache, Place, Seen};
use super::{Branch, Stamp};
use crate::input::Block;

/// Part of a text. Unlike a slice, it can travel between threads along with that text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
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

/// A record's first line. Spans count from the start of the line.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeadLine {
    pub kind: HeadKind,
    pub stamp: Stamp,
    pub period: Option<u64>,
    pub comm: Span,
    pub event: Span,
    pub payload: Span,
    pub branch: Option<Branch>,
}

impl HeadLine {
    pub fn new(head: &Head<'_>, payload: &[u8], line: &[u8]) -> Self {
        Self {
            kind: head.kind,
            stamp: head.stamp,
            period: head.period,
            comm: Span::of(head.comm, line),
            event: Span::of(head.event, line),
            payload: Span::of(payload, line),
            branch: None,
        }
    }
}

/// A head with the locations on its line, each of which is an `L`.
#[derive(Clone, Copy)]
pub struct Located<L> {
    pub head: HeadLine,
    pub location: Option<L>,
    pub target: Option<L>,
}

impl<L> Located<L> {
    pub fn map<M>(self, convert: impl Fn(L) -> M) -> Located<M> {
        Located {
            head: self.head,
            location: self.location.map(&convert),
            target: self.target.map(&convert),
        }
    }
}

impl<L> Default for Located<L> {
    fn default() -> Self {
        Self { head: HeadLine::default(), location: None, target: None }
    }
}

pub enum Token<L> {
    Frame(L),
    Head(Located<L>),
    Aside(Aside),
}

/// Turns the text of locations into handles.
pub trait Locations {
    type Handle;

    /// The handle for `text`, from `parse` unless it is known already.
    fn handle<'a>(
        &mut self,
        text: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, Shape)>,
    ) -> Option<Self::Handle>;
}

/// A line without its line end, and without what can stand before a file's first: a byte order
/// mark, or the escape with which a shell leaves its prompt.
pub fn content(line: &[u8]) -> &[u8] {
    let mut line = match line {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest,
        [0x1b, rest @ ..] => rest.strip_prefix(b"[?2004l\r").unwrap_or(line),
        _ => line,
    };
    while let [rest @ .., b'\n' | b'\r'] = line {
        line = rest;
    }
    line
}

/// The starts of the latest heads. A thread has two where only some events print the CPU.
pub type Leads<'a> = [Option<Lead<'a>>; 2];

/// Reads one line, given with its line end.
#[inline]
pub fn token<'a, L: Locations>(
    raw: &'a [u8],
    leads: &mut Leads<'a>,
    locations: &mut L,
) -> Token<L::Handle> {
    let line = content(raw);
    if line.is_empty() {
        return Token::Aside(Aside::Blank);
    }
    if tear(line).is_some() {
        return Token::Aside(Aside::Torn);
    }
    if ends_in_message(line) {
        return Token::Aside(Aside::Message);
    }
    if is_certain_comment(line) {
        return Token::Aside(Aside::Comment);
    }
    if !is_exact_frame(line) {
        let found = leads.iter().flatten().find_map(|lead| lead.head(line)).or_else(|| {
            let found = head(line).or_else(|| head_before_location(line))?;
            *leads = [Lead::of(&found, line), leads[0]];
            Some(found)
        });
        if let Some(head) = found {
            return Token::Head(locate(&head, line, locations));
        }
    }
    locations.handle(raw, || frame(line)).map_or_else(|| Token::Aside(aside(line)), Token::Frame)
}

/// A frame as perf prints it, unless one of perf's messages has landed in it.
fn exact_frame(line: &[u8]) -> Option<(Location<'_>, Shape)> {
    (is_exact_frame(line) && tear(line).is_none() && !ends_in_message(line)).then(|| frame(line))?
}

/// A sample on one line with neither time nor event: `-F comm,tid,ip,sym`.
fn head_before_location(line: &[u8]) -> Option<Head<'_>> {
    let at = last_address(line)?;
    let fields = line[..at].trim_ascii_end();
    let is_code = location(&line[at..])?.address > 0xfff;
    fields_alone(fields, &line[fields.len()..]).filter(|_| is_code && !fields.is_empty())
}

fn locate<L: Locations>(head: &Head<'_>, line: &[u8], locations: &mut L) -> Located<L::Handle> {
    if head.kind != HeadKind::Sample {
        return Located {
            head: HeadLine::new(head, head.tail, line),
            location: None,
            target: None,
        };
    }
    let tail = tail(head.event, head.tail);
    let mut handle = |text| locations.handle(text, || Some((location(text)?, Shape::Frame)));
    Located {
        head: HeadLine { branch: tail.branch, ..HeadLine::new(head, tail.payload, line) },
        location: tail.location.and_then(&mut handle),
        target: tail.target.and_then(&mut handle),
    }
}

#[derive(Clone, Copy)]
pub struct Line {
    /// Where it ends in the block, after its newline.
    pub end: u32,
    pub kind: LineKind,
}

#[derive(Clone, Copy)]
pub enum LineKind {
    Frame(Seen),
    /// An index into [`Batch::heads`].
    Head(u32),
    Aside(Aside),
}

/// A [`Location`] whose names are spans of the block.
pub struct NewLocation {
    nameless: Location<'static>,
    symbol: Span,
    dso: Span,
    pub shape: Shape,
}

impl NewLocation {
    pub fn get<'a>(&self, text: &'a [u8]) -> Location<'a> {
        Location { symbol: self.symbol.get(text), dso: self.dso.get(text), ..self.nameless }
    }
}

/// A block and what a lexer found in it. A last line without a newline is left unread.
#[derive(Default)]
pub struct Batch {
    pub block: Block,
    pub lines: Vec<Line>,
    pub heads: Vec<Located<Seen>>,
    /// Which lexer's numbers these are.
    pub lexer: usize,
    /// Whether it forgot its earlier locations before this block.
    pub starts_afresh: bool,
    /// In the order of their numbers.
    pub new_locations: Vec<NewLocation>,
}

pub struct Lexer {
    number: usize,
    /// The cache is emptied when it grows past this many bytes.
    budget: usize,
    seen: LineCache,
}

/// The lexer's cache while it works on one block.
struct Cache<'a> {
    seen: &'a mut LineCache,
    new_locations: &'a mut Vec<NewLocation>,
    block: &'a [u8],
}

impl Locations for Cache<'_> {
    type Handle = Place;

    fn handle<'a>(
        &mut self,
        text: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, Shape)>,
    ) -> Option<Place> {
        self.seen.find_or_add(text, || {
            let Some((location, shape)) = parse() else { return false };
            self.new_locations.push(NewLocation {
                nameless: Location { symbol: &[], dso: &[], ..location },
                symbol: Span::of(location.symbol, self.block),
                dso: Span::of(location.dso, self.block),
                shape,
            });
            true
        })
    }
}

impl Lexer {
    pub fn new(number: usize, budget: usize) -> Self {
        Self { number, budget, seen: LineCache::default() }
    }

    pub fn lex(&mut self, batch: &mut Batch) {
        batch.lexer = self.number;
        batch.starts_afresh = self.seen.size() > self.budget;
        if batch.starts_afresh {
            self.seen.clear();
        }
        let Batch { block, lines, heads, new_locations, .. } = batch;
        lines.clear();
        heads.clear();
        new_locations.clear();

        let block = block.text();
        let mut cache = Cache { seen: &mut self.seen, new_locations, block };
        let (mut start, mut previous, mut leads) = (0, None, Leads::default());
        loop {
            // A function is mostly called from where it was called last time. One comparison then
            // replaces finding the line's end, hashing it and looking it up.
            while let Some(guess) = previous.map(|place| cache.seen.successor(place))
                && let (seen, line) = cache.seen.get(guess)
                && block[start..].starts_with(line)
            {
                start += line.len();
                lines.push(Line { end: start as u32, kind: LineKind::Frame(seen) });
                previous = Some(guess);
            }
            let Some(length) = memchr(b'\n', &block[start..]) else { break };
            let raw = &block[start..=start + length];
            let exact = (raw[0] == b'\t')
                .then(|| cache.handle(raw, || exact_frame(content(raw))))
                .flatten();
            let token = exact.map_or_else(|| token(raw, &mut leads, &mut cache), Token::Frame);
            let seen = |place| cache.seen.get(place).0;
            let (kind, current) = match token {
                Token::Frame(place) => (LineKind::Frame(seen(place)), Some(place)),
                Token::Aside(aside) => (LineKind::Aside(aside), None),
                Token::Head(located) => {
                    heads.push(located.map(seen));
                    (LineKind::Head(heads.len() as u32 - 1), None)
                }
            };
            start += raw.len();
            lines.push(Line { end: start as u32, kind });
            if let Some((previous, current)) = previous.zip(current) {
                cache.seen.set_successor(previous, current);
            }
            previous = current;
        }
    }
}
