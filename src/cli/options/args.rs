//! What the command line asks for.

use std::path::PathBuf;

use super::commands::Command;
use crate::analysis::Rules;
use crate::cli::browser::Viewer;
use crate::cli::input::InputPath;
use crate::cli::perf::PerfOptions;
use crate::output::viewer::Palette;
use crate::settings::{Format, Settings, Weight};

/// Text to print instead of doing anything.
#[derive(Clone, Copy)]
pub enum Print {
    ShortHelp,
    LongHelp,
    Version,
    /// The man page, or a shell's completions.
    Generated(&'static str),
}

#[derive(Default)]
pub struct Args {
    pub command: Command,
    /// Empty only if there is nothing to read but a terminal.
    pub inputs: Vec<InputPath>,
    pub perf: PerfOptions,
    pub output: Option<PathBuf>,
    pub gzip: bool,
    pub settings: Settings,
    /// These two are as they were given. Their outcome is in `settings`.
    pub format: Option<Format>,
    pub weight: Option<Weight>,
    /// `--source` or `--no-source`, whichever came last.
    pub source: Option<bool>,
    pub source_dirs: Vec<PathBuf>,
    pub palette: Palette,
    pub open: bool,
    pub port: Option<u16>,
    pub viewer: Viewer,
    pub top: Option<usize>,
    pub json: bool,
    pub rules: Rules,
    pub by: Vec<String>,
    pub normalize: bool,
    pub fail_over: Option<f64>,
    pub folded: bool,
    pub jobs: Option<usize>,
    pub strict: bool,
    pub quiet: bool,
    pub print: Option<Print>,
    /// Whether any option was given that changes what a result holds.
    pub has_content_options: bool,
    /// Those options and the FILEs, quoted for a shell.
    pub selection: Vec<String>,
}

impl Args {
    pub fn writes_profile(&self) -> bool {
        match self.command {
            Command::Profile | Command::View => true,
            Command::Diff => self.open || self.format.is_some(),
            Command::Report | Command::Callers | Command::Folded => false,
        }
    }

    pub fn embeds_source(&self) -> bool {
        self.source.unwrap_or(self.command == Command::View || !self.source_dirs.is_empty())
    }

    pub fn split_by(&mut self, field: String) -> Result<(), String> {
        const MOST_FIELDS: usize = 32;
        if self.by.len() == MOST_FIELDS {
            return Err(format!("at most {MOST_FIELDS} fields can be used"));
        }
        if !self.by.contains(&field) {
            self.by.push(field);
        }
        Ok(())
    }
}
