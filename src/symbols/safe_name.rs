//! Keeps names from the input from being misread by the viewer or a terminal.

use std::borrow::Cow;

use crate::text::is_control;

/// `name` in a form that the viewer reads as a function's name. The viewer finds no library after
/// a line break, and takes a leading `0x` for an address.
pub fn safe_name<'a>(name: &'a str, library: &str) -> Cow<'a, str> {
    let name = without_controls(name);
    if name.starts_with("0x") { format!("[{library}]+{name}").into() } else { name }
}

/// Replaces each control character with U+FFFD.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    // Unlike `all`, `fold` never stops early, which lets the compiler vectorise it.
    let is_plain_ascii =
        text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain_ascii { text.into() } else { text.replace(is_control, "\u{fffd}").into() }
}
