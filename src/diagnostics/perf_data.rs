//! What went wrong with a perf.data, or with the files that it refers to.

use std::fmt;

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

#[derive(Clone, Debug, PartialEq)]
pub enum PerfDataWarning {
    /// The files that hold a notable share of all `samples`, and gave no debug information.
    NoDebugInfo { files: Vec<UnexpandedFile>, samples: u64 },
    /// A perf.data on a pipe ended in the middle of a record.
    CutOff,
    /// The messages of a perf that succeeded.
    PerfSaid(String),
}

impl fmt::Display for PerfDataWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDebugInfo { files, samples } => {
                let count = plural(files.len() as u64, "file");
                write!(f, "no inlined frames or source lines for {count}:")?;
                files.iter().try_for_each(|file| {
                    let percent = file.samples as f64 * 100.0 / *samples as f64;
                    let (path, problem) = (printable(&file.path), file.problem.cause_and_cure());
                    write!(f, "\n{path} ({percent:.0}% of the samples) {problem}")
                })
            }
            Self::CutOff => f.write_str(
                "the perf.data ends in the middle of a record, so its last samples may be missing. \
                 Let `perf record` finish before the pipe is closed",
            ),
            Self::PerfSaid(messages) => write!(f, "perf said:\n{messages}"),
        }
    }
}
