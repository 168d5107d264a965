//! The input: a file, a pipe, or perf run on a perf.data; read so that a signal can end it.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::event::{PollFd, PollFlags, poll};

use super::Failure;
use super::console::Console;
use super::perf::Perf;
use crate::input::is_perf_data;

pub struct Source {
    pub file: File,
    /// Known only for a regular file.
    pub size: Option<u64>,
    pub perf: Option<Perf>,
}

impl Source {
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        let failed = |error| Failure::Other(format!("cannot read {name}: {error}"));
        let file = match path {
            Some(path) => File::open(path),
            None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
        };
        let (mut file, mut perf) = (file.map_err(failed)?, None);
        // `perf record --threads` and `--kcore` write a directory.
        if let Some(path) = path
            && (is_recording(&file)
                || File::open(path.join("data")).is_ok_and(|data| is_recording(&data)))
        {
            let (process, text) = Perf::script(path)?;
            (file, perf) = (OwnedFd::from(text).into(), Some(process));
        }
        let metadata = file.metadata().map_err(failed)?;
        // With more room in the pipe, perf goes on while a block is parsed.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
        Ok(Self { file, size: metadata.is_file().then_some(metadata.len()), perf })
    }
}

/// Takes nothing out of a pipe, because reading at an offset fails there.
fn is_recording(file: &File) -> bool {
    let mut magic = [0; 8];
    file.read_exact_at(&mut magic, 0).is_ok() && is_perf_data(&magic)
}

/// Ends as if the input had, once `stopped` is readable.
pub struct Stoppable {
    pub file: File,
    pub stopped: io::PipeReader,
    pub console: Arc<Console>,
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut ready =
            [PollFd::new(&self.file, PollFlags::IN), PollFd::new(&self.stopped, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
        if !ready[1].revents().is_empty() {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        self.console.bytes_read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
