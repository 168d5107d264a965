//! What follows the event on a sample's line: `[flags] [payload] [ip [=> target]] [extra fields]`.

use super::extra_fields::{extra_fields_start, without_data_columns, without_extra_fields};
use super::location::location;
use crate::record::{Branch, BranchKind, EventName};
use crate::scan::{is_blank, is_hex, is_word, span, split_once};

/// The parts of the line after the event. Locations are still text here, so that the lexer can look
/// them up in its cache before it parses them.
#[derive(Debug, PartialEq)]
pub struct AfterEvent<'a> {
    pub payload: &'a [u8],
    pub ip: Option<&'a [u8]>,
    pub target: Option<&'a [u8]>,
    pub branch: Option<Branch>,
}

/// Whether the samples of `event` may have flags and a target.
fn may_branch(event: &[u8]) -> bool {
    event.starts_with(b"branches") || event.is_empty()
}

pub fn after_event<'a>(event: &[u8], text: &'a [u8]) -> AfterEvent<'a> {
    let is_branch = may_branch(event);
    let ends = if is_branch { split_once(text, b" => ") } else { None };
    let (text, target) = match ends {
        Some((source, target)) => (source, Some(without_extra_fields(target.trim_ascii_start()))),
        None => (text, None),
    };
    let (payload, ip) = match ip_start(event, text) {
        Some(at) => (without_columns(event, &text[..at]), Some(without_extra_fields(&text[at..]))),
        None => (without_columns(event, text), None),
    };
    let branch = if is_branch { flags(payload) } else { None };
    AfterEvent {
        payload: if branch.is_some() { &payload[..0] } else { payload },
        ip,
        target,
        branch,
    }
}

/// A payload without the `addr`, `data_src` and `weight` that perf prints straight after it. For a
/// counter such as `page-faults` they are kept as its payload, because there `addr` means something.
fn without_columns<'a>(event: &[u8], text: &'a [u8]) -> &'a [u8] {
    // Where there is a payload, the numbers are small.
    const PADDING: usize = 8;
    let text = text.trim_ascii_end();
    let payload = without_data_columns(text, PADDING);
    let is_bare_counter = || {
        span(payload.trim_ascii(), is_hex).1.first().is_none_or(|&byte| byte == b' ')
            && !EventName::parse(event).is_tracepoint()
    };
    if payload.len() == text.len() || is_bare_counter() { text } else { payload }.trim_ascii()
}

/// Where the location of the sampled instruction starts.
fn ip_start(event: &[u8], text: &[u8]) -> Option<usize> {
    let is_tracepoint = || EventName::parse(event).is_tracepoint();
    let Some(at) = last_address(text) else {
        // Pasting may have squeezed the padding out.
        let start = text.trim_ascii_start();
        let is_location = location(start).is_some_and(|found| !found.dso.is_empty());
        return if is_location && !is_tracepoint() { Some(text.len() - start.len()) } else { None };
    };
    // A physical address comes after the registers, and has the form of the instruction's.
    let at =
        extra_fields_start(&text[..at]).and_then(|end| last_address(&text[..end])).unwrap_or(at);
    // `NR 8 = 1234567890123456` is no location.
    let is_payload = !text[..at].trim_ascii().is_empty()
        && !text[..at].ends_with(b"  ")
        && !names_code(&text[at..])
        && is_tracepoint();
    // A tracepoint's `addr` is 0, and its `ip` never is.
    let is_addr = matches!(text[at..], [b'0'] | [b'0', b' ', b' ', ..]) && is_tracepoint();
    if is_payload || is_addr { None } else { Some(at) }
}

/// Whether `text` is a location rather than a number and words of a payload.
fn names_code(text: &[u8]) -> bool {
    location(text).is_some_and(|found| {
        // Where x86-64 and arm64 keep the kernel's code.
        let is_kernel_text = matches!(found.address >> 32, 0xffff_ffff | 0xffff_8000);
        let is_name = found.symbol.iter().all(|&byte| is_word(byte) || byte == b'.');
        found.offset.is_some()
            || !found.dso.is_empty()
            || (is_kernel_text && is_name && !found.symbol.is_empty())
    })
}

/// Where the digits start of the last field that is 16 columns of hex with a space on both sides.
/// A data address has the same form, and comes before the instruction's.
pub fn last_address(text: &[u8]) -> Option<usize> {
    let mut end = text.len();
    while let Some([before, field @ ..]) = text[..end].last_chunk::<17>() {
        // The field holds only hex digits and spaces, so it must end before any other byte.
        if let Some(other) = field.iter().position(|&byte| !is_hex(byte) && byte != b' ') {
            end -= field.len() - other;
            continue;
        }
        let digits = field.trim_ascii_start();
        let stands_alone = *before == b' ' && text.get(end).is_none_or(|&after| is_blank(after));
        if stands_alone && !digits.is_empty() && digits.iter().all(|&byte| is_hex(byte)) {
            return Some(end - digits.len());
        }
        end -= 1;
    }
    None
}

/// The `-F +flags` of a branch: `call`, `tr end  syscall`, `bcyiE`.
fn flags(text: &[u8]) -> Option<Branch> {
    let (starts, ends) = (text.strip_prefix(b"tr strt"), text.strip_prefix(b"tr end"));
    let name = starts.or(ends).unwrap_or(text).trim_ascii_start();
    let mut branch = Branch {
        kind: BranchKind::Jump,
        starts_trace: starts.is_some(),
        ends_trace: ends.is_some(),
    };
    branch.kind = match span(name, |byte| byte.is_ascii_alphabetic()).0 {
        b"call" | b"syscall" | b"int" | b"hw" | b"async" | b"vmentry" => BranchKind::Call,
        b"return" | b"sysret" | b"iret" | b"vmexit" => BranchKind::Return,
        b"jmp" | b"jcc" | b"tx" => BranchKind::Jump,
        b"" if starts.or(ends).is_some() => BranchKind::Jump,
        // Combinations without a name are printed as letters.
        letters @ [b'b', ..] if letters.iter().all(|c| b"bcrosyiABExghDtmn".contains(c)) => {
            branch.starts_trace = letters.contains(&b'B');
            branch.ends_trace = letters.contains(&b'E');
            match (letters.contains(&b'c'), letters.contains(&b'r')) {
                (true, _) => BranchKind::Call,
                (_, true) => BranchKind::Return,
                _ => BranchKind::Jump,
            }
        }
        _ => return None,
    };
    Some(branch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_instruction_address() {
        for (event, text, payload, location) in [
            (
                "cycles",
                "      55abf75ab32d f+0x6 (/a) ilen: 2 insn: 7e dc",
                "",
                Some("55abf75ab32d f+0x6 (/a)"),
            ),
            (
                "faults",
                "     7ffc4f241889 [unknown] ([stack]) ffffffff81d1803e g ([k])",
                "7ffc4f241889 [unknown] ([stack])",
                Some("ffffffff81d1803e g ([k])"),
            ),
            ("cycles", " 55abf75ab32d f (/a)", "", Some("55abf75ab32d f (/a)")),
            ("raw_syscalls:sys_exit", " NR 8 = 1234567890123456", "NR 8 = 1234567890123456", None),
            ("a:queue", " work ffff888100123456 ran", "work ffff888100123456 ran", None),
            (
                "a:queue",
                " n=1 ffffffff81234567 __schedule",
                "n=1",
                Some("ffffffff81234567 __schedule"),
            ),
        ] {
            let found = after_event(event.as_bytes(), text.as_bytes());
            assert_eq!(
                (found.payload, found.ip),
                (payload.as_bytes(), location.map(str::as_bytes))
            );
        }
    }

    #[test]
    fn reads_flags_by_name_and_by_letter() {
        let read =
            |text: &str| flags(text.as_bytes()).map(|b| (b.kind, b.starts_trace, b.ends_trace));
        assert_eq!(read("tr end  syscall"), Some((BranchKind::Call, false, true)));
        assert_eq!(read("tr strt jmp"), Some((BranchKind::Jump, true, false)));
        assert_eq!(read("return   (x)"), Some((BranchKind::Return, false, false)));
        assert_eq!(read("jcc/miss/"), Some((BranchKind::Jump, false, false)));
        assert_eq!(read("bcyiE"), Some((BranchKind::Call, false, true)));
        assert_eq!(read(""), None);
    }
}
