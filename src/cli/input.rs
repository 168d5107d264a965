//! The input: a file or a pipe, which holds perf's text or a perf.data.

use std::ffi::OsString;
use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};

use super::Failure;
use super::perf_data::PerfData;
use super::progress::{Length, Progress};
use super::stoppable::{Stop, Stoppable};
use crate::input::{Gzip, is_perf_data};
use crate::perf_data::{PIPE_HEADER_SIZE, is_pipe_form};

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
        is_file_form(&file).then(|| file.metadata().ok()?.modified().ok())?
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
    metadata: Metadata,
    /// Whether it is a pipe or a terminal. The program that writes it gets our Ctrl-C too.
    pub is_live: bool,
    /// A file that gets all that is read, too.
    pub copy: Option<File>,
}

pub enum Content {
    Text(Box<dyn Read + Send>),
    PerfData(Box<PerfData>),
}

/// An input of which the kind is known.
pub struct Stream {
    pub content: Content,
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
        let mut file = file.map_err(failed)?;
        // `perf record --threads` and `--kcore` write a directory.
        let in_directory = path.map(|path| path.join("data")).filter(|data| data.is_file());
        if let Some(data) = in_directory.and_then(|it| File::open(it).ok()).filter(is_file_form) {
            file = data;
        }
        let metadata = file.metadata().map_err(failed)?;
        Ok(Self { name: name.clone(), is_live: !metadata.is_file(), file, metadata, copy: None })
    }

    /// Finds out what the input holds. This waits for the first bytes of a pipe, so signals have to
    /// be watched by now.
    pub fn start(self, stop: &Stop, progress: Arc<Progress>) -> Result<Stream, Failure> {
        let Self { name, file, metadata, is_live, copy } = self;
        let failed = |error| name.cannot_read(&error);
        let written_at = metadata.modified().ok().filter(|_| !is_live);
        let data = if is_file_form(&file) {
            PerfData::of_file(file, name.as_path().map(Path::to_owned), written_at)
        } else {
            if !is_live {
                progress.set_length(Length::Bytes(metadata.len()));
            }
            let input = Stoppable::new(file, stop.clone());
            let input = progress.count_bytes(Copying { input, copy, size: 0 });
            let (mut start, mut input) = peek(input, PIPE_HEADER_SIZE).map_err(failed)?;
            if start.starts_with(b"\x1f\x8b") {
                // gzip's own header and its first table of codes fit into this.
                (start, input) = peek(input, 2048).map_err(failed)?;
                let (packed, mut unpacked) = (Gzip::new(&start[..]), Vec::new());
                _ = packed.take(PIPE_HEADER_SIZE as u64).read_to_end(&mut unpacked);
                if is_perf_data(&unpacked) {
                    (start, input) = (unpacked, Box::new(Gzip::new(input)));
                }
            }
            if !is_perf_data(&start) {
                return Ok(Stream { content: Content::Text(input), is_live, progress });
            } else if is_pipe_form(&start) {
                PerfData::of_pipe(input, is_live, written_at)
            } else {
                PerfData::of_file(spool(input)?, None, written_at)
            }
        };
        let data = data.map_err(|message| Failure::Other(format!("{name}: {message}")))?;
        Ok(Stream { content: Content::PerfData(data.into()), is_live, progress })
    }
}

/// Writes what it reads to a file as well. It empties that file rather than fill the disk.
struct Copying {
    input: Stoppable,
    copy: Option<File>,
    size: usize,
}

impl Read for Copying {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const LARGEST_COPY: usize = 1 << 30;
        let count = self.input.read(buffer)?;
        if let Some(copy) = &mut self.copy {
            self.size += count;
            if self.size > LARGEST_COPY || copy.write_all(&buffer[..count]).is_err() {
                _ = self.copy.take().map(|copy| copy.set_len(0));
            }
        }
        Ok(count)
    }
}

/// Opens a FIFO without waiting for its writer, which no signal could interrupt.
fn open_at_once(path: &Path) -> io::Result<File> {
    let file =
        rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    Ok(file.into())
}

/// Whether `file` is a perf.data on disk, in the form that has to be read at offsets. This takes
/// nothing out of a pipe, because such a read fails there.
fn is_file_form(file: &File) -> bool {
    let mut start = [0; PIPE_HEADER_SIZE];
    file.read_at(&mut start, 0).is_ok() && is_perf_data(&start) && !is_pipe_form(&start)
}

/// The first `count` bytes of `input`, and all of it with those put back.
fn peek(
    mut input: Box<dyn Read + Send>,
    count: usize,
) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut start = Vec::new();
    input.by_ref().take(count as u64).read_to_end(&mut start)?;
    // If the input has ended already, do not read again: a terminal would wait for another Ctrl-D.
    let rest = input.take(if start.len() < count { 0 } else { u64::MAX });
    Ok((start.clone(), Box::new(Cursor::new(start).chain(rest))))
}

/// Copies a perf.data to a file, since what describes its records comes after them. The file has no name, so nobody else can
/// open it, and it is gone however the program ends.
fn spool(mut input: impl Read) -> Result<File, Failure> {
    let copy = tempfile::tempfile().and_then(|file| {
        let mut writer = io::BufWriter::with_capacity(1 << 20, file);
        match io::copy(&mut input, &mut writer) {
            // Of a gzip that is cut, the start is still good. Its header will show that it is short.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
            _ => Ok(writer.into_inner()?),
        }
    });
    copy.map_err(|error| {
        Failure::Other(format!(
            "cannot copy the perf.data to {}, to read its end first: {error}. Set TMPDIR to \
             another folder, or save it and name the file",
            std::env::temp_dir().display()
        ))
    })
}
