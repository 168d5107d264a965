//! Lines that are neither a record's head nor a frame.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{digit1, one_of};

use crate::scan::{Parsed, find, is_hex, is_word, rfind, rspan, span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aside {
    Blank,
    /// Starts with `#`; `--header` prints these.
    Comment,
    /// perf's standard error, mixed in by `2>&1` or `ssh -t`.
    Message,
    /// The start of a line, broken off by a message. The rest follows the message.
    Torn,
    /// `-F +srcline`, which takes over the `(inlined)` of the frame above.
    SourceLine {
        inlined: bool,
    },
    /// Registers, branch stacks, source code and other detail of the sample above.
    Trailer,
    /// simpleperf's heading over a tracepoint's fields.
    TracingData,
    /// The decoder of a hardware trace lost its way.
    TraceError,
    Unknown,
}

const MESSAGE_STARTS: [&str; 22] = [
    "Warning:",
    "WARNING:",
    "Error:",
    "Processed ",
    "Check IO/CPU overload",
    "[ perf record: ",
    "libtraceevent:",
    "libbpf:",
    "failed to open ",
    "Failed to open ",
    "failed to process ",
    "failed to read ",
    "incompatible file format",
    "Invalid field requested",
    "Samples for '",
    "No kallsyms or vmlinux",
    "no symbols found in ",
    "Kernel address maps ",
    "Check /proc/sys/kernel/kptr_restrict",
    "As no suitable kallsyms",
    "can't be resolved.",
    "Samples in kernel modules ",
];

const MESSAGE_PARTS: [&str; 7] = [
    " out of order events recorded",
    ": could not read first record",
    ", continuing without symbols",
    " with build id ",
    " not owned by current user",
    " instruction trace errors",
    "] function __",
];

/// A comm can start with `#`, and these two lines can hold what looks like a sample.
pub fn is_certain_comment(line: &[u8]) -> bool {
    line.starts_with(b"# cmdline :") || line.starts_with(b"# event :")
}

/// Where a message starts that landed inside another line: perf buffers its output, but not its
/// standard error.
pub fn tear(line: &[u8]) -> Option<usize> {
    let start_of = |start: &[u8], end: &[u8]| line.ends_with(end).then(|| rfind(line, start))?;
    let at = match line.last()? {
        // After `=` or a quote, it is a payload's value.
        b':' => start_of(b"Warning:", b"Warning:")
            .filter(|&at| !matches!(line[..at], [.., b'=' | b'"']))?,
        b']' => rfind(line, b"[ perf record: ")?,
        b's' => start_of(b"Failed to open ", b" without symbols")?,
        b'd' => start_of(b"addr2line ", b" first record")?,
        _ => return None,
    };
    (at > 0).then_some(at)
}

/// Whether a line ends as one of perf's messages does, whatever it starts like.
pub fn ends_in_message(line: &[u8]) -> bool {
    line.ends_with(b" without symbols") || line.ends_with(b": could not read first record")
}

/// Whether one of perf's messages has landed in a line.
#[inline]
pub fn is_disturbed(line: &[u8]) -> bool {
    tear(line).is_some() || ends_in_message(line)
}

pub fn aside(line: &[u8]) -> Aside {
    let text = line.trim_ascii();
    if text.is_empty() {
        Aside::Blank
    } else if text.starts_with(b"#") {
        Aside::Comment
    } else if text.starts_with(b"instruction trace error") {
        Aside::TraceError
    } else if text == b"tracing data:" {
        Aside::TracingData
    } else if let Some(inlined) = source_line(line) {
        Aside::SourceLine { inlined }
    } else if is_message(text) {
        Aside::Message
    } else if is_trailer(line) {
        Aside::Trailer
    } else {
        Aside::Unknown
    }
}

fn is_message(text: &[u8]) -> bool {
    MESSAGE_STARTS.iter().any(|start| text.starts_with(start.as_bytes()))
        || MESSAGE_PARTS.iter().any(|part| find(text, part.as_bytes()).is_some())
}

/// `file.c:170`, `??:0` or `libc.so.6[a58e4]`; gives whether it is marked as inlined.
fn source_line(line: &[u8]) -> Option<bool> {
    let text = line[..trailer_start(line).unwrap_or(line.len())].trim_ascii();
    let (text, inlined) =
        text.strip_suffix(b" (inlined)").map_or((text, false), |text| (text, true));
    let text = &text[..rfind(text, b" (discriminator ").unwrap_or(text.len())];
    let has_place = match text.strip_suffix(b"]") {
        Some(start) => matches!(rspan(start, is_hex), ([.., b'['], [_, ..])),
        None => matches!(rspan(text, |c| c.is_ascii_digit() || c == b'?'), ([.., b':'], [_, ..])),
    };
    // A trimmed line must be one word, or any prose that ends in a time of day would do.
    let is_path = !text.contains(&b' ') || line.starts_with(b"  ");
    (has_place && is_path).then_some(inlined)
}

/// Where the fields start that perf prints after a location.
pub fn trailer_start(text: &[u8]) -> Option<usize> {
    const LABELS: [&[u8]; 4] = [b"ABI", b"ilen", b"insn", b"IPC"];
    let labelled = memchr::memchr_iter(b':', text).find_map(|colon| {
        let before = LABELS.iter().find_map(|label| text[..colon].strip_suffix(*label))?;
        let stands_alone = before.last().is_none_or(u8::is_ascii_whitespace);
        (stands_alone && text.get(colon + 1) != Some(&b':')).then_some(before.len())
    });
    let branches = branch_entry(text).map(|at| {
        let fields = &text[..at];
        // Entries by symbol follow the dso with no space; entries by address start with ` 0x`.
        let after_dso = || find(fields, b")").map(|close| close + 1);
        let word = || fields.iter().rposition(|&byte| byte == b' ').unwrap_or(0);
        find(fields, b" 0x").or_else(after_dso).unwrap_or_else(word)
    });
    labelled.into_iter().chain(branches).min()
}

/// The `/P/-/-/3` of the first entry of a branch stack.
fn branch_entry(text: &[u8]) -> Option<usize> {
    let prediction = || alt((tag("PN"), tag("MN"), tag("P"), tag("M"), tag("-")));
    memchr::memchr_iter(b'/', text).find(|&at| {
        let flags = (tag("/"), one_of("X-"), tag("/"), one_of("A-"), tag("/"));
        let parsed: Parsed<'_, _> = (prediction(), flags, digit1).parse(&text[at + 1..]);
        parsed.is_ok()
    })
}

fn is_trailer(line: &[u8]) -> bool {
    const STARTS: [&[u8]; 4] = [b"=> ", b"BPF output:", b"BPF string:", b"... not reaching sample"];
    let text = line.trim_ascii();
    let is_source_code = text.strip_prefix(b"|").is_some_and(|rest| digit1::<_, ()>(rest).is_ok());
    // `brstackinsn` prints `symbol+12:` and `address TAB instruction`; BPF output `0010: 48 69`.
    let (address, after) = span(text, is_hex);
    let is_instruction = address.len() == 16 && after.starts_with(b"\t");
    let is_label = line.starts_with(b"\t") && text.ends_with(b":") && !text.contains(&b' ');
    let is_dump = address.len() == 4 && after.starts_with(b": ") && line.starts_with(b" ");
    let is_registers = text.starts_with(b"ABI:") || is_register(text);
    is_source_code
        || is_instruction
        || is_label
        || is_dump
        || is_memory(line)
        || is_registers
        || STARTS.iter().any(|start| text.starts_with(start))
        || trailer_start(text).is_some_and(|at| at == 0 || branch_entry(text).is_some())
}

/// A physical address and page sizes: `        1a2b3c4d 4K 2M`.
pub fn is_memory(line: &[u8]) -> bool {
    let is_figure =
        |word| matches!(span(word, is_hex), (_, b"" | b"K" | b"M" | b"G") | (b"", b"N/A"));
    line.starts_with(b" ") && line.split(|&byte| byte == b' ').all(is_figure)
}

/// `AX:0x34143cc24`, which old perf prints without `ABI:`.
fn is_register(text: &[u8]) -> bool {
    matches!(span(text, is_word), ([_, ..], [b':', b'0', b'x', ..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_kinds_apart() {
        for (line, expected) in [
            ("  bits.h:14 (inlined)", Aside::SourceLine { inlined: true }),
            ("  [kernel.kallsyms][ffffffff81792fc7]", Aside::SourceLine { inlined: false }),
            ("??:0", Aside::SourceLine { inlined: false }),
            ("  a.c:3 ABI:2    AX:0x1", Aside::SourceLine { inlined: false }),
            (" ABI:2    AX:0x34143cc24  ilen: 2 insn: 7e dc", Aside::Trailer),
            ("solve+0x28/split+0x0/P/-/-/3/CALL/- ", Aside::Trailer),
            ("|9        return n;", Aside::Trailer),
            ("\t0000000000401136\tinsn: 55", Aside::Trailer),
            (" =>           401300 solve+0x0 (/a)", Aside::Trailer),
            (
                "  [syscalls:sys_enter_write] function __print_dynamic_array not defined",
                Aside::Message,
            ),
            ("Last login: Fri Dec 25 05:55", Aside::Unknown),
        ] {
            assert_eq!(aside(line.as_bytes()), expected, "{line}");
        }
    }
}
