//! The fields of payloads, packed into bytes: a million markers should not be a million maps.

use crate::script::{Layout, Value};

/// A payload that would bring an event more keys than this is kept whole.
const COLUMN_LIMIT: usize = 200;

/// One key of an event, and the kinds of value that it has had.
#[derive(Clone, Default)]
pub struct Column {
    pub key: String,
    pub has_integers: bool,
    pub has_hex: bool,
    pub has_decimals: bool,
    pub has_text: bool,
}

#[derive(Default)]
pub struct Columns(Vec<Column>);

/// Each field is its column, a byte for its kind and size, and that many bytes: a number, or the
/// length of the text that follows.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a>(pub &'a [u8]);

const INTEGER: u8 = 0;
const HEX: u8 = 1;
const DECIMAL: u8 = 2;
const TEXT: u8 = 3;

impl Value<'_> {
    /// Whether it is to be shown as a number. JavaScript would round a larger integer, and
    /// long hex is an address, which nobody wants in decimal.
    pub fn is_number(self) -> bool {
        match self {
            Self::Integer(number) => number.unsigned_abs() <= 1 << 53,
            Self::Hex(number) => number <= u64::from(u32::MAX),
            Self::Decimal(_) => true,
            Self::Text(_) => false,
        }
    }
}

impl Columns {
    pub fn as_slice(&self) -> &[Column] {
        &self.0
    }

    /// Splits `payload` into `packed`.
    pub fn pack(&mut self, layout: Layout, payload: &[u8], packed: &mut Vec<u8>) {
        packed.clear();
        // Keys nearly always come in the order of the columns. Then none needs to be sought.
        let (mut next, mut is_in_order) = (0, true);
        // Inlined, comparing a key that the grammar spells out is one instruction.
        layout.split(
            payload,
            #[inline(always)]
            |key: &[u8], value: Value<'_>| {
                is_in_order &= self.0.get(next).is_some_and(|column| column.key.as_bytes() == key);
                if is_in_order {
                    self.append(next, value, packed);
                }
                next += 1;
            },
        );
        if !is_in_order {
            self.pack_in_any_order(layout, payload, packed);
        }
    }

    /// A key that comes twice gets two columns.
    #[cold]
    fn pack_in_any_order(&mut self, layout: Layout, payload: &[u8], packed: &mut Vec<u8>) {
        packed.clear();
        let (mut used, mut fits) = ([false; COLUMN_LIMIT + 1], true);
        layout.split(payload, |key: &[u8], value: Value<'_>| {
            match fits.then(|| self.column(key, &used, COLUMN_LIMIT)).flatten() {
                Some(column) => {
                    used[column] = true;
                    self.append(column, value, packed);
                }
                None => fits = false,
            }
        });
        if !fits && let Some(column) = self.column(b"payload", &[], COLUMN_LIMIT + 1) {
            packed.clear();
            self.append(column, Value::Text(payload), packed);
        }
    }

    fn column(&mut self, key: &[u8], used: &[bool], limit: usize) -> Option<usize> {
        let is_free =
            |&index: &usize| self.0[index].key.as_bytes() == key && used.get(index) != Some(&true);
        (0..self.0.len()).find(is_free).or_else(|| {
            let key = String::from_utf8_lossy(key).into();
            (self.0.len() < limit).then(|| self.0.push(Column { key, ..Column::default() }))?;
            Some(self.0.len() - 1)
        })
    }

    #[inline(always)]
    fn append(&mut self, index: usize, value: Value<'_>, packed: &mut Vec<u8>) {
        let column = &mut self.0[index];
        match value {
            _ if !value.is_number() => column.has_text = true,
            Value::Integer(_) => column.has_integers = true,
            Value::Hex(_) => column.has_hex = true,
            _ => column.has_decimals = true,
        }
        Fields::append(index, value, packed);
    }

    pub fn get<'a>(&self, mut fields: Fields<'a>, key: &str) -> Option<Value<'a>> {
        fields.find(|&(column, _)| self.0[column].key == key).map(|(_, value)| value)
    }

    pub fn integer(&self, fields: Fields<'_>, key: &str) -> Option<i32> {
        match self.get(fields, key)? {
            Value::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }
}

impl Fields<'_> {
    #[inline(always)]
    pub fn append(column: usize, value: Value<'_>, packed: &mut Vec<u8>) {
        let (tag, bits) = match value {
            Value::Integer(number) => (INTEGER, number as u64),
            Value::Hex(number) => (HEX, number),
            Value::Decimal(number) => (DECIMAL, number.to_bits()),
            Value::Text(text) => (TEXT, text.len() as u64),
        };
        append_number(column as u8, tag, bits, packed);
        if let Value::Text(text) = value {
            packed.extend_from_slice(text);
        }
    }
}

#[inline(never)]
fn append_number(column: u8, tag: u8, bits: u64, packed: &mut Vec<u8>) {
    let size = 8 - bits.leading_zeros() as u8 / 8;
    let field = u128::from(bits) << 16 | u128::from(size << 2 | tag) << 8 | u128::from(column);
    // A copy of fixed length is no call.
    let end = packed.len() + 2 + usize::from(size);
    packed.extend_from_slice(&field.to_le_bytes());
    packed.truncate(end);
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
