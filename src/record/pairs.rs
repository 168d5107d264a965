//! Payloads that are lists of `key=value` or `key: value`.

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::char;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded};

use super::fields::{Emit, Value};
use super::redaction::is_copied_buffer;
use crate::scan::{Parsed, find, hex, integer, is_word, rspan, span, split_once, whole};

/// No field of the kernel's has a longer name.
const KEY_LIMIT: usize = 64;

/// `(55b05a86f1a4)`, or `(55b05a86f1a4 <- 55b05a86f3e5)` on return.
fn probe_addresses(input: &[u8]) -> Parsed<'_, (u64, Option<u64>)> {
    delimited(char('('), (hex, opt(preceded(tag(" <- "), hex))), char(')')).parse(input)
}

/// How keys are marked and pairs are set apart.
#[derive(Clone, Copy, PartialEq)]
struct PairStyle {
    assign: &'static [u8],
    separator: &'static [u8],
}

const EQUALS: PairStyle = PairStyle { assign: b"=", separator: b" " };
const COLON: PairStyle = PairStyle { assign: b": ", separator: b", " };
/// simpleperf, a field on each line.
const LINES: PairStyle = PairStyle { assign: b" : ", separator: b"\n" };

/// A key, and the text from its value on.
struct KeyValue<'a> {
    style: PairStyle,
    key: &'a [u8],
    rest: &'a [u8],
}

impl PairStyle {
    /// The pair that `text` starts with.
    fn pair(self, text: &[u8]) -> Option<KeyValue<'_>> {
        let (key, rest) = span(text, is_word);
        let is_key =
            key.first().is_some_and(|first| !first.is_ascii_digit()) && key.len() <= KEY_LIMIT;
        if !is_key {
            return None;
        }
        let rest = rest.strip_prefix(self.assign)?;
        Some(KeyValue { style: self, key, rest })
    }
}

impl<'a> KeyValue<'a> {
    /// Its value, and the next pair. Strings are not escaped, so one ends only at a quote that is
    /// followed by the next key.
    fn split(&self) -> (&'a [u8], Option<Self>) {
        if is_copied_buffer(self.key) {
            return (self.rest, None);
        }
        if let Some((word, next)) = self.split_after_word() {
            return (word, Some(next));
        }
        let (text, mut is_quoted) = (self.rest, false);
        for (at, &byte) in text.iter().enumerate() {
            let is_closed = !is_quoted || (at > 1 && text[at - 1] == b'"');
            if is_closed
                && let Some(next) = text[at..].strip_prefix(self.style.separator)
                && let Some(next) = self.style.pair(without_brackets(next))
            {
                return (text[..at].strip_suffix(b",").unwrap_or(&text[..at]), Some(next));
            }
            is_quoted |= byte == b'"' && (at == 0 || text[at - 1] == b' ');
        }
        (text, None)
    }

    /// The kernel mixes the styles: `location=f+0x55 reason: NO_SOCKET`. Free text does that too,
    /// as in `msg=fatal error: no disk`, so after `=` the value has to be a number or a place.
    fn split_after_word(&self) -> Option<(&'a [u8], Self)> {
        let (word, after) = span(self.rest.trim_ascii_start(), |byte| byte != b' ');
        let word = rspan(word, |byte| byte == b',' || byte == b';').0;
        let is_whole = match (self.style, word) {
            (LINES, _) | (_, [] | [b'"', ..]) => false,
            (COLON, _) | (_, [b'0'..=b'9' | b'-', ..]) => true,
            _ => find(word, b"+0x").is_some(),
        };
        if !is_whole {
            return None;
        }
        let after = after.trim_ascii_start();
        Some((word, EQUALS.pair(after).or_else(|| COLON.pair(after))?))
    }
}

/// A last pair can stand in brackets: `vec=1 [action=TIMER]`.
fn without_brackets(text: &[u8]) -> &[u8] {
    if let [b'[', pair @ .., b']'] = text { pair } else { text }
}

/// `bdi 8:0: limit=5`: what the pairs are about, and the first of them.
fn after_subject(text: &[u8]) -> Option<(&[u8], KeyValue<'_>)> {
    let (subject, rest) = split_once(text, b": ").filter(|(start, _)| !start.contains(&b'='))?;
    Some((subject, EQUALS.pair(rest)?))
}

/// Emits the pairs, and a probe's addresses if they come first. The values of `hex_keys` are hex.
/// `keep` gives the text to use for each key and value, or `None` to leave the pair out.
pub fn pairs<'a>(
    payload: &'a [u8],
    hex_keys: &[&str],
    mut keep: impl FnMut(&[u8], &'a [u8]) -> Option<&'a [u8]>,
    emit: &mut impl Emit<'a>,
) -> Option<()> {
    let (rest, probe) = opt(probe_addresses).parse(payload).ok()?;
    // Where perf cannot evaluate the kernel's format, it prints the fields in its own.
    let (rest, hex_keys) =
        rest.strip_prefix(b"[FAILED TO PARSE]").map_or((rest, hex_keys), |rest| (rest, &[]));
    let rest = rest.trim_ascii_start();
    let (subject, first) = after_subject(rest).unzip();
    let mut next =
        first.or_else(|| [EQUALS, COLON, LINES].iter().find_map(|style| style.pair(rest)));
    if next.is_none() && !rest.is_empty() {
        return None;
    }
    if let Some((address, caller)) = probe {
        emit(b"address", Value::Hex(address));
        if let Some(caller) = caller {
            emit(b"return_address", Value::Hex(caller));
        }
    }
    if let Some(subject) = subject.and_then(|subject| keep(b"subject", subject)) {
        emit(b"subject", Value::Text(subject));
    }
    while let Some(pair) = next {
        let text;
        (text, next) = pair.split();
        let text = text.trim_ascii();
        let is_hex = hex_keys.iter().any(|key| key.as_bytes() == pair.key);
        let bare_hex = if is_hex { whole(hex, text) } else { None };
        if let Some(number) = bare_hex {
            emit(pair.key, Value::Hex(number));
        } else if let Some(text) = keep(pair.key, text) {
            field(pair.key, text, emit);
        }
    }
    Some(())
}

/// Emits one pair, with the type that its text has.
fn field<'a>(key: &[u8], text: &'a [u8], emit: &mut impl Emit<'a>) {
    if let [b'"', string @ .., b'"'] = text {
        return emit(key, Value::Text(string));
    }
    // `filename: 0x7f10858020b1 "/etc/ld.so.cache"`
    if let Ok(([b' ', b'"', string @ .., b'"'], pointer)) = preceded(tag("0x"), hex).parse(text) {
        let mut pointer_key = [0; KEY_LIMIT + 4];
        pointer_key[..key.len()].copy_from_slice(key);
        pointer_key[key.len()..][..4].copy_from_slice(b"_ptr");
        emit(key, Value::Text(string));
        return emit(&pointer_key[..key.len() + 4], Value::Hex(pointer));
    }
    let is_name = key.ends_with(b"comm") || key.ends_with(b"name");
    let digits = text.strip_suffix(b" [ns]").unwrap_or(text);
    let number = number(digits).filter(|value| !is_name || matches!(value, Value::Hex(_)));
    emit(key, number.unwrap_or(Value::Text(text)));
}

fn number(text: &[u8]) -> Option<Value<'static>> {
    if let Some(digits) = text.strip_prefix(b"0x") {
        return whole(hex, digits).map(Value::Hex);
    }
    // `cpu=001` is a number; `mode=0644` and `ptr=0000000012345678` are not decimal.
    if let [b'0', b'0'..=b'9', _, _, ..] = text {
        return None;
    }
    whole(integer, text).map(Value::Integer).or_else(|| {
        let (_, fraction) = split_once(text, b".")?;
        // `1.10` may be a version, and would not be written back as it came.
        let is_exact = text.len() <= 15 && rspan(fraction, |c| c.is_ascii_digit()).0.is_empty();
        let keeps_digits = is_exact && !fraction.is_empty() && !fraction.ends_with(b"0");
        if !keeps_digits {
            return None;
        }
        str::from_utf8(text).ok()?.parse().ok().map(Value::Decimal)
    })
}

/// Whether `line` looks like the end of a payload in which a string held a newline.
pub fn continues_payload(line: &[u8]) -> bool {
    let last_word = rspan(line.trim_ascii_end(), |byte| byte != b' ').1;
    line.ends_with(b"\"") || EQUALS.pair(last_word).is_some()
}

/// Whether `payload` ends in the bytes of a buffer. These can hold any lines, even empty ones.
pub fn ends_in_buffer(payload: &[u8]) -> bool {
    // This is asked for each further line, so it looks only as far as a system call's arguments go.
    let start = &payload[..payload.len().min(4 * KEY_LIMIT)];
    start
        .split(|&byte| byte == b' ')
        .filter_map(|word| EQUALS.pair(word))
        .any(|pair| is_copied_buffer(pair.key))
}
