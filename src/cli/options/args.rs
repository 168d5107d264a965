//! What the command line asks for.

use std::ffi::OsStr;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::commands::Command;
use super::value::Choice;
use crate::analysis::Rules;
use crate::cli::browser::Viewer;
use crate::cli::input::InputPath;
use crate::measure::Weight;
use crate::model::CallGraph;
use crate::output::terminal::tree::Limits;
use crate::output::viewer::Palette;
use crate::settings::{Format, Settings};
use crate::text::is_control;

/// Text to print instead of doing anything.
#[derive(Clone, Copy)]
pub enum Print {
    ShortHelp,
    LongHelp,
    Version,
    /// The man page, or a shell's completions.
    Generated(Generated),
}

/// What `--generate` prints.
#[derive(Clone, Copy)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

impl Choice for Generated {
    fn all() -> Vec<(&'static str, Self)> {
        vec![("man", Self::Man), ("bash", Self::Bash), ("zsh", Self::Zsh), ("fish", Self::Fish)]
    }
}

/// A field without a comment holds the flag of that name.
#[derive(Default)]
pub struct Args {
    pub command: Command,
    /// Empty only if there is nothing to read but a terminal.
    pub inputs: Vec<InputPath>,
    pub perf: PerfOptions,
    pub record: RecordOptions,
    pub output: Option<PathBuf>,
    /// The files that options name for reading, such as that of `--rules`.
    pub option_files: Vec<PathBuf>,
    pub gzip: bool,
    pub settings: Settings,
    /// `--format` and `--weight`, if they were given. Each can imply the other, and `settings` has
    /// the outcome.
    pub format: Option<Format>,
    pub weight: Option<Weight>,
    /// `--source` or `--no-source`, whichever came last.
    pub source: Option<bool>,
    /// `--short-names` or `--full-names`, whichever came last.
    pub short_names: Option<bool>,
    pub source_dirs: Vec<PathBuf>,
    pub palette: Palette,
    pub open: bool,
    pub port: Option<u16>,
    pub viewer: Option<Viewer>,
    pub top: Option<usize>,
    pub json: bool,
    pub invert: bool,
    pub tree_limits: Limits,
    pub rules: Rules,
    pub by: Vec<String>,
    /// How many of the `inputs` stand before `--vs`.
    pub first_new_input: Option<usize>,
    pub normalize: bool,
    pub fail_over: Option<f64>,
    pub folded: bool,
    pub jobs: Option<usize>,
    pub strict: bool,
    pub quiet: bool,
    pub print: Option<Print>,
    /// Whether any option was given that changes what a result holds.
    pub has_options_that_change_result: bool,
    /// The FILEs and those options, quoted for a shell. A command that `report` suggests repeats them.
    pub repeatable_words: Vec<String>,
}

/// How to read a perf.data.
#[derive(Debug, Default)]
pub struct PerfOptions {
    /// Whether to leave out inlined functions and lines.
    pub no_inline: bool,
    /// Whether perf may read a file that another user owns.
    pub force: bool,
    pub symfs: Option<PathBuf>,
    pub vmlinux: Option<PathBuf>,
    pub kallsyms: Option<PathBuf>,
    /// Further arguments for `perf script`.
    pub extra: Vec<OsString>,
}

impl Args {
    pub fn writes_profile(&self) -> bool {
        match self.command {
            Command::Profile | Command::View => true,
            Command::Diff => self.open || self.format.is_some(),
            Command::Record
            | Command::Report
            | Command::Tree
            | Command::Latency
            | Command::Callers
            | Command::Folded => false,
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

/// What the user asked of `record`. A field without a comment holds the flag of that name.
#[derive(Default)]
pub struct RecordOptions {
    pub pids: Vec<u32>,
    pub all_cpus: bool,
    /// The program to run, and its arguments.
    pub command: Vec<OsString>,
    pub duration: Option<Duration>,
    pub freq: Option<usize>,
    pub call_graph: Option<CallGraph>,
    pub no_waits: bool,
    pub dry_run: bool,
    pub perf_args: Vec<OsString>,
    pub output: Option<OsString>,
}

impl RecordOptions {
    pub fn file(&self) -> &Path {
        self.output.as_ref().map_or(Path::new("perf.data"), Path::new)
    }

    pub fn has_target(&self) -> bool {
        self.attaches() || !self.command.is_empty()
    }

    /// Whether processes that run already are recorded. A command then only sets how long.
    pub fn attaches(&self) -> bool {
        self.all_cpus || !self.pids.is_empty()
    }
}

/// `text` as one word for a shell, and safe to show.
pub fn shell_word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+.,/:@%".contains(c);
    match text.to_str().filter(|text| !text.contains(is_control)) {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => format!("$'{}'", text.as_bytes().escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_takes_each_quoted_word_as_it_was() {
        for text in ["plain", "a b", "it's", "$(echo x)`y`;*", "", "\x1b[2J'\\", "f<T>"] {
            let script = format!("printf %s {}", shell_word(text));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, text.as_bytes(), "{script}");
            assert!(!script.contains('\x1b'));
        }
    }
}
