//! Splits the free text of a tracepoint or probe into fields.

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::char;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded};

use super::event_name::EventName;
use super::sched;
use super::value::{Emit, Value};
use crate::scan::{Parsed, hex, integer, is_word, rspan, span, split_once, whole};

/// No field of the kernel's has a longer name.
const KEY_LIMIT: usize = 64;

/// The grammar of an event's payloads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    RawSyscallEnter,
    RawSyscallExit,
    SyscallExit,
    Switch,
    Wakeup,
    /// Any other tracepoint or probe.
    Pairs,
    /// Not a tracepoint: at most a data address.
    Counter,
}

impl Layout {
    pub fn of(event: EventName<'_>) -> Self {
        let name = event.base;
        match name {
            _ if !event.is_tracepoint() => Self::Counter,
            b"raw_syscalls:sys_enter" => Self::RawSyscallEnter,
            b"raw_syscalls:sys_exit" => Self::RawSyscallExit,
            b"sched:sched_switch" => Self::Switch,
            b"sched:sched_waking" | b"sched:sched_wakeup" | b"sched:sched_wakeup_new" => {
                Self::Wakeup
            }
            _ if name.starts_with(b"syscalls:sys_exit_") => Self::SyscallExit,
            _ => Self::Pairs,
        }
    }

    /// Emits the fields of `payload`; what cannot be split is kept whole, as `payload`.
    pub fn split(self, payload: &[u8], mut emit: impl Emit) {
        let emit = &mut emit;
        let special = match self {
            _ if payload.is_empty() => return,
            Self::RawSyscallEnter => raw_syscall_enter(payload, emit),
            Self::RawSyscallExit => raw_syscall_exit(payload, emit),
            Self::SyscallExit => syscall_exit(payload, emit),
            Self::Switch => sched::switch(payload, emit),
            Self::Wakeup => sched::wakeup(payload, emit),
            Self::Counter => data_address(payload, emit),
            Self::Pairs => None,
        };
        if special.or_else(|| pairs(payload, emit)).is_none() {
            emit(b"payload", Value::Text(payload));
        }
    }
}

/// `NR 12 (0, 7fff432051ec, 0, 37f, 0, 0)`
fn raw_syscall_enter(payload: &[u8], emit: &mut impl Emit) -> Option<()> {
    let (mut rest, number) = integer(payload.strip_prefix(b"NR ")?).ok()?;
    let mut arguments = [0; 6];
    for (argument, separator) in
        arguments.iter_mut().zip([b" (", b", ", b", ", b", ", b", ", b", "])
    {
        (rest, *argument) = hex(rest.strip_prefix(separator)?).ok()?;
    }
    if rest != b")" {
        return None;
    }
    emit(b"NR", Value::Integer(number));
    let keys = [b"arg0", b"arg1", b"arg2", b"arg3", b"arg4", b"arg5"];
    for (key, argument) in keys.into_iter().zip(arguments) {
        emit(key, Value::Hex(argument));
    }
    Some(())
}

/// `NR 21 = -2`
fn raw_syscall_exit(payload: &[u8], emit: &mut impl Emit) -> Option<()> {
    let (rest, number) = integer(payload.strip_prefix(b"NR ")?).ok()?;
    let ([], result) = integer(rest.strip_prefix(b" = ")?).ok()? else { return None };
    emit(b"NR", Value::Integer(number));
    emit(b"ret", Value::Integer(result));
    Some(())
}

/// `0x340`, or an error in two's complement.
fn syscall_exit(payload: &[u8], emit: &mut impl Emit) -> Option<()> {
    let result = whole(preceded(tag("0x"), hex), payload)?;
    let is_address = result as i64 > i64::from(u32::MAX);
    emit(b"ret", if is_address { Value::Hex(result) } else { Value::Integer(result as i64) });
    Some(())
}

/// `7ffc4f241889 [unknown] ([stack])`
fn data_address(payload: &[u8], emit: &mut impl Emit) -> Option<()> {
    let (rest, address) = hex(payload).ok().filter(|(rest, _)| matches!(rest, [] | [b' ', ..]))?;
    emit(b"addr", Value::Hex(address));
    if !rest.is_empty() {
        emit(b"payload", Value::Text(rest.trim_ascii()));
    }
    Some(())
}

/// `(55b05a86f1a4)`, or `(55b05a86f1a4 <- 55b05a86f3e5)` on return.
fn probe_addresses(input: &[u8]) -> Parsed<'_, (u64, Option<u64>)> {
    delimited(char('('), (hex, opt(preceded(tag(" <- "), hex))), char(')')).parse(input)
}

/// How keys are marked and pairs are set apart.
#[derive(Clone, Copy)]
struct Style {
    assign: &'static [u8],
    separator: &'static [u8],
}

const STYLES: [Style; 3] = [
    Style { assign: b"=", separator: b" " },
    Style { assign: b": ", separator: b", " },
    // simpleperf, a field on each line.
    Style { assign: b" : ", separator: b"\n" },
];

impl Style {
    /// The key that `text` starts with, and what follows its mark.
    fn key(self, text: &[u8]) -> Option<(&[u8], &[u8])> {
        let (key, rest) = span(text, is_word);
        let is_key =
            key.first().is_some_and(|first| !first.is_ascii_digit()) && key.len() <= KEY_LIMIT;
        rest.strip_prefix(self.assign).filter(|_| is_key).map(|rest| (key, rest))
    }

    /// Splits off a value. Strings are not escaped, so one ends only at a quote that is followed
    /// by the next key.
    fn value(self, text: &[u8]) -> (&[u8], &[u8]) {
        let mut is_quoted = false;
        for (at, &byte) in text.iter().enumerate() {
            let is_closed = !is_quoted || (at > 1 && text[at - 1] == b'"');
            if is_closed
                && let Some(next) = text[at..].strip_prefix(self.separator).map(without_brackets)
                && self.key(next).is_some()
            {
                return (text[..at].strip_suffix(b",").unwrap_or(&text[..at]), next);
            }
            is_quoted |= byte == b'"' && (at == 0 || text[at - 1] == b' ');
        }
        (text, b"")
    }
}

/// A last pair can stand in brackets: `vec=1 [action=TIMER]`.
fn without_brackets(text: &[u8]) -> &[u8] {
    if let [b'[', pair @ .., b']'] = text { pair } else { text }
}

/// `key=value` and its variants, after a probe's addresses if there are any.
fn pairs(payload: &[u8], emit: &mut impl Emit) -> Option<()> {
    let (rest, probe) = opt(probe_addresses).parse(payload).ok()?;
    let mut rest = rest.strip_prefix(b"[FAILED TO PARSE]").unwrap_or(rest).trim_ascii_start();
    let style = STYLES.into_iter().find(|style| style.key(rest).is_some());
    if style.is_none() && !rest.is_empty() {
        return None;
    }
    if let Some((address, caller)) = probe {
        emit(b"address", Value::Hex(address));
        caller.inspect(|&caller| emit(b"return_address", Value::Hex(caller)));
    }
    while let Some(style) = style
        && let Some((key, after)) = style.key(rest)
    {
        let text;
        (text, rest) = style.value(after);
        field(key, text.trim_ascii(), emit);
    }
    Some(())
}

/// Emits one pair, with the type that its text has.
fn field(key: &[u8], text: &[u8], emit: &mut impl Emit) {
    if let [b'"', string @ .., b'"'] = text {
        return emit(key, Value::Text(string));
    }
    // `filename: 0x7f10858020b1 "/etc/ld.so.cache"`
    if let Ok(([b' ', b'"', string @ .., b'"'], pointer)) = preceded(tag("0x"), hex).parse(text) {
        let mut pointer_key = [0; KEY_LIMIT + 4];
        pointer_key[..key.len()].copy_from_slice(key);
        pointer_key[key.len()..][..4].copy_from_slice(b"_ptr");
        emit(key, Value::Text(string));
        return emit(&pointer_key[..key.len() + 4], Value::Hex(pointer));
    }
    let is_name = key.ends_with(b"comm") || key.ends_with(b"name");
    let digits = text.strip_suffix(b" [ns]").unwrap_or(text);
    let number = number(digits).filter(|value| !is_name || matches!(value, Value::Hex(_)));
    emit(key, number.unwrap_or(Value::Text(text)));
}

fn number(text: &[u8]) -> Option<Value<'static>> {
    if let Some(digits) = text.strip_prefix(b"0x") {
        return whole(hex, digits).map(Value::Hex);
    }
    // `cpu=001` is a number; `mode=0644` and `ptr=0000000012345678` are not decimal.
    if let [b'0', b'0'..=b'9', _, _, ..] = text {
        return None;
    }
    whole(integer, text).map(Value::Integer).or_else(|| {
        let (_, fraction) = split_once(text, b".")?;
        // `1.10` may be a version, and would not be written back as it came.
        let is_exact = text.len() <= 15 && rspan(fraction, |c| c.is_ascii_digit()).0.is_empty();
        let keeps_digits = is_exact && !fraction.is_empty() && !fraction.ends_with(b"0");
        str::from_utf8(text).ok().filter(|_| keeps_digits)?.parse().ok().map(Value::Decimal)
    })
}

/// Whether `line` looks like the end of a payload in which a string held a newline.
pub fn continues_payload(line: &[u8]) -> bool {
    let last_word = rspan(line.trim_ascii_end(), |byte| byte != b' ').1;
    line.ends_with(b"\"") || STYLES[0].key(last_word).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(event: &str, payload: &str) -> String {
        let mut fields = Vec::new();
        let mut emit = |key: &[u8], value: Value<'_>| {
            fields.push(match value {
                Value::Text(text) => {
                    format!("{}='{}'", key.escape_ascii(), String::from_utf8_lossy(text))
                }
                Value::Hex(number) => format!("{}={number:#x}", key.escape_ascii()),
                Value::Integer(number) => format!("{}={number}", key.escape_ascii()),
                Value::Decimal(number) => format!("{}={number}", key.escape_ascii()),
            })
        };
        Layout::of(EventName::parse(event.as_bytes())).split(payload.as_bytes(), &mut emit);
        fields.join(" ")
    }

    #[test]
    fn splits_each_style() {
        for (payload, expected) in [
            (
                r#"(1a4) id=3 item="say "hi"" delta=-2 raw=0x2"#,
                r#"address=0x1a4 id=3 item='say "hi"' delta=-2 raw=0x2"#,
            ),
            (r#"(1a4) item="a b=c" n=1"#, "address=0x1a4 item='a b=c' n=1"),
            (r#"(1a4) item="" n=1"#, "address=0x1a4 item='' n=1"),
            ("(1a4 <- 3e5) ret=-1", "address=0x1a4 return_address=0x3e5 ret=-1"),
            (
                r#"dfd: 0x9c, filename: 0x7f "/a, b: c", mode: 0644"#,
                "dfd=0x9c filename='/a, b: c' filename_ptr=0x7f mode='0644'",
            ),
            ("[FAILED TO PARSE] fd=5 __buf_val=x", "fd=5 __buf_val='x'"),
            (
                "comm=7 runtime=12 [ns] cpu=001 load=0.25 v=1.10",
                "comm='7' runtime=12 cpu=1 load=0.25 v='1.10'",
            ),
            ("dev=sda, n=3, vec=1 [action=TIMER]", "dev='sda' n=3 vec=1 action='TIMER'"),
            ("big=18446744073709551615", "big='18446744073709551615'"),
            ("259,0 WS 4096 () 7340032 + 8", "payload='259,0 WS 4096 () 7340032 + 8'"),
        ] {
            assert_eq!(split("a:b", payload), expected);
        }
    }

    #[test]
    fn both_spellings_of_the_scheduler_give_the_same_fields() {
        let switch = "prev_comm='a ==> b:1' prev_pid=3 prev_prio=120 prev_state='S' \
                      next_comm='c:2 [1] S' next_pid=4 next_prio=-1";
        let raw = "prev_comm=a ==> b:1 prev_pid=3 prev_prio=120 prev_state=S ==> \
                   next_comm=c:2 [1] S next_pid=4 next_prio=-1";
        assert_eq!(split("sched:sched_switch", raw), switch);
        assert_eq!(split("sched:sched_switch", "a ==> b:1:3 [120] S ==> c:2 [1] S:4 [-1]"), switch);

        let wakeup = "comm='a pid=1' pid=3 prio=120 target_cpu=1";
        assert_eq!(
            split("sched:sched_waking", "comm=a pid=1 pid=3 prio=120 target_cpu=001"),
            wakeup
        );
        assert_eq!(split("sched:sched_wakeup", "a pid=1:3 [120] success=1 CPU:001"), wakeup);
    }
}
