//! Why a source file is not shown, and the warnings that say so.

use super::WantedFile;
use crate::diagnostics::{Warning, WarningKind};
use crate::text::{plural, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceProblem {
    NotFound,
    /// The file was not found, but `--source-dir /usr/include` would find it.
    SystemHeader,
    /// The file is hidden, or its name has no source language's ending.
    NotSource,
    InHiddenFolder,
    Ambiguous,
    Unreadable,
    TooLarge,
    /// The file has fewer lines than the frames name.
    TooShort,
    OverTotalLimit,
}

/// The warning about `files` that were left out for one reason.
pub fn left_out(problem: SourceProblem, files: &[&WantedFile<'_>]) -> Warning {
    let why = match problem {
        SourceProblem::NotFound => {
            "not found beneath this folder. `--source-dir DIR` allows another"
        }
        SourceProblem::SystemHeader => {
            "among the system's headers. `--source-dir /usr/include` allows those"
        }
        SourceProblem::NotSource => "hidden, or without a source language's ending",
        SourceProblem::InHiddenFolder => {
            "in a hidden folder. `--source-dir DIR` with that folder allows it"
        }
        SourceProblem::Ambiguous => {
            "ambiguous, as several paths end alike. Run in the folder that holds the right file, \
             or print with `--full-source-path`"
        }
        SourceProblem::Unreadable => "not readable. Check the permissions",
        SourceProblem::TooLarge => "over 2 MiB",
        SourceProblem::TooShort => {
            "shorter than the recorded lines. Check out the version that was built"
        }
        SourceProblem::OverTotalLimit => "hotter files have used up the 16 MiB",
    };
    Warning::new(WarningKind::SourceFiles, format!("no source for {}: {why}", list(files)))
}

/// The warning about `files` that are shown, but are newer than the recording.
pub fn edited(files: &[&WantedFile<'_>]) -> Warning {
    let message = format!(
        "{} changed after the recording, so the source shown may not be the lines that ran. \
         Record again, or check out the version that was built",
        list(files)
    );
    Warning::new(WarningKind::SourceFiles, message)
}

pub fn no_files() -> Warning {
    Warning::new(
        WarningKind::SourceFiles,
        "no frame names a source file. Give perf-gecko the perf.data, or print with \
         `perf script -F +pid,+srcline --full-source-path`",
    )
}

/// `2 files (a.c, b.c)`
fn list(files: &[&WantedFile<'_>]) -> String {
    let names: Vec<_> = files.iter().take(5).map(|file| printable(file.path)).collect();
    let more = if files.len() > 5 { ", …" } else { "" };
    format!("{} ({}{more})", plural(files.len() as u64, "file"), names.join(", "))
}
