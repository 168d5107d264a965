//! The fields that perf prints after a sample's location: registers, branch stacks, instructions
//! and the like. None is kept, but none may be taken for a name or a frame.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{digit1, one_of};

use crate::scan::{Parsed, find, hex, is_hex, is_word, rsplit_once, span, split_once, whole};

/// Where these fields start in `text`.
pub fn extra_fields_start(text: &[u8]) -> Option<usize> {
    const LABELS: [&[u8]; 4] = [b"ABI", b"ilen", b"insn", b"IPC"];
    let labelled = memchr::memchr_iter(b':', text).find_map(|colon| {
        let before = LABELS.iter().find_map(|label| text[..colon].strip_suffix(*label))?;
        let stands_alone = before.last().is_none_or(u8::is_ascii_whitespace);
        // `ABI::check` is a C++ name.
        let is_label = stands_alone && text.get(colon + 1) != Some(&b':');
        if is_label { Some(before.len()) } else { None }
    });
    let branches = branch_entry(text).map(|at| {
        let fields = &text[..at];
        // Entries by symbol follow the dso with no space; entries by address start with ` 0x`.
        let after_dso = || find(fields, b")").map(|close| close + 1);
        let word = || fields.iter().rposition(|&byte| byte == b' ').unwrap_or(0);
        find(fields, b" 0x").or_else(after_dso).unwrap_or_else(word)
    });
    let disassembly = find(text, b"\t\t");
    labelled.into_iter().chain(branches).chain(disassembly).min()
}

/// A location on a sample's own line, without the fields that follow it.
pub fn without_extra_fields(text: &[u8]) -> &[u8] {
    let mut text = text[..extra_fields_start(text).unwrap_or(text.len())].trim_ascii_end();
    // After a dso, the last parenthesis shows where the location ends. Without one, page sizes and
    // a physical address would pass for part of the symbol.
    if !text.ends_with(b")") {
        while let Some((start, _)) = rsplit_once(text, b" ").filter(|(_, last)| is_page_size(last))
        {
            text = start;
        }
        text = without_last_column(text, 3).unwrap_or(text).trim_ascii_end();
    }
    text
}

fn is_page_size(word: &[u8]) -> bool {
    matches!(
        span(word, |byte| byte.is_ascii_digit()),
        ([_, ..], b"K" | b"M" | b"G") | (b"", b"N/A")
    )
}

/// `text` without the `addr`, `data_src` and `weight` at its end, each after at least `padding`
/// spaces. perf prints these before the location.
pub fn without_data_columns(mut text: &[u8], padding: usize) -> &[u8] {
    // `data_src` is a column and words: `|OP LOAD|LVL L1 hit|…|BLK  N/A`.
    fn without_words(text: &[u8]) -> Option<&[u8]> {
        let end = text.trim_ascii_end();
        let may_have_words = end.ends_with(b"N/A") || end.ends_with(b"No") || end.ends_with(b"Yes");
        if may_have_words { Some(split_once(text, b" |OP ")?.0) } else { None }
    }
    while let Some(start) = without_last_column(text, padding).or_else(|| without_words(text)) {
        text = start;
    }
    text
}

/// `text` without its last 16 columns, if those are a number after at least `padding` spaces.
fn without_last_column(text: &[u8], padding: usize) -> Option<&[u8]> {
    let (start, column) = text.split_last_chunk::<16>()?;
    let (spaces, digits) = span(column, |byte| byte == b' ');
    let is_number = spaces.len() >= padding && whole(hex, digits).is_some();
    if is_number { Some(start) } else { None }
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

/// Whether a line holds nothing but such fields.
pub fn is_extra_fields(line: &[u8]) -> bool {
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
        || line.starts_with(b"\t\t")
        || STARTS.iter().any(|start| text.starts_with(start))
        || extra_fields_start(text).is_some_and(|at| at == 0 || branch_entry(text).is_some())
}

/// A physical address and page sizes: `        1a2b3c4d 4K 2M`.
pub fn is_memory(line: &[u8]) -> bool {
    let is_figure = |word| span(word, is_hex).1.is_empty() || is_page_size(word);
    let figures = &line[..find(line, b"\t IPC:").unwrap_or(line.len())];
    line.starts_with(b" ") && figures.split(|&byte| byte == b' ').all(is_figure)
}

/// `AX:0x34143cc24`, which old perf prints without `ABI:`.
fn is_register(text: &[u8]) -> bool {
    matches!(span(text, is_word), ([_, ..], [b':', b'0', b'x', ..]))
}
