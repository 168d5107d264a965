//! What perf prints, one line at a time. Everything here borrows its input and allocates nothing.

pub mod aside;
pub mod event;
pub mod head;
pub mod header;
pub mod location;
pub mod payload;
mod sched;
pub mod side_band;
pub mod tail;

use nom::character::complete::{char, digit1, u64 as decimal};
use nom::combinator::{all_consuming, opt};
use nom::error::{Error, ErrorKind};
use nom::sequence::preceded;
use nom::{IResult, Parser};

type Parsed<'a, T> = IResult<&'a [u8], T>;

/// Who and when. Each part is there only if perf was asked to print it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp {
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    pub cpu: Option<u32>,
    /// Nanoseconds on perf's clock.
    pub time: Option<u64>,
}

fn reject<T>(input: &[u8]) -> Parsed<'_, T> {
    Err(nom::Err::Error(Error::new(input, ErrorKind::Verify)))
}

/// The parser's result if it takes all of `input`.
fn whole<'a, T>(
    parser: impl Parser<&'a [u8], Output = T, Error = Error<&'a [u8]>>,
    input: &'a [u8],
) -> Option<T> {
    all_consuming(parser).parse(input).ok().map(|(_, output)| output)
}

fn is_hex(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'f')
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Lower-case hex without `0x`, up to 64 bits. nom's own stops at 32.
fn hex(input: &[u8]) -> Parsed<'_, u64> {
    let (mut value, mut length) = (0_u64, 0);
    for &byte in input.iter().take_while(|&&byte| is_hex(byte)) {
        value = value << 4 | u64::from((byte & 0xf) + 9 * (byte >> 6));
        length += 1;
    }
    if (1..=16).contains(&length) { Ok((&input[length..], value)) } else { reject(input) }
}

/// `737.894333` or `737`, as nanoseconds.
fn seconds(input: &[u8]) -> Parsed<'_, u64> {
    (decimal, opt(preceded(char('.'), digit1)))
        .map_opt(|(whole, fraction): (u64, Option<&[u8]>)| {
            let digits = fraction.unwrap_or_default().iter().chain(&[b'0'; 9]).take(9);
            let part = digits.fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
            whole.checked_mul(1_000_000_000)?.checked_add(part)
        })
        .parse(input)
}

/// A time as `perf script --time` takes it, in nanoseconds.
pub fn parse_seconds(text: &str) -> Option<u64> {
    whole(seconds, text.as_bytes())
}

/// Lines are short, so a plain scan beats setting up `memmem`.
fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    memchr::memchr_iter(needle[0], text).find(|&at| text[at..].starts_with(needle))
}

fn rfind(text: &[u8], needle: &[u8]) -> Option<usize> {
    memchr::memrchr_iter(needle[0], text).find(|&at| text[at..].starts_with(needle))
}

fn split_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    find(text, separator).map(|at| (&text[..at], &text[at + separator.len()..]))
}

fn rsplit_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    rfind(text, separator).map(|at| (&text[..at], &text[at + separator.len()..]))
}

/// Splits off the longest start whose bytes all pass `test`.
fn span(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| !test(byte)).unwrap_or(text.len()))
}

/// Splits off the longest end whose bytes all pass `test`.
fn rspan(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().rposition(|&byte| !test(byte)).map_or(0, |at| at + 1))
}
