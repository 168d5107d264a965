//! The warnings that concern single input files.

use crate::diagnostics::{Warning, WarningKind};
use crate::text::plural;

/// Warnings, each with the file that it is about.
#[derive(Default)]
pub struct FileWarnings {
    /// Whether each kind of warning is given for only one file. That suits the runs of a `diff`:
    /// they are recorded alike, so twenty of them would repeat the same advice twenty times.
    gives_each_kind_once: bool,
    entries: Vec<FileWarning>,
}

struct FileWarning {
    /// `None` if the command has no other input.
    file: Option<String>,
    warning: Warning,
    /// The later files that had a warning of this kind too.
    other_files: Vec<String>,
}

impl FileWarnings {
    pub fn new(gives_each_kind_once: bool) -> Self {
        Self { gives_each_kind_once, entries: Vec::new() }
    }

    pub fn add(&mut self, file: Option<String>, warnings: impl IntoIterator<Item = Warning>) {
        let earlier_count = self.entries.len();
        for warning in warnings {
            if self.supersedes(&warning) {
                continue;
            }
            let same_kind = self.entries[..earlier_count]
                .iter_mut()
                .find(|entry| entry.warning.kind() == warning.kind());
            match (same_kind, &file) {
                (Some(entry), Some(file))
                    if self.gives_each_kind_once
                        && (entry.file.as_ref() != Some(file) || entry.warning == warning) =>
                {
                    if entry.file.as_ref() != Some(file) && !entry.other_files.contains(file) {
                        entry.other_files.push(file.clone());
                    }
                }
                _ => self.entries.push(FileWarning {
                    file: file.clone(),
                    warning,
                    other_files: vec![],
                }),
            }
        }
    }

    /// Whether an earlier warning says more than `warning`. A perf.data can show that it is from
    /// another kernel or of another build. The general advice on nameless frames would then blame
    /// the wrong cause.
    pub fn supersedes(&self, warning: &Warning) -> bool {
        let better = match warning.kind() {
            WarningKind::KernelSymbols => WarningKind::KernelSymbols,
            WarningKind::MissingSymbols | WarningKind::CutStacks => WarningKind::DoubtfulNames,
            _ => return false,
        };
        self.entries.iter().any(|entry| entry.warning.kind() == better)
    }

    /// The warnings without their files.
    pub fn all(&self) -> Vec<Warning> {
        self.entries.iter().map(|entry| entry.warning.clone()).collect()
    }

    /// Each reads like `a.data, and likewise 9 other files: perf lost 3 samples`.
    pub fn messages(&self) -> impl Iterator<Item = String> {
        self.entries.iter().map(|FileWarning { file, warning, other_files }| {
            let Some(file) = file else { return warning.to_string() };
            match &other_files[..] {
                [] => format!("{file}: {warning}"),
                [other] => format!("{file}, and likewise {other}: {warning}"),
                others => {
                    let others = plural(others.len() as u64, "other file");
                    format!("{file}, and likewise {others}: {warning}")
                }
            }
        })
    }
}
