//! What is left out of a payload. By default that is the contents of buffers, such as the bytes that
//! a program writes. Under `--redact` it is every string.
//!
//! perf does not escape strings, and often does not quote them. In `msg=login pin=4711`, the text
//! cannot tell whether `pin` is a field or a word of the message. So a pair that may be a piece of a
//! hidden string is dropped with its key, unless the user named that key.

use nom::Offset;

use super::fields::Value;
use crate::scan::{hex, split_once, whole};

/// What stands in place of a string.
pub const REDACTED: &[u8] = b"[redacted]";

/// Fields that hold ids and sizes. Under `--redact`, no others are believed after a string.
const USUAL_KEYS: &str = "pid tid cpu node order irq vec fd flags mode ret len size count bytes \
    bytes_req bytes_alloc nr_sector";

/// What system calls, and most programs, call a buffer.
const BUFFER_KEYS: &str = "buf buff buffer ubuf data payload u_msg_ptr";

/// Groups of the kernel's tracepoints, whose text is the kernel's own words except in a name.
const KERNEL_GROUPS: &str = "block irq kmem net power sched signal syscalls task timer";

/// Events whose whole payload is one string, without even a key in front.
const FREE_TEXT_EVENTS: &str =
    "printk:console bpf_trace:bpf_trace_printk ftrace:print ftrace:bprint";

/// What is to be left out of payloads.
#[derive(Clone, Debug, Default)]
pub struct Redaction {
    /// Whether that is all strings, and not only the contents of buffers.
    pub hides_strings: bool,
    /// The fields that `--weight` and `--by` name. Their numbers are kept wherever they stand, so
    /// that no weight changes.
    pub named_keys: Vec<String>,
}

/// Who wrote the text in an event's payloads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Author {
    Kernel,
    /// A program may have written any value.
    ProgramInValues,
    /// A program wrote all of it, even what looks like keys.
    Program,
}

impl Author {
    pub fn of_event(event: &[u8]) -> Self {
        match split_once(event, b":") {
            _ if is_among(FREE_TEXT_EVENTS, event) => Self::Program,
            Some((group, _)) if is_among(KERNEL_GROUPS, group) => Self::Kernel,
            _ => Self::ProgramInValues,
        }
    }
}

/// Judges the `key=value` pairs of one payload, from left to right.
pub(super) struct PairFilter<'r> {
    redaction: &'r Redaction,
    author: Author,
    payload: &'r [u8],
    /// A string in quotes can hold quotes, so it may go on as far as this one.
    last_quote: usize,
    follows_string: bool,
    /// Whether a string without quotes has come, which may go on to the end.
    follows_open_string: bool,
}

/// A value from a payload of fixed form, in which the keys are certain.
pub(super) fn without_string<'a>(key: &[u8], value: Value<'a>) -> Value<'a> {
    match value {
        Value::Text(text) if !is_task_state(key, text) => Value::Text(REDACTED),
        _ => value,
    }
}

impl<'r> PairFilter<'r> {
    pub fn new(redaction: &'r Redaction, author: Author, payload: &'r [u8]) -> Self {
        let last_quote = memchr::memrchr(b'"', payload).unwrap_or(0);
        let follows_open_string = author == Author::Program;
        Self { redaction, author, payload, last_quote, follows_string: false, follows_open_string }
    }

    /// What is kept of the `text` of a pair's value. `None` drops the key as well.
    pub fn keep<'a>(&mut self, key: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
        let Redaction { hides_strings, ref named_keys } = *self.redaction;
        let is_named = named_keys.iter().any(|named| named.as_bytes() == key);
        let is_in_quotes = self.payload.offset(text) <= self.last_quote;
        let is_unusual = hides_strings && !is_among(USUAL_KEYS, key);
        let is_doubtful =
            self.follows_open_string || self.follows_string && (is_in_quotes || is_unusual);

        let is_private = match hides_strings {
            true => (!is_number(text) || holds_a_string(key)) && !is_task_state(key, text),
            false => is_buffer(key, text),
        };
        let has_quotes = text.contains(&b'"');
        // The name of a thread has room for nothing that `--redact` does not show anyway.
        if is_private && (has_quotes || !key.ends_with(b"comm")) {
            let is_closed = has_quotes || is_array(text) || address_in_front(text).is_some();
            self.follows_string = true;
            self.follows_open_string |=
                !is_closed && (self.author != Author::Kernel || holds_a_string(key));
        }

        // `--weight` also takes a number from a string, as in `size="12"`.
        let is_asked_for = is_named && (!hides_strings || is_number(unquoted(text)));
        match is_private && !is_asked_for {
            _ if is_doubtful && !is_named => None,
            true => address_in_front(text).filter(|_| !hides_strings).or(Some(REDACTED)),
            false => Some(text),
        }
    }
}

fn is_among(words: &str, word: &[u8]) -> bool {
    words.split(' ').any(|known| known.as_bytes() == word)
}

/// Whether a pair has the contents of a buffer, and not only its address. A probe's can be
/// `buf_string="GET /"` or `key={0x47,0x45}`.
pub(super) fn is_buffer(key: &[u8], text: &[u8]) -> bool {
    let is_named_so = is_among(BUFFER_KEYS, key.strip_suffix(b"_string").unwrap_or(key));
    let is_address = || is_number(text) || whole(hex, text).is_some();
    is_copied_buffer(key) || is_array(text) || is_named_so && !is_address()
}

/// Whether `key` is that of the bytes which Linux copies from a system call's buffer, as `__buf_val`
/// is for `write`. They come last, as they are, and can look like anything.
pub(super) fn is_copied_buffer(key: &[u8]) -> bool {
    let argument = key.strip_prefix(b"__").and_then(|key| key.strip_suffix(b"_val"));
    argument.is_some_and(|argument| is_among(BUFFER_KEYS, argument))
}

fn is_array(text: &[u8]) -> bool {
    text.starts_with(b"{0x") || text.starts_with(b"ARRAY[")
}

/// The address of a system call's argument, as in `0x7f10 (47:45:54)`.
fn address_in_front(text: &[u8]) -> Option<&[u8]> {
    let (address, _) = split_once(text, b" (")?;
    Some(address).filter(|address| address.starts_with(b"0x") && is_number(address))
}

/// Whether the key shows that its value is a string, even if that happens to be all digits.
fn holds_a_string(key: &[u8]) -> bool {
    let is_user_memory = key.starts_with(b"__") && key.ends_with(b"_val");
    is_user_memory || key.ends_with(b"comm") || key.ends_with(b"name") || key == b"subject"
}

/// `-2`, `0644`, `1.50`, `0x7f` or `12 [ns]`, but not `10.0.0.1`.
fn is_number(text: &[u8]) -> bool {
    let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let text = text.strip_suffix(b" [ns]").unwrap_or(text);
    match text {
        [b'0', b'x', digits @ ..] => digits.len() <= 16 && digits.iter().all(u8::is_ascii_hexdigit),
        [b'-' | b'+', unsigned @ ..] | unsigned => match split_once(unsigned, b".") {
            Some((whole, fraction)) => is_digits(whole) && is_digits(fraction),
            None => is_digits(unsigned),
        },
    }
}

/// `S` or `R+` in `prev_state`, from which the waits are made.
fn is_task_state(key: &[u8], text: &[u8]) -> bool {
    key == b"prev_state" && text.iter().all(|letter| b"RSDTtXxZPIWKNn|+".contains(letter))
}

fn unquoted(text: &[u8]) -> &[u8] {
    if let [b'"', string @ .., b'"'] = text { string } else { text }
}
