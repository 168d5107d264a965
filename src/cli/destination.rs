//! Where the result goes: standard output, or a file that is replaced only once it is whole.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::signals::Signals;
use super::unfinished;
use super::writing::Produce;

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
pub fn identity(file: &Metadata) -> (u64, u64) {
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
