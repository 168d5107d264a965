//! Lays out `report` as one screen of text: the answer first, then the timeline, then the tables.
//! A part that has nothing to tell prints nothing.

mod code;
mod next_steps;
mod overview;
mod stalls;
mod timeline;
mod view;
mod waits;

use std::io::{self, Write};

use super::page::{Page, Terminal, share};
use crate::analysis::Measurement;
use crate::analysis::Summary;
use crate::source_files::SourceFiles;
use code::HotLines;
pub use next_steps::{NextStep, next_steps};
use view::{ROWS, View};
use waits::BlockedRows;

/// The tables get fewer rows until the screen has at most this many lines.
const USUAL_LINES: usize = 30;

/// A screen that would be longer than this loses its last tables.
const MOST_LINES: usize = 36;

/// Writes a table with at most the given number of rows.
type Table<'a> = &'a dyn Fn(usize, &mut Page<Vec<u8>>) -> io::Result<()>;

/// `top` is the value of `--top`. Source files are read only under `--focus`. `ending` is text that
/// follows the tables, and has to fit the screen too.
pub fn write_screen(
    measurement: &Measurement<'_>,
    summary: &Summary<'_>,
    top: Option<usize>,
    terminal: Terminal,
    source_files: &mut SourceFiles,
    ending: &str,
    mut out: impl Write,
) -> io::Result<()> {
    let view = View { summary, measurement, top };
    let (blocked, lines) = (BlockedRows::new(view, terminal), HotLines::new(view, source_files));
    let mut start = Page { terminal, out: Vec::new() };
    overview::write(view, &blocked, &mut start)?;
    timeline::write(view, &mut start)?;

    let waits: Table<'_> = &|rows, page| blocked.write(view, rows, page);
    let syscalls: Table<'_> = &|rows, page| waits::write_syscalls(view, rows, page);
    let of_code: [Table<'_>; 5] = [
        &|rows, page| code::write_focus(view, rows, page),
        &|rows, page| code::write_by_self(view, rows, page),
        &|rows, page| lines.write(view, rows, page),
        &|rows, page| code::write_by_total(view, rows, page),
        &|_, page| code::write_path(view, page),
    ];
    let of_code = if has_only_stray_samples(view) { &[] } else { &of_code[..] };
    let is_mostly_blocked = summary.states.as_ref().is_some_and(|it| it.blocked_ns > it.running_ns);
    let tables = match is_mostly_blocked {
        true => [&[waits, syscalls], of_code].concat(),
        false => [&[syscalls], of_code, &[waits]].concat(),
    };

    let draft = |tables: &[Table<'_>], rows: usize| {
        let mut page = Page { terminal, out: start.out.clone() };
        tables.iter().try_for_each(|table| table(view.rows(rows), &mut page))?;
        page.out.write_all(ending.as_bytes()).map(|()| page.out)
    };
    let with_fewer_rows = ROWS.map(|rows| (tables.len(), rows, USUAL_LINES));
    let with_fewer_tables =
        (0..=tables.len()).rev().map(|it| (it, ROWS[ROWS.len() - 1], MOST_LINES));
    let mut screen = Vec::new();
    for (count, rows, most_lines) in with_fewer_rows.into_iter().chain(with_fewer_tables) {
        screen = draft(&tables[..count], rows)?;
        if top.is_some() || memchr::memchr_iter(b'\n', &screen).count() <= most_lines {
            break;
        }
    }
    out.write_all(&screen)
}

/// Whether the threads hardly ran, so that the order of their few CPU samples is chance. If there is
/// none at all, the measured event is the scheduler's, which the table of waits has told.
fn has_only_stray_samples(view: View<'_>) -> bool {
    let Summary { states: Some(states), focus: None, cpu, events, .. } = view.summary else {
        return false;
    };
    let Measurement { settings, measure, .. } = view.measurement;
    let counts_switches = events.iter().any(|event| event.is_measured && event.is_scheduler);
    !measure.weight.includes_waits()
        && (cpu.is_some() || (counts_switches && settings.event.is_none()))
        && !view.is_notable(share(states.running_ns, states.total()))
}
