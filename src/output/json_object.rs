//! Builds a JSON object, whose keys can be escaped beforehand.
//!
//! A trace has millions of markers, and all those of one event have the same keys. serde would
//! escape and punctuate each key again for each marker.

use serde::Serialize;

use super::json::{Prepared, serializer};
use crate::record::Value;

/// Text that can follow an entry of an object: a key such as `,"fd":`, or a whole entry.
#[derive(Default)]
pub struct Spelled(String);

impl Spelled {
    pub fn key(key: &str) -> Self {
        Self(format!(",{}:", serde_json::Value::from(key)))
    }

    pub fn entry(key: &str, value: &str) -> Self {
        Self(format!("{}{}", Self::key(key).0, serde_json::Value::from(value)))
    }
}

/// Each entry stands after a comma, until [`Self::finish`] adds the braces.
pub struct JsonObject(Vec<u8>);

impl JsonObject {
    pub fn new() -> Self {
        // This is room for a system call with its six arguments.
        Self(Vec::with_capacity(256))
    }

    pub fn add(&mut self, key: &str, value: impl Serialize) -> serde_json::Result<()> {
        self.0.push(b',');
        key.serialize(&mut serializer(&mut self.0))?;
        self.0.push(b':');
        value.serialize(&mut serializer(&mut self.0))
    }

    pub fn add_entry(&mut self, entry: &Spelled) {
        self.0.extend_from_slice(entry.0.as_bytes());
    }

    #[inline]
    pub fn add_spelled(&mut self, key: &Spelled, value: impl Serialize) -> serde_json::Result<()> {
        self.add_entry(key);
        value.serialize(&mut serializer(&mut self.0))
    }

    /// The same as [`Self::add_spelled`], but quicker for an address, which needs no escaping.
    #[inline]
    pub fn add_field(&mut self, key: &Spelled, value: Value<'_>) -> serde_json::Result<()> {
        match value {
            Value::Hex(address) if !value.is_number() => {
                let digits: [u8; 16] = std::array::from_fn(|place| {
                    b"0123456789abcdef"[(address >> (60 - place * 4)) as usize & 15]
                });
                self.add_entry(key);
                self.0.extend_from_slice(b"\"0x");
                self.0.extend_from_slice(&digits[address.leading_zeros() as usize / 4..]);
                self.0.push(b'"');
                Ok(())
            }
            _ => self.add_spelled(key, value),
        }
    }

    pub fn finish(mut self) -> Prepared {
        match self.0.first_mut() {
            Some(comma) => *comma = b'{',
            None => self.0.push(b'{'),
        }
        self.0.push(b'}');
        Prepared(self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn an_object_is_spelled_as_by_serde_json(text: String, bits: u64, shift in 0..64) {
            let (first, second) = (format!("a{text}"), format!("b{text}"));
            let values = [
                Value::Hex(bits >> shift),
                Value::Integer(bits as i64 >> shift),
                Value::Text(text.as_bytes()),
            ];
            for value in values {
                let mut object = JsonObject::new();
                object.add_entry(&Spelled::entry(&first, &text));
                object.add_field(&Spelled::key(&second), value).unwrap();
                let expected = BTreeMap::from([(&first, Value::Text(text.as_bytes())), (&second, value)]);
                prop_assert_eq!(object.finish().0, serde_json::to_vec(&expected).unwrap());
            }
        }
    }
}
