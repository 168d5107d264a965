//! What `--redact` keeps of a payload: only keys and numbers that are known not to be part of a
//! string.
//!
//! perf does not escape strings, and often does not quote them. In `msg=login pin=4711`, the text
//! cannot tell whether `pin` is a field or a word of the message. So after a string whose end is not
//! certain, a field is kept only if it is one of the kernel's usual ones, or if the user named it.

use super::value::Value;
use crate::scan::split_once;

/// What stands in place of a string.
pub const REDACTED: &[u8] = b"[redacted]";

/// Fields of the kernel's own tracepoints, which hold ids, sizes and times. The waits are made from
/// some of them.
const USUAL_KEYS: &str = "pid tid tgid old_pid prev_pid next_pid child_pid parent_pid prio prev_prio \
    next_prio prev_state cpu orig_cpu dest_cpu target_cpu node order irq vec fd flags mode ret len \
    size count bytes bytes_req bytes_alloc nr_sector runtime vruntime delay \
    comm prev_comm next_comm child_comm name filename";

/// Events whose whole payload is one string, without even a key in front.
const FREE_TEXT_EVENTS: [&[u8]; 4] =
    [b"printk:console", b"bpf_trace:bpf_trace_printk", b"ftrace:print", b"ftrace:bprint"];

/// The rules of `--redact` for payloads.
#[derive(Clone, Debug, Default)]
pub struct Redaction {
    /// The fields that `--weight` and `--by` name. Their numbers are kept wherever they stand, so
    /// that `--redact` changes no weight.
    pub named_keys: Vec<String>,
}

/// Judges the `key=value` pairs of one payload, from left to right.
pub(super) struct PairFilter<'r> {
    redaction: &'r Redaction,
    /// Whether the next pair may really be a piece of a string.
    may_be_in_string: bool,
}

pub(super) fn is_free_text(event: &[u8]) -> bool {
    FREE_TEXT_EVENTS.contains(&event)
}

/// A value from a payload of fixed form, in which the keys are certain.
pub(super) fn without_string<'a>(key: &[u8], value: Value<'a>) -> Value<'a> {
    match value {
        Value::Text(text) if !is_task_state(key, text) => Value::Text(REDACTED),
        _ => value,
    }
}

impl<'r> PairFilter<'r> {
    pub fn new(redaction: &'r Redaction, is_free_text: bool) -> Self {
        Self { redaction, may_be_in_string: is_free_text }
    }

    /// What is kept of the `text` of a pair's value. `None` drops the key as well.
    pub fn keep<'a>(&mut self, key: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
        let is_named = self.redaction.named_keys.iter().any(|named| named.as_bytes() == key);
        let is_usual = || USUAL_KEYS.split_ascii_whitespace().any(|usual| usual.as_bytes() == key);
        let keeps_key = !self.may_be_in_string || is_named || is_usual();

        let is_number = is_number(text) && !holds_a_string(key);
        let is_harmless = is_number || is_task_state(key, text);
        self.may_be_in_string |= !is_harmless && !is_whole_string(text);

        // `--weight` also takes a number from a string, as in `size="12"`.
        let is_weight = is_named && self::is_number(unquoted(text));
        match (keeps_key, is_harmless || is_weight) {
            (true, true) => Some(text),
            (true, false) => Some(REDACTED),
            (false, _) => None,
        }
    }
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

/// Whether `text` ends with a string in quotes, and has no other quote. With a quote inside it, the
/// last one could be the string's own too.
fn is_whole_string(text: &[u8]) -> bool {
    let quotes = text.iter().filter(|&&byte| byte == b'"').count();
    // A system call's argument has its address in front: `0x7f10 "/etc/hosts"`.
    quotes == 2 && text.ends_with(b"\"") && (text.starts_with(b"\"") || text.starts_with(b"0x"))
}

fn unquoted(text: &[u8]) -> &[u8] {
    if let [b'"', string @ .., b'"'] = text { string } else { text }
}
