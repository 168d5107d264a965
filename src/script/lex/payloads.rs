//! Splits the payloads of a batch's samples, so that the reader's thread need not. Without this, a
//! profile of a trace of system calls takes 1.1 times as long on two cores, and `report` 1.4 times.

use super::batch::Batch;
use super::span::Span;
use super::token::{LexedRecordLine, Token};
use crate::intern::TextCache;
use crate::record::{PayloadGrammar, PayloadSplitter};
use crate::script::grammar::record_line::RecordLineKind;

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
