//! How values from the input are written in any JSON, so that they stay exact and stay text.

use std::fmt;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::script::Value;
use crate::text::{is_control, lossy};

impl Serialize for Value<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Integer(number) if self.is_number() => serializer.serialize_i64(number),
            Self::Hex(number) if self.is_number() => serializer.serialize_u64(number),
            Self::Decimal(number) => serializer.serialize_f64(number),
            Self::Text(text) => serializer.serialize_str(&lossy(text)),
            Self::Integer(_) => serializer.collect_str(self),
            Self::Hex(address) => serializer.serialize_str(spell_address(address, &mut [0; 18])),
        }
    }
}

/// As `{:#x}` does, at a fraction of the cost: most system calls have several.
fn spell_address(address: u64, text: &mut [u8; 18]) -> &str {
    for (place, digit) in text[2..].iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(address >> (place * 4)) as usize & 0xf];
    }
    let text = &mut text[(address | 1).leading_zeros() as usize / 4..];
    text[..2].copy_from_slice(b"0x");
    str::from_utf8(text).unwrap_or_default()
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Hex(number) => write!(f, "{number:#x}"),
            Self::Decimal(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(&String::from_utf8_lossy(text)),
        }
    }
}

/// A number, or its digits as a string where JavaScript would round it.
pub struct Exact(pub u64);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 <= 1 << 53 {
            serializer.serialize_u64(self.0)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

/// JSON leaves DEL, the C1 controls and the bidirectional marks as they are; terminals obey them.
struct ForTerminal;

impl Formatter for ForTerminal {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        fragment.chars().try_for_each(|character| match is_control(character) {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}

/// Writes one line of JSON that is safe to show.
pub fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, ForTerminal))?;
    out.write_all(b"\n")
}
