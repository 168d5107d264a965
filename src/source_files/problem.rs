//! Why a source file is not shown, and the warnings that say so.

use super::WantedFile;
use crate::diagnostics::{Warning, WarningKind};
use crate::text::{plural, printable};

/// `NotFound` comes first, since any other says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceProblem {
    NotFound,
    /// The file was not found, but `--source-dir /usr/include` would find it.
    SystemHeader,
    /// The file is hidden, or its name has no source language's ending.
    NotSource,
    InHiddenFolder,
    Ambiguous,
    /// The file is newer than its program, or than the recording.
    Edited,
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
            "not found in this folder. Run at the top of the checkout, or give it as `--source-dir DIR`"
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
        SourceProblem::Edited => {
            "changed after the recording or the build, so the lines may have moved. Build and \
             record again, or give a checkout of what was built as `--source-dir DIR`"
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
