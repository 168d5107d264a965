//! What perf prints, one line at a time. Everything here borrows its input and allocates nothing.

pub mod aside;
pub mod event;
pub mod head;
pub mod header;
pub mod location;
pub mod number;
pub mod payload;
pub mod repeat;
mod sched;
pub mod side_band;
pub mod tail;

use nom::combinator::all_consuming;
use nom::error::{Error, ErrorKind};
use nom::{IResult, Parser};

use number::{decimal, hex, id, integer, is_hex, seconds};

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

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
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
