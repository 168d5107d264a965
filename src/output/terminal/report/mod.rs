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
    functions::write(view, page)?;
    lines::write(view, source_files, page)?;
    path::write(view, page)?;
    waits::write(view, page)?;
    waits::write_syscalls(view, page)
}
