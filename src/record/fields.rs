//! The fields of a payload, packed into bytes. A profile can hold millions of markers, and a map of
//! fields for each would take many times the memory.

use super::value::Value;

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
