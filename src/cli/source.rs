//! The input: a file, a pipe, or perf run on a perf.data; read so that a signal can end it.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use super::Failure;
use super::console::Console;
use super::perf::{Perf, PerfOptions};
use crate::debug_info::DebugInfo;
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
        Ok(Self { file, size: metadata.is_file().then_some(metadata.len()), perf })
    }
}

/// An input that is open. Nothing has been taken from it, so opening never waits for a writer.
pub struct Input {
    source: Source,
    /// The length of the text, known only for a regular file that holds text.
    pub size: Option<u64>,
    /// Whether another program is writing it, which Ctrl-C reaches too.
    pub is_live: bool,
}

/// `perf script` text, and what goes with it if it comes from a perf.data.
pub struct Stream {
    pub text: Stoppable,
    pub perf: Option<Perf>,
    pub debug_info: Option<DebugInfo>,
}

impl Input {
    /// Opens `path`, or standard input.
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let source = Source::open(path)?;
        let (size, is_live) = (source.size, source.size.is_none() && source.perf.is_none());
        Ok(Self { source, size, is_live })
    }

    /// Runs perf if the input is a perf.data. This waits for the first bytes of a pipe, so signals
    /// have to be watched by now.
    pub fn start(
        self,
        _: &PerfOptions,
        stopped: io::PipeReader,
        console: &Arc<Console>,
    ) -> Result<Stream, Failure> {
        let Source { file, perf, .. } = self.source;
        let text = Stoppable::new(file, stopped, Arc::clone(console));
        Ok(Stream { text, perf, debug_info: None })
    }
}

/// Takes nothing out of a pipe, because reading at an offset fails there.
fn is_recording(file: &File) -> bool {
    let mut magic = [0; 8];
    file.read_exact_at(&mut magic, 0).is_ok() && is_perf_data(&magic)
}

/// Ends as if the input had, once `stopped` is readable.
pub struct Stoppable {
    file: File,
    stopped: io::PipeReader,
    console: Arc<Console>,
    /// Whether it is a pipe that holds more than perf writes during a nap.
    is_roomy: bool,
    has_caught_up: bool,
}

impl Stoppable {
    pub fn new(file: File, stopped: io::PipeReader, console: Arc<Console>) -> Self {
        #[cfg(target_os = "linux")]
        let is_roomy = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20).is_ok();
        #[cfg(not(target_os = "linux"))]
        let is_roomy = false;
        Self { file, stopped, console, is_roomy, has_caught_up: false }
    }
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // perf writes 4 KiB at a time, and pays for waking a reader that waits for each.
        if self.is_roomy && self.has_caught_up {
            std::thread::sleep(Duration::from_millis(1));
        }
        let mut ready =
            [PollFd::new(&self.file, PollFlags::IN), PollFd::new(&self.stopped, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
        if !ready[1].revents().is_empty() {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        self.has_caught_up = count < buffer.len().min(32 << 10);
        self.console.bytes_read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
