//! The hot lines, under `--focus` with their source.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::Line;
use crate::output::terminal::page::Page;
use crate::output::terminal::width::fit_name;
use crate::source_files::{SourceFiles, WantedFile};

pub fn write(
    view: View<'_>,
    source_files: &mut SourceFiles,
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let (all, has_focus) = (&view.summary.ranking().lines, view.summary.focus.is_some());
    let is_hot = |line: &Line<'_>| line.self_weight > 0 && view.is_notable(line.self_weight);
    let hot = || all.iter().take_while(|line| is_hot(line));
    // The user's lines come first. One of the system's is added only if it is among the hottest.
    let mut lines: Vec<_> = hot().filter(|line| line.is_users).take(view.rows(5)).collect();
    lines.extend(hot().take(view.rows(3)).filter(|line| !line.is_users));
    // The function's own lines are shown even where their weight lies in the calls that they make.
    let own = all.iter().filter(|&line| {
        line.is_in_focus
            && view.is_notable(line.total)
            && !lines.iter().any(|&shown| std::ptr::eq(shown, line))
    });
    lines.extend(heaviest_first(own, |line| (line.total, 0)).into_iter().take(view.rows(5)));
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

/// The shortest end of `path` that is no other shown file's: `a.c`, or `net/mod.rs`.
fn short_path<'a>(path: &'a str, shown: &[&Line<'_>]) -> &'a str {
    let is_unique =
        |end: &&str| shown.iter().all(|other| other.file == path || !other.file.ends_with(end));
    path.rmatch_indices('/')
        .map(|(at, _)| &path[at..])
        .find(is_unique)
        .map_or(path, |end| &end[1..])
}

/// The text of each of the `shown` lines. `all` tell how long each file has to be.
fn source_of(
    shown: &[&Line<'_>],
    all: &[Line<'_>],
    source_files: &mut SourceFiles,
) -> Vec<Option<String>> {
    let mut files = Vec::<WantedFile<'_>>::new();
    for line in shown {
        if files.iter().all(|file| file.path != line.file) {
            let last_line =
                all.iter().filter(|other| other.file == line.file).map(|other| other.line).max();
            files.push(WantedFile {
                path: line.file,
                weight: line.total,
                last_line: last_line.unwrap_or(0),
            });
        }
    }
    let texts = source_files.read(&files);
    let text_of = |line: &&Line<'_>| {
        let text = texts[files.iter().position(|file| file.path == line.file)?].as_ref()?;
        Some(text.lines().nth(line.line as usize - 1)?.trim().replace('\t', " "))
    };
    shown.iter().map(text_of).collect()
}
