//! Formats numbers and lists for messages and reports, and makes text from the input safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// `text` as it is safe to show on a terminal: control characters are spelled out.
pub fn printable(text: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for character in String::from_utf8_lossy(text.as_ref()).chars() {
        match u32::from(character) {
            _ if !is_control(character) => shown.push(character),
            code @ ..0x80 => _ = write!(shown, "\\x{code:02x}"),
            code => _ = write!(shown, "\\u{{{code:x}}}"),
        }
    }
    shown
}

/// As `String::from_utf8_lossy`, which is several times slower on valid text.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Whether a character can disturb a terminal: a control character, a line separator, or a mark
/// that changes the direction of writing.
pub fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}')
}

/// Replaces each control character with U+FFFD.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    // Unlike `all`, `fold` never stops early, which lets the compiler vectorise it.
    let is_plain_ascii =
        text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain_ascii { text.into() } else { text.replace(is_control, "\u{fffd}").into() }
}

/// The start of a line of input, for a message.
pub fn excerpt(line: &[u8]) -> String {
    const LONGEST: usize = 120;
    let line = line.trim_ascii();
    let ellipsis = if line.len() > LONGEST { "…" } else { "" };
    printable(&line[..line.len().min(LONGEST)]) + ellipsis
}

/// "1 line", "2 lines".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins the items with commas. The input can make a list very long, so after 20 it ends with
/// `and 7 more`.
pub fn some_of(mut items: impl Iterator<Item = String>) -> String {
    let mut list = items.by_ref().take(20).collect::<Vec<_>>().join(", ");
    if let more @ 1.. = items.count() {
        _ = write!(list, " and {more} more");
    }
    list
}

/// `750 ns`, `1.5 ms` or `2.39 s`.
pub fn duration(nanoseconds: u64) -> String {
    let value = nanoseconds as f64;
    match nanoseconds {
        ..1_000 => format!("{nanoseconds} ns"),
        1_000..1_000_000 => format!("{:.1} µs", value / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} ms", value / 1e6),
        _ => format!("{:.2} s", value / 1e9),
    }
}

/// `96,012`
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A time on perf's clock, as `perf script` prints it.
pub fn seconds(nanoseconds: u64) -> String {
    format!("{}.{:06}", nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000 / 1_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}é"), "a\\x1b[2J\\u{9b}\\u{202e}é");
        assert_eq!(printable(b"r\xe9sum"), "r\u{fffd}sum");
    }
}
