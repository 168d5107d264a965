//! The fields of payloads, packed into bytes: a million markers should not be a million maps.

use super::{Layout, Value};

/// Each field is its column, a byte for its kind and size, and that many bytes: a number, or the
/// length of the text that follows.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a>(pub &'a [u8]);

/// JavaScript would round a larger integer.
pub const LARGEST_EXACT: u64 = 1 << 53;

const INTEGER: u8 = 0;
const HEX: u8 = 1;
const DECIMAL: u8 = 2;
const TEXT: u8 = 3;

impl Value<'_> {
    /// Whether it is to be shown as a number. Long hex is an address, which nobody wants in decimal.
    pub fn is_number(self) -> bool {
        match self {
            Self::Integer(number) => number.unsigned_abs() <= LARGEST_EXACT,
            Self::Hex(number) => number <= u64::from(u32::MAX),
            Self::Decimal(_) => true,
            Self::Text(_) => false,
        }
    }
}

/// A field without its text, padded, and its length. A copy of fixed length is no call.
#[inline(always)]
fn encode(column: usize, value: Value<'_>) -> ([u8; 16], usize) {
    let (tag, bits) = match value {
        Value::Integer(number) => (INTEGER, number as u64),
        Value::Hex(number) => (HEX, number),
        Value::Decimal(number) => (DECIMAL, number.to_bits()),
        Value::Text(text) => (TEXT, text.len() as u64),
    };
    let size = 8 - bits.leading_zeros() as u8 / 8;
    let field = u128::from(bits) << 16 | u128::from(size << 2 | tag) << 8 | column as u128;
    (field.to_le_bytes(), 2 + usize::from(size))
}

impl Fields<'_> {
    pub fn append(column: usize, value: Value<'_>, packed: &mut Vec<u8>) {
        let (bytes, length) = encode(column, value);
        let end = packed.len() + length;
        packed.extend_from_slice(&bytes);
        packed.truncate(end);
        if let Value::Text(text) = value {
            packed.extend_from_slice(text);
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    /// The column's index, and the value.
    type Item = (usize, Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (&[column, kind], rest) = self.0.split_first_chunk()?;
        let (tag, size) = (kind & 3, usize::from(kind >> 2));
        let bits = match rest.first_chunk() {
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

/// The fields of a raw system call, which can be packed without knowing the event's columns,
/// and so on any thread. Each field's column is its place.
#[derive(Clone, Copy)]
pub struct Prepacked<'a> {
    pub fields: Fields<'a>,
    /// A bit for each of the up to seven fields that is no number. The keys and the other kinds
    /// are the same in each payload of an event.
    pub shape: u8,
}

impl<'a> Prepacked<'a> {
    /// Appends the fields to `packed`, if `payload` is nothing but a raw system call.
    #[inline(always)]
    pub fn append(layout: Layout, payload: &[u8], packed: &mut Vec<u8>) -> Option<()> {
        // Room for seven fields of ten bytes, and the padding of the last.
        let (mut bytes, mut end, mut column, mut shape) = ([0; 80], 0, 0, 0);
        layout.split_raw_syscall(
            payload,
            #[inline(always)]
            |_: &[u8], value: Value<'_>| {
                let (field, length) = encode(column, value);
                bytes[end..][..field.len()].copy_from_slice(&field);
                shape |= u8::from(!value.is_number()) << column;
                (end, column) = (end + length, column + 1);
            },
        )?;
        packed.extend_from_slice(&bytes[..end]);
        packed.push(shape);
        Some(())
    }

    /// Reads what [`Self::append`] added.
    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        bytes.split_last().map(|(&shape, fields)| Self { fields: Fields(fields), shape })
    }
}
