//! Reads a file or a pipe so that a signal can end the reading.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

/// Ends as if the input had, once `stopped` is readable.
pub struct Stoppable {
    file: File,
    stopped: Option<io::PipeReader>,
    /// Whether it is a pipe that holds more than perf writes during a nap.
    is_roomy: bool,
    has_caught_up: bool,
}

impl Stoppable {
    pub fn new(file: File, stopped: Option<io::PipeReader>) -> Self {
        #[cfg(target_os = "linux")]
        let is_roomy = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20).is_ok();
        #[cfg(not(target_os = "linux"))]
        let is_roomy = false;
        Self { file, stopped, is_roomy, has_caught_up: false }
    }
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // perf writes 4 KiB at a time, and pays for waking a reader that waits for each.
        if self.is_roomy && self.has_caught_up {
            std::thread::sleep(Duration::from_millis(1));
        }
        if let Some(stopped) = &self.stopped {
            let mut ready =
                [PollFd::new(&self.file, PollFlags::IN), PollFd::new(stopped, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
            if !ready[1].revents().is_empty() {
                return Ok(0);
            }
        }
        let count = self.file.read(buffer)?;
        self.has_caught_up = count < buffer.len().min(32 << 10);
        Ok(count)
    }
}
