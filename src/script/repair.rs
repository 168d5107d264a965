//! Deals with lines that did not arrive whole. With `2>&1`, a warning of perf's can land in the
//! middle of a line, whose rest then follows the warning. And the input's last line may be cut off.

use std::convert::identity;

use super::assembler::Assembler;
use super::grammar::location::is_exact_frame;
use super::grammar::other_line::OtherLine;
use super::grammar::record_line::{RecordLineKind, record_line};
use super::grammar::stderr::find_message;
use super::lex::token::{LexedRecordLine, Token, token};
use super::pending::InputLine;
use crate::record::RawFrame;

/// Holds the start of a line that one of perf's messages broke, until the rest comes.
#[derive(Default)]
pub struct SplitLine {
    start: Vec<u8>,
}

impl SplitLine {
    pub fn is_waiting(&self) -> bool {
        !self.start.is_empty()
    }

    /// Takes any line, and passes it on unless it is split or the rest of one is awaited. Gives
    /// false if the line is not used up, and must be read again.
    pub fn push(
        &mut self,
        line: InputLine<'_>,
        token: Token<RawFrame>,
        assembler: &mut Assembler,
    ) -> bool {
        match token {
            Token::Other(OtherLine::SplitByStderr) if !self.is_waiting() => {
                self.cut_messages(line, assembler);
            }
            _ if !self.is_waiting() => assembler.push(line, &token, identity),
            Token::Other(OtherLine::Blank) => {}
            Token::Other(OtherLine::PerfStderr) => assembler.push(line, &token, identity),
            _ if self.was_whole(line.text, &token) => {
                self.finish(InputLine { text: b"", ..line }, assembler);
                return false;
            }
            _ => self.finish(line, assembler),
        }
        true
    }

    /// Cuts perf's messages out of `line`, and keeps the text before them. Any text after the last
    /// message is the rest of the broken line.
    fn cut_messages(&mut self, line: InputLine<'_>, assembler: &mut Assembler) {
        /// Searching a line of nothing but messages again and again would take quadratic time.
        const MOST_MESSAGES: usize = 64;
        let mut rest = line.text;
        for _ in 0..MOST_MESSAGES {
            let Some(message) = find_message(rest) else { break };
            assembler.problems.perf_said(line.number, &rest[message.clone()]);
            self.start.extend_from_slice(&rest[..message.start]);
            rest = &rest[message.end..];
        }
        if !rest.is_empty() {
            self.finish(InputLine { text: rest, ..line }, assembler);
        }
    }

    /// Whether the message came just before the newline, so that `next` is a line of its own.
    fn was_whole(&self, next: &[u8], token: &Token<RawFrame>) -> bool {
        let has_time = |line| record_line(line).is_some_and(|found| found.sample_id.time.is_some());
        match token {
            Token::Record(_) => {
                is_exact_frame(&self.start) || (has_time(&self.start) && has_time(next))
            }
            Token::Other(OtherLine::SplitByStderr) => true,
            _ => is_exact_frame(next),
        }
    }

    /// Joins the start with its `rest`, and passes the line on.
    pub fn finish(&mut self, rest: InputLine<'_>, assembler: &mut Assembler) {
        let text = &[&std::mem::take(&mut self.start), rest.text].concat();
        let token = token(text, &mut assembler.symbols);
        assembler.push(InputLine { text, ..rest }, &token, identity);
    }
}

/// Passes on a last line without a newline, if it has the parts that the lines before it had.
/// Otherwise the input is reported as cut off.
pub fn push_unterminated_line(line: InputLine<'_>, assembler: &mut Assembler) {
    let token = token(line.text, &mut assembler.symbols);
    let had_dso = assembler.seen.has_dsos || assembler.open.has_dso();
    let lacks_dso = |frame: &RawFrame| had_dso && !frame.has_dso() && !frame.is_inlined();
    let is_cut = match &token {
        Token::Frame(frame) => lacks_dso(frame),
        Token::Record(LexedRecordLine { fields, ip, .. }) => {
            let ends_in_event = fields.event.end as usize == line.text.len();
            let lacks_event =
                ends_in_event || (assembler.seen.has_event_names && fields.event.is_empty());
            fields.kind == RecordLineKind::Sample
                && (lacks_event || ip.as_ref().is_some_and(lacks_dso))
        }
        Token::Other(_) => {
            let is_indent = line.text.starts_with(b"\t") && line.text.trim_ascii().is_empty();
            is_exact_frame(line.text) || is_indent
        }
    };
    if is_cut {
        assembler.problems.cut_at = Some(line.number);
    } else if !line.text.is_empty() {
        assembler.push(line, &token, identity);
    }
}
