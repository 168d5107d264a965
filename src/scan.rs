//! Small parsers for numbers, and the methods of `str` that byte slices lack. perf's text is read as
//! bytes, because names and paths need not be UTF-8.

use nom::character::complete::{char, digit1, i64, u64};
use nom::combinator::{all_consuming, not, opt};
use nom::error::{Error, ErrorKind};
use nom::sequence::preceded;
use nom::{IResult, Parser};

/// What every nom parser here gives.
pub type Parsed<'a, T> = IResult<&'a [u8], T>;

/// The failure of a parser, which lets an alternative be tried.
pub fn reject<T>(input: &[u8]) -> Parsed<'_, T> {
    Err(nom::Err::Error(Error::new(input, ErrorKind::Verify)))
}

/// The parser's result if it takes all of `input`.
pub fn whole<'a, T>(
    parser: impl Parser<&'a [u8], Output = T, Error = Error<&'a [u8]>>,
    input: &'a [u8],
) -> Option<T> {
    all_consuming(parser).parse(input).ok().map(|(_, output)| output)
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Where `needle` first occurs. Lines are short, so a plain scan beats setting up `memmem`.
pub fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    memchr::memchr_iter(needle[0], text).find(|&at| text[at..].starts_with(needle))
}

pub fn rfind(text: &[u8], needle: &[u8]) -> Option<usize> {
    memchr::memrchr_iter(needle[0], text).find(|&at| text[at..].starts_with(needle))
}

pub fn split_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    find(text, separator).map(|at| (&text[..at], &text[at + separator.len()..]))
}

pub fn rsplit_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    rfind(text, separator).map(|at| (&text[..at], &text[at + separator.len()..]))
}

/// Splits `text` before the first byte that fails `test`.
pub fn span(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| !test(byte)).unwrap_or(text.len()))
}

/// Splits `text` after the last byte that fails `test`.
pub fn rspan(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().rposition(|&byte| !test(byte)).map_or(0, |at| at + 1))
}

const NOT_HEX: u8 = 0xff;

/// The value of each byte as a hex digit.
const HEX_VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut value = 0;
    while value < 16 {
        values[b"0123456789abcdef"[value] as usize] = value as u8;
        values[b"0123456789ABCDEF"[value] as usize] = value as u8;
        value += 1;
    }
    values
};

pub fn is_hex(byte: u8) -> bool {
    HEX_VALUES[usize::from(byte)] != NOT_HEX
}

/// Hex without `0x`. nom's own parser stops at 32 bits.
pub fn hex(input: &[u8]) -> Parsed<'_, u64> {
    let (mut value, mut rest) = (0_u64, input);
    while let [byte, after @ ..] = rest
        && let digit @ ..16 = HEX_VALUES[usize::from(*byte)]
    {
        (value, rest) = (value << 4 | u64::from(digit), after);
    }
    if (1..=16).contains(&(input.len() - rest.len())) { Ok((rest, value)) } else { reject(input) }
}

pub fn decimal(input: &[u8]) -> Parsed<'_, u64> {
    u64(input)
}

/// A number that may be negative. perf prints no `+`, so `+5` stays text.
pub fn integer(input: &[u8]) -> Parsed<'_, i64> {
    preceded(not(char('+')), i64).parse(input)
}

/// A pid, tid or CPU; -1 where perf does not know.
pub fn id(input: &[u8]) -> Parsed<'_, i32> {
    integer.map_opt(|number| number.try_into().ok()).parse(input)
}

/// `737.894333` or `737`, as nanoseconds.
pub fn seconds(input: &[u8]) -> Parsed<'_, u64> {
    (decimal, opt(preceded(char('.'), digit1)))
        .map_opt(|(whole, fraction): (u64, Option<&[u8]>)| {
            let digits = fraction.unwrap_or_default().iter().chain(&[b'0'; 9]).take(9);
            let part = digits.fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
            whole.checked_mul(1_000_000_000)?.checked_add(part)
        })
        .parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_reach_their_limits_and_no_further() {
        assert_eq!(whole(decimal, b"18446744073709551615"), Some(u64::MAX));
        assert_eq!(whole(decimal, b"18446744073709551616"), None);
        assert_eq!(whole(integer, b"-9223372036854775808"), Some(i64::MIN));
        assert_eq!(whole(integer, b"9223372036854775808"), None);
        assert_eq!(whole(hex, b"ffffffffffffffff"), Some(u64::MAX));
        assert_eq!(whole(hex, b"1ffffffffffffffff"), None);
    }
}
