//! perf's standard error, mixed into the text by `2>&1` or `ssh -t`.

use std::ops::Range;

use crate::scan::{find, rfind};

/// How the lines of perf's messages start.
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

/// Words from inside the messages that start with a number or a path.
const MESSAGE_PARTS: [&str; 6] = [
    " out of order events recorded",
    ", continuing without symbols",
    " with build id ",
    " not owned by current user",
    " instruction trace errors",
    "] function __",
];

/// What follows `addr2line DSO` or `cmd__addr2line DSO`.
const ADDR2LINE_ENDS: [&str; 6] = [
    ": could not read first record",
    ": could not read sentinel record",
    ": could not read delimiter record",
    ": could not send request",
    ": addr2line_subprocess_init failed",
    ": addr2line configuration failed",
];

/// perf prints no newline after this one.
const UNENDED: &[u8] = b": unexpected record instead of sentinel";

/// How the other messages about source lines start, those of binutils included.
const ADDR2LINE_STARTS: [&str; 9] = [
    "could not start addr2line (",
    "failed to allocate memory for addr2line",
    "addr2line_init failed for ",
    "addr2line: DWARF error",
    "addr2line: Dwarf Error",
    "addr2line: '/",
    "BFD: DWARF error",
    "BFD: Dwarf Error",
    "BFD: /",
];

/// Finds a message of perf's that may have landed in the middle of `line`. That happens because perf
/// buffers its standard output, but not its standard error.
pub fn find_message(line: &[u8]) -> Option<Range<usize>> {
    let start_of =
        |start: &[u8], end: &[u8]| if line.ends_with(end) { rfind(line, start) } else { None };
    let start = match line.last()? {
        b':' => start_of(b"Warning:", b"Warning:"),
        b']' => rfind(line, b"[ perf record: "),
        b's' => start_of(b"Failed to open ", b", continuing without symbols").or_else(|| {
            // It starts with a path, which cannot be told from what stands before it.
            start_of(b" with build id ", b" not found, continuing without symbols").map(|_| 0)
        }),
        b'?' => start_of(b"no symbols found in ", b", maybe install a debug package?"),
        _ => None,
    };
    let message = start.map(|start| start..line.len()).or_else(|| addr2line_message(line))?;
    // After `=` or a quote, it is a payload's value.
    if matches!(line[..message.start], [.., b'=' | b'"']) { None } else { Some(message) }
}

fn addr2line_message(line: &[u8]) -> Option<Range<usize>> {
    if !may_mention_addr2line(line) {
        return None;
    }
    let end = find(line, UNENDED).map(|at| (at, at + UNENDED.len())).or_else(|| {
        let start = ADDR2LINE_ENDS.iter().find_map(|end| line.strip_suffix(end.as_bytes()))?;
        Some((start.len(), line.len()))
    });
    if let Some((words, end)) = end {
        let before = &line[..words];
        let at = rfind(before, b"addr2line ").or_else(|| rfind(before, b"addr2line"))?;
        return Some(before[..at].strip_suffix(b"cmd__").map_or(at, <[u8]>::len)..end);
    }
    let start = ADDR2LINE_STARTS.iter().find_map(|start| find(line, start.as_bytes()))?;
    Some(start..line.len())
}

/// Whether `line` has the `2l` of `addr2line` or the `FD` of `BFD`. This is asked of every record's
/// line, so it is written without branches, which lets the compiler test many places at once.
fn may_mention_addr2line(line: &[u8]) -> bool {
    const WIDTH: usize = 32;
    let has_sign = |text: &[u8]| {
        let is_sign = |(&one, &next): (&u8, &u8)| {
            ((one == b'2') & (next == b'l')) | ((one == b'F') & (next == b'D'))
        };
        let pairs = text.iter().zip(text.get(1..).unwrap_or_default());
        pairs.fold(0, |found, pair| found | u8::from(is_sign(pair))) != 0
    };
    // All pieces have one length and the last ones overlap, so no bytes are left to test singly.
    let Some(last) = line.len().checked_sub(WIDTH + 1) else { return has_sign(line) };
    let has_sign_from = |start: usize| has_sign(&line[start..][..WIDTH + 1]);
    (0..last).step_by(WIDTH).any(has_sign_from) || has_sign_from(last)
}

pub fn is_message(text: &[u8]) -> bool {
    MESSAGE_STARTS.iter().any(|start| text.starts_with(start.as_bytes()))
        || MESSAGE_PARTS.iter().any(|part| find(text, part.as_bytes()).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_found_wherever_it_starts() {
        for start in 0..100 {
            for message in ["BFD: /a", "addr2line /a: could not send request"] {
                let line = " ".repeat(start) + message;
                assert_eq!(find_message(line.as_bytes()), Some(start..line.len()));
            }
        }
    }
}
