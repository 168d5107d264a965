//! What a lexer hands to the reader.
//!
//! Locations travel as the [`LineId`]s of that lexer's cache. The reader keeps a list of frames for
//! each lexer, to which every batch adds those that are new.

use super::line_cache::LineId;
use super::span::Span;
use super::token::{LexedRecordLine, Token, content};
use crate::input::Block;
use crate::record::{FrameLineKind, Location, RawFrame, SymbolTable};
use crate::script::grammar::other_line::OtherLine;

/// A block and what a lexer found in it. A last line without a newline is left unread.
#[derive(Default)]
pub struct Batch {
    pub block: Block,
    /// The number of the lexer that read it.
    pub lexer: usize,
    /// Whether that lexer emptied its cache before this block, so that its ids start again.
    pub(super) starts_afresh: bool,
    /// In the order of their ids.
    pub(super) new_locations: Vec<NewLocation>,
    pub(super) lines: Vec<LexedLine>,
    pub(super) record_lines: Vec<LexedRecordLine<LineId>>,
}

pub(super) struct LexedLine {
    /// Where it ends in the block, after its newline.
    pub end: u32,
    pub kind: LineKind,
}

/// A [`Token`] in eight bytes.
pub(super) enum LineKind {
    Frame(LineId),
    /// An index into [`Batch::record_lines`].
    Record(u32),
    Other(OtherLine),
}

/// A [`Location`] whose names are spans of the block.
pub(super) struct NewLocation {
    nameless: Location<'static>,
    symbol: Span,
    dso: Span,
    kind: FrameLineKind,
}

impl NewLocation {
    pub fn new(location: Location<'_>, kind: FrameLineKind, block: &[u8]) -> Self {
        let (symbol, dso) = (Span::of(location.symbol, block), Span::of(location.dso, block));
        Self { nameless: Location { symbol: &[], dso: &[], ..location }, symbol, dso, kind }
    }
}

impl Batch {
    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The text of a line. The one after the last is what the block has without a newline.
    pub fn text(&self, index: usize) -> &[u8] {
        let text = self.block.text();
        let start = index.checked_sub(1).map_or(0, |before| self.lines[before].end as usize);
        let end = self.lines.get(index).map_or(text.len(), |line| line.end as usize);
        match &text[start..end] {
            // Reading an empty line's newline would fetch it from another core's cache.
            [_] if index < self.lines.len() => &[],
            line => content(line),
        }
    }

    /// Brings this lexer's list of `frames` up to date, for the two methods below.
    pub fn update_frames(&self, frames: &mut Vec<RawFrame>, symbols: &mut SymbolTable) {
        if self.starts_afresh {
            frames.clear();
        }
        let text = self.block.text();
        frames.extend(self.new_locations.iter().map(|new| {
            let (symbol, dso) = (new.symbol.get(text), new.dso.get(text));
            symbols.raw_frame(Location { symbol, dso, ..new.nameless }, new.kind)
        }));
    }

    pub fn token(&self, index: usize, frames: &[RawFrame]) -> Token<RawFrame> {
        let frame = |id: LineId| frames[id.index()];
        match self.lines[index].kind {
            LineKind::Frame(id) => Token::Frame(frame(id)),
            LineKind::Record(index) => Token::Record(self.record_lines[index as usize].map(frame)),
            LineKind::Other(other) => Token::Other(other),
        }
    }

    /// The frames from line `index` on, as far as the next line that is none.
    pub fn frames_from(&self, index: usize, frames: &[RawFrame]) -> impl Iterator<Item = RawFrame> {
        self.lines[index..].iter().map_while(|line| match line.kind {
            LineKind::Frame(id) => Some(frames[id.index()]),
            _ => None,
        })
    }
}
