//! Where the result goes: standard output, or a file that is replaced only once it is whole.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::signals::Watch;

/// Writes a whole result.
pub type Produce<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

pub enum Destination {
    Stdout,
    /// A device or a pipe; also a file in a folder that takes no new ones.
    InPlace(PathBuf),
    /// The file that any links lead to.
    Replace(PathBuf),
}

impl Destination {
    /// Fails now, rather than after hours of input, if `path` cannot be written.
    pub fn prepare(path: &Path) -> io::Result<Self> {
        if path.as_os_str() == "-" {
            return Ok(Self::Stdout);
        }
        let existing = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(metadata) if !metadata.is_file() => return Ok(Self::InPlace(path.into())),
            Ok(_) => OpenOptions::new().write(true).open(path).map(|_| true)?,
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && !path.as_os_str().as_encoded_bytes().ends_with(b"/") =>
            {
                false
            }
            Err(error) => return Err(error),
        };
        let mut target = path.to_owned();
        while let Ok(next) = fs::read_link(&target) {
            // `/dev/stdout` means an open file, not the name that it happens to have.
            if target.starts_with("/proc") || target.starts_with("/dev/fd") {
                return Ok(Self::InPlace(path.into()));
            }
            target = target.with_file_name("").join(next);
        }
        match create_beside(&target).and_then(|(temporary, _)| fs::remove_file(temporary)) {
            Ok(()) => Ok(Self::Replace(target)),
            Err(_) if existing => Ok(Self::InPlace(target)),
            Err(error) => Err(error),
        }
    }

    pub fn write(&self, watch: &Watch, produce: Produce<'_>) -> io::Result<()> {
        match self {
            // As a file, to skip the search for newlines that `Stdout` makes.
            Self::Stdout => produce(&mut File::from(io::stdout().as_fd().try_clone_to_owned()?)),
            Self::InPlace(path) => produce(&mut File::create(path)?),
            Self::Replace(target) => {
                let (temporary, mut file) = create_beside(target)?;
                watch.state().unfinished = Some(temporary.clone());
                let written = inherit(&file, target)
                    .and_then(|()| produce(&mut file))
                    .and_then(|()| put_in_place(&temporary, target));
                watch.state().unfinished.take().map(fs::remove_file);
                written
            }
        }
    }
}

fn create_beside(target: &Path) -> io::Result<(PathBuf, File)> {
    let temporary = target.with_file_name(format!(".perf-gecko-{:016x}.tmp", random()?));
    File::create_new(&temporary).map(|file| (temporary, file))
}

pub fn random() -> io::Result<u64> {
    getrandom::u64().map_err(|error| io::Error::other(error.to_string()))
}

/// A private file stays private, and under `sudo` stays its owner's.
fn inherit(file: &File, target: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(target) else { return Ok(()) };
    _ = std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()));
    file.set_permissions(old.permissions())
}

fn put_in_place(temporary: &Path, target: &Path) -> io::Result<()> {
    // Renaming would part a file from its other names, and fails on one that is mounted.
    let is_shared = fs::metadata(target).is_ok_and(|metadata| metadata.nlink() > 1);
    if !is_shared && fs::rename(temporary, target).is_ok() {
        return Ok(());
    }
    io::copy(&mut File::open(temporary)?, &mut File::create(target)?).map(drop)
}

/// Runs `produce` behind a buffer and perhaps gzip, and gives the size before compression.
pub fn encode(out: &mut dyn Write, gzip: bool, produce: Produce<'_>) -> io::Result<u64> {
    let mut buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(32 << 10, Counted { out, bytes: 0 });
        produce(&mut out)?;
        out.flush()?;
        Ok(out.get_ref().bytes)
    };
    if !gzip {
        return buffered(out);
    }
    // Level 1 has fixed codes, which suit digits badly.
    let mut encoder = GzEncoder::new(out, Compression::new(2));
    buffered(&mut encoder).and_then(|bytes| encoder.finish().map(|_| bytes))
}

struct Counted<'a> {
    out: &'a mut dyn Write,
    bytes: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
