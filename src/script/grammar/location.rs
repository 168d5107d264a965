//! A place in the code: `ADDRESS SYMBOL[+0xOFFSET] (DSO[+0xOFFSET])`.
//!
//! Symbols and paths both hold spaces and parentheses, so a location is split from its right end.

use memchr::{memrchr, memrchr_iter};
use nom::Offset;

use super::extra_fields::{is_memory, without_extra_fields};
use crate::record::{FrameLineKind, Location};
use crate::scan::{decimal, find, hex, is_blank, is_hex, rfind, rspan, span, whole};

/// Whether `line` starts with a TAB and 16 columns of right-aligned hex, which only a frame does.
pub fn is_exact_frame(line: &[u8]) -> bool {
    let Some(([b'\t', field @ ..], rest)) = line.split_first_chunk::<17>() else { return false };
    let (padding, digits) = rspan(field, is_hex);
    let is_padded = !digits.is_empty() && padding.iter().all(|&byte| byte == b' ');
    is_padded && rest.first().is_none_or(|&byte| byte == b' ')
}

/// Reads a line of a call chain. Pasting may have changed or removed its indent, so the column in
/// which the address ends says how certain it is that the line is a frame.
pub fn frame(line: &[u8]) -> Option<(Location<'_>, FrameLineKind)> {
    let text = line.trim_ascii_start();
    // Other exporters than perf print the prefix.
    let text = text.strip_prefix(b"0x").unwrap_or(text);
    let (digits, rest) = span(text, is_hex);
    // With `brstackinsn`, instructions are printed as TAB, address, TAB, bytes.
    if line.starts_with(b"\t") && digits.len() == 16 && rest.starts_with(b"\t") {
        return None;
    }
    if line.offset(rest) == 17 && line.starts_with(b" ") {
        return Some((location(without_extra_fields(text))?, FrameLineKind::IpOnly));
    }
    let found = location(text)?;
    let is_dso = |dso: &[u8]| {
        dso.contains(&b'/') || dso.starts_with(b"[") || (!dso.is_empty() && digits.len() >= 8)
    };
    let kind = match line.offset(rest) {
        16 if is_memory(line) || find(line, b"|OP ").is_some() => return None,
        // `disasm` prints two TABs and an instruction, which can be `add`.
        _ if line.starts_with(b"\t\t") && digits.len() < 6 && found.offset.is_none() => {
            return None;
        }
        16.. => FrameLineKind::Callchain,
        _ if found.offset.is_some() || found.inlined || is_dso(found.dso) => {
            FrameLineKind::Callchain
        }
        _ => FrameLineKind::MaybeText,
    };
    Some((found, kind))
}

/// Splits a location. One that breaks off inside its dso gives `None`.
pub fn location(text: &[u8]) -> Option<Location<'_>> {
    let (rest, address) = hex(text).ok()?;
    if rest.first().is_some_and(|&byte| !is_blank(byte)) {
        return None;
    }
    let rest = rest.trim_ascii_end();
    let (rest, inlined) =
        rest.strip_suffix(b" (inlined)").map_or((rest, false), |rest| (rest, true));
    let open = certain_dso(rest).or_else(|| if inlined { None } else { balanced_dso(rest) });
    let (symbol, dso) = match open {
        Some(open) if rest[open..] == *b"()" => rest.split_at(open),
        // Fields such as `phys_addr` follow the last parenthesis.
        Some(open) => (&rest[..open], &rest[open + 1..][..memrchr(b')', &rest[open + 1..])?]),
        None => (rest, &rest[..0]),
    };
    let (symbol, offset) = split_offset(symbol.trim_ascii());
    let symbol = if is_unknown(symbol) { &symbol[..0] } else { symbol };
    Some(Location { address, symbol, offset, dso: split_offset(dso).0, inlined })
}

/// `[unknown]`, or simpleperf's `base.odex[+41107f]`.
fn is_unknown(symbol: &[u8]) -> bool {
    let by_offset = |start: &[u8]| rspan(start, is_hex).0.ends_with(b"[+");
    symbol == b"[unknown]" || symbol.strip_suffix(b"]").is_some_and(by_offset)
}

/// Splits `name+0x1f`.
fn split_offset(text: &[u8]) -> (&[u8], Option<u64>) {
    let (before, digits) = rspan(text, is_hex);
    match (before.strip_suffix(b"+0x"), hex(digits)) {
        (Some(name), Ok((_, offset))) => (name, Some(offset)),
        _ => (text, None),
    }
}

/// The `(` that starts the dso, where what stands around it leaves no doubt.
fn certain_dso(text: &[u8]) -> Option<usize> {
    const UNKNOWN: &[u8] = b" [unknown] (";
    let follows_offset = |&at: &usize| {
        text[..at].strip_suffix(b" ").is_some_and(|end| split_offset(end).1.is_some())
    };
    memrchr_iter(b'(', text)
        .find(follows_offset)
        .or_else(|| if text.starts_with(UNKNOWN) { Some(UNKNOWN.len() - 1) } else { None })
        .or_else(|| rfind(text, b" (/").map(|at| at + 1))
}

/// The `(` that balances a final `)`, if a space sets it apart from the symbol.
fn balanced_dso(text: &[u8]) -> Option<usize> {
    let inside = text.strip_suffix(b")")?;
    let mut depth = 1;
    let open = inside.iter().rposition(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    })?;
    // The JVM has `StubRoutines (1)`.
    let is_number = whole(decimal, &inside[open + 1..]).is_some();
    if inside[..open].ends_with(b" ") && !is_number { Some(open) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_symbol_and_dso() {
        for (text, symbol, dso) in [
            ("1 face+0x36 (/opt/spin (deleted)+0x129b)", "face", "/opt/spin (deleted)"),
            ("1 [unknown] (/opt/a (b/c)", "", "/opt/a (b/c"),
            ("1 f(int (*)(int)) [clone .0] (lib.so)", "f(int (*)(int)) [clone .0]", "lib.so"),
            ("1 f(int)", "f(int)", ""),
            ("1 StubRoutines (1)", "StubRoutines (1)", ""),
            ("1 StubRoutines (1)+0x4 (/tmp/perf-1.map)", "StubRoutines (1)", "/tmp/perf-1.map"),
            ("1  (/usr/bin/old)", "", "/usr/bin/old"),
            ("1 ([kernel.kallsyms])", "", "[kernel.kallsyms]"),
            ("1 base.odex[+41107f] (/data/base.odex)", "", "/data/base.odex"),
            ("1 main+0x1 (/opt/spin)        1a2b3c4d 4K", "main", "/opt/spin"),
            ("1  ()", "", "()"),
            ("1", "", ""),
        ] {
            let found = location(text.as_bytes()).unwrap();
            assert_eq!((found.symbol, found.dso), (symbol.as_bytes(), dso.as_bytes()), "{text}");
        }
    }

    #[test]
    fn a_location_cut_inside_its_dso_is_none() {
        assert_eq!(location(b"1 main+0x1 (/opt/sp"), None);
    }
}
