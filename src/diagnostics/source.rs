//! Why source is not shown.

use std::fmt;

use crate::text::{plural, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceProblem {
    NotFound,
    /// It was not found, but `--source-dir /usr/include` would find it.
    SystemHeader,
    /// It is hidden, or its name has no source language's ending.
    NotSource,
    InHiddenFolder,
    Ambiguous,
    Unreadable,
    TooLarge,
    /// It has fewer lines than the frames name.
    TooShort,
    OverTotalLimit,
}

#[derive(Clone, Debug)]
pub enum SourceWarning {
    NoFiles,
    /// Files that are shown, but are newer than the recording.
    Edited(Vec<String>),
    /// `files` are as recorded, the heaviest first.
    LeftOut {
        problem: SourceProblem,
        files: Vec<String>,
    },
}

impl fmt::Display for SourceWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (problem, files) = match self {
            Self::NoFiles => {
                return f.write_str(
                    "no frame names a source file. Give perf-gecko the perf.data, or print with \
                     `perf script -F +pid,+srcline --full-source-path`",
                );
            }
            Self::Edited(files) => {
                return write!(
                    f,
                    "{} changed after the recording, so the source shown may not be the lines that \
                     ran. Record again, or check out the version that was built",
                    list(files)
                );
            }
            Self::LeftOut { problem, files } => (problem, files),
        };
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
                "ambiguous, as several paths end alike. Run in the folder that holds the right \
                 file, or print with `--full-source-path`"
            }
            SourceProblem::Unreadable => "not readable. Check the permissions",
            SourceProblem::TooLarge => "over 2 MiB",
            SourceProblem::TooShort => {
                "shorter than the recorded lines. Check out the version that was built"
            }
            SourceProblem::OverTotalLimit => "hotter files have used up the 16 MiB",
        };
        write!(f, "no source for {}: {why}", list(files))
    }
}

/// `2 files (a.c, b.c)`
fn list(files: &[String]) -> String {
    let names: Vec<_> = files.iter().take(5).map(printable).collect();
    let more = if files.len() > 5 { ", …" } else { "" };
    format!("{} ({}{more})", plural(files.len() as u64, "file"), names.join(", "))
}
