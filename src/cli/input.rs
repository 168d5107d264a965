//! The input: a file, a pipe, or perf run on a perf.data.

use std::ffi::OsString;
use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};

use super::Failure;
use super::perf::{HEADER_SIZE, PerfData, PerfRequest, RunningPerfs, Script, is_pipe_form};
use super::progress::{Length, Progress};
use super::stoppable::{Stop, Stoppable};
use crate::debug_info::DebugInfo;
use crate::input::is_perf_data;

/// A FILE of the command line. `None` is standard input.
#[derive(Clone)]
pub struct InputPath(Option<PathBuf>);

impl InputPath {
    pub fn new(word: OsString) -> Self {
        if word == "-" { Self(None) } else { Self(Some(word.into())) }
    }

    pub fn as_path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    /// Its name in a result. `redact` leaves out the folders.
    pub fn shown(&self, redact: bool) -> String {
        match self.as_path().and_then(Path::file_name) {
            Some(name) if redact => name.display().to_string(),
            _ => self.to_string(),
        }
    }

    /// Fails if it is missing. It is not opened, because closing a FIFO would end its writer.
    pub fn check(&self) -> Result<(), Failure> {
        if let Some(path) = self.as_path() {
            path.metadata().map_err(|error| self.cannot_read(&error))?;
        }
        Ok(())
    }

    /// When it was written, if it is a perf.data in a file.
    pub fn recorded_at(&self) -> Option<SystemTime> {
        let file = File::open(self.as_path().filter(|path| path.is_file())?).ok()?;
        perf_data_header(&file).and(file.metadata().ok()?.modified().ok())
    }

    fn cannot_read(&self, error: &io::Error) -> Failure {
        Failure::Other(format!("cannot read {self}: {error}"))
    }
}

impl fmt::Display for InputPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().unwrap_or(Path::new("standard input")).display().fmt(f)
    }
}

/// An input that is open. Nothing has been taken from it, so opening never waits for data.
pub struct OpenInput {
    name: InputPath,
    file: File,
    /// The start of the perf.data, if the input is one and can be read at an offset.
    header: Option<Vec<u8>>,
    metadata: Metadata,
    /// Whether it is a pipe or a terminal. The program that writes it gets our Ctrl-C too.
    pub is_live: bool,
}

/// `perf script` text, and what goes with it if it comes from a perf.data.
pub struct Stream {
    pub text: Box<dyn Read + Send>,
    pub perfs: Option<RunningPerfs>,
    pub debug_info: Option<DebugInfo>,
    /// As [`OpenInput::is_live`].
    pub is_live: bool,
    pub progress: Arc<Progress>,
}

impl OpenInput {
    pub fn open(name: &InputPath) -> Result<Self, Failure> {
        let (path, failed) = (name.as_path(), |error| name.cannot_read(&error));
        let file = match path {
            Some(path) => open_at_once(path),
            None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
        };
        let file = file.map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        // `perf record --threads` and `--kcore` write a directory.
        let in_directory = || perf_data_header(&File::open(path?.join("data")).ok()?);
        let header = perf_data_header(&file).or_else(in_directory);
        Ok(Self {
            name: name.clone(),
            is_live: !metadata.is_file() && header.is_none(),
            file,
            header,
            metadata,
        })
    }

    /// Runs perf if the input is a perf.data. This waits for the first bytes of a pipe, so signals
    /// have to be watched by now.
    pub fn start(
        self,
        request: &PerfRequest<'_>,
        stop: &Stop,
        progress: Arc<Progress>,
    ) -> Result<Stream, Failure> {
        let Self { name, mut file, header, metadata, is_live } = self;
        let failed = |error| name.cannot_read(&error);
        let data = match (header, name.as_path()) {
            (Some(header), _) if is_pipe_form(&header) => {
                file.rewind().map_err(failed)?;
                progress.set_length(Length::Bytes(metadata.len()));
                let written_at = metadata.modified().ok();
                PerfData::Pipe { stream: progress.count_bytes(file), written_at }
            }
            (Some(_), Some(path)) => PerfData::Path(path.into()),
            (Some(_), None) => PerfData::Unnamed(file),
            (None, _) => {
                let (header, input) = peek(Stoppable::new(file, stop.clone())).map_err(failed)?;
                let input = progress.count_bytes(input);
                if is_pipe_form(&header) && is_perf_data(&header) {
                    PerfData::Pipe { stream: input, written_at: None }
                } else if is_perf_data(&header) {
                    PerfData::Unnamed(spool(input)?)
                } else {
                    if metadata.is_file() {
                        progress.set_length(Length::Bytes(metadata.len()));
                    }
                    let (perfs, debug_info) = (None, None);
                    return Ok(Stream { text: input, perfs, debug_info, is_live, progress });
                }
            }
        };

        // When a signal ends a pipe, perf still has to print what it has been given.
        let is_pipe = matches!(data, PerfData::Pipe { .. });
        let stop = if is_pipe && is_live { stop.patient() } else { stop.clone() };
        let Script { perfs, text, debug_info, length } =
            Script::start(&name.to_string(), data, request, stop)?;
        if let Some(length) = length {
            progress.set_length(length);
        }
        let text = if is_pipe { Box::new(text) } else { progress.count_bytes(text) };
        Ok(Stream { text, perfs: Some(perfs), debug_info, is_live, progress })
    }
}

/// Opens a FIFO without waiting for its writer, which no signal could interrupt.
fn open_at_once(path: &Path) -> io::Result<File> {
    let file =
        rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    Ok(file.into())
}

/// The first bytes of `file`, if it is a perf.data on disk. This takes nothing out of a pipe, because
/// reading at an offset fails there.
fn perf_data_header(file: &File) -> Option<Vec<u8>> {
    let mut header = vec![0; HEADER_SIZE];
    file.read_at(&mut header, 0).ok()?;
    if is_perf_data(&header) { Some(header) } else { None }
}

/// The first bytes of `input`, and all of it with those put back.
fn peek(mut input: Stoppable) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut header = Vec::new();
    input.by_ref().take(HEADER_SIZE as u64).read_to_end(&mut header)?;
    // If the input has ended already, do not read again: a terminal would wait for another Ctrl-D.
    let rest = input.take(if header.len() < HEADER_SIZE { 0 } else { u64::MAX });
    Ok((header.clone(), Box::new(Cursor::new(header).chain(rest))))
}

/// Copies a perf.data to a file in which perf can seek. The file has no name, so nobody else can
/// open it, and it is gone however the program ends.
fn spool(mut input: impl Read) -> Result<File, Failure> {
    let copy = tempfile::tempfile().and_then(|file| {
        let mut writer = io::BufWriter::with_capacity(1 << 20, file);
        io::copy(&mut input, &mut writer)?;
        Ok(writer.into_inner()?)
    });
    copy.map_err(|error| {
        Failure::Other(format!(
            "cannot copy the perf.data to {}, where perf can seek in it: {error}. Set TMPDIR to \
             another folder, or save it and name the file",
            std::env::temp_dir().display()
        ))
    })
}
