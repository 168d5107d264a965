//! [`parse_line`]: the grammar of one line, offered to the library's users.

use std::fmt;

use super::grammar::header::header_field;
use super::grammar::other_line::{OtherLine, other_line};
use super::grammar::record_line::RecordLineKind;
use super::grammar::side_band::{side_band, trace_error};
use super::grammar::source_line::{SourceNote, source_note};
use super::lex::token::{LexedRecordLine, Locations, Token, token, trim_line};
use crate::input::LINE_LIMIT;
use crate::record::{
    Branch, Frame, FrameLineKind, HeaderField, Location, SampleId, SideBand, Value, payload_field,
    payload_fields,
};
use crate::text::lossy;

/// What one line of `perf script` text is. All names are slices of that line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Line<'a> {
    /// The first line of a sample. The frames of its call chain follow, if it has one.
    Sample(SampleLine<'a>),
    /// A frame of the sample above. Its `file` and `line` are `None`, because perf prints them on
    /// the next line.
    Frame(Frame<'a>),
    /// Where in the source the frame above is, as `-F +srcline` prints it.
    #[non_exhaustive]
    Source {
        /// `None` if perf found no debug information.
        file: Option<&'a [u8]>,
        /// Counted from 1.
        line: Option<u32>,
        /// Whether the frame above was inlined. With `+srcline`, perf moves that mark here.
        inlined: bool,
    },
    /// A record that is not a sample, such as `PERF_RECORD_FORK`.
    #[non_exhaustive]
    SideBand {
        /// The name of the thread that was running.
        comm: &'a [u8],
        /// That thread's ids, the CPU and the time.
        sample_id: SampleId,
        /// What happened.
        what: SideBand<'a>,
    },
    /// A line that starts with `#`, as those of `perf script --header` do.
    #[non_exhaustive]
    Header {
        /// What follows the `#`, such as `perf version : 6.1.187`.
        text: &'a [u8],
        /// What it says, if it is one of the facts that this crate reads.
        field: Option<HeaderField<'a>>,
    },
    /// More about the sample above, which is not parsed: registers, a branch stack, instructions
    /// or source code.
    ExtraFields,
    /// A message from perf's standard error, or a line that such a message has broken.
    PerfMessage,
    /// Nothing but white space. perf prints such a line after each call chain.
    Blank,
    /// Anything else.
    Unknown,
}

/// The first line of a sample. A field that perf did not print is `None` or empty.
///
/// ```text
/// Web Content 310/312 [003] 737.894333: 1001001 cpu-clock:u:  55af407d528e face+0x29 (/opt/spin)
/// comm        pid tid  cpu  time        period  event         frame
/// ```
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct SampleLine<'a> {
    /// The thread's name.
    pub comm: &'a [u8],
    /// The process id.
    pub pid: Option<i32>,
    /// The thread id. A lone number is taken for this.
    pub tid: Option<i32>,
    /// The CPU that the sample was taken on.
    pub cpu: Option<u32>,
    /// Nanoseconds on perf's clock.
    pub time_ns: Option<u64>,
    /// How many events the sample stands for; nanoseconds for the clock events.
    pub period: Option<u64>,
    /// The event's name with its modifiers, such as `cycles:u`.
    pub event: &'a [u8],
    /// The free text of a tracepoint or probe.
    pub payload: &'a [u8],
    /// The location on this line. Without a call chain, it is where the sample was taken. Above a
    /// call chain, it is the data address of `-F +addr`.
    pub frame: Option<Frame<'a>>,
    /// For a sample of a hardware trace, the kind of branch and the place that it led to.
    pub branch: Option<(Branch, Frame<'a>)>,
}

impl<'a> SampleLine<'a> {
    /// The payload split into keys and values, as by [`Sample::fields`](crate::Sample::fields).
    pub fn fields(&self) -> Vec<(String, Value<'a>)> {
        payload_fields(self.event, self.payload)
    }

    /// The first of [`Self::fields`] that has this key. It allocates nothing.
    pub fn field(&self, key: &str) -> Option<Value<'a>> {
        payload_field(self.event, self.payload, key)
    }
}

impl fmt::Debug for SampleLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SampleLine")
            .field("comm", &lossy(self.comm))
            .field("pid", &self.pid)
            .field("tid", &self.tid)
            .field("cpu", &self.cpu)
            .field("time_ns", &self.time_ns)
            .field("period", &self.period)
            .field("event", &lossy(self.event))
            .field("payload", &lossy(self.payload))
            .field("frame", &self.frame)
            .field("branch", &self.branch)
            .finish()
    }
}

/// Parses one line of `perf script` text, with or without its line end. It allocates nothing, and
/// it cannot fail: a line that perf did not print is [`Line::Unknown`].
///
/// This is the grammar that [`Reader`](crate::Reader) uses. The reader also looks at neighbouring
/// lines, so only the reader can join a payload that spans lines, mend a line that a warning of
/// perf's broke, or tell that `401136 main` without an indent is a frame and `add more` is not.
///
/// ```
/// use perf_gecko::{Line, Value, parse_line};
///
/// let line = b"cat 310/310 [001] 7.000001: syscalls:sys_enter_read: fd: 0x3, count: 0x340";
/// let Line::Sample(sample) = parse_line(line) else { panic!("not a sample") };
/// assert_eq!((sample.comm, sample.cpu), (&b"cat"[..], Some(1)));
/// assert_eq!(sample.field("count"), Some(Value::Hex(0x340)));
///
/// let line = b"\t    55af407d532d Tree::descend(int) const+0x63 (/opt/my app)\n";
/// let Line::Frame(frame) = parse_line(line) else { panic!("not a frame") };
/// assert_eq!(frame.symbol, Some(&b"Tree::descend(int) const"[..]));
/// assert_eq!((frame.offset, frame.dso), (Some(0x63), Some(&b"/opt/my app"[..])));
/// ```
pub fn parse_line(line: &[u8]) -> Line<'_> {
    // Like the reader, this ignores the end of an overlong line.
    let raw = &line[..line.len().min(LINE_LIMIT)];
    let text = trim_line(raw);
    match token(raw, &mut BorrowedLocations) {
        Token::Record(lexed) => from_record_line(lexed.map(to_frame), text),
        Token::Frame((_, FrameLineKind::MaybeText)) => from_other_line(other_line(text), text),
        Token::Frame(location) => Line::Frame(to_frame(location)),
        Token::Other(other) => from_other_line(other, text),
    }
}

/// Stores nothing, and hands each location back as slices of its line.
struct BorrowedLocations;

impl<'a> Locations<'a> for BorrowedLocations {
    type Handle = (Location<'a>, FrameLineKind);

    fn handle(
        &mut self,
        _: &'a [u8],
        parse: impl FnOnce() -> Option<Self::Handle>,
    ) -> Option<Self::Handle> {
        parse()
    }
}

fn to_frame((location, _): (Location<'_>, FrameLineKind)) -> Frame<'_> {
    Frame::new(location, None)
}

fn from_record_line<'a>(lexed: LexedRecordLine<Frame<'a>>, text: &'a [u8]) -> Line<'a> {
    let LexedRecordLine { fields, ip, target } = lexed;
    let (comm, payload) = (fields.comm.get(text), fields.payload.get(text));
    let sample_id = fields.known_sample_id();
    match fields.kind {
        RecordLineKind::Sample => Line::Sample(SampleLine {
            comm,
            pid: sample_id.pid,
            tid: sample_id.tid,
            cpu: sample_id.cpu,
            time_ns: sample_id.time,
            period: fields.period,
            event: fields.event.get(text),
            payload,
            frame: ip,
            branch: fields.branch.zip(target),
        }),
        RecordLineKind::SideBand => match side_band(payload) {
            Some(what) => Line::SideBand { comm, sample_id, what },
            None => Line::Unknown,
        },
        RecordLineKind::DeferredChain => Line::SideBand { comm, sample_id, what: SideBand::Other },
        RecordLineKind::Metric => Line::ExtraFields,
    }
}

fn from_other_line(other: OtherLine, text: &[u8]) -> Line<'_> {
    match other {
        OtherLine::Blank => Line::Blank,
        OtherLine::Comment => {
            let comment = text.trim_ascii_start().strip_prefix(b"#").unwrap_or(text);
            Line::Header { text: comment.trim_ascii(), field: header_field(text) }
        }
        OtherLine::SourceLine => match source_note(text) {
            Some(SourceNote { source, inlined }) => Line::Source {
                file: source.map(|source| source.file),
                line: source.and_then(|source| source.line),
                inlined,
            },
            None => Line::Unknown,
        },
        OtherLine::TraceError => {
            let (sample_id, message) = trace_error(text);
            Line::SideBand { comm: b"", sample_id, what: SideBand::TraceError { message } }
        }
        OtherLine::ExtraFields | OtherLine::TracingData => Line::ExtraFields,
        OtherLine::PerfStderr | OtherLine::SplitByStderr => Line::PerfMessage,
        OtherLine::Unknown => Line::Unknown,
    }
}
