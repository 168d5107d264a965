//! Where the result goes: standard output, or a file that is replaced only once it is whole. On its
//! way it passes a buffer, and perhaps gzip.

use std::fs::{self, DirEntry, File, Metadata, Permissions};
use std::io::{self, BufWriter, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::options::{Args, Command};
use super::signals::Signals;
use super::{Failure, unfinished};
use crate::source_files::is_source;

pub enum Destination {
    Stdout,
    /// A device, a pipe, or a file that is open already, as `/dev/fd/3` is.
    Stream(PathBuf),
    /// A regular file, by the path that is left after following symbolic links.
    Replace(PathBuf),
}

impl Destination {
    /// Fails now, rather than after hours of input, if `path` cannot be written.
    pub fn prepare(path: &Path) -> io::Result<Self> {
        if path.as_os_str() == "-" {
            return Ok(Self::Stdout);
        }
        let mut target = path.to_owned();
        let existing = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(metadata) => Some(metadata),
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && !path.as_os_str().as_encoded_bytes().ends_with(b"/") =>
            {
                None
            }
            Err(error) => return Err(error),
        };
        while let Ok(next) = fs::read_link(&target) {
            // `/dev/stdout` means an open file, not the name that it happens to have.
            if target.starts_with("/proc") || target.starts_with("/dev/fd") {
                let is_stdout =
                    existing.as_ref().map(identity) == Some(identity(&stdout()?.metadata()?));
                return Ok(if is_stdout { Self::Stdout } else { Self::Stream(path.into()) });
            }
            target = target.with_file_name("").join(next);
        }
        match existing {
            Some(metadata) if !metadata.is_file() => return Ok(Self::Stream(path.into())),
            Some(_) => drop(File::options().write(true).open(path)?),
            None => drop(create_beside(&target)?),
        }
        Ok(Self::Replace(target))
    }

    pub fn write(&self, signals: &Signals, produce: Produce<'_>) -> io::Result<()> {
        let file = match self {
            Self::Stdout => stdout()?,
            Self::Stream(path) => signals.writing(|| File::options().append(true).open(path))?,
            Self::Replace(target) => return replace(target, produce),
        };
        produce(&mut WatchedFile { file, signals })
    }
}

/// The device and the inode, which are equal for all names of one file.
fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Standard output as a `File`, because `Stdout` would search all that we write for newlines.
fn stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Lets a signal end a write that does not return.
struct WatchedFile<'a> {
    file: File,
    signals: &'a Signals,
}

impl Write for WatchedFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // In pieces, so that a slow reader is not taken for a stuck one.
        self.signals.writing(|| self.file.write(&bytes[..bytes.len().min(64 << 10)]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn create_beside(target: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".perf-gecko-").suffix(".tmp").permissions(Permissions::from_mode(0o666));
    builder.tempfile_in(target.with_file_name("."))
}

/// Writes a temporary file, and puts it in the place of `target` once it is whole.
fn replace(target: &Path, produce: Produce<'_>) -> io::Result<()> {
    let old = fs::metadata(target).ok();
    let mut unfinished = unfinished::path();
    // A file can be writable in a folder that takes no new ones.
    let mut temporary =
        create_beside(target).or_else(|error| NamedTempFile::new().map_err(|_| error))?;
    *unfinished = Some(temporary.path().into());
    drop(unfinished);
    if let Some(old) = &old {
        // A private file stays private, and under `sudo` stays its owner's.
        _ = std::os::unix::fs::fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()));
        temporary.as_file().set_permissions(old.permissions())?;
    }
    produce(temporary.as_file_mut())?;

    let mut unfinished = unfinished::path();
    *unfinished = None;
    // Renaming would break hard links, and it fails on a bind mount. Then the content is copied.
    if old.is_none_or(|old| old.nlink() == 1) {
        match temporary.persist(target) {
            Ok(_) => return Ok(()),
            Err(refused) => temporary = refused.file,
        }
    }
    overwrite(target, temporary)
}

/// Copies `new` into `target`. What lies beyond the old length is written first. If the disk is
/// full, that fails while the old content is still whole.
fn overwrite(target: &Path, mut new: NamedTempFile) -> io::Result<()> {
    let mut file = File::options().write(true).open(target)?;
    let (old_length, new_length) = (file.metadata()?.len(), new.as_file().metadata()?.len());
    let copy = |mut from: &File, to: &mut File, start: u64, length: u64| {
        from.seek(SeekFrom::Start(start))?;
        to.seek(SeekFrom::Start(start))?;
        io::copy(&mut from.take(length), to)
    };
    if let Err(error) = copy(new.as_file(), &mut file, old_length, u64::MAX) {
        return file.set_len(old_length).and(Err(error));
    }
    copy(new.as_file(), &mut file, 0, old_length).and_then(|_| file.set_len(new_length)).map_err(
        |error| {
            // A file system that copies on write needs room for this too.
            new.disable_cleanup(true);
            io::Error::new(
                error.kind(),
                format!("{error}. The whole output is in {}", new.path().display()),
            )
        },
    )
}

/// A function that writes a whole result to the stream that it is given.
pub type Produce<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Other(format!("cannot write {}: {error}", path.display()))
}

/// Fails if the result could not be written, or would overwrite a file that is read, or flood a terminal.
pub fn choose_destination(args: &Args, gzip: bool) -> Result<Destination, Failure> {
    if args.output.is_none()
        && !args.open
        && io::stdout().is_terminal()
        && (gzip || args.writes_profile())
    {
        return Err(Failure::Usage(
            "the output is not for a terminal. Use one of:\n\
             perf-gecko > out.json    save it\n\
             perf-gecko view          show it in the Firefox Profiler; so does --open\n\
             perf-gecko report        sum it up here\n\
             perf-gecko -o -          print it anyway"
                .into(),
        ));
    }
    let named = args.output.as_deref().filter(|path| path.as_os_str() != "-");
    let output = named.unwrap_or(Path::new("/dev/stdout"));
    if let Some(what) = read_as(output, args) {
        let name = output.display();
        return Err(Failure::Usage(format!(
            "{name} is {what}; choose another name for the output"
        )));
    }
    let Some(output) = named else { return Ok(Destination::Stdout) };
    Destination::prepare(output).map_err(|error| cannot_write(output, &error))
}

/// What `output` is, if it is a file that the command reads or may come to read.
///
/// The command line names some of these. The others, such as programs, are found only while the
/// recording is read, so they are known by their kind. No result of ours is of such a kind.
fn read_as(output: &Path, args: &Args) -> Option<&'static str> {
    let file = identity(&output.metadata().ok().filter(Metadata::is_file)?);
    let is_output = |path: &Path| path.metadata().is_ok_and(|other| identity(&other) == file);
    // `perf record --threads` and `--kcore` write a folder, with `data`, `data.0` and `kcore_dir`.
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let holds_output = |folder: &Path| {
        let is_data = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"data");
        let mut parts = entries(folder).filter(is_data).chain(entries(&folder.join("kcore_dir")));
        parts.any(|part| is_output(&part.path()))
    };
    let mut inputs = args.inputs.iter().map(|it| it.as_path().unwrap_or(Path::new("/dev/stdin")));

    let mut start = Vec::new();
    _ = File::open(output).and_then(|file| file.take(8).read_to_end(&mut start));
    let path = output.canonicalize().ok()?;
    let name = path.file_name()?.as_encoded_bytes();
    let reads_source = args.embeds_source() || args.command == Command::Report;
    if inputs.any(|input| is_output(input) || holds_output(input)) {
        Some("the input")
    } else if args.option_files.iter().any(|path| is_output(path)) {
        Some("read for an option")
    } else if start.starts_with(b"\x7fELF") {
        Some("a program")
    } else if start.starts_with(b"DTiJ") || name.starts_with(b"perf-") && name.ends_with(b".map") {
        Some("a JIT's list of functions")
    } else if reads_source && is_source(&path) && !start.is_empty() && !start.starts_with(b"{") {
        Some("a source file")
    } else {
        None
    }
}

/// Runs `produce` behind a buffer and perhaps gzip, and gives the size before compression.
pub fn encode(out: &mut dyn Write, gzip: bool, produce: Produce<'_>) -> io::Result<u64> {
    let mut buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(32 << 10, CountingWriter { out, bytes: 0 });
        produce(&mut out)?;
        out.flush()?;
        Ok(out.get_ref().bytes)
    };
    if !gzip {
        return buffered(out);
    }
    // gzip level 2: level 1 uses fixed Huffman codes, which compress numbers badly.
    let mut encoder = GzEncoder::new(out, Compression::new(2));
    buffered(&mut encoder).and_then(|bytes| encoder.finish().map(|_| bytes))
}

struct CountingWriter<'a> {
    out: &'a mut dyn Write,
    bytes: u64,
}

impl Write for CountingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
