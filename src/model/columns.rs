//! The keys of an event's payloads.
//!
//! Each key is stored once for the event, as a column. A sample's [`Fields`] then hold only the
//! column's number and the value.

use crate::record::{
    Fields, PayloadGrammar, REDACTED, Redaction, SplitPayload, Value, ValueKind, append_key,
};

/// A payload that would bring an event more keys than this is kept whole.
const COLUMN_LIMIT: usize = 200;

/// One key of an event, and the kinds of value that it has had.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Column {
    pub key: String,
    pub has_integers: bool,
    pub has_hex: bool,
    pub has_decimals: bool,
    pub has_text: bool,
}

/// The keys that the payloads of one event have had.
pub struct Columns {
    grammar: PayloadGrammar,
    all: Vec<Column>,
    /// The keys of `all`, in the form of [`SplitPayload::keys`].
    keys: Vec<u8>,
    /// The [`SplitPayload::kinds`] that the columns are known to have had.
    known_kinds: u64,
    /// Whether the contents of a buffer are left out. All payloads of an event have the same fields,
    /// so the first one decides.
    hides_buffer: Option<bool>,
}

impl Column {
    /// Compares byte by byte, because keys are too short to be worth a call of `memcmp`.
    #[inline(always)]
    fn is_called(&self, key: &[u8]) -> bool {
        self.key.len() == key.len()
            && self.key.bytes().zip(key).all(|(ours, &theirs)| ours == theirs)
    }
}

impl Columns {
    pub fn new(grammar: PayloadGrammar) -> Self {
        Self { grammar, all: Vec::new(), keys: Vec::new(), known_kinds: 0, hides_buffer: None }
    }

    pub fn has(&self, key: &str) -> bool {
        self.all.iter().any(|column| column.key == key)
    }

    pub fn hides_buffer(&self) -> bool {
        self.hides_buffer == Some(true)
    }

    pub fn as_slice(&self) -> &[Column] {
        &self.all
    }

    /// Leaves the fields of `payload` in `packed`. `split` is the same payload, if a lexer has split
    /// it already. What `redaction` drops never becomes a column.
    pub fn pack(
        &mut self,
        payload: &[u8],
        split: Option<SplitPayload<'_>>,
        redaction: Option<&Redaction>,
        packed: &mut Vec<u8>,
    ) {
        let has_buffer = || self.grammar.has_buffer(payload);
        let redaction = redaction
            .filter(|it| it.hides_strings || *self.hides_buffer.get_or_insert_with(has_buffer));
        if redaction.is_none()
            && let Some(SplitPayload { fields, keys, kinds }) = split
            && self.keys.starts_with(keys)
        {
            // A lexer has done the work, unless a column has to learn of a new kind of value.
            if kinds & !self.known_kinds == 0 {
                return fields.0.clone_into(packed);
            }
            // The columns learn of these kinds as the payload is split again, below.
            self.known_kinds |= kinds;
        }
        self.split(payload, redaction, packed);
    }

    fn split(&mut self, payload: &[u8], redaction: Option<&Redaction>, packed: &mut Vec<u8>) {
        if redaction.is_some() {
            return self.split_in_any_order(payload, redaction, packed);
        }
        packed.clear();
        // Keys nearly always come in the order of the columns. Then none needs to be sought.
        let (mut next, mut is_in_order) = (0, true);
        self.grammar.split(
            payload,
            #[inline(always)]
            |key: &[u8], value: Value<'_>| {
                is_in_order &= self.all.get(next).is_some_and(|column| column.is_called(key));
                if is_in_order {
                    self.append(next, value, packed);
                }
                next += 1;
            },
        );
        if !is_in_order {
            self.split_in_any_order(payload, None, packed);
        }
    }

    /// Packs a payload whose keys are new or out of order. A key that comes twice gets two columns.
    #[cold]
    fn split_in_any_order(
        &mut self,
        payload: &[u8],
        redaction: Option<&Redaction>,
        packed: &mut Vec<u8>,
    ) {
        packed.clear();
        let (mut used, mut fits) = ([false; COLUMN_LIMIT + 1], true);
        let grammar = self.grammar;
        let add = |key: &[u8], value: Value<'_>| {
            if fits && let Some(column) = self.column(key, &used, COLUMN_LIMIT) {
                used[column] = true;
                self.append(column, value, packed);
            } else {
                fits = false;
            }
        };
        match redaction {
            Some(redaction) => grammar.split_redacted(payload, redaction, add),
            None => grammar.split(payload, add),
        }
        if !fits && let Some(column) = self.column(b"payload", &[], COLUMN_LIMIT + 1) {
            packed.clear();
            let whole = if redaction.is_some() { REDACTED } else { payload };
            self.append(column, Value::Text(whole), packed);
        }
    }

    /// The first column called `key` that is not `used`. It is added if there is none, unless there
    /// are already `limit` columns.
    fn column(&mut self, key: &[u8], used: &[bool], limit: usize) -> Option<usize> {
        let is_free =
            |&index: &usize| self.all[index].is_called(key) && used.get(index) != Some(&true);
        (0..self.all.len()).find(is_free).or_else(|| {
            let key: String = String::from_utf8_lossy(key).into();
            if self.all.len() >= limit {
                return None;
            }
            append_key(key.as_bytes(), &mut self.keys);
            self.all.push(Column { key, ..Column::default() });
            Some(self.all.len() - 1)
        })
    }

    /// Inlined into each payload's grammar, where the kind of the value is mostly known.
    #[inline(always)]
    fn append(&mut self, index: usize, value: Value<'_>, packed: &mut Vec<u8>) {
        let column = &mut self.all[index];
        match value.kind() {
            ValueKind::Integer => column.has_integers = true,
            ValueKind::Hex => column.has_hex = true,
            ValueKind::Decimal => column.has_decimals = true,
            ValueKind::Text => column.has_text = true,
        }
        Fields::append(index, value, packed);
    }

    /// The value of the field `key`.
    pub fn get<'a>(&self, fields: Fields<'a>, key: &str) -> Option<Value<'a>> {
        for (column, value) in fields {
            if self.all[column].is_called(key.as_bytes()) {
                return Some(value);
            }
        }
        None
    }

    pub fn integer(&self, fields: Fields<'_>, key: &str) -> Option<i32> {
        match self.get(fields, key)? {
            Value::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::record::PayloadSplitter;

    proptest! {
        #[test]
        fn a_payload_that_was_split_ahead_is_packed_like_any_other(
            payloads in vec("(a=(1|0x2|0.5|x) )?(ab=(1|x) )?(b=1 ){0,1}|(c=1 ){15,17}(c=x)?|text", 1..20),
        ) {
            let grammar = PayloadGrammar::of_event(b"app:event");
            let (mut fast, mut plain) = (Columns::new(grammar), Columns::new(grammar));
            let (mut packed, mut expected) = (Vec::new(), Vec::new());
            for payload in payloads.iter().map(String::as_bytes) {
                let mut split = Vec::new();
                PayloadSplitter::default().split(grammar, payload, &mut split);
                fast.pack(payload, SplitPayload::decode(&split), None, &mut packed);
                plain.pack(payload, None, None, &mut expected);
                prop_assert_eq!((&packed, &fast.all), (&expected, &plain.all));
            }
        }
    }
}
