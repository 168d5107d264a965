//! Lays out headings, rows and lists so that they fit the terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::width::{Style, Terminal, bar, fit_name, pad, shorten};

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
