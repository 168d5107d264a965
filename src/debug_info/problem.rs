//! Why a program or library gave no debug information, and how the user is told.

use crate::diagnostics::{Warning, WarningKind};
use crate::text::{plural, printable};

/// Why a file gave no inlined frames and lines. Where several copies were tried, a later variant
/// says more than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileProblem {
    Missing,
    /// The recording has no build-id for it, and seems to be another host's or older than the file.
    Unverified,
    /// The file at its path is not the build that was recorded.
    Rebuilt,
    /// The file has no debug information, at all or for this code.
    Stripped,
    Damaged,
    /// A `.dwo`, a `.dwp` or dwz's shared file is missing.
    Incomplete,
    /// The recording holds two builds under one path.
    SeveralBuilds,
}

impl FileProblem {
    fn cause_and_cure(self) -> &'static str {
        match self {
            Self::Missing => {
                "is missing or unreadable. Bring it with `perf archive`, or use --symfs"
            }
            Self::Unverified => {
                "may be another build than the recorded one. Record with --buildid-mmap, or use --symfs"
            }
            Self::Rebuilt => "is another build than the recorded one. Record again, or use --symfs",
            Self::Stripped => {
                "lacks debug information. Build it with -g, or install its debug package"
            }
            Self::Damaged => "is damaged, or no ELF file. Build or install it again",
            Self::Incomplete => "lacks its .dwo, .dwp or dwz file. Put that back, or beside it",
            Self::SeveralBuilds => "was recorded in several builds. Record them one at a time",
        }
    }
}

/// A file, and the number of samples in it that stay as perf printed them.
#[derive(Clone, Debug, PartialEq)]
pub struct UnexpandedFile {
    pub path: String,
    pub problem: FileProblem,
    pub samples: u64,
}

/// Lists the `files`, each with its share of all `samples`.
pub fn no_debug_info(files: &[UnexpandedFile], samples: u64) -> Option<Warning> {
    if files.is_empty() {
        return None;
    }
    let count = plural(files.len() as u64, "file");
    let mut message = format!("no inlined frames or source lines for {count}:");
    for file in files {
        let percent = file.samples as f64 * 100.0 / samples as f64;
        let (path, problem) = (printable(&file.path), file.problem.cause_and_cure());
        message += &format!("\n{path} ({percent:.0}% of the samples) {problem}");
    }
    Some(Warning::new(WarningKind::NoDebugInfo, message))
}
