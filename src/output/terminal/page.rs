//! Lays out headings, rows, lists and names so that they fit the terminal's width, with bars and
//! colour.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::symbols::abbreviations;
use crate::text::printable;

/// A row with a smaller share of the whole is not worth its line.
pub const NOTABLE_SHARE: f64 = 0.005;

pub struct Page<W> {
    pub terminal: Terminal,
    pub out: W,
}

impl<W: Write> Page<W> {
    pub fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", shorten(text, self.terminal.width))
    }

    pub fn styled(&mut self, style: Style, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", self.terminal.paint(style, &shorten(text, self.terminal.width)))
    }

    pub fn heading(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out)?;
        self.styled(Style::Heading, text)
    }

    /// A heading over the figures and the names of [`Self::row`].
    pub fn columns(&mut self, figures: &str, title: &str) -> io::Result<()> {
        self.heading(&format!("{figures} {} {title}", pad("", self.bar_width())))
    }

    /// The columns that a row has left after `figures` and its bar.
    pub fn room_after(&self, figures: &str) -> usize {
        self.terminal.width.saturating_sub(figures.width() + self.bar_width() + 2)
    }

    /// A `name` and a `remark` as they fit after `figures` and a bar. The remark is shortened first.
    pub fn fit_row(&self, figures: &str, name: &str, remark: &str) -> (String, String) {
        let room = self.room_after(figures).max(8);
        let remark = shorten(remark, room.saturating_sub(name.width() + 2).max(room / 4));
        (fit_name(name, room - if remark.is_empty() { 0 } else { remark.width() + 2 }), remark)
    }

    /// Writes figures, a bar, a name and a remark. A very narrow terminal gets no bar or remark.
    pub fn row(&mut self, figures: &str, share: f64, name: &str, remark: &str) -> io::Result<()> {
        if self.room_after(figures) < 8 {
            return self.line(&format!("{figures} {name}"));
        }
        let (name, remark) = self.fit_row(figures, name, remark);
        let bar = self.terminal.paint(Style::Bar, &bar(share, self.bar_width()));
        write!(self.out, "{figures} {bar} {name}")?;
        if !remark.is_empty() {
            write!(self.out, "  {}", self.terminal.paint(Style::Faint, &remark))?;
        }
        writeln!(self.out)
    }

    /// Writes a line under the name of a row that has these `figures`. A long one is indented less.
    pub fn note(&mut self, figures: &str, text: &str) -> io::Result<()> {
        let indent = (figures.width() + self.bar_width() + 4)
            .min(self.terminal.width.saturating_sub(text.width()).max(2));
        self.styled(Style::Faint, &format!("{}{text}", pad("", indent)))
    }

    fn bar_width(&self) -> usize {
        if self.terminal.width < 70 { 4 } else { 8 }
    }

    /// Fills lines with `title` and then the `items`, breaking only between two items.
    pub fn wrap(&self, title: &str, items: &[String], separator: &str) -> Vec<String> {
        let width = self.terminal.width;
        let mut lines = Vec::<String>::new();
        for item in
            items.iter().map(|item| shorten(item, width.saturating_sub(separator.width() + 2)))
        {
            match lines.last_mut() {
                Some(line) if line.width() + separator.width() * 2 + 1 + item.width() <= width => {
                    *line += &format!("{separator} {item}");
                }
                Some(line) => {
                    *line += separator;
                    lines.push(format!("  {item}"));
                }
                None => lines.push(format!("{title} {item}")),
            }
        }
        lines
    }

    /// Writes `title` and as many of `items` as fit in `most_lines`, and says how many more there are.
    pub fn list(&mut self, title: &str, items: &[String], most_lines: usize) -> io::Result<()> {
        let with = |count: usize| {
            let more = (count < items.len()).then(|| format!("{} more", items.len() - count));
            self.wrap(title, &items[..count].iter().cloned().chain(more).collect::<Vec<_>>(), ",")
        };
        let fitting =
            (1..=items.len().min(50)).rev().map(with).find(|lines| lines.len() <= most_lines);
        fitting
            .unwrap_or_else(|| with(items.len().min(1)))
            .iter()
            .try_for_each(|line| self.line(line))
    }

    /// Fills at most `most_lines` with a chain of calls. If that is too few, `…` stands for those
    /// that follow the first: the last calls tell most.
    pub fn chain(&self, steps: &[String], separator: &str, most_lines: usize) -> Vec<String> {
        let Some((first, rest)) = steps.split_first() else { return Vec::new() };
        let with_last = |count: usize| {
            let gap = (count < rest.len()).then(|| "…".to_string());
            let shown = [first].into_iter().chain(&gap).chain(&rest[rest.len() - count..]);
            let mut lines = self.wrap("", &shown.cloned().collect::<Vec<_>>(), separator);
            lines[0].remove(0);
            lines
        };
        let mut attempts = (1..=rest.len().min(50)).rev().map(with_last);
        attempts
            .find(|lines| lines.len() <= most_lines)
            .unwrap_or_else(|| with_last(rest.len().min(1)))
    }

    /// A sentence, broken between its words.
    pub fn paragraph(&mut self, text: &str) -> io::Result<()> {
        let mut words = text.split(' ').map(String::from);
        let (first, rest) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
        self.wrap(&first, &rest, "").iter().try_for_each(|line| self.line(line))
    }
}

pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.2}%", share(part, whole) * 100.0)
}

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
