//! Reads a file or a pipe so that a signal can end the reading.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Tells readers that a signal has asked them to stop.
#[derive(Clone)]
pub struct Stop {
    /// Becomes readable then, and stays so.
    pipe: Arc<io::PipeReader>,
    /// If this is set, a reader goes on until its input ends or has been silent for so long.
    patience: Option<Timespec>,
}

impl Stop {
    /// The stop happens when the other end of `pipe` is closed.
    pub fn new(pipe: io::PipeReader) -> Self {
        Self { pipe: Arc::new(pipe), patience: None }
    }

    /// For the output of a program that ends by itself after the stop, unless it is stuck.
    pub fn patient(&self) -> Self {
        Self { patience: Some(Timespec { tv_sec: 3, tv_nsec: 0 }), ..self.clone() }
    }

    pub fn has_happened(&self) -> bool {
        is_readable(&*self.pipe, &Timespec::default()).unwrap_or(false)
    }

    /// Waits until `file` can be read, and gives `false` if it is time to stop instead.
    fn wait_for(&self, file: &File) -> io::Result<bool> {
        let mut ready = [PollFd::new(file, PollFlags::IN), PollFd::new(&*self.pipe, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
        if ready[1].revents().is_empty() {
            return Ok(true);
        }
        match &self.patience {
            Some(patience) => is_readable(file, patience),
            None => Ok(false),
        }
    }
}

fn is_readable(file: &impl std::os::fd::AsFd, timeout: &Timespec) -> io::Result<bool> {
    let mut ready = [PollFd::new(file, PollFlags::IN)];
    Ok(rustix::io::retry_on_intr(|| poll(&mut ready, Some(timeout)))? > 0)
}

/// After a [`Stop`], this ends as if its input had.
pub struct Stoppable {
    file: File,
    stop: Stop,
    has_stopped: bool,
    /// Whether it is a pipe that has room for all that perf writes in a millisecond.
    is_large_pipe: bool,
    /// Whether the last read emptied the pipe.
    has_caught_up: bool,
}

impl Stoppable {
    pub fn new(file: File, stop: Stop) -> Self {
        #[cfg(target_os = "linux")]
        let is_large_pipe = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20).is_ok();
        #[cfg(not(target_os = "linux"))]
        let is_large_pipe = false;
        Self { file, stop, has_stopped: false, is_large_pipe, has_caught_up: false }
    }
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // perf writes 4 KiB at a time. If we waited in `poll`, each write would have to wake us,
        // and that slows perf down. So we sleep while the pipe fills.
        if self.is_large_pipe && self.has_caught_up {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.has_stopped = self.has_stopped || !self.stop.wait_for(&self.file)?;
        if self.has_stopped {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        self.has_caught_up = count < buffer.len().min(32 << 10);
        Ok(count)
    }
}
