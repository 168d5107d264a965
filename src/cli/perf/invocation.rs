//! What every run of perf is told: the user's options, and where the recording is.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use super::file_form;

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
}

/// A perf.data. It has two forms: the usual one, in which perf has to seek, and the pipe form that
/// `perf record -o -` writes.
pub enum Recording {
    /// The usual form, as a file or as the directory of `perf record --threads`.
    Path(PathBuf),
    /// The usual form in a file that has no name here.
    Unnamed(File),
    /// The pipe form, saved to a file.
    SavedPipe(File),
    /// The pipe form, as it arrives.
    Pipe(Box<dyn Read + Send>),
}

impl Recording {
    /// `perf SUBCOMMAND` with this as its input. For a [`Self::Pipe`], the caller has to feed it.
    pub(super) fn command(&self, subcommand: &str, options: &PerfOptions) -> io::Result<Command> {
        let mut command = perf(subcommand);
        match self {
            Self::Path(path) => command.arg(joined("--input=", path)),
            // perf opens the file anew, and so gets a position of its own.
            Self::Unnamed(file) => command.arg("--input=/dev/stdin").stdin(file.try_clone()?),
            Self::SavedPipe(file) => {
                let mut file = file.try_clone()?;
                file.rewind()?;
                command.arg("--input=-").stdin(file)
            }
            Self::Pipe(_) => command.arg("--input=-").stdin(Stdio::piped()),
        };
        command.args(options.force.then_some("--force"));
        Ok(command)
    }

    pub(super) fn has_another_appended(&self) -> io::Result<bool> {
        Ok(match self {
            Self::Path(path) => file_form::has_another_appended(&File::open(path)?),
            Self::Unnamed(file) => file_form::has_another_appended(file),

            Self::SavedPipe(_) | Self::Pipe(_) => false,
        })
    }

    /// When the last of it was written, as far as that is known.
    pub(super) fn written_at(&self) -> Option<SystemTime> {
        let metadata = match self {
            Self::Path(path) => path.join("data").metadata().or_else(|_| path.metadata()),
            Self::Unnamed(file) | Self::SavedPipe(file) => file.metadata(),
            Self::Pipe(_) => return None,
        };
        metadata.and_then(|metadata| metadata.modified()).ok()
    }
}

/// `perf SUBCOMMAND`, with its output piped and its messages dropped.
pub(super) fn perf(subcommand: &str) -> Command {
    let mut command = Command::new("perf");
    command.arg(subcommand).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Ctrl-C would make perf drop what it has not printed, so it gets a process group of its own.
    command.process_group(0);
    command
}

/// Joined to its option, a name that starts with a dash stays a name.
fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut joined = OsString::from(option);
    joined.push(value);
    joined
}
