//! The table of hot lines. Under `--focus`, each row also has the text of its line.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::{LineRow, NEARLY_ALL};
use crate::output::terminal::page::Page;
use crate::output::terminal::width::fit_name;
use crate::source_files::{SourceFiles, WantedFile};

pub fn write(
    view: View<'_>,
    source_files: &mut SourceFiles,
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let (all, has_focus) = (&view.summary.ranking().lines, view.summary.focus.is_some());
    let lines = choose(view, all, has_focus);
    if lines.is_empty() {
        return Ok(());
    }
    let texts =
        if has_focus { source_of(&lines, all, source_files) } else { vec![None; lines.len()] };

    page.columns(&view.titles(["", "Self", "Total"]), "Lines")?;
    for (line, text) in lines.iter().zip(texts) {
        let weight = if line.self_weight > 0 { line.self_weight } else { line.total };
        let figures = view.figures(weight, line.self_weight, &view.percent(line.total));
        let place = format!("{}:{}", short_path(line.file, &lines), line.line);
        let function =
            fit_name(line.function, page.room_after(&figures).saturating_sub(place.len() + 2));
        page.row(&figures, view.share(weight), &place, &function)?;
        if let Some(text) = text {
            page.note(&figures, &text)?;
        }
    }
    Ok(())
}

/// The user's lines come first. One of the system's is added only if it is among the hottest of all.
fn choose<'a>(view: View<'_>, all: &'a [LineRow<'a>], has_focus: bool) -> Vec<&'a LineRow<'a>> {
    let is_hot = |line: &&LineRow<'_>| line.self_weight > 0 && view.is_notable(line.self_weight);
    let hot = || all.iter().take_while(is_hot);
    let mut lines: Vec<_> = hot().filter(|line| line.is_users).take(view.rows(5)).collect();
    let of_system: Vec<_> = hot().take(view.rows(3)).filter(|line| !line.is_users).collect();

    // A line whose weight lies in the calls that it makes is shown if its function is in focus, or
    // if the table would otherwise have little but the system's lines.
    let room = if has_focus { view.rows(5) } else { of_system.len().saturating_sub(lines.len()) };
    let is_wanted = |line: &LineRow<'_>| {
        if has_focus {
            line.is_in_focus
        } else {
            line.is_users && view.share(line.total) < NEARLY_ALL
        }
    };
    let calling = all.iter().filter(|&line| {
        let is_shown = || lines.iter().chain(&of_system).any(|&shown| std::ptr::eq(shown, line));
        is_wanted(line) && view.is_notable(line.total) && !is_shown()
    });
    let mut calling = heaviest_first(calling, |line| (line.total, 0));
    // A line with a lambda on it is there once for the lambda and once for its function.
    calling.dedup_by_key(|line| (line.file, line.line));
    lines.extend(calling.into_iter().take(room).chain(of_system));
    lines
}

/// The file's name, with as many folders as tell it from the other `shown` files: `net/mod.rs`.
fn short_path<'a>(path: &'a str, shown: &[&LineRow<'_>]) -> &'a str {
    let is_unique =
        |end: &&str| shown.iter().all(|other| other.file == path || !other.file.ends_with(end));
    path.rmatch_indices('/')
        .map(|(at, _)| &path[at..])
        .find(is_unique)
        .map_or(path, |end| &end[1..])
}

/// The text of each of the `shown` lines. The highest line among `all` shows how long a file has
/// to be, which keeps another version of it from being taken.
fn source_of(
    shown: &[&LineRow<'_>],
    all: &[LineRow<'_>],
    source_files: &mut SourceFiles,
) -> Vec<Option<String>> {
    let mut files = Vec::<WantedFile<'_>>::new();
    for line in shown {
        if files.iter().all(|file| file.path != line.recorded_file) {
            let last_line = all
                .iter()
                .filter(|other| other.recorded_file == line.recorded_file)
                .map(|other| other.line)
                .max();
            files.push(WantedFile {
                path: line.recorded_file,
                weight: line.total,
                last_line: last_line.unwrap_or(0),
            });
        }
    }
    let texts = source_files.read(&files);
    let text_of = |line: &&LineRow<'_>| {
        let text =
            texts[files.iter().position(|file| file.path == line.recorded_file)?].as_ref()?;
        Some(text.lines().nth(line.line as usize - 1)?.trim().replace('\t', " "))
    };
    shown.iter().map(text_of).collect()
}
