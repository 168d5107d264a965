//! perf's standard error, mixed into the text by `2>&1` or `ssh -t`.

use crate::scan::{find, rfind};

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

/// Where a message starts that landed inside another line: perf buffers its output, but not its
/// standard error.
pub fn stderr_start(line: &[u8]) -> Option<usize> {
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
pub fn contains_stderr(line: &[u8]) -> bool {
    stderr_start(line).is_some() || ends_in_message(line)
}

pub fn is_message(text: &[u8]) -> bool {
    MESSAGE_STARTS.iter().any(|start| text.starts_with(start.as_bytes()))
        || MESSAGE_PARTS.iter().any(|part| find(text, part.as_bytes()).is_some())
}
