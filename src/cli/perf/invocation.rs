//! What every run of perf is told: the user's options, and where the recording is.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use super::file_form::FileHeader;

/// What the user asked of perf.
#[derive(Debug, Default)]
pub struct PerfOptions {
    /// Whether to leave frames as perf prints them, without inlined functions and lines.
    pub no_inline: bool,
    /// Whether to read a file that another user owns.
    pub force: bool,
    pub symfs: Option<PathBuf>,
    pub vmlinux: Option<PathBuf>,
    pub kallsyms: Option<PathBuf>,
    /// Further arguments for `perf script`.
    pub extra: Vec<OsString>,
}

impl PerfOptions {
    /// The arguments for `perf script`. They come last, so that they override ours.
    pub(super) fn script_arguments(&self) -> impl Iterator<Item = OsString> {
        let paths = [
            ("--symfs=", &self.symfs),
            ("--vmlinux=", &self.vmlinux),
            ("--kallsyms=", &self.kallsyms),
        ];
        let given =
            paths.into_iter().filter_map(|(option, path)| Some(joined(option, path.as_ref()?)));
        given.chain(self.extra.iter().cloned())
    }

    /// Whether perf is told where the kernel's names are. It then ignores the running kernel.
    pub(super) fn names_kernel_symbols(&self) -> bool {
        self.script_arguments().any(|argument| {
            let starts_with =
                |option: &&str| argument.as_encoded_bytes().starts_with(option.as_bytes());
            ["--symfs", "--vmlinux", "--kallsyms", "-k"].iter().any(starts_with)
        })
    }
}

/// A perf.data. It has two forms: the usual one, in which perf has to seek, and the pipe form that
/// `perf record -o -` writes.
pub enum PerfData {
    /// The usual form, as a file or as the directory of `perf record --threads`.
    Path(PathBuf),
    /// The usual form in a file that has no name here.
    Unnamed(File),
    /// The pipe form. It has a date if it was saved to a file.
    Pipe { stream: Box<dyn Read + Send>, written_at: Option<SystemTime> },
}

impl PerfData {
    /// `perf SUBCOMMAND` with this as its input. For a [`Self::Pipe`], the caller has to feed it.
    pub(super) fn command(&self, subcommand: &str, options: &PerfOptions) -> io::Result<Command> {
        let mut command = perf(subcommand);
        match self {
            Self::Path(path) => command.arg(joined("--input=", path)),
            // perf opens the file anew, and so gets a position of its own.
            Self::Unnamed(file) => command.arg("--input=/dev/stdin").stdin(file.try_clone()?),
            Self::Pipe { .. } => command.arg("--input=-").stdin(Stdio::piped()),
        };
        if options.force {
            command.arg("--force");
        }
        Ok(command)
    }

    /// The stream of the pipe form. It can be taken only once.
    pub(super) fn take_pipe(&mut self) -> Option<Box<dyn Read + Send>> {
        match self {
            Self::Pipe { stream, .. } => Some(std::mem::replace(stream, Box::new(io::empty()))),
            Self::Path(_) | Self::Unnamed(_) => None,
        }
    }

    /// The header of the usual form.
    pub(super) fn file_header(&self) -> io::Result<Option<FileHeader>> {
        Ok(match self {
            Self::Path(path) if path.is_dir() => FileHeader::read(File::open(path.join("data"))?),
            Self::Path(path) => FileHeader::read(File::open(path)?),
            Self::Unnamed(file) => FileHeader::read(file.try_clone()?),
            Self::Pipe { .. } => None,
        })
    }

    /// The bytes of the usual form.
    pub(super) fn size(&self) -> io::Result<u64> {
        match self {
            Self::Path(path) if path.is_dir() => {
                path.read_dir()?.map(|entry| Ok(entry?.metadata()?.len())).sum()
            }
            Self::Path(path) => Ok(path.metadata()?.len()),
            Self::Unnamed(file) => Ok(file.metadata()?.len()),
            Self::Pipe { .. } => Ok(0),
        }
    }

    /// When the last of it was written, as far as that is known.
    pub(super) fn written_at(&self) -> Option<SystemTime> {
        let metadata = match self {
            Self::Path(path) => path.join("data").metadata().or_else(|_| path.metadata()),
            // A file without links is our own copy of a pipe, and as new as the copying.
            Self::Unnamed(file) if file.metadata().ok()?.nlink() == 0 => return None,
            Self::Unnamed(file) => file.metadata(),
            Self::Pipe { written_at, .. } => return *written_at,
        };
        metadata.and_then(|metadata| metadata.modified()).ok()
    }
}

/// `perf SUBCOMMAND`, with no input and with its messages dropped.
pub(super) fn perf(subcommand: &str) -> Command {
    let mut command = Command::new("perf");
    command.arg(subcommand).stdin(Stdio::null()).stderr(Stdio::null());
    command
}

/// Joined to its option, a name that starts with a dash stays a name.
fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut joined = OsString::from(option);
    joined.push(value);
    joined
}
