//! Splits the payloads of a batch's samples, so that the reader's thread need not. Without this, a
//! trace of system calls takes 1.15 times as long on two cores.

use super::batch::Batch;
use super::span::Span;
use super::token::{LexedRecordLine, Token};
use crate::intern::Texts;
use crate::record::{PayloadGrammar, PayloadSplitter};
use crate::script::grammar::record_line::RecordLineKind;

/// The names of events are forgotten once they take this many bytes.
const NAMES_LIMIT: usize = 1 << 20;

#[derive(Default)]
pub struct Payloads {
    splitter: PayloadSplitter,
    event_names: Texts,
    /// One for each of `event_names`.
    grammars: Vec<PayloadGrammar>,
}

impl Payloads {
    pub fn split_all(&mut self, batch: &mut Batch) {
        if self.event_names.size() > NAMES_LIMIT {
            *self = Self::default();
        }
        for line in &mut batch.non_frames {
            let Token::Record(LexedRecordLine { fields, .. }) = &line.token else { continue };
            if fields.kind != RecordLineKind::Sample || fields.payload.is_empty() {
                continue;
            }
            let text = line.text.get(batch.block.text());
            let grammar = self.grammar(fields.event.get(text));
            let start = batch.split_payloads.len() as u32;
            self.splitter.split(grammar, fields.payload.get(text), &mut batch.split_payloads);
            line.split_payload = Span { start, end: batch.split_payloads.len() as u32 };
        }
    }

    fn grammar(&mut self, event: &[u8]) -> PayloadGrammar {
        let index = self.event_names.intern(event);
        if index == self.grammars.len() {
            self.grammars.push(PayloadGrammar::of_event(event));
        }
        self.grammars[index]
    }
}
