//! Joins lines into records.
//!
//! Empty lines are no dependable terminator, so a record ends where the next one starts. Every
//! line either becomes part of a record or is counted in [`Problems`].

use super::entry::{Entry, Role, Text};
use super::grammar::aside::{Aside, aside};
use super::grammar::head::{HeadKind, bare_head, resembles_head};
use super::grammar::location::location;
use super::grammar::side_band::side_band;
use super::grammar::tail::tail;
use super::heads::{HeadLine, Located};
use super::lexer::{Span, Token};
use super::problems::Problems;
use crate::input::LINE_LIMIT;
use crate::record::{FrameLineKind, RawFrame, SymbolTable, continues};

/// The outer frames of a deeper stack are skipped.
pub const STACK_LIMIT: usize = 65_536;

/// Lines that mean nothing by themselves. Frames after them can show that they were a payload's
/// end or a head without time and event.
#[derive(Default)]
struct Strays {
    first_line: u64,
    count: u64,
    /// The lines, joined by newlines, as far as [`LINE_LIMIT`].
    text: Vec<u8>,
    last_start: usize,
}

#[derive(Default)]
pub struct Assembler {
    pub open: Box<Entry>,
    /// The record that the latest line ended.
    pub done: Box<Entry>,
    pub problems: Problems,
    pub names: SymbolTable,
    /// Bytes since the last line that was perf's.
    pub noise: usize,
    strays: Strays,
    /// Whether a head with a time, or with an id and an event, was met. From then on, lesser
    /// lines are not taken for heads.
    has_proper_heads: bool,
    has_times: bool,
    has_pids: bool,
    pub has_event_names: bool,
    pub has_dsos: bool,
    has_samples: bool,
    /// Whether the line above was `Warning:`, whose text can be anything.
    awaits_message: bool,
    in_tracing_data: bool,
}

impl Assembler {
    /// Whether a frame would simply be added to the open sample, which is nearly always so.
    pub fn expects_frames(&self) -> bool {
        self.has_proper_heads
            && self.open.role == Role::Sample
            && self.strays.count == 0
            && !self.open.ended
            && (self.open.location.is_none() || !self.open.frames.is_empty())
    }

    fn is_in_chain(&self) -> bool {
        self.expects_frames() && !self.open.frames.is_empty()
    }

    #[inline(always)]
    pub fn line(&mut self, number: u64, token: Token<RawFrame>, text: Text<'_>, block: &[u8]) {
        let noise = std::mem::take(&mut self.noise);
        let is_placed = match token {
            Token::Head(located) => self.head(number, located, text, block),
            Token::Frame(site) => self.frame(number, site, text, block),
            Token::Aside(aside) => self.aside(number, aside, text, block),
        };
        if !is_placed {
            self.noise = noise + text.bytes.len() + 1;
        }
    }

    /// Ends the open record.
    pub fn finish(&mut self) {
        self.report_strays();
        self.close();
    }

    fn close(&mut self) {
        // A last frame that alone has no dso was cut off, perhaps with a prompt after it.
        if let [.., caller, last] = self.open.frames[..]
            && self.open.role == Role::Sample
            && caller.has_dso
            && self.open.has_dso()
            && !(last.has_dso || last.inlined || self.open.is_too_deep)
        {
            self.open.frames.pop();
            self.problems.cut_at.get_or_insert(self.open.line + self.open.frames.len() as u64 + 1);
        }
        self.has_dsos = self.has_dsos || self.open.has_dso();
        self.has_samples |= self.open.role == Role::Sample;
        (self.awaits_message, self.in_tracing_data) = (false, false);
        std::mem::swap(&mut self.open, &mut self.done);
        self.open.role = Role::Vacant;
    }

    #[inline(always)]
    fn head(
        &mut self,
        number: u64,
        located: Located<RawFrame>,
        text: Text<'_>,
        block: &[u8],
    ) -> bool {
        let head = &located.head;
        let has_event = !head.event.is_empty();
        let is_proper =
            head.sample_id.time.is_some() || (head.sample_id.tid.is_some() && has_event);
        let is_readable = match head.kind {
            HeadKind::Metric => return true,
            HeadKind::SideBand => side_band(head.payload.get(text.bytes)).is_some(),
            HeadKind::DeferredChain => true,
            HeadKind::Sample if !is_proper => {
                !self.has_proper_heads || (has_event && !self.has_times)
            }
            // Among samples that have their ids and their event, this is one that was damaged.
            HeadKind::Sample if self.has_pids && head.sample_id.tid.is_none() => false,
            HeadKind::Sample => has_event || head.payload.is_empty() || !self.has_event_names,
        };
        if !is_readable {
            return self.unknown(number, text.bytes, block);
        }
        if is_proper && !self.has_proper_heads {
            self.has_proper_heads = true;
            self.retract_first_sample(block);
        }
        if head.kind == HeadKind::DeferredChain {
            self.problems.deferred_chains.add(1, number);
        }
        self.has_times |= head.sample_id.time.is_some();
        self.has_pids |= head.sample_id.pid.is_some();
        self.has_event_names |= has_event;
        self.report_strays();
        self.close();
        self.open.begin(Role::of(head.kind), number, text, located);
        true
    }

    /// What looked like a sample without a head was the end of one whose start is cut off.
    fn retract_first_sample(&mut self, block: &[u8]) {
        if self.open.role == Role::Sample && !self.has_samples {
            let lines = self.open.frames.len().max(1) as u64;
            self.problems.skip(lines, self.open.line, self.open.text(block));
            self.open.role = Role::Vacant;
        }
    }

    fn frame(&mut self, number: u64, site: RawFrame, text: Text<'_>, block: &[u8]) -> bool {
        if site.shape == FrameLineKind::MaybeText && !self.expects_bare_frame(block) {
            return self.aside(number, aside(text.bytes), text, block);
        }
        if self.strays.count > 0 {
            self.explain_strays(block);
        }
        let takes_frames = matches!(self.open.role, Role::Sample | Role::Ignored);
        if !self.has_proper_heads {
            // With `-F ip,sym` there are no heads at all.
            let is_alone = site.shape == FrameLineKind::IpOnly;
            if is_alone || !takes_frames || self.open.ended {
                self.close();
                let located = Located { location: is_alone.then_some(site), ..Located::default() };
                self.open.begin(Role::Sample, number, text, located);
                if is_alone {
                    return true;
                }
            }
        } else if !takes_frames {
            self.problems.skip(1, number, text.bytes);
            return false;
        }
        if self.open.frames.is_empty() {
            self.take_location_for_data_address(block);
        }
        if self.open.frames.len() < STACK_LIMIT {
            self.open.frames.push(site);
        } else if !std::mem::replace(&mut self.open.is_too_deep, true) {
            self.problems.deep_stacks.add(1, number);
        }
        self.open.ended = false;
        true
    }

    /// Whether `401136 main` would be a frame here rather than prose.
    fn expects_bare_frame(&mut self, block: &[u8]) -> bool {
        self.open.role == Role::Sample
            && !self.open.ended
            && self.open.location.is_none()
            && self.open.frames.last().is_none_or(|frame| !frame.has_dso)
            && !self.open.payload_may_go_on(block)
    }

    /// Above a call chain, a location on the sample's line is the `addr` field.
    fn take_location_for_data_address(&mut self, block: &[u8]) {
        if self.open.location.take().is_some() && self.open.head.payload.is_empty() {
            let line = self.open.text(block);
            let rest = line.get(self.open.head.event.end as usize + 1..).unwrap_or_default();
            let address = rest.trim_ascii();
            if !self.open.head.event.is_empty() && self.open.head.branch.is_none() {
                self.open.head.payload = Span::of(address, line);
            }
        }
    }

    /// Decides what the unknown lines above a frame were.
    fn explain_strays(&mut self, block: &[u8]) {
        let strays = std::mem::take(&mut self.strays);
        let last = &strays.text[strays.last_start..];
        if self.open.awaits_frames_after_payload(block) && !resembles_head(last) {
            return self.open.extend_payload(block, &strays.text);
        }
        let head = bare_head(last).filter(|_| !self.has_proper_heads);
        let unplaced = strays.count - u64::from(head.is_some());
        if unplaced > 0 {
            self.problems.skip(unplaced, strays.first_line, first_line(&strays.text));
        }
        if let Some(head) = head {
            self.close();
            let located = Located {
                head: HeadLine::new(&head, head.tail.trim_ascii(), last),
                ..Located::default()
            };
            let line = strays.first_line + strays.count - 1;
            self.open.begin(Role::Sample, line, Text { bytes: last, in_block: None }, located);
        } else if self.has_proper_heads && (self.open.ended || resembles_head(last)) {
            // The frames belong to a head that could not be read.
            self.close();
        }
    }

    fn aside(&mut self, number: u64, aside: Aside, text: Text<'_>, block: &[u8]) -> bool {
        let line = text.bytes;
        let is_sample = matches!(self.open.role, Role::Sample | Role::Ignored);
        match aside {
            _ if aside != Aside::Message && self.open.is_in_string(block) => {
                return self.more_payload(number, line, block);
            }
            Aside::Blank => {
                self.open.ended = true;
                // A chain without frames: the address on its line was `addr`, not `ip`.
                if let Some(site) = self.open.location
                    && site.address == 0
                    && !site.has_dso
                {
                    self.open.location = None;
                }
                return false;
            }
            Aside::Message | Aside::Torn => {
                self.awaits_message = line.trim_ascii_end().ends_with(b":");
                self.problems.perf_said(number, line);
            }
            Aside::Comment if self.open.payload_may_go_on(block) => {
                return self.unknown(number, line, block);
            }
            Aside::Comment if self.is_in_chain() && !resembles_head(line) => {}
            Aside::Comment | Aside::TraceError => {
                self.report_strays();
                self.close();
                let role = if aside == Aside::Comment { Role::Comment } else { Role::TraceError };
                self.open.begin(role, number, text, Located::default());
            }
            Aside::SourceLine { inlined }
                if is_sample && self.open.sites_mut().next().is_some() =>
            {
                if let Some(frame) = self.open.frames.last_mut().filter(|_| !self.open.is_too_deep)
                {
                    frame.inlined |= inlined;
                }
            }
            Aside::TracingData if is_sample => self.in_tracing_data = true,
            Aside::Trailer if is_sample && !self.in_tracing_data => {}
            _ => return self.unknown(number, line, block),
        }
        true
    }

    fn unknown(&mut self, number: u64, line: &[u8], block: &[u8]) -> bool {
        let is_indented = line.first().is_some_and(u8::is_ascii_whitespace);
        if std::mem::take(&mut self.awaits_message) {
            self.problems.perf_said(number, line);
            return true;
        }
        if self.in_tracing_data && !self.open.ended {
            return self.more_payload(number, line.trim_ascii(), block);
        }
        if self.open.role == Role::SideBand && is_indented && !resembles_head(line) {
            return true;
        }
        let is_payload = self.open.is_in_string(block)
            || (self.open.payload_may_go_on(block) && continues(line));
        if self.strays.count == 0 && is_payload {
            return self.more_payload(number, line, block);
        }
        let strays = &mut self.strays;
        if strays.count == 0 {
            strays.first_line = number;
        } else if strays.text.len() > LINE_LIMIT {
            strays.text.truncate(strays.last_start);
        } else {
            strays.text.push(b'\n');
        }
        strays.count += 1;
        strays.last_start = strays.text.len();
        strays.text.extend_from_slice(line);
        false
    }

    fn more_payload(&mut self, number: u64, line: &[u8], block: &[u8]) -> bool {
        if self.open.text(block).len() + line.len() >= LINE_LIMIT {
            self.problems.long_lines.add(1, number);
            return false;
        }
        // Without a call chain, the location follows the payload's last line.
        let split = tail(self.open.head.event.get(self.open.text(block)), line);
        let found = split.location.and_then(location).filter(|found| !found.dso.is_empty());
        self.open.extend_payload(block, if found.is_some() { split.payload } else { line });
        self.open.location = found
            .map(|found| self.names.raw_frame(found, FrameLineKind::Callchain))
            .or(self.open.location);
        true
    }

    fn report_strays(&mut self) {
        if self.strays.count > 0 {
            let Strays { first_line: line, count, text, .. } = std::mem::take(&mut self.strays);
            self.problems.skip(count, line, first_line(&text));
        }
    }
}

fn first_line(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == b'\n').next().unwrap_or_default()
}
