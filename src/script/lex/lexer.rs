//! Lexes a block: tries the shortcuts on each line, and the grammar where they fail.

use std::mem::take;

use super::batch::{Batch, NewLocation};
use super::line_cache::{Fingerprint, LineCache, LineId};
use super::prefix_cache::PrefixCache;
use super::repeats::{LineRun, Splitter};
use super::token::{LexedRecordLine, Locations, Span, Token, token, trim_line};
use crate::intern::TextCache;
use crate::record::{FrameLineKind, Location, PayloadGrammar, PayloadSplitter};
use crate::script::grammar::location::{frame, is_exact_frame};
use crate::script::grammar::record_line::RecordLineKind;
use crate::script::grammar::stderr::find_message;

pub struct Lexer {
    number: usize,
    splitter: Splitter,
    cache: LineCache,
    /// Set if this lexer splits payloads too.
    pub payloads: Option<Payloads>,
}

/// Looks locations up in a lexer's cache, and notes the new ones for the batch.
struct CachedLocations<'a> {
    cache: &'a mut LineCache,
    new_locations: Vec<NewLocation>,
    block: &'a [u8],
}

impl Lexer {
    pub fn new(number: usize, cache_limit: usize) -> Self {
        // Lexer 0 shares the reader's thread, so splitting ahead would spare that thread nothing.
        let payloads = if number == 0 { None } else { Some(Payloads::default()) };
        Self { number, splitter: Splitter::new(), cache: LineCache::new(cache_limit), payloads }
    }

    /// Fills `batch` with what its block holds.
    pub fn lex(&mut self, batch: &mut Batch) {
        batch.lexer = self.number;
        batch.starts_afresh = self.cache.clear_if_full();
        batch.clear_lines();
        // These parts are taken out, so that they can be borrowed while lines are added.
        let (block, mut starts) = (take(&mut batch.block), take(&mut batch.line_starts));
        let new_locations = take(&mut batch.new_locations);

        let text = block.text();
        let runs = self.splitter.split(text, &mut starts);
        let line = |index: usize| &text[starts[index] as usize..starts[index + 1] as usize];
        // Looking the frames up in a loop of their own lets the CPU wait for many at once.
        let mut fingerprints = Vec::with_capacity(runs.len());
        for run in runs {
            if let LineRun::Indented(index) = *run {
                fingerprints.push(Fingerprint::of(line(index)));
            }
        }
        let ids: Vec<_> = fingerprints.into_iter().map(|line| self.cache.find(line)).collect();

        let mut ids = ids.into_iter();
        let mut locations = CachedLocations { cache: &mut self.cache, new_locations, block: text };
        let mut prefixes = PrefixCache::default();
        for run in runs {
            let unknown_lines = match run {
                LineRun::Repeat(earlier) if batch.repeat_frames(earlier.clone()) => 0,
                LineRun::Repeat(earlier) => earlier.len(),
                LineRun::Indented(_) => match ids.next().flatten() {
                    Some(id) => {
                        batch.add_frame(id);
                        0
                    }
                    None => 1,
                },
                LineRun::Other => 1,
            };
            for _ in 0..unknown_lines {
                let raw = line(batch.line_count());
                batch.add_line(raw, text, cached_token(raw, &mut prefixes, &mut locations));
            }
        }
        batch.new_locations = locations.new_locations;
        (batch.block, batch.line_starts) = (block, starts);
        if let Some(payloads) = &mut self.payloads {
            payloads.split_all(batch);
        }
    }
}

/// Gives the same as [`token`], but takes it from the caches where it can.
fn cached_token<'a>(
    raw: &'a [u8],
    prefixes: &mut PrefixCache<'a>,
    locations: &mut CachedLocations<'_>,
) -> Token<LineId> {
    let line = trim_line(raw);
    let exact_frame =
        || if is_exact_frame(line) && find_message(line).is_none() { frame(line) } else { None };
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
    type Handle = LineId;

    fn handle(
        &mut self,
        text: &'a [u8],
        parse: impl FnOnce() -> Option<(Location<'a>, FrameLineKind)>,
    ) -> Option<LineId> {
        let fingerprint = Fingerprint::of(text);
        if let Some(known) = self.cache.find(fingerprint) {
            return Some(known);
        }
        let (location, kind) = parse()?;
        self.new_locations.push(NewLocation::new(location, kind, self.block));
        Some(self.cache.add(fingerprint, text.len()))
    }
}

/// Splits the payloads of a batch's samples, so that the reader's thread need not. Without this, a
/// profile of a trace of system calls takes 1.1 times as long on two cores, and `report` 1.4 times.
#[derive(Default)]
pub struct Payloads {
    splitter: PayloadSplitter,
    /// By the name of the event.
    grammars: TextCache<PayloadGrammar>,
}

impl Payloads {
    pub fn split_all(&mut self, batch: &mut Batch) {
        for line in &mut batch.non_frames {
            let Token::Record(LexedRecordLine { fields, .. }) = &line.token else { continue };
            if fields.kind != RecordLineKind::Sample || fields.payload.is_empty() {
                continue;
            }
            let text = line.text.get(batch.block.text());
            let event = fields.event.get(text);
            let grammar = *self.grammars.get(event, || PayloadGrammar::of_event(event));
            let start = batch.split_payloads.len() as u32;
            self.splitter.split(grammar, fields.payload.get(text), &mut batch.split_payloads);
            line.split_payload = Span { start, end: batch.split_payloads.len() as u32 };
        }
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
        for cache_limit in [0, 1 << 20] {
            let mut blocks = Blocks::new(&text[..], Duration::ZERO).unwrap();
            let (mut lexer, mut batch) = (Lexer::new(0, cache_limit), Batch::default());
            let (mut frames, mut symbols) = (Vec::new(), SymbolTable::default());
            let mut lines = text.split_inclusive(|&byte| byte == b'\n');
            while batch.block.ending.is_none() {
                blocks.fill(&mut batch.block).unwrap();
                lexer.lex(&mut batch);
                batch.update_frames(&mut frames, &mut symbols);
                let mut non_frames = batch.non_frames.iter().peekable();
                for (index, line) in (0..batch.line_count()).zip(&mut lines) {
                    let plain = token(line, &mut symbols);
                    let cached = match non_frames.next_if(|other| other.index == index) {
                        Some(other) => other.token,
                        None => Token::Frame(batch.frame_ids(index..index + 1)[0]),
                    };
                    assert_eq!(
                        cached.map(|id| frames[id.index()]),
                        plain,
                        "{}",
                        line.escape_ascii()
                    );
                    assert_eq!(batch.text(index), trim_line(line));
                }
            }
            assert_eq!(lines.next(), None);
        }
    }
}
