//! What all JSON output shares. Values from the input stay exact, and stay text.

use std::cell::Cell;
use std::io::{self, BufWriter, Write};

use serde::ser::{Error, Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::record::Value;
use crate::text::{is_control, lossy};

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

/// A value as JSON that was made ahead of its place in a document, for [`write_document`].
///
/// serde_json's `RawValue` does the same, but parses the text again, which on a trace of system
/// calls is a sixth of all the work.
#[derive(Clone)]
pub struct Prepared(Box<[u8]>);

impl Prepared {
    pub fn new(value: &impl Serialize) -> serde_json::Result<Self> {
        let mut json = Vec::new();
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, WithPrepared))?;
        Ok(Self(json.into()))
    }
}

impl Serialize for Prepared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

/// Takes bytes for JSON. Nothing but [`Prepared`] is serialised as bytes.
struct WithPrepared;

impl Formatter for WithPrepared {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, json: &[u8]) -> io::Result<()> {
        out.write_all(json)
    }
}

/// Writes a profile as one line. serde writes token by token, so the buffer is of a known type.
pub fn write_document(value: &impl Serialize, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, WithPrepared))?;
    writeln!(out)?;
    out.flush()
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
