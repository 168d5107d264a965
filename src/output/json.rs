//! Helpers for all JSON output: payloads' values, and lists that are streamed or made ahead.
//!
//! A number that JavaScript could not hold exactly is written as a string.

use std::cell::Cell;
use std::io::{self, BufWriter, Write};

use serde::ser::{Error, Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};

use crate::record::Value;
use crate::text::lossy;

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Integer(number) if self.is_number() => serializer.serialize_i64(number),
            Self::Hex(number) if self.is_number() => serializer.serialize_u64(number),
            Self::Decimal(number) => serializer.serialize_f64(number),
            Self::Text(text) => serializer.serialize_str(&lossy(text)),
            Self::Integer(_) | Self::Hex(_) => serializer.collect_str(self),
        }
    }
}

/// A list that is written as its items are made, without holding them. It can be written once.
pub struct Streamed<I>(Cell<Option<I>>);

impl<I> Streamed<I> {
    pub fn new(items: I) -> Self {
        Self(Cell::new(Some(items)))
    }
}

impl<I: Iterator<Item: Serialize>> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let items = self.0.take().ok_or_else(|| S::Error::custom("a list was written twice"))?;
        serializer.collect_seq(items)
    }
}

/// A value as JSON that was made ahead of its place in a document, for [`serializer`].
///
/// serde_json's `RawValue` does the same, but parses the text again, which on a trace of system
/// calls is a sixth of all the work.
#[derive(Clone)]
pub struct Prepared(pub(super) Vec<u8>);

impl Prepared {
    /// `likely_size` spares the buffer from growing. Room that stays unused takes no memory.
    pub fn new(value: &impl Serialize, likely_size: usize) -> serde_json::Result<Self> {
        let mut json = Vec::with_capacity(likely_size);
        value.serialize(&mut serializer(&mut json))?;
        Ok(Self(json))
    }

    /// Several items, which take the place of one in a list. There must be at least one.
    pub fn run_of(
        items: impl Iterator<Item: Serialize>,
        likely_size: usize,
    ) -> serde_json::Result<Self> {
        let mut json = Vec::with_capacity(likely_size);
        for item in items {
            item.serialize(&mut serializer(&mut json))?;
            json.push(b',');
        }
        json.pop();
        Ok(Self(json))
    }
}

impl Serialize for Prepared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

/// The serializer for all that goes into a profile. Any other would silently write a
/// [`Prepared`] as a list of byte values.
pub fn serializer<W: Write>(out: W) -> serde_json::Serializer<W, ForProfile> {
    serde_json::Serializer::with_formatter(out, ForProfile)
}

/// Writes compact JSON as serde_json does, with two shortcuts.
pub struct ForProfile;

impl Formatter for ForProfile {
    /// Nearly every fraction in a profile is a time in milliseconds that was made from whole
    /// nanoseconds. Printing those digits gives the same text as the general algorithm, faster.
    #[inline]
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        let millionths = (value * 1e6 + 0.5) as i64;
        // Smaller numbers are printed with an exponent, and an `f64` holds 15 digits for certain.
        if !(1_000..10_i64.pow(15)).contains(&millionths) || millionths as f64 / 1e6 != value {
            return CompactFormatter.write_f64(out, value);
        }
        self.write_u64(out, millionths as u64 / 1_000_000)?;
        let fraction = (millionths as u64 % 1_000_000) as u32;
        let digit = |unit: u32| b'0' + (fraction / unit % 10) as u8;
        let text =
            [b'.', digit(100_000), digit(10_000), digit(1_000), digit(100), digit(10), digit(1)];
        let last = text.iter().rposition(|&digit| digit != b'0').unwrap_or(0).max(1);
        out.write_all(&text[..=last])
    }

    /// Nothing but [`Prepared`] is serialised as bytes, so these are JSON already.
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, json: &[u8]) -> io::Result<()> {
        out.write_all(json)
    }
}

/// Writes a profile as one line. serde makes a call for each token, which would be slow on a `dyn
/// Write`, so this has a buffer of its own.
pub fn write_document(value: &impl Serialize, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    value.serialize(&mut serializer(&mut out))?;
    writeln!(out)?;
    out.flush()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5000))]
        #[test]
        fn the_shortcut_prints_times_as_serde_json_does(bits: u64, shift in 0..64, zeros in 0..7_u32) {
            let number = bits >> shift;
            let time = (number - number % 10_u64.pow(zeros)) as f64 / 1e6;
            let fractions = [time, -time, time.next_up(), f64::from_bits(bits)];
            let printed = Prepared::new(&fractions, 0).unwrap().0;
            prop_assert_eq!(String::from_utf8(printed).unwrap(), serde_json::to_string(&fractions).unwrap());
        }
    }
}
