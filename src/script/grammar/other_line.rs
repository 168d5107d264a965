//! Lines that are neither a record's first line nor a frame.

use super::after_event::last_address;
use super::extra_fields::is_extra_fields;
use super::location::frame;
use super::source_line::source_note;
use super::stderr::is_message;
use crate::record::FrameLineKind;
use crate::scan::{is_hex, span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtherLine {
    Blank,
    /// Starts with `#`; `--header` prints these.
    Comment,
    /// perf's standard error, mixed in by `2>&1` or `ssh -t`.
    PerfStderr,
    /// The start of a line, broken off by a message. The rest follows the message.
    SplitByStderr,
    /// The file and line of the frame above, with `-F +srcline`.
    SourceLine,
    /// Registers, branch stacks, source code and other detail of the sample above.
    ExtraFields,
    /// simpleperf's heading over a tracepoint's fields.
    TracingData,
    /// The decoder of a hardware trace lost its way.
    TraceError,
    Unknown,
}

/// Whether `line` is a comment even if it looks like a sample. Any other line that starts with `#`
/// could be the sample of a thread whose name does.
pub fn is_certain_comment(line: &[u8]) -> bool {
    line.starts_with(b"# cmdline :") || line.starts_with(b"# event :")
}

/// How many bytes stand in front, if `line` is a frame with a prefix, such as a log's time.
pub fn frame_prefix(line: &[u8]) -> Option<usize> {
    let starts_frame =
        |&at: &usize| matches!(frame(&line[at..]), Some((_, FrameLineKind::Callchain)));
    // Some logs turn the TAB into spaces. The address still has its 16 columns, after one of them.
    let by_columns = last_address(line).map(|at| at + span(&line[at..], is_hex).0.len() - 17);
    let length = by_columns.or_else(|| memchr::memrchr(b'\t', line).filter(starts_frame))?;
    if line[..length].trim_ascii().is_empty() { None } else { Some(length) }
}

pub fn other_line(line: &[u8]) -> OtherLine {
    let text = line.trim_ascii();
    if text.is_empty() {
        OtherLine::Blank
    } else if text.starts_with(b"#") {
        OtherLine::Comment
    } else if text.starts_with(b"instruction trace error") {
        OtherLine::TraceError
    } else if text == b"tracing data:" {
        OtherLine::TracingData
    } else if source_note(line).is_some() {
        OtherLine::SourceLine
    } else if is_message(text) {
        OtherLine::PerfStderr
    } else if is_extra_fields(line) {
        OtherLine::ExtraFields
    } else {
        OtherLine::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_kinds_apart() {
        for (line, expected) in [
            ("  bits.h:14 (inlined)", OtherLine::SourceLine),
            ("  [kernel.kallsyms][ffffffff81792fc7]", OtherLine::SourceLine),
            ("??:0", OtherLine::SourceLine),
            ("  a.c:3 ABI:2    AX:0x1", OtherLine::SourceLine),
            (" ABI:2    AX:0x34143cc24  ilen: 2 insn: 7e dc", OtherLine::ExtraFields),
            ("solve+0x28/split+0x0/P/-/-/3/CALL/- ", OtherLine::ExtraFields),
            ("|9        return n;", OtherLine::ExtraFields),
            ("\t0000000000401136\tinsn: 55", OtherLine::ExtraFields),
            (" =>           401300 solve+0x0 (/a)", OtherLine::ExtraFields),
            (
                "  [syscalls:sys_enter_write] function __print_dynamic_array not defined",
                OtherLine::PerfStderr,
            ),
            ("Last login: Fri Dec 25 05:55", OtherLine::Unknown),
        ] {
            assert_eq!(other_line(line.as_bytes()), expected, "{line}");
        }
    }
}
