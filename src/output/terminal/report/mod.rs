//! Lays out `report` as about one screen of text. Each part of the screen has a module, and prints
//! nothing if it has nothing to tell.

mod functions;
mod lines;
mod next_steps;
mod overview;
mod path;
mod stalls;
mod tasks;
mod timeline;
mod view;
mod waits;

use std::io::{self, Write};

use super::page::Page;
use super::width::Terminal;
use crate::analysis::Measurement;
use crate::analysis::Summary;
use crate::source_files::SourceFiles;
pub use next_steps::{NextStep, next_steps};
use view::View;

/// With fewer samples than this, the order of the functions is chance.
const FEWEST_SAMPLES: u64 = 10;

/// `top` is the value of `--top`. Source files are read only under `--focus`.
pub fn write_screen(
    measurement: &Measurement<'_>,
    summary: &Summary<'_>,
    top: Option<usize>,
    terminal: Terminal,
    source_files: &mut SourceFiles,
    out: impl Write,
) -> io::Result<()> {
    let (view, page) = (View { summary, measurement, top }, &mut Page { terminal, out });
    overview::write(view, page)?;
    timeline::write(view, page)?;
    tasks::write(view, page)?;
    functions::write_focus(view, page)?;
    if !has_only_stray_samples(view) {
        functions::write(view, page)?;
        lines::write(view, source_files, page)?;
        path::write(view, page)?;
    }
    waits::write(view, page)?;
    waits::write_syscalls(view, page)
}

/// Whether the program slept through the recording, apart from too few samples to rank its code.
fn has_only_stray_samples(view: View<'_>) -> bool {
    let summary = view.summary;
    let waits: u64 = summary.waits.iter().map(|waits| waits.count).sum();
    view.top.is_none()
        && summary.focus.is_none()
        && !summary.ranks_causes
        && summary.samples < FEWEST_SAMPLES
        && waits >= FEWEST_SAMPLES
}
