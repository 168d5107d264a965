//! The C expressions in a tracepoint's `print fmt`, such as `REC->state & 255 ? "S" : "R"`.
//!
//! As in perf, all arithmetic is on unsigned 64-bit numbers.

use std::io::Write;

use crate::scan::{is_word, span};

/// How many operators and brackets may lie around an operand. Evaluating is recursive, so a damaged
/// format could otherwise overflow the stack.
const DEEPEST: u32 = 100;

type Operation = fn(u64, u64) -> u64;

/// C's binary operators, with how tightly each binds. One that starts another comes after it.
const OPERATORS: [(&str, u8, Operation); 18] = [
    ("||", 1, |a, b| (a != 0 || b != 0).into()),
    ("&&", 2, |a, b| (a != 0 && b != 0).into()),
    ("|", 3, |a, b| a | b),
    ("^", 4, |a, b| a ^ b),
    ("&", 5, |a, b| a & b),
    ("==", 6, |a, b| (a == b).into()),
    ("!=", 6, |a, b| (a != b).into()),
    ("<<", 8, |a, b| a.wrapping_shl(b as u32)),
    (">>", 8, |a, b| a.wrapping_shr(b as u32)),
    ("<=", 7, |a, b| (a <= b).into()),
    (">=", 7, |a, b| (a >= b).into()),
    ("<", 7, |a, b| (a < b).into()),
    (">", 7, |a, b| (a > b).into()),
    ("+", 9, u64::wrapping_add),
    ("-", 9, u64::wrapping_sub),
    ("*", 10, u64::wrapping_mul),
    ("/", 10, |a, b| a.checked_div(b).unwrap_or(0)),
    ("%", 10, |a, b| a.checked_rem(b).unwrap_or(0)),
];

/// A member of a tracepoint's struct.
#[derive(Clone)]
pub struct Field {
    pub name: Vec<u8>,
    pub offset: usize,
    pub size: usize,
    pub kind: FieldKind,
}

#[derive(Clone, Copy)]
pub enum FieldKind {
    Number {
        is_signed: bool,
    },
    Pointer,
    Array {
        length: usize,
    },
    /// An array of `char`.
    Text,
    /// The field holds the place and the length of a text. The place counts from the start of the
    /// struct, or if it `is_relative`, from the end of the field.
    TextElsewhere {
        is_relative: bool,
    },
}

#[derive(Clone)]
pub enum Expression {
    Number(u64),
    Text(Vec<u8>),
    Field(Field),
    Binary(Operation, Box<[Expression; 2]>),
    /// `A ? B : C`
    Choice(Box<[Expression; 3]>),
    /// `__print_flags`, which names each bit, or without a separator `__print_symbolic`, which
    /// names the whole value.
    Names {
        value: Box<Expression>,
        separator: Option<Vec<u8>>,
        names: Vec<(u64, Vec<u8>)>,
    },
}

impl Field {
    fn bytes<'a>(&self, payload: &'a [u8]) -> &'a [u8] {
        payload.get(self.offset..self.offset + self.size).unwrap_or_default()
    }

    fn number(&self, payload: &[u8]) -> u64 {
        let bytes = self.bytes(payload);
        match bytes.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)),
        }
    }

    fn text<'a>(&self, payload: &'a [u8]) -> &'a [u8] {
        let mut bytes = self.bytes(payload);
        if let FieldKind::TextElsewhere { is_relative } = self.kind {
            let place = self.number(payload) as u32 as usize;
            let start = (place & 0xffff) + if is_relative { self.offset + self.size } else { 0 };
            bytes = payload.get(start..start + (place >> 16)).unwrap_or_default();
        }
        span(bytes, |byte| byte != 0).0
    }
}

impl Expression {
    pub fn is_text(&self) -> bool {
        match self {
            Self::Text(_) | Self::Names { .. } => true,
            Self::Field(it) => matches!(it.kind, FieldKind::Text | FieldKind::TextElsewhere { .. }),
            Self::Choice(parts) => parts[1].is_text() && parts[2].is_text(),
            Self::Number(_) | Self::Binary(..) => false,
        }
    }

    pub fn is_number(&self) -> bool {
        match self {
            Self::Number(_) | Self::Binary(..) => true,
            Self::Field(it) => matches!(it.kind, FieldKind::Number { .. } | FieldKind::Pointer),
            Self::Choice(parts) => parts[1].is_number() && parts[2].is_number(),
            Self::Text(_) | Self::Names { .. } => false,
        }
    }

    /// The value for the struct `payload`, if this [`is_number`](Self::is_number).
    pub fn number(&self, payload: &[u8]) -> u64 {
        match self {
            Self::Number(number) => *number,
            Self::Field(field) => field.number(payload),
            Self::Binary(apply, parts) => apply(parts[0].number(payload), parts[1].number(payload)),
            Self::Choice(parts) => chosen(parts, payload).number(payload),
            Self::Text(_) | Self::Names { .. } => 0,
        }
    }

    /// Appends the value for the struct `payload`, if this [`is_text`](Self::is_text).
    pub fn write_text(&self, payload: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => out.extend_from_slice(text),
            Self::Field(field) => out.extend_from_slice(field.text(payload)),
            Self::Choice(parts) => chosen(parts, payload).write_text(payload, out),
            Self::Names { value, separator: None, names } => {
                let value = value.number(payload);
                match names.iter().find(|(named, _)| *named == value) {
                    Some((_, name)) => out.extend_from_slice(name),
                    None => _ = write!(out, "{value:#x}"),
                }
            }
            Self::Names { value, separator: Some(separator), names } => {
                let (mut bits, mut before) = (value.number(payload), &b""[..]);
                for (flag, name) in names {
                    if *flag != 0 && bits & flag == *flag {
                        bits &= !flag;
                        out.extend_from_slice(std::mem::replace(&mut before, separator));
                        out.extend_from_slice(name);
                    }
                }
                if bits != 0 {
                    out.extend_from_slice(before);
                    _ = write!(out, "{bits:#x}");
                }
            }
            Self::Number(_) | Self::Binary(..) => {}
        }
    }

    /// Constants are worked out at once, because expanded macros leave dozens of them.
    fn binary(operation: Operation, left: Self, right: Self) -> Option<Self> {
        match (left, right) {
            (Self::Number(left), Self::Number(right)) => Some(Self::Number(operation(left, right))),
            (left, right) => (left.is_number() && right.is_number())
                .then(|| Self::Binary(operation, Box::new([left, right]))),
        }
    }
}

fn chosen<'a>(choice: &'a [Expression; 3], payload: &[u8]) -> &'a Expression {
    &choice[if choice[0].number(payload) != 0 { 1 } else { 2 }]
}

/// Reads expressions with commas between them. `None` means that some part is not understood.
pub fn parse_list(text: &[u8], fields: &[Field]) -> Option<Vec<Expression>> {
    let mut parser = Parser { rest: text, fields };
    let mut list = vec![parser.choice(0)?];
    while parser.take(",") {
        list.push(parser.choice(0)?);
    }
    parser.rest.trim_ascii().is_empty().then_some(list)
}

/// Each method reads what it is named for. Their `depth` is checked against [`DEEPEST`].
struct Parser<'a> {
    rest: &'a [u8],
    fields: &'a [Field],
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(token.as_bytes());
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn word(&mut self) -> &'a [u8] {
        let word;
        (word, self.rest) = span(self.rest.trim_ascii_start(), is_word);
        word
    }

    fn choice(&mut self, depth: u32) -> Option<Expression> {
        let condition = self.operation(0, depth)?;
        if !self.take("?") {
            return Some(condition);
        }
        let if_true = self.choice(depth + 1)?;
        self.expect(":")?;
        let parts = [condition, if_true, self.choice(depth + 1)?];
        parts[0].is_number().then(|| Expression::Choice(Box::new(parts)))
    }

    /// Operands, and between them the operators that bind more tightly than `floor`.
    fn operation(&mut self, floor: u8, mut depth: u32) -> Option<Expression> {
        let mut left = self.operand(depth)?;
        loop {
            let rest = self.rest.trim_ascii_start();
            match OPERATORS.iter().find(|(token, ..)| rest.starts_with(token.as_bytes())) {
                Some(&(token, binding, operation)) if binding > floor => {
                    self.take(token);
                    depth += 1;
                    left = Expression::binary(operation, left, self.operation(binding, depth)?)?;
                }
                _ => return Some(left),
            }
        }
    }

    fn operand(&mut self, depth: u32) -> Option<Expression> {
        const PREFIXES: [(&str, Operation); 3] =
            [("!", |a, _| (a == 0).into()), ("~", |a, _| !a), ("-", |a, _| a.wrapping_neg())];
        if depth > DEEPEST {
            return None;
        }
        if let Some((_, operation)) = PREFIXES.iter().find(|(token, _)| self.take(token)) {
            return Expression::binary(*operation, self.operand(depth + 1)?, Expression::Number(0));
        }
        if self.take("(") {
            return self.cast_or_brackets(depth + 1);
        }
        if self.rest.trim_ascii_start().starts_with(b"\"") {
            return self.text().map(Expression::Text);
        }
        match self.word() {
            b"REC" => self.expect("->").and_then(|()| self.field(depth + 1)),
            b"__get_str" | b"__get_rel_str" => {
                self.expect("(")?;
                self.field(depth + 1).filter(|field| field.is_text() && self.take(")"))
            }
            b"__print_flags" => self.names(true, depth + 1),
            b"__print_symbolic" => self.names(false, depth + 1),
            word => integer_literal(word).map(Expression::Number),
        }
    }

    /// What follows a `(`. A type starts in lower case, and no other operand does.
    fn cast_or_brackets(&mut self, depth: u32) -> Option<Expression> {
        if !self.rest.trim_ascii_start().first()?.is_ascii_lowercase() {
            return self.choice(depth).filter(|_| self.take(")"));
        }
        let c_type;
        (c_type, self.rest) = span(self.rest, |byte| is_word(byte) || b" *".contains(&byte));
        self.expect(")")?;
        let operand = self.operand(depth)?;
        let narrow: Operation = match c_type.trim_ascii() {
            b"u8" | b"unsigned char" => |a, _| a as u8 as u64,
            b"s8" | b"char" => |a, _| a as i8 as u64,
            b"u16" | b"unsigned short" => |a, _| a as u16 as u64,
            b"s16" | b"short" => |a, _| a as i16 as u64,
            b"u32" | b"unsigned int" | b"unsigned" => |a, _| a as u32 as u64,
            b"s32" | b"int" => |a, _| a as i32 as u64,
            _ => return Some(operand),
        };
        Expression::binary(narrow, operand, Expression::Number(0))
    }

    /// A string in quotes, joined with any that follow it.
    fn text(&mut self) -> Option<Vec<u8>> {
        self.expect("\"")?;
        let mut text = Vec::new();
        loop {
            let byte;
            (byte, self.rest) = match self.rest {
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    if self.take("\"") { continue } else { return Some(text) }
                }
                [b'\\', b'n', rest @ ..] => (b'\n', rest),
                [b'\\', b't', rest @ ..] => (b'\t', rest),
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
                [] => return None,
            };
            text.push(byte);
        }
    }

    /// `ret`, or `args[2]`.
    fn field(&mut self, depth: u32) -> Option<Expression> {
        let name = self.word();
        let mut field = self.fields.iter().find(|field| field.name == name)?.clone();
        if let FieldKind::Array { length } = field.kind {
            self.expect("[")?;
            let Expression::Number(index) = self.choice(depth)? else { return None };
            self.expect("]").filter(|()| index < length as u64)?;
            field.size /= length;
            field.offset += field.size * index as usize;
            field.kind = FieldKind::Number { is_signed: false };
        }
        Some(Expression::Field(field))
    }

    /// `(REC->state, "|", { 1, "S" }, { 2, "D" })`
    fn names(&mut self, has_separator: bool, depth: u32) -> Option<Expression> {
        self.expect("(")?;
        let value = Box::new(self.choice(depth).filter(Expression::is_number)?);
        let separator = if has_separator && self.take(",") { Some(self.text()?) } else { None };
        let mut names = Vec::new();
        while self.take(",") {
            self.expect("{")?;
            let Expression::Number(named) = self.choice(depth)? else { return None };
            self.expect(",")?;
            names.push((named, self.text()?));
            self.expect("}")?;
        }
        self.expect(")").map(|()| Expression::Names { value, separator, names })
    }
}

/// `12`, `0x1fUL` or `0644`.
fn integer_literal(word: &[u8]) -> Option<u64> {
    let word = str::from_utf8(word).ok()?.trim_end_matches(['u', 'U', 'l', 'L']);
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(word, if word.starts_with('0') { 8 } else { 10 }).ok(),
    }
}
