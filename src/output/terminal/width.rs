//! Text that has to fit a terminal: widths in columns, bars and colour.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::symbols::abbreviations;
use crate::text::printable;

#[derive(Clone, Copy)]
pub struct Terminal {
    pub width: usize,
    pub has_color: bool,
}

/// The numbers are the codes of their escape sequences.
#[derive(Clone, Copy)]
pub enum Style {
    Heading = 1,
    Faint = 2,
    Bar = 33,
}

impl Terminal {
    pub(super) fn paint(self, style: Style, text: &str) -> String {
        if self.has_color { format!("\x1b[{}m{text}\x1b[0m", style as u8) } else { text.into() }
    }
}

/// `text` made printable and at most `width` columns wide. Both ends of a name tell more than its
/// middle, so that is what goes.
pub fn shorten(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text;
    }
    let Some(room) = width.checked_sub(1) else { return String::new() };
    let bytes_within = |characters: &mut dyn Iterator<Item = char>, mut room: usize| {
        let fits = |character: &char| {
            room.checked_sub(character.width().unwrap_or(0)).map(|left| room = left).is_some()
        };
        characters.take_while(fits).map(char::len_utf8).sum::<usize>()
    };
    let start = bytes_within(&mut text.chars(), room / 2);
    let end = bytes_within(&mut text[start..].chars().rev(), room - room / 2);
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}

/// A function's name in at most `width` columns. It loses its parameters and type arguments
/// first, and then its outer namespaces.
pub fn fit_name(name: &str, width: usize) -> String {
    let mut shortest = String::new();
    for form in abbreviations(name) {
        shortest = printable(form);
        if shortest.width() <= width {
            return shortest;
        }
    }
    // A namespace can be cut off only at a `::` that lies outside all angle brackets.
    let is_outermost =
        |at: usize| shortest[..at].matches('<').count() == shortest[..at].matches('>').count();
    let mut scopes = shortest.match_indices("::").map(|(at, _)| at).take(32);
    let fits = |&at: &usize| {
        shortest[at..].width() < width && is_outermost(at) && !shortest[at..].starts_with("::{")
    };
    match scopes.find(fits) {
        Some(at) => format!("…{}", &shortest[at..]),
        None => shorten(&shortest, width),
    }
}

/// `text` filled up with spaces to `width` columns.
pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// A bar for a share from 0 to 1, exact to an eighth of a column.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (width * 8) as f64).round() as usize;
    let partial = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    pad(&("█".repeat(eighths / 8) + partial), width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_lose_their_middle() {
        assert_eq!(shorten("std::vector<int>::push_back", 15), "std::ve…sh_back");
        assert_eq!(shorten("日本語の関数名", 8), "日…数名");
        assert_eq!(shorten("short", 5), "short");
    }
}
