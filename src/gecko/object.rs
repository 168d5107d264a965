//! A JSON object that is written member by member.
//!
//! serde escapes every key and value. It cannot take a key that is escaped already, though, or a
//! value that other threads produce, so here the braces and commas are written around it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter};

/// `,"key":`, escaped once for any number of objects.
#[derive(Default)]
pub struct Key(Box<[u8]>);

impl Key {
    pub fn new(name: &str) -> Self {
        let escaped = serde_json::to_vec(name).unwrap_or_default();
        Self([b",", &escaped[..], b":"].concat().into())
    }
}

pub struct Object<'a, W>(&'a mut W);

impl<'a, W: Write> Object<'a, W> {
    pub fn new(out: &'a mut W, key: &str, value: &impl Serialize) -> io::Result<Self> {
        out.write_all(b"{")?;
        write(out, key)?;
        out.write_all(b":")?;
        write(out, value)?;
        Ok(Self(out))
    }

    /// Starts with the text that [`Object::opening`] gave.
    pub fn reopen(out: &'a mut W, opening: &[u8]) -> io::Result<Self> {
        out.write_all(opening)?;
        Ok(Self(out))
    }

    pub fn add(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        write(self.key(key)?, value)
    }

    #[inline]
    pub fn add_known(&mut self, key: &Key, value: &impl Serialize) -> io::Result<()> {
        self.0.write_all(&key.0)?;
        write(self.0, value)
    }

    /// Writes a key; its value is for the caller to write.
    pub fn key(&mut self, key: &str) -> io::Result<&mut W> {
        self.0.write_all(b",")?;
        write(self.0, key)?;
        self.0.write_all(b":")?;
        Ok(self.0)
    }

    pub fn end(self) -> io::Result<()> {
        self.0.write_all(b"}")
    }
}

impl Object<'_, Vec<u8>> {
    /// The start of objects that all have the same first member.
    pub fn opening(key: &str, value: &str) -> Vec<u8> {
        let mut opening = Vec::new();
        _ = Object::new(&mut opening, key, &value);
        opening
    }
}

#[inline]
pub fn write(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, WholeNanoseconds))?)
}

/// Nearly every float is milliseconds with at most six decimals, and needs no search for its
/// shortest spelling.
struct WholeNanoseconds;

impl Formatter for WholeNanoseconds {
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        let millionths = (value * 1e6 + 0.5) as i64;
        if !(0..1 << 52).contains(&millionths) || millionths as f64 / 1e6 != value {
            return CompactFormatter.write_f64(out, value);
        }
        self.write_u64(out, millionths as u64 / 1_000_000)?;
        let fraction = (millionths as u64 % 1_000_000) as u32;
        let digits = |number: u32| {
            [number / 100, number / 10 % 10, number % 10].map(|digit| b'0' + digit as u8)
        };
        let [a, b, c] = digits(fraction / 1000);
        out.write_all(&[b'.', a, b, c])?;
        if fraction.is_multiple_of(1000) { Ok(()) } else { out.write_all(&digits(fraction % 1000)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_read_back_as_they_were() {
        for value in [0.0, 0.000_001, 1.5, 1_001.001_001, 86_400_000.999_999, -2.5, 1e-9, 1e300] {
            let mut text = Vec::new();
            write(&mut text, &value).unwrap();
            assert_eq!(str::from_utf8(&text).unwrap().parse(), Ok(value));
        }
    }
}
