//! Decides what each line of a block is, without regard to its neighbours.
//!
//! Nearly all frame lines repeat an earlier one byte for byte, so the grammar sees each distinct
//! one once and the rest are looked up.

use memchr::memchr;
use nom::Offset;

use super::grammar::aside::{
    Aside, aside, ends_in_message, is_certain_comment, is_disturbed, tear,
};
use super::grammar::location::{frame, is_exact_frame};
use super::heads::{Heads, Located};
use super::line_cache::{LineCache, Place, Seen};
use crate::input::Block;
use crate::record::{FrameLineKind, Location};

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
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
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

/// Reads one line, given with its line end.
pub fn token<'a, L: Locations>(
    raw: &'a [u8],
    heads: &mut Heads<'a>,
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
    if !is_exact_frame(line)
        && let Some(head) = heads.read(line, locations)
    {
        return Token::Head(head);
    }
    locations.handle(raw, || frame(line)).map_or_else(|| Token::Aside(aside(line)), Token::Frame)
}

/// A frame as perf prints it, unless one of perf's messages has landed in it.
fn exact_frame(line: &[u8]) -> Option<(Location<'_>, FrameLineKind)> {
    (is_exact_frame(line) && !is_disturbed(line)).then(|| frame(line))?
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
    pub shape: FrameLineKind,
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

impl Batch {
    #[inline]
    pub fn line(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.lines[before].end);
        match (Span { start, end: self.lines[index].end }).get(self.block.text()) {
            // Looking at the newline would fetch it from another core's cache.
            [_] => &[],
            line => content(line),
        }
    }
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

impl Cache<'_> {
    /// A token as the batch has it, and its place if it is a frame. Inlined into each caller, so
    /// that a head goes from registers to `heads`.
    #[inline(always)]
    fn keep(
        &self,
        token: Token<Place>,
        heads: &mut Vec<Located<Seen>>,
    ) -> (LineKind, Option<Place>) {
        let seen = |place| self.seen.get(place).0;
        match token {
            Token::Frame(place) => (LineKind::Frame(seen(place)), Some(place)),
            Token::Aside(aside) => (LineKind::Aside(aside), None),
            Token::Head(located) => {
                heads.push(located.map(seen));
                (LineKind::Head(heads.len() as u32 - 1), None)
            }
        }
    }
}

impl Locations for Cache<'_> {
    type Handle = Place;

    fn handle<'a>(
        &mut self,
        text: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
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
        let (mut start, mut previous, mut recent) = (0, None, Heads::default());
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
            start += raw.len();
            let (kind, current) = if raw[0] == b'\t'
                && let Some(place) = cache.handle(raw, || exact_frame(content(raw)))
            {
                cache.keep(Token::Frame(place), heads)
            } else if let Some(located) = recent.repeat(content(raw), &mut cache) {
                cache.keep(Token::Head(located), heads)
            } else {
                let token = token(raw, &mut recent, &mut cache);
                cache.keep(token, heads)
            };
            lines.push(Line { end: start as u32, kind });
            if let Some((previous, current)) = previous.zip(current) {
                cache.seen.set_successor(previous, current);
            }
            previous = current;
        }
    }
}
