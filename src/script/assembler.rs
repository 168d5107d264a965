//! Joins lines into records.
//!
//! Empty lines are no dependable terminator, so a record ends where the next one starts. Every
//! line either becomes part of a record or is counted in [`Problems`].

use std::mem::{replace, swap, take};

use super::grammar::after_event::after_event;
use super::grammar::header::{header_field, is_header_line, time_of_last_sample};
use super::grammar::location::location;
use super::grammar::other_line::{OtherLine, frame_prefix, other_line};
use super::grammar::record_line::{RecordLineKind, bare_record_line, resembles_record_line};
use super::grammar::side_band::side_band;
use super::grammar::source_line::{SourceNote, source_note};
use super::lex::token::{LexedRecordLine, RecordLineSpans, Span, Token};
use super::pending::{InputLine, PendingKind, PendingRecord};
use super::problems::{Problems, STACK_LIMIT};
use crate::input::LINE_LIMIT;
use crate::record::{FrameLineKind, HeaderField, RawFrame, SymbolTable, continues_payload};

/// What the records so far have shown of the fields that perf was asked to print. A line that
/// lacks one of them is damaged, or is no record line.
#[derive(Default)]
pub struct SeenFields {
    /// Whether a record line had a time, or a tid and an event, which prose never has.
    has_unambiguous_lines: bool,
    has_times: bool,
    has_pids: bool,
    pub has_event_names: bool,
    pub has_dsos: bool,
    has_samples: bool,
    /// Whether an empty line followed the latest call chain.
    ends_chains: bool,
    /// As the header states it.
    last_sample_time: Option<u64>,
}

#[derive(Default)]
pub struct Assembler {
    /// The record that the next line may belong to.
    pub open: Box<PendingRecord>,
    /// The record that the latest line ended.
    pub done: Box<PendingRecord>,
    pub problems: Problems,
    pub symbols: SymbolTable,
    pub seen: SeenFields,
    unknown_lines: UnknownLines,
    /// Whether the line above was `Warning:`. The next line is then its text, whatever that is.
    awaits_message: bool,
    /// Whether simpleperf's `tracing data:` stood above, so that the payload follows.
    is_in_tracing_data: bool,
}

impl Assembler {
    /// Takes the next line, which ends at most one record. `frame_of` looks up the locations in
    /// its `token`.
    #[inline]
    pub fn push<L: Copy>(
        &mut self,
        line: InputLine<'_>,
        token: &Token<L>,
        frame_of: impl Fn(L) -> RawFrame,
    ) {
        // Each of these methods gives whether the line was perf's.
        let is_parsed = match token {
            _ if self.open.is_command && self.continues_command(line, &token.map(&frame_of)) => {
                true
            }
            Token::Record(lexed) if lexed.fields.kind == RecordLineKind::Metric => true,
            Token::Record(lexed) if !self.is_readable(line, &lexed.fields) => {
                self.unknown_line(line)
            }
            Token::Record(LexedRecordLine { fields, ip, target }) => {
                self.begin_record(line, fields);
                (self.open.ip, self.open.target) = (ip.map(&frame_of), target.map(&frame_of));
                true
            }
            Token::Frame(frame) => self.frame(line, frame_of(*frame)),
            Token::Other(other) => self.other_line(line, *other),
        };
        if !is_parsed {
            self.problems.unparsed_bytes += line.text.len() + 1;
        }
    }

    /// A shortcut for [`Self::push`]: takes as many of the next lines' `frames` as simply join the
    /// open sample, and gives their number. Without it, `folded` takes 1.1 to 1.3 times the CPU
    /// time on recordings of Java and Node.
    pub fn push_frames(&mut self, frames: impl ExactSizeIterator<Item = RawFrame>) -> usize {
        let before = self.open.callchain.len();
        if !self.expects_frames() || before + frames.len() > STACK_LIMIT {
            return 0;
        }
        // Copying first and checking afterwards lets the CPU fetch many frames at once.
        let callchain = &mut self.open.callchain;
        callchain.extend(frames);
        let is_doubtful = |frame: &RawFrame| frame.line_kind() == FrameLineKind::MaybeText;
        if let Some(certain) = callchain[before..].iter().position(is_doubtful) {
            callchain.truncate(before + certain);
        }
        callchain.len() - before
    }

    /// Ends the open record, and skips any unknown lines after it.
    pub fn finish_record(&mut self) {
        if !self.unknown_lines.is_empty() {
            let lines = take(&mut self.unknown_lines);
            lines.skip(lines.count, &mut self.problems);
        }
        self.close();
    }

    /// Notes a cut, if the text of a recording ends before line `number` in the middle of a call chain.
    ///
    /// That the empty line after the chain is missing does not show it, since editors and shells
    /// drop that line. Nor does a header that names a later sample, since the text may have been
    /// filtered. So there must be both a missing empty line, and a sign that more was to come.
    pub fn check_end(&mut self, number: u64) {
        let (last, previous) = (&self.open, &self.done);
        if last.kind != PendingKind::Sample || last.has_ended || !self.seen.ends_chains {
            return;
        }
        let Some(outermost) = last.callchain.last() else {
            // Another event may have been recorded without call chains.
            let needs_chain = last.event() == previous.event() && !previous.callchain.is_empty();
            if needs_chain && last.ip.is_none() {
                self.problems.cut_at.get_or_insert(number);
            }
            return;
        };
        let is_it = |frame: &RawFrame| frame.address == outermost.address;
        let had_caller =
            previous.callchain.iter().any(is_it) && !previous.callchain.last().is_some_and(is_it);
        let times = last.fields.sample_id.time.zip(self.seen.last_sample_time);
        if times.map_or(had_caller, |(time, stated)| time < stated) {
            self.problems.cut_at.get_or_insert(number);
        }
    }

    /// Whether a frame would simply be added to the open sample, which is nearly always so.
    fn expects_frames(&self) -> bool {
        self.seen.has_unambiguous_lines
            && self.open.kind == PendingKind::Sample
            && self.unknown_lines.is_empty()
            && !self.open.has_ended
            && (self.open.ip.is_none() || !self.open.callchain.is_empty())
    }

    fn close(&mut self) {
        let open = &mut self.open;
        // A last frame that alone has no dso was cut off, perhaps with a prompt after it.
        if let [.., caller, last] = open.callchain[..]
            && open.kind == PendingKind::Sample
            && caller.has_dso()
            && open.has_dso()
            && !(last.has_dso() || last.is_inlined() || open.is_too_deep)
        {
            self.problems.cut_at.get_or_insert(open.first_line + open.callchain.len() as u64);
            open.callchain.pop();
        }
        self.seen.has_dsos |= open.has_dso();
        if !open.callchain.is_empty() {
            self.seen.ends_chains = open.has_ended;
        }
        if open.kind == PendingKind::Sample {
            self.seen.has_samples = true;
            self.problems.count_sample(open);
        }
        (self.awaits_message, self.is_in_tracing_data) = (false, false);
        swap(&mut self.open, &mut self.done);
        self.open.kind = PendingKind::None;
    }

    /// perf prints the recorded command as it was, newlines included. Takes `line` if it is such a
    /// further line, and neither the next of the header nor a sample's.
    fn continues_command(&mut self, line: InputLine<'_>, token: &Token<RawFrame>) -> bool {
        let is_more = match token {
            Token::Record(_) => false,
            Token::Frame(frame) => frame.line_kind() == FrameLineKind::MaybeText,
            Token::Other(OtherLine::Comment) => !is_header_line(line.text),
            Token::Other(_) => true,
        };
        self.open.is_command = is_more && self.open.text.len() + line.text.len() < LINE_LIMIT;
        if self.open.is_command {
            self.open.text.push(b'\n');
            self.open.text.extend_from_slice(line.text);
        }
        self.open.is_command
    }

    /// Whether a line that has the form of a record's first line is one, given the earlier ones.
    fn is_readable(&self, line: InputLine<'_>, fields: &RecordLineSpans) -> bool {
        let (seen, has_event) = (&self.seen, !fields.event.is_empty());
        match fields.kind {
            RecordLineKind::Metric | RecordLineKind::DeferredChain => true,
            RecordLineKind::SideBand => side_band(fields.payload.get(line.text)).is_some(),
            RecordLineKind::Sample if !fields.is_unambiguous() => {
                !seen.has_unambiguous_lines || (has_event && !seen.has_times)
            }
            // Among samples that have their ids and their event, one without them is damaged.
            RecordLineKind::Sample if seen.has_pids && fields.sample_id.tid.is_none() => false,
            RecordLineKind::Sample => {
                has_event || fields.payload.is_empty() || !seen.has_event_names
            }
        }
    }

    /// Ends the open record, and begins the one whose first line this is.
    fn begin_record(&mut self, line: InputLine<'_>, fields: &RecordLineSpans) {
        if fields.is_unambiguous() && !replace(&mut self.seen.has_unambiguous_lines, true) {
            self.retract_first_sample();
        }
        if fields.kind == RecordLineKind::DeferredChain {
            self.problems.deferred_chains.add(1, line.number);
        }
        self.seen.has_times |= fields.sample_id.time.is_some();
        self.seen.has_pids |= fields.sample_id.pid.is_some();
        self.seen.has_event_names |= !fields.event.is_empty();
        self.finish_record();
        self.open.begin(fields.kind.into(), line, fields);
    }

    /// The input began in the middle of a call chain. Counts those frames as skipped lines, not as
    /// a sample.
    fn retract_first_sample(&mut self) {
        if self.open.kind == PendingKind::Sample && !self.seen.has_samples {
            let lines = self.open.callchain.len().max(1) as u64;
            self.problems.skip(lines, self.open.first_line, &self.open.text);
            self.open.kind = PendingKind::None;
        }
    }

    fn frame(&mut self, line: InputLine<'_>, frame: RawFrame) -> bool {
        if frame.line_kind() == FrameLineKind::MaybeText && !self.expects_bare_frame() {
            return self.other_line(line, other_line(line.text));
        }
        if !self.unknown_lines.is_empty() {
            self.explain_unknown_lines();
        }
        if !self.seen.has_unambiguous_lines {
            // With `-F ip,sym` there are no record lines at all.
            let is_sample = frame.line_kind() == FrameLineKind::IpOnly;
            if is_sample || !self.open.takes_frames() || self.open.has_ended {
                // perf indents these. A list of symbols, as from `nm`, does not.
                if !line.text.first().is_some_and(u8::is_ascii_whitespace) {
                    self.problems.skip(1, line.number, line.text);
                    return false;
                }
                self.close();
                self.open.begin(PendingKind::Sample, line, &RecordLineSpans::default());
            }
            if is_sample {
                self.open.ip = Some(frame);
                return true;
            }
        } else if !self.open.takes_frames() {
            self.problems.skip(1, line.number, line.text);
            return false;
        }
        if self.open.callchain.is_empty() {
            self.take_ip_for_data_address();
        }
        if self.open.callchain.len() < STACK_LIMIT {
            self.open.callchain.push(frame);
        } else if !replace(&mut self.open.is_too_deep, true) {
            self.problems.deep_stacks.add(1, line.number);
        }
        self.open.has_ended = false;
        true
    }

    /// Whether `401136 main` would be a frame here rather than prose.
    fn expects_bare_frame(&self) -> bool {
        self.open.kind == PendingKind::Sample
            && !self.open.has_ended
            && self.open.ip.is_none()
            && self.open.callchain.last().is_none_or(|frame| !frame.has_dso())
            && !self.open.payload_may_go_on()
    }

    /// Above a call chain, the location on the sample's line is the `addr` field.
    fn take_ip_for_data_address(&mut self) {
        let PendingRecord { ip, fields, text, .. } = &mut *self.open;
        if ip.take().is_some()
            && fields.payload.is_empty()
            && !fields.event.is_empty()
            && fields.branch.is_none()
        {
            let address = text.get(fields.event.end as usize + 1..).unwrap_or_default();
            fields.payload = Span::of(address.trim_ascii(), text);
        }
    }

    /// A frame has followed some unknown lines. They were either the rest of a payload, or they end
    /// in the first line of a sample, or they are skipped.
    fn explain_unknown_lines(&mut self) {
        let lines = take(&mut self.unknown_lines);
        let last = lines.last();
        let is_damaged_record = resembles_record_line(last.text);
        if self.open.ends_in_payload() && !is_damaged_record {
            return self.open.extend_payload(&lines.text);
        }
        let record =
            if self.seen.has_unambiguous_lines { None } else { bare_record_line(last.text) };
        lines.skip(lines.count - u64::from(record.is_some()), &mut self.problems);
        if let Some(record) = record {
            self.close();
            let fields = RecordLineSpans::new(&record, record.rest.trim_ascii(), last.text);
            self.open.begin(PendingKind::Sample, last, &fields);
        } else if self.seen.has_unambiguous_lines && (self.open.has_ended || is_damaged_record) {
            // The frames belong to a record line that could not be read.
            self.close();
        }
    }

    fn other_line(&mut self, line: InputLine<'_>, other: OtherLine) -> bool {
        // Where record lines can be as little as a number, only source code follows the empty line.
        let may_start_record =
            self.open.has_ended && !self.seen.has_unambiguous_lines && !line.text.starts_with(b"|");
        let is_in_sample = self.open.takes_frames() && !may_start_record;
        let is_in_chain = self.expects_frames() && !self.open.callchain.is_empty();
        match other {
            _ if other != OtherLine::PerfStderr && self.open.is_in_string() => {
                return self.more_payload(line);
            }
            _ if other != OtherLine::Blank
                && self.open.is_in_buffer()
                && !is_header_line(line.text) =>
            {
                return self.more_payload(line);
            }
            OtherLine::Blank => {
                self.open.has_ended = true;
                // This is a chain without frames, so the address on its line was `addr`, not `ip`.
                self.open.ip.take_if(|ip| ip.address == 0 && !ip.has_dso());
                return false;
            }
            OtherLine::PerfStderr | OtherLine::SplitByStderr => {
                self.awaits_message = line.text.trim_ascii_end().ends_with(b":");
                self.problems.perf_said(line.number, line.text);
            }
            OtherLine::Comment if self.open.payload_may_go_on() => return self.unknown_line(line),
            OtherLine::Comment
                if is_in_chain
                    && !resembles_record_line(line.text)
                    && !is_header_line(line.text) => {}
            OtherLine::Comment => self.comment(line),
            OtherLine::TraceError => self.begin_whole_line(PendingKind::TraceError, line),
            // A damaged first line of the next sample can end as a source line does, in `[120]`.
            OtherLine::SourceLine if self.open.has_ended && resembles_record_line(line.text) => {
                return self.unknown_line(line);
            }
            OtherLine::SourceLine if is_in_sample && self.open.frames_mut().next().is_some() => {
                self.source_line(line);
            }
            OtherLine::TracingData if is_in_sample => self.is_in_tracing_data = true,
            OtherLine::ExtraFields if is_in_sample && !self.is_in_tracing_data => {
                // They take the place of the empty line, which is all that ends such a sample.
                self.open.has_ended |= !self.seen.has_unambiguous_lines;
            }
            _ => return self.unknown_line(line),
        }
        true
    }

    /// Gives the latest frame its file and line, unless the line of that frame was skipped.
    fn source_line(&mut self, line: InputLine<'_>) {
        let PendingRecord { callchain, ip, is_too_deep, .. } = &mut *self.open;
        if let Some(frame) = callchain.last_mut().or(ip.as_mut())
            && let Some(SourceNote { source, inlined }) = source_note(line.text)
            && self.unknown_lines.is_empty()
            && !*is_too_deep
        {
            frame.mark_inlined_if(inlined);
            *frame = source.map_or(*frame, |source| self.symbols.with_source_line(*frame, source));
        }
    }

    fn comment(&mut self, line: InputLine<'_>) {
        if is_header_line(line.text) {
            self.check_end(line.number);
        }
        self.begin_whole_line(PendingKind::Comment, line);
        self.seen.last_sample_time = time_of_last_sample(line.text).or(self.seen.last_sample_time);
        match header_field(line.text) {
            Some(HeaderField::Command(_)) => self.open.is_command = true,
            // Another recording starts, which may have been printed with other fields.
            Some(HeaderField::CapturedOn(_)) => self.seen = SeenFields::default(),
            _ => {}
        }
    }

    /// Begins a record whose line has none of a sample's fields.
    fn begin_whole_line(&mut self, kind: PendingKind, line: InputLine<'_>) {
        self.finish_record();
        self.open.begin(kind, line, &RecordLineSpans::default());
    }

    fn unknown_line(&mut self, line: InputLine<'_>) -> bool {
        if take(&mut self.awaits_message) {
            self.problems.perf_said(line.number, line.text);
            return true;
        }
        if self.is_in_tracing_data && !self.open.has_ended {
            return self.more_payload(InputLine { text: line.text.trim_ascii(), ..line });
        }
        // Some `PERF_RECORD_…` lines go on in indented ones.
        if self.open.kind == PendingKind::SideBand
            && line.text.first().is_some_and(u8::is_ascii_whitespace)
            && !resembles_record_line(line.text)
        {
            return true;
        }
        let is_payload = self.open.is_in_string()
            || (self.open.payload_may_go_on() && continues_payload(line.text));
        if self.unknown_lines.is_empty() && is_payload {
            return self.more_payload(line);
        }
        if self.unknown_lines.is_empty() && self.open.frames_mut().next().is_none() {
            self.open.frame_prefix = frame_prefix(line.text);
        }
        self.unknown_lines.push(line);
        false
    }

    fn more_payload(&mut self, line: InputLine<'_>) -> bool {
        if self.open.text.len() + line.text.len() >= LINE_LIMIT {
            self.problems.long_lines.add(1, line.number);
            return false;
        }
        // Without a call chain, the location follows the payload's last line.
        let after = after_event(self.open.event(), line.text);
        match after.ip.and_then(location).filter(|ip| !ip.dso.is_empty()) {
            Some(ip) => {
                self.open.extend_payload(after.payload);
                self.open.ip = Some(self.symbols.raw_frame(ip, FrameLineKind::Callchain));
            }
            None => self.open.extend_payload(line.text),
        }
        true
    }
}

/// A run of lines that mean nothing by themselves, held until a later line shows what they were.
///
/// If frames follow, the lines may be the end of a payload, or the last may
/// be a record line without time and event. Otherwise they are skipped.
#[derive(Default)]
struct UnknownLines {
    count: u64,
    first_line: u64,
    /// The lines, joined by newlines. Past [`LINE_LIMIT`], each replaces the one before.
    text: Vec<u8>,
    last_start: usize,
}

impl UnknownLines {
    fn is_empty(&self) -> bool {
        self.count == 0
    }

    fn push(&mut self, line: InputLine<'_>) {
        if self.is_empty() {
            self.first_line = line.number;
        } else if self.text.len() > LINE_LIMIT {
            self.text.truncate(self.last_start);
        } else {
            self.text.push(b'\n');
        }
        self.count += 1;
        self.last_start = self.text.len();
        self.text.extend_from_slice(line.text);
    }

    fn last(&self) -> InputLine<'_> {
        InputLine { number: self.first_line + self.count - 1, text: &self.text[self.last_start..] }
    }

    /// Reports the first `count` lines as skipped.
    fn skip(&self, count: u64, problems: &mut Problems) {
        if count > 0 {
            let first = self.text.split(|&byte| byte == b'\n').next().unwrap_or_default();
            problems.skip(count, self.first_line, first);
        }
    }
}
