//! Refers to a part of a text by its position, which a lexer can hand to another thread.

use nom::Offset;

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
