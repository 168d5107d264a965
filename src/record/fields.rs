//! The fields of a payload: their values, and their packed form.
//!
//! A profile can hold millions of markers, and a map of fields for each would take many times the
//! memory. So they are packed into bytes. Where the fields lie depends on the payload alone, so the
//! thread that reads it can do that ahead of time. On a trace of system calls, that relieves the
//! thread that everything else waits for.

use std::fmt;

use super::payload::PayloadGrammar;
use crate::text::lossy;

/// The fields of one payload, one after the other. Each is made of:
///
/// - a byte with the number of its column;
/// - a byte with its kind in the low two bits, and in the others a size from 0 to 8;
/// - a little-endian number of that many bytes. It is the value, or for a text the length;
/// - for a text, its bytes.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a>(pub &'a [u8]);

const INTEGER: u8 = 0;
const HEX: u8 = 1;
const DECIMAL: u8 = 2;
const TEXT: u8 = 3;

impl Fields<'_> {
    #[inline(always)]
    pub fn append(column: usize, value: Value<'_>, packed: &mut Vec<u8>) {
        let (tag, bits) = match value {
            Value::Integer(number) => (INTEGER, number as u64),
            Value::Hex(number) => (HEX, number),
            Value::Decimal(number) => (DECIMAL, number.to_bits()),
            Value::Text(text) => (TEXT, text.len() as u64),
        };
        let size = 8 - bits.leading_zeros() as u8 / 8;
        let head =
            u128::from(bits) << 16 | u128::from(size << 2 | tag) << 8 | u128::from(column as u8);
        // Copying a fixed length and cutting it is faster than copying a varying one.
        let end = packed.len() + 2 + usize::from(size);
        packed.extend_from_slice(&head.to_le_bytes());
        packed.truncate(end);
        if let Value::Text(text) = value {
            packed.extend_from_slice(text);
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    /// The column's index, and the value.
    type Item = (usize, Value<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (&[column, kind], rest) = self.0.split_first_chunk()?;
        let (tag, size) = (kind & 3, usize::from(kind >> 2));
        let bits = match rest.first_chunk() {
            // Reading a fixed length and cutting it is faster than reading a varying one.
            Some(&word) => u64::from_le_bytes(word) & ((1_u128 << (size * 8)) - 1) as u64,
            None => rest[..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        let rest = &rest[size..];
        let (text, rest) = rest.split_at(if tag == TEXT { bits as usize } else { 0 });
        self.0 = rest;
        let value = match tag {
            INTEGER => Value::Integer(bits as i64),
            HEX => Value::Hex(bits),
            DECIMAL => Value::Decimal(f64::from_bits(bits)),
            _ => Value::Text(text),
        };
        Some((column.into(), value))
    }
}

/// JavaScript would round a larger integer.
pub const LARGEST_EXACT: u64 = 1 << 53;

/// The value of one field of a tracepoint or probe. Its type follows from how perf printed it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// `-2`
    Integer(i64),
    /// `0x7f10858020b1`, or a field that the kernel is known to print in hex without `0x`.
    Hex(u64),
    /// `0.25`
    Decimal(f64),
    /// Anything else. A string comes without its quotes.
    Text(&'a [u8]),
}

/// How a value is shown. An address such as `0x7f10858020b1` is shown as text.
#[derive(Clone, Copy)]
pub enum ValueKind {
    Integer,
    Hex,
    Decimal,
    Text,
}

/// Receives each field's key and value.
pub trait Emit<'a>: FnMut(&[u8], Value<'a>) {}
impl<'a, F: FnMut(&[u8], Value<'a>)> Emit<'a> for F {}

impl Value<'_> {
    /// Whether it is what a system call returns when it fails: its error number, negated.
    /// `syscalls:sys_exit_*` prints that in hex.
    pub(crate) fn is_errno(self) -> bool {
        match self {
            Self::Hex(number) => Self::Integer(number as i64).is_errno(),
            _ => matches!(self, Self::Integer(-4095..=-1)),
        }
    }

    /// Whether it is to be shown as a number. Long hex is an address, which nobody wants in decimal.
    pub(crate) fn is_number(self) -> bool {
        match self {
            Self::Integer(number) => number.unsigned_abs() <= LARGEST_EXACT,
            Self::Hex(number) => number <= u64::from(u32::MAX),
            Self::Decimal(_) => true,
            Self::Text(_) => false,
        }
    }

    #[inline(always)]
    pub(crate) fn kind(self) -> ValueKind {
        match self {
            _ if !self.is_number() => ValueKind::Text,
            Self::Integer(_) => ValueKind::Integer,
            Self::Hex(_) => ValueKind::Hex,
            _ => ValueKind::Decimal,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Hex(number) => write!(f, "{number:#x}"),
            Self::Decimal(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(&lossy(text)),
        }
    }
}

/// [`SplitPayload::kinds`] has four bits for each field.
const FIELD_LIMIT: usize = 16;

/// The fields of one payload, with their keys. Each field's column is its place in the payload.
#[derive(Clone, Copy)]
pub struct SplitPayload<'a> {
    pub fields: Fields<'a>,
    /// The keys in order, each as [`append_key`] writes it.
    pub keys: &'a [u8],
    /// Four bits for each field, one for each [`ValueKind`](super::ValueKind). The first field has the
    /// lowest four, so `fd=3 flags=0x2`, an integer and then hex, gives `0b0010_0001`.
    pub kinds: u64,
}

/// Splits payloads into bytes that can travel between threads.
#[derive(Default)]
pub struct PayloadSplitter {
    /// The keys of the payload at hand.
    keys: Vec<u8>,
}

/// Adds `key` to a list of keys. A key ends in a newline, which no key contains.
#[inline(always)]
pub fn append_key(key: &[u8], keys: &mut Vec<u8>) {
    keys.extend_from_slice(key);
    keys.push(b'\n');
}

impl PayloadSplitter {
    /// Adds to `out` what [`SplitPayload::decode`] reads. For a payload with too many fields, it
    /// adds nothing.
    pub fn split(&mut self, grammar: PayloadGrammar, payload: &[u8], out: &mut Vec<u8>) {
        let (start, mut count, mut kinds) = (out.len(), 0, 0_u64);
        self.keys.clear();
        grammar.split(
            payload,
            #[inline(always)]
            |key: &[u8], value: Value<'_>| {
                if count < FIELD_LIMIT {
                    append_key(key, &mut self.keys);
                    Fields::append(count, value, out);
                    kinds |= 1 << (count * 4 + value.kind() as usize);
                }
                count += 1;
            },
        );
        if count > FIELD_LIMIT {
            return out.truncate(start);
        }
        out.extend_from_slice(&self.keys);
        out.extend_from_slice(&(self.keys.len() as u32).to_le_bytes());
        out.extend_from_slice(&kinds.to_le_bytes());
    }
}

impl<'a> SplitPayload<'a> {
    /// Reads what [`PayloadSplitter::split`] added for one payload; `None` if that was nothing.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (bytes, &kinds) = bytes.split_last_chunk()?;
        let (bytes, &keys_length) = bytes.split_last_chunk()?;
        let (fields, keys) = bytes.split_at(bytes.len() - u32::from_le_bytes(keys_length) as usize);
        Some(Self { fields: Fields(fields), keys, kinds: u64::from_le_bytes(kinds) })
    }
}
