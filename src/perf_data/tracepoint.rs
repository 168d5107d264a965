//! Spells a tracepoint's payload as perf prints it.
//!
//! A sample holds the payload as a C struct. The recording has a *format* for each tracepoint, with
//! the struct's layout and the arguments of a call of `printf`:
//!
//! ```text
//! field:long id;  offset:8;  size:8;  signed:1;
//! field:long ret; offset:16; size:8;  signed:1;
//!
//! print fmt: "NR %ld = %ld", REC->id, REC->ret
//! ```
//!
//! Only that call says that a `prev_state` of 1 is `S`, or which fields are shown under which keys.
//! So it is evaluated, and its text is split into fields by the same code as perf's.

use gimli::Reader;

use super::expression::{Expression, Field, FieldKind, parse_list};
use super::framing::Cursor;
use crate::scan::{decimal, is_word, rspan, span, split_once};

/// No format of the kernel's pads a value to more characters than this.
const WIDEST: u64 = 256;

/// One tracepoint or probe.
#[derive(Clone)]
pub struct Tracepoint {
    /// The `config` of an event that records it.
    pub id: u64,
    /// Such as `sched:sched_switch`.
    pub name: Vec<u8>,
    /// `None` if the format uses a helper of the kernel's that is not known here.
    pub spelling: Option<Spelling>,
}

#[derive(Clone)]
pub struct Spelling(Vec<Piece>);

#[derive(Clone)]
enum Piece {
    Literal(Vec<u8>),
    Value(Conversion, Expression),
}

/// What follows a `%`.
#[derive(Clone, Copy, Default)]
struct Conversion {
    /// `d`, `u`, `x`, `X`, `o`, `c`, `s` or `p`.
    letter: u8,
    /// The size of a number in bytes.
    size: usize,
    width: usize,
    pads_with_zeros: bool,
    is_left_aligned: bool,
    has_hex_prefix: bool,
}

/// Reads the formats in perf's *tracing data*.
pub fn read_tracing_data(mut data: Cursor<'_>) -> gimli::Result<Vec<Tracepoint>> {
    fn sized<'a>(data: &mut Cursor<'a>) -> gimli::Result<&'a [u8]> {
        let size = data.read_u64()?;
        Ok(data.split(size as usize)?.slice())
    }
    // A magic number and a version, the byte order, the size of a `long`, and the size of a page.
    data.read_null_terminated_slice()?;
    data.skip(1)?;
    let long_size = data.read_u8()?.clamp(4, 8).into();
    data.skip(4)?;
    for _header_page_and_header_event in 0..2 {
        data.read_null_terminated_slice()?;
        sized(&mut data)?;
    }

    let mut tracepoints = Vec::new();
    let mut read_group = |group: &[u8], data: &mut Cursor<'_>| {
        for _ in 0..data.read_u32()? {
            tracepoints.extend(Tracepoint::parse(group, sized(data)?, long_size));
        }
        gimli::Result::Ok(())
    };
    read_group(b"ftrace", &mut data)?;
    for _ in 0..data.read_u32()? {
        read_group(data.read_null_terminated_slice()?.slice(), &mut data)?;
    }
    Ok(tracepoints)
}

impl Tracepoint {
    fn parse(group: &[u8], format: &[u8], long_size: usize) -> Option<Self> {
        let (layout, call) = split_once(format, b"\nprint fmt: ")?;
        let lines = || layout.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let value = |key: &[u8]| lines().find_map(|line| line.strip_prefix(key));
        let name = [group, b":", value(b"name: ")?].concat();
        let fields: Vec<_> = lines().filter_map(parse_field).collect();
        // perf fails on the helper with which new kernels show a `write`, and then lists the fields.
        let spelling = if group == b"syscalls" && split_once(call, b"__print_dynamic").is_some() {
            Some(Spelling::of_fields(&fields))
        } else {
            // `%ps` asks for the kernel's symbol at an address, and user code has none.
            Spelling::of_call(call, &fields, long_size, name == b"exceptions:page_fault_user")
        };
        Some(Self { id: decimal(value(b"ID: ")?).ok()?.1, name, spelling })
    }
}

/// `field:char prev_comm[16]; offset:8; size:16; signed:0;`
fn parse_field(line: &[u8]) -> Option<Field> {
    let (declaration, rest) = split_once(line.strip_prefix(b"field:")?, b";")?;
    let number = |key: &[u8]| Some(decimal(split_once(rest, key)?.1).ok()?.1 as u16);
    let (declaration, length) = match declaration.strip_suffix(b"]") {
        Some(open) => rspan(open, |byte| byte != b'['),
        None => (declaration, &b""[..]),
    };
    let (c_type, name) = rspan(declaration.strip_suffix(b"[").unwrap_or(declaration), is_word);
    let has = |word: &[u8]| split_once(c_type, word).is_some();
    let kind = match decimal(length) {
        _ if has(b"_loc char[]") => FieldKind::TextElsewhere { is_relative: has(b"__rel_loc") },
        _ if has(b"_loc ") => return None,
        Ok(_) if has(b"char") && !has(b"unsigned") => FieldKind::Text,
        Ok((_, length)) => FieldKind::Array { length: length as usize },
        Err(_) if has(b"*") => FieldKind::Pointer,
        Err(_) => FieldKind::Number { is_signed: number(b"signed:") == Some(1) },
    };
    let (offset, size) = (number(b"offset:")?.into(), number(b"size:")?.into());
    Some(Field { name: name.into(), offset, size, kind })
}

impl Spelling {
    fn of_call(
        call: &[u8],
        fields: &[Field],
        long_size: usize,
        has_only_user_addresses: bool,
    ) -> Option<Self> {
        let mut arguments = parse_list(call, fields)?.into_iter();
        let Some(Expression::Text(format)) = arguments.next() else { return None };
        let (mut pieces, mut rest) = (Vec::new(), &format[..]);
        while let Some((literal, after)) = split_once(rest, b"%") {
            pieces.push(Piece::Literal(literal.into()));
            if let Some(after) = after.strip_prefix(b"%") {
                pieces.push(Piece::Literal(b"%".into()));
                rest = after;
                continue;
            }
            let mut conversion;
            (conversion, rest) = Conversion::parse(after, long_size)?;
            // The kernel gives `%p` dozens of meanings by the letter after it.
            if conversion.letter == b'p' && rest.first().is_some_and(u8::is_ascii_alphabetic) {
                rest = rest.strip_prefix(b"s").filter(|_| has_only_user_addresses)?;
                pieces.push(Piece::Literal(b"0x".into()));
                conversion.letter = b'x';
            }
            let argument = arguments.next()?;
            let fits =
                if conversion.letter == b's' { argument.is_text() } else { argument.is_number() };
            pieces.push(fits.then_some(Piece::Value(conversion, argument))?);
        }
        pieces.push(Piece::Literal(rest.into()));
        pieces.retain(|piece| !matches!(piece, Piece::Literal(text) if text.is_empty()));
        Some(Self(pieces))
    }

    /// `fd=1 buf=0x55d30afd2dc0 count=3`
    fn of_fields(fields: &[Field]) -> Self {
        let mut pieces = Vec::new();
        for field in fields.iter().filter(|field| !field.name.starts_with(b"common_")) {
            let (prefix, letter) = match field.kind {
                FieldKind::Number { is_signed: true } => (&b"="[..], b'd'),
                FieldKind::Number { is_signed: false } => (&b"="[..], b'u'),
                FieldKind::Pointer => (&b"=0x"[..], b'x'),
                FieldKind::Text | FieldKind::TextElsewhere { .. } => (&b"="[..], b's'),
                FieldKind::Array { .. } => continue,
            };
            pieces.push(Piece::Literal([b" ", &field.name[..], prefix].concat()));
            let conversion =
                Conversion { letter, size: field.size.clamp(1, 8), ..Default::default() };
            pieces.push(Piece::Value(conversion, Expression::Field(field.clone())));
        }
        Self(pieces)
    }

    /// Appends the text for the struct `payload` to `out`.
    pub fn write(&self, payload: &[u8], out: &mut Vec<u8>) {
        for piece in &self.0 {
            match piece {
                Piece::Literal(text) => out.extend_from_slice(text),
                Piece::Value(conversion, argument) => conversion.write(argument, payload, out),
            }
        }
    }
}

impl Conversion {
    /// Reads `08lx` from the start of `text`.
    fn parse(text: &[u8], long_size: usize) -> Option<(Self, &[u8])> {
        let (flags, rest) = span(text, |byte| b"-#0".contains(&byte));
        let (rest, width) = decimal(rest).unwrap_or((rest, 0));
        let (length, rest) = span(rest, |byte| b"hlLz".contains(&byte));
        let (&letter, rest) = rest.split_first()?;
        let size = match length {
            _ if letter == b'p' => long_size,
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            b"l" | b"z" => long_size,
            _ => 8,
        };
        let conversion = Self {
            letter: if letter == b'i' { b'd' } else { letter },
            size,
            width: width as usize,
            pads_with_zeros: flags.contains(&b'0'),
            is_left_aligned: flags.contains(&b'-'),
            has_hex_prefix: flags.contains(&b'#'),
        };
        let is_known = b"diuxXocsp".contains(&letter) && (letter == b'x' || !flags.contains(&b'#'));
        (is_known && width <= WIDEST).then_some((conversion, rest))
    }

    fn write(self, argument: &Expression, payload: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        let mut digits_start = start;
        if self.letter == b's' {
            argument.write_text(payload, out);
        } else {
            let unused_bits = 64 - 8 * self.size;
            let at_top = argument.number(payload) << unused_bits;
            let (unsigned, signed) = (at_top >> unused_bits, at_top.cast_signed() >> unused_bits);
            match self.letter {
                b'd' if signed < 0 => out.push(b'-'),
                b'x' if self.has_hex_prefix && unsigned > 0 => out.extend(b"0x"),
                b'p' if unsigned > 0 => out.extend(b"0x"),
                _ => {}
            }
            digits_start = out.len();
            match self.letter {
                b'd' => write_digits::<10>(signed.unsigned_abs(), out),
                b'u' => write_digits::<10>(unsigned, out),
                b'o' => write_digits::<8>(unsigned, out),
                b'c' => out.push(unsigned as u8),
                b'p' if unsigned == 0 => out.extend(b"(nil)"),
                _ => write_digits::<16>(unsigned, out),
            }
            if self.letter == b'X' {
                out[start..].make_ascii_uppercase();
            }
        }
        if let missing @ 1.. = self.width.saturating_sub(out.len() - start) {
            let (at, filler) = match (self.is_left_aligned, self.pads_with_zeros) {
                (true, _) => (out.len(), b' '),
                (false, true) => (digits_start, b'0'),
                (false, false) => (start, b' '),
            };
            out.splice(at..at, std::iter::repeat_n(filler, missing));
        }
    }
}

/// A system call has seven numbers, and `write!` would take most of the time that it costs to read.
fn write_digits<const BASE: u64>(mut number: u64, out: &mut Vec<u8>) {
    let mut digits = [0; 22];
    for at in (0..digits.len()).rev() {
        digits[at] = b"0123456789abcdef"[(number % BASE) as usize];
        number /= BASE;
        if number == 0 {
            return out.extend_from_slice(&digits[at..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: &str = "name: demo\nID: 7\nformat:\n\
        \tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\
        \tfield:int n;\toffset:4;\tsize:4;\tsigned:1;\n\
        \tfield:char comm[4];\toffset:8;\tsize:4;\tsigned:0;\n\
        \tfield:unsigned short pair[2];\toffset:12;\tsize:4;\tsigned:0;\n\
        \tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:0;\n\
        \tfield:void * at;\toffset:20;\tsize:4;\tsigned:0;\n";
    const PAYLOAD: &[u8] = b"\0\0\0\0\xfe\xff\xff\xffsh\0x\x05\0\xff\0\x18\0\x03\0\x10\x20\0\0/a\0";

    fn spelled(group: &str, call: &str) -> Option<String> {
        let format = format!("{LAYOUT}\nprint fmt: {call}\n");
        let mut text = Vec::new();
        Tracepoint::parse(group.as_bytes(), format.as_bytes(), 8)?
            .spelling?
            .write(PAYLOAD, &mut text);
        Some(String::from_utf8(text).unwrap())
    }

    #[test]
    fn a_payload_is_spelled_as_printf_would() {
        for (call, expected) in [
            (r#""%d %u %hx 100%%", REC->n, REC->n, REC->n"#, "-2 4294967294 fffe 100%"),
            (r#""%04d|%-4s|%3u|%#x", REC->n, REC->comm, 7, 16"#, "-002|sh  |  7|0x10"),
            (r#""0%03o %X", REC->pair[0], REC->pair[1]"#, "0005 FF"),
            (r#""\"%s\" %p %p", __get_str(path), REC->at, 0"#, r#""/a" 0x2010 (nil)"#),
            (r#""%lx %ld", ((unsigned long)(REC->n)), (s8)REC->pair[1]"#, "fffffffe -1"),
            (r#""%d", 1 + 2 * 3 << 1 | REC->pair[0] & ~4"#, "15"),
            (r#""%s", !REC->n || 2 <= 1 ? "a" : REC->n == 3 ? "b" : "c" "d""#, "cd"),
            (
                r#""%s", __print_flags(REC->pair[0] + 8, "|", { 1, "S" }, { 2, "D" }, { 4, "T" })"#,
                "S|T|0x8",
            ),
            (
                r#""%s %s", __print_symbolic(5, { 5, "a" }), __print_symbolic(6, { 5, "a" })"#,
                "a 0x6",
            ),
        ] {
            assert_eq!(spelled("app", call).as_deref(), Some(expected), "{call}");
        }
        let unknown_to_perf = r#""%s", __print_dynamic_array(path, 1)"#;
        assert_eq!(
            spelled("syscalls", unknown_to_perf).unwrap(),
            " n=-2 comm=sh path=/a at=0x2010"
        );
    }

    #[test]
    fn what_is_not_understood_is_not_guessed() {
        let deep = format!(r#""%d", {}1{}"#, "(".repeat(5000), ")".repeat(5000));
        for call in [
            r#""%ps", REC->at"#,
            r#""%s", REC->at"#,
            r#""%d", REC->comm"#,
            r#""%d", REC->absent"#,
            r#""%d", REC->pair[2]"#,
            r#""%d %d", REC->n"#,
            r#""%.*s", 1, REC->comm"#,
            r#""%d", REC->n & SOME_ENUM"#,
            r#""%s", __print_hex(REC->comm, 4)"#,
            &deep,
        ] {
            assert_eq!(spelled("app", call), None, "{call}");
        }
    }
}
