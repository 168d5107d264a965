//! Why a program, a library or the kernel gave no debug information, and how the user is told.

use crate::diagnostics::{Warning, WarningKind};
use crate::text::{plural, printable};

/// Where several copies of a file were tried, a later variant says more than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileProblem {
    Missing,
    /// The file at its path is not the build that was recorded.
    Rebuilt,
    /// The file has no debug information, at all or for this code.
    Stripped(Toolchain),
    Damaged,
    /// A `.dwo`, a `.dwp` or dwz's shared file is missing.
    Incomplete,
    /// The recording has two build-ids for one path, and does not say which process ran which.
    SeveralBuilds,
    /// The recording has no build-id for the file, and is from another host or of another file.
    Unverified,
    /// The recording has no build-id for the file, which changed afterwards.
    Changed,
    /// The recorded kernel is not the one that runs here.
    OtherKernel,
}

/// What built a file, which decides how it is given debug information.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Toolchain {
    Other,
    Go,
    Rust,
}

impl FileProblem {
    /// Whether the names that perf printed may be those of another build. That matters for callers
    /// as much as for the leaf, and also under `--no-inline`.
    pub fn affects_names(self) -> bool {
        matches!(self, Self::Unverified | Self::Changed | Self::OtherKernel)
    }

    fn cause_and_remedy(self) -> &'static str {
        match self {
            Self::Missing => {
                "is missing or unreadable. Bring it with `perf archive`, or use --symfs"
            }
            Self::Rebuilt => "is another build than the recorded one. Record again, or use --symfs",
            Self::Stripped(Toolchain::Other) => "lacks debug information. Build it with -g",
            Self::Stripped(Toolchain::Go) => {
                "lacks debug information. Link it without `-s` and `-w` in `-ldflags`"
            }
            Self::Stripped(Toolchain::Rust) => {
                "lacks debug information. Set `debug = true` and no `strip` in Cargo's profile"
            }
            Self::Damaged => "is damaged, or no ELF file. Build or install it again",
            Self::Incomplete => "lacks its .dwo, .dwp or dwz file. Put that back, or beside it",
            Self::SeveralBuilds => "was recorded in several builds. Record with --buildid-mmap",
            Self::Unverified => {
                "may be another build than the one that ran. Record with --buildid-mmap, or use --symfs"
            }
            Self::Changed => {
                "changed after the recording, and most likely is another build. Record again, or \
                 use --symfs"
            }
            Self::OtherKernel => "is not the kernel that runs here. Use --kallsyms or --vmlinux",
        }
    }
}

/// A file, and the number of samples that its problem affects.
pub struct AffectedFile {
    pub path: String,
    pub problem: FileProblem,
    pub samples: u64,
}

/// `all` is the number of all samples, here and below.
pub fn no_debug_info(files: &[AffectedFile], all: u64) -> Option<Warning> {
    let count = plural(files.len() as u64, "file");
    let heading = format!("no inlined frames or source lines for {count}:");
    list(WarningKind::NoDebugInfo, heading, files, all)
}

pub fn doubtful_names(files: &[AffectedFile], all: u64) -> Option<Warning> {
    let count = plural(files.len() as u64, "file");
    let heading = format!(
        "function names may be wrong, and there are no inlined frames or source lines, for {count} \
         that the recording has no build-id for. perf took the names from this machine:"
    );
    list(WarningKind::DoubtfulNames, heading, files, all)
}

pub fn not_unwound(files: &[AffectedFile], all: u64) -> Option<Warning> {
    let heading = "some samples have no stack, because perf needs a process's files to unwind it:";
    list(WarningKind::NoCallChains, heading.into(), files, all)
}

fn list(kind: WarningKind, heading: String, files: &[AffectedFile], all: u64) -> Option<Warning> {
    if files.is_empty() {
        return None;
    }
    let mut message = heading;
    for AffectedFile { path, problem, samples } in files {
        let (path, share) = (printable(path), share(*samples, all));
        message += &format!("\n{path} ({share}) {}", problem.cause_and_remedy());
    }
    Some(Warning::new(kind, message))
}

const BRING_KALLSYMS: &str = "Copy /proc/kallsyms from the recorded machine, as root, and pass it \
    with --kallsyms; or use --vmlinux. For a recording with build-ids, `perf archive` brings it too";

/// `release` is what `uname -r` gave on the recorded machine.
pub fn other_kernel(release: Option<&str>, samples: u64, all: u64) -> Warning {
    let cause = match release {
        Some(release) => {
            format!("its build of Linux {} is not the one that runs here", printable(release))
        }
        None => "it does not say which kernel ran".into(),
    };
    let share = share(samples, all);
    let message = format!(
        "the recording's kernel frames ({share}) have no names, because {cause}. {BRING_KALLSYMS}"
    );
    Warning::new(WarningKind::KernelSymbols, message)
}

pub fn unverified_kernel(samples: u64, all: u64) -> Warning {
    let message = format!(
        "the names of kernel frames ({}) may be wrong. The recording is from another host and has \
         no build-id, so perf took them from this machine's kernel, which has the same release. \
         {BRING_KALLSYMS}",
        share(samples, all)
    );
    Warning::new(WarningKind::DoubtfulNames, message)
}

fn share(samples: u64, all: u64) -> String {
    format!("{:.0}% of the samples", samples as f64 * 100.0 / all as f64)
}
