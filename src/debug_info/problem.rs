//! Why a program, a library or the kernel gave no names or no debug information.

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
    /// Whether names that perf has printed for the file may be those of another build.
    pub fn casts_doubt_on_names(self) -> bool {
        matches!(self, Self::Unverified | Self::Changed | Self::OtherKernel)
    }

    /// The end of a sentence that starts with the file's path.
    pub fn cause_and_remedy(self) -> &'static str {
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
