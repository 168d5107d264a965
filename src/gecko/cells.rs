//! Spells the cells of tables, which are nearly all of a profile.
//!
//! Text from the input is escaped by serde. Numbers and punctuation are not worth a serializer's
//! calls: they are worked out eight digits at a time, and written at a fixed width.

use serde::Serialize;

use super::buffer::Json;
use crate::record::Value;

pub trait Cell {
    fn spell(self, json: &mut Json);
}

/// Punctuation.
impl<const N: usize> Cell for &[u8; N] {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        json.put_start(self, N);
    }
}

impl<C: Cell> Cell for Option<C> {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        match self {
            Some(cell) => json.put(cell),
            None => json.put(b"null"),
        };
    }
}

/// Any value, through serde.
pub struct Serialized<T>(pub T);

impl<T: Serialize> Cell for Serialized<T> {
    #[inline(never)]
    fn spell(self, json: &mut Json) {
        // The buffer takes everything, and only a map with odd keys could refuse to be JSON.
        _ = serde_json::to_writer(json, &self.0);
    }
}

/// A string or `,"key":`, escaped once for any number of rows.
#[derive(Default)]
pub struct Piece {
    text: String,
    padded: [u8; 32],
}

impl Piece {
    pub fn string(text: &str) -> Self {
        Self::new(serde_json::to_string(text).unwrap_or_default())
    }

    pub fn key(name: &str) -> Self {
        Self::new(format!(",{}:", Self::string(name).text))
    }

    fn new(text: String) -> Self {
        Self { padded: std::array::from_fn(|at| *text.as_bytes().get(at).unwrap_or(&0)), text }
    }
}

impl Cell for &Piece {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        match self.text.len() {
            length @ ..=32 => json.put_start(&self.padded, length),
            _ => json.put_bytes(self.text.as_bytes()),
        }
    }
}

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

const EIGHT_DIGITS: u64 = 100_000_000;

/// The eight decimal digits of `number`, a byte each and the first in the lowest. Each step
/// divides all parts at once: two of four digits, then four of two.
#[inline(always)]
fn decimal_digits(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

/// Puts eight `digits` without those at the start whose `values` are zero.
#[inline(always)]
fn put_significant(values: u64, digits: u64, json: &mut Json) {
    let zeros = values.trailing_zeros() / 8;
    json.put_start(&(digits >> (zeros * 8)).to_le_bytes(), 8 - zeros as usize);
}

impl Cell for u64 {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        match self {
            ..10 => json.put_start(&[b'0' + self as u8], 1),
            10..EIGHT_DIGITS => {
                let digits = decimal_digits(self as u32);
                put_significant(digits, digits | ZEROS, json);
            }
            _ => spell_long(self, json),
        }
    }
}

#[inline(never)]
fn spell_long(number: u64, json: &mut Json) {
    let last = decimal_digits((number % EIGHT_DIGITS) as u32) | ZEROS;
    json.put(number / EIGHT_DIGITS).put(&last.to_le_bytes());
}

impl Cell for u32 {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        json.put(u64::from(self));
    }
}

impl Cell for u8 {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        json.put(u64::from(self));
    }
}

/// Nanoseconds, spelled as milliseconds with three decimals or six.
pub struct Time(pub u64);

impl Cell for Time {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        let fraction = decimal_digits((self.0 % 1_000_000) as u32) >> 8;
        let mut text = (fraction | ZEROS).to_le_bytes();
        text[0] = b'.';
        json.put(self.0 / 1_000_000).put_start(&text, if fraction >> 32 == 0 { 4 } else { 7 });
    }
}

/// The eight hex digits of `number`, a byte each and the first in the lowest: as values, and as
/// letters.
#[inline(always)]
fn hex_digits(number: u32) -> (u64, u64) {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let spread = |parts: u64, shift: u32, mask: u64| (parts | parts << shift) & mask;
    let fours = spread(number.into(), 16, 0x0000_ffff_0000_ffff);
    let values = spread(spread(fours, 8, 0x00ff_00ff_00ff_00ff), 4, 0xf * ONES).swap_bytes();
    let is_letter = (values + 6 * ONES) >> 4 & ONES;
    (values, values + ZEROS + is_letter * u64::from(b'a' - b'9' - 1))
}

/// The same JSON as serde gives.
impl Cell for Value<'_> {
    #[inline(always)]
    fn spell(self, json: &mut Json) {
        match self {
            Self::Integer(number @ 0..) if self.is_number() => json.put(number as u64),
            Self::Hex(number) if self.is_number() => json.put(number),
            Self::Hex(address) => {
                let (values, upper) = hex_digits((address >> 32) as u32);
                put_significant(values, upper, json.put(b"\"0x"));
                json.put(&hex_digits(address as u32).1.to_le_bytes()).put(b"\"")
            }
            _ => json.put(Serialized(self)),
        };
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn spelled(cell: impl Cell) -> String {
        let mut text = Vec::new();
        Json::new(&mut text).put(cell).flush().unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn numbers_are_right_on_both_sides_of_each_power_of_ten() {
        for number in (0..20).flat_map(|power| [10_u64.pow(power) - 1, 10_u64.pow(power)]) {
            assert_eq!(spelled(number), number.to_string());
        }
    }

    #[test]
    fn times_have_three_decimals_or_six() {
        let times = [0, 1, 1_500_000, 1_001_001_010, u64::MAX].map(|time| spelled(Time(time)));
        assert_eq!(times, ["0.000", "0.000001", "1.500", "1001.001010", "18446744073709.551615"]);
    }

    proptest! {
        #[test]
        fn cells_agree_with_serde(bits: u64, shift in 0..64_u32, key in ".{0,40}") {
            let number: u64 = bits >> shift;
            prop_assert_eq!(spelled(number), number.to_string());
            for value in [Value::Hex(number), Value::Integer(bits as i64 >> shift)] {
                prop_assert_eq!(spelled(value), spelled(Serialized(value)));
            }
            prop_assert_eq!(spelled(&Piece::key(&key)), format!(",{}:", spelled(Serialized(key))));
        }
    }
}
