//! A payload that was split into its fields ahead of time.
//!
//! Where the fields lie depends on the sample's line alone, so a lexer's thread can work it out. On
//! a trace of system calls, that relieves the thread that everything else waits for.

use super::fields::Fields;
use super::payload::PayloadGrammar;
use super::value::Value;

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
