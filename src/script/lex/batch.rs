//! What a lexer hands to the reader: a block of text, and what each of its lines is.
//!
//! A frame is handed over as its [`LineId`] in that lexer's cache. The first batch that uses an id
//! also brings the parsed location. From these the reader keeps one list of frames for each lexer,
//! in which it looks the ids up.

use std::ops::Range;

use super::line_cache::LineId;
use super::token::{Span, Token, trim_line};
use crate::input::Block;
use crate::record::{FrameLineKind, Location, RawFrame, SymbolTable};

/// A block and what a lexer found in it. A last line without a newline is left unread, and so is
/// the end of a block that has very many lines.
#[derive(Default)]
pub struct Batch {
    pub block: Block,
    /// The number of the lexer that read it.
    pub lexer: usize,
    /// Whether that lexer emptied its cache before this block, so that its ids start again.
    pub(super) starts_afresh: bool,
    /// In the order of their ids.
    pub(super) new_locations: Vec<NewLocation>,
    /// Where each line starts in the block, and last where the last line ends.
    pub(super) line_starts: Vec<u32>,
    /// The id of each line, or [`NO_FRAME`]. Most lines are frames, and this is nearly all that has
    /// to reach the reader's core about them.
    frame_ids: Vec<LineId>,
    /// The lines that are not frames, in order.
    pub non_frames: Vec<NonFrame>,
    /// Whether any of those starts with a TAB.
    has_indented_non_frames: bool,
    /// The payloads that the lexer has split, end to end.
    pub split_payloads: Vec<u8>,
}

const NO_FRAME: usize = u32::MAX as usize;

/// A line that is not a frame.
pub struct NonFrame {
    /// Which line of the block it is.
    pub index: usize,
    /// Its text, without the line end.
    pub text: Span,
    pub token: Token<LineId>,
    /// Its part of [`Batch::split_payloads`], which may be empty.
    pub split_payload: Span,
}

/// A frame line that a lexer has met for the first time: a [`Location`] whose names are spans of
/// the block.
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

/// The lexer's side.
impl Batch {
    pub(super) fn clear_lines(&mut self) {
        self.new_locations.clear();
        self.frame_ids.clear();
        self.non_frames.clear();
        self.has_indented_non_frames = false;
        self.split_payloads.clear();
    }

    /// Says that the next line is this frame.
    pub(super) fn add_frame(&mut self, id: LineId) {
        self.frame_ids.push(id);
    }

    /// Says what the next line is. It is the slice `raw` of `block`.
    #[inline]
    pub(super) fn add_line(&mut self, raw: &[u8], block: &[u8], token: Token<LineId>) {
        if let Token::Frame(id) = token {
            return self.add_frame(id);
        }
        let (index, text) = (self.line_count(), Span::of(trim_line(raw), block));
        self.has_indented_non_frames |= raw.starts_with(b"\t");
        self.frame_ids.push(NO_FRAME.into());
        self.non_frames.push(NonFrame { index, text, token, split_payload: Span::default() });
    }

    /// Says that the next lines are the same as these `earlier` ones. Gives false, and does
    /// nothing, unless those are all frames.
    pub(super) fn repeat_frames(&mut self, earlier: Range<usize>) -> bool {
        // Only lines that start with a TAB are repeated, and in most texts these are all frames.
        let are_frames = !self.has_indented_non_frames
            || !self.frame_ids[earlier.clone()].contains(&NO_FRAME.into());
        if are_frames {
            self.frame_ids.extend_from_within(earlier);
        }
        are_frames
    }
}

/// The reader's side.
impl Batch {
    pub fn line_count(&self) -> usize {
        self.frame_ids.len()
    }

    /// The text of a line, without its line end.
    pub fn text(&self, index: usize) -> &[u8] {
        let [start, end] = [index, index + 1].map(|line| self.line_starts[line] as usize);
        trim_line(&self.block.text()[start..end])
    }

    /// The end of the block, which the lexer has left unread.
    pub fn unread(&self) -> &[u8] {
        &self.block.text()[self.line_starts.last().map_or(0, |&end| end as usize)..]
    }

    /// The ids of these `lines`, which must all be frames.
    pub fn frame_ids(&self, lines: Range<usize>) -> &[LineId] {
        &self.frame_ids[lines]
    }

    /// Brings this lexer's list of `frames` up to date, so that it has a frame for each id.
    pub fn update_frames(&self, frames: &mut Vec<RawFrame>, symbols: &mut SymbolTable) {
        if self.starts_afresh {
            frames.clear();
        }
        let block = self.block.text();
        frames.extend(self.new_locations.iter().map(|new| {
            let (symbol, dso) = (new.symbol.get(block), new.dso.get(block));
            symbols.raw_frame(Location { symbol, dso, ..new.nameless }, new.kind)
        }));
    }
}
