//! Lexes a block: tries the shortcuts on each line, and the grammar where they fail.

use memchr::memchr;

use super::batch::{Batch, LexedLine, LineKind, NewLocation};
use super::line_cache::{CacheOffset, LineCache};
use super::prefix_cache::PrefixCache;
use super::token::{LexedRecordLine, Locations, Token, content, token};
use crate::record::{FrameLineKind, Location};
use crate::script::grammar::location::{frame, is_exact_frame};
use crate::script::grammar::stderr::find_message;

pub struct Lexer {
    number: usize,
    cache: LineCache,
    /// The cache is emptied when it grows past this many bytes.
    cache_limit: usize,
}

/// Looks locations up in a lexer's cache, and notes the new ones for the batch.
struct CachedLocations<'a> {
    cache: &'a mut LineCache,
    new_locations: &'a mut Vec<NewLocation>,
    block: &'a [u8],
}

impl Lexer {
    pub fn new(number: usize, cache_limit: usize) -> Self {
        Self { number, cache: LineCache::default(), cache_limit }
    }

    /// Fills `batch` with what its block holds.
    pub fn lex(&mut self, batch: &mut Batch) {
        batch.lexer = self.number;
        batch.starts_afresh = self.cache.size() > self.cache_limit;
        if batch.starts_afresh {
            self.cache.clear();
        }
        let Batch { block, lines, record_lines, new_locations, .. } = batch;
        lines.clear();
        record_lines.clear();
        new_locations.clear();

        let block = block.text();
        let mut locations = CachedLocations { cache: &mut self.cache, new_locations, block };
        let mut prefixes = PrefixCache::default();
        let (mut end, mut previous_frame) = (0, None);
        loop {
            while let Some(previous) = previous_frame
                && let Some((entry, length)) = locations.cache.guess_next(previous, &block[end..])
            {
                end += length;
                let kind = LineKind::Frame(locations.cache.id(entry));
                lines.push(LexedLine { end: end as u32, kind });
                previous_frame = Some(entry);
            }
            let Some(length) = memchr(b'\n', &block[end..]) else { break };
            let raw = &block[end..=end + length];
            end += raw.len();
            let previous = previous_frame.take();
            let kind = match cached_token(raw, &mut prefixes, &mut locations) {
                Token::Frame(entry) => {
                    if let Some(previous) = previous {
                        locations.cache.set_successor(previous, entry);
                    }
                    previous_frame = Some(entry);
                    LineKind::Frame(locations.cache.id(entry))
                }
                Token::Record(record) => {
                    record_lines.push(record.map(|entry| locations.cache.id(entry)));
                    LineKind::Record(record_lines.len() as u32 - 1)
                }
                Token::Other(other) => LineKind::Other(other),
            };
            lines.push(LexedLine { end: end as u32, kind });
        }
    }
}

/// What [`token`] gives, from the caches if possible.
fn cached_token<'a>(
    raw: &'a [u8],
    prefixes: &mut PrefixCache<'a>,
    locations: &mut CachedLocations<'_>,
) -> Token<CacheOffset> {
    let line = content(raw);
    let exact_frame =
        || (is_exact_frame(line) && find_message(line).is_none()).then(|| frame(line))?;
    if raw.starts_with(b"\t")
        && let Some(entry) = locations.handle(raw, exact_frame)
    {
        return Token::Frame(entry);
    }
    if let Some(record) = prefixes.parse(line) {
        return Token::Record(LexedRecordLine::new(&record, line, locations));
    }
    let token = token(raw, locations);
    if let Token::Record(record) = &token {
        prefixes.learn(&record.fields, line);
    }
    token
}

impl<'a> Locations<'a> for CachedLocations<'_> {
    type Handle = CacheOffset;

    fn handle(
        &mut self,
        text: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
    ) -> Option<CacheOffset> {
        self.cache.find_or_add(text, || {
            let Some((location, kind)) = parse() else { return false };
            self.new_locations.push(NewLocation::new(location, kind, self.block));
            true
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::input::Blocks;
    use crate::record::SymbolTable;
    use crate::script::testdata;

    #[test]
    fn the_caches_give_what_the_grammar_gives_on_every_line_of_the_test_data() {
        let text = testdata::all_texts();
        for cache_limit in [0, usize::MAX] {
            let mut blocks = Blocks::new(&text[..], Duration::ZERO).unwrap();
            let (mut lexer, mut batch) = (Lexer::new(0, cache_limit), Batch::default());
            let (mut frames, mut symbols) = (Vec::new(), SymbolTable::default());
            let mut lines = text.split_inclusive(|&byte| byte == b'\n');
            while batch.block.ending.is_none() {
                blocks.fill(&mut batch.block).unwrap();
                lexer.lex(&mut batch);
                batch.update_frames(&mut frames, &mut symbols);
                for (index, line) in (0..batch.line_count()).zip(&mut lines) {
                    let plain = token(line, &mut symbols);
                    assert_eq!(batch.token(index, &frames), plain, "{}", line.escape_ascii());
                }
            }
            assert_eq!(lines.next(), None);
        }
    }
}
