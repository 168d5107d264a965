//! Standard error: messages, and one self-erasing line of progress.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::text::printable;

const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Default)]
pub struct Console {
    is_quiet: bool,
    is_terminal: bool,
    progress: Mutex<Progress>,
    pub bytes_read: AtomicU64,
    pub samples_read: AtomicU64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Off,
    Hidden,
    Shown,
}

impl Console {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, is_terminal: io::stderr().is_terminal(), ..Self::default() }
    }

    pub fn warn(&self, message: &str) {
        if !self.is_quiet {
            self.say(message);
        }
    }

    /// For people only, not for logs.
    pub fn remark(&self, message: &str) {
        if self.is_terminal {
            self.warn(message);
        }
    }

    /// Prints even under `--quiet`. A message may quote the input, so its control bytes are spelled out.
    pub fn say(&self, message: &str) {
        let lines: Vec<_> = message.lines().map(printable).collect();
        self.update(|progress| progress, &format!("perf-gecko: {}\n", lines.join("\n  ")));
    }

    /// Erases the progress line and writes `text`.
    fn update(&self, next: impl FnOnce(Progress) -> Progress, text: &str) {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let erase = if *progress == Progress::Shown { ERASE_LINE } else { "" };
        *progress = next(if *progress == Progress::Off { Progress::Off } else { Progress::Hidden });
        // There is nowhere to report a failure to.
        _ = io::stderr().write_all([erase, text].concat().as_bytes());
    }

    /// Shows progress from a second on, if a person is watching. `size` is the input's, if known.
    pub fn start_progress(self: &Arc<Self>, size: Option<u64>) {
        if self.is_quiet || !self.is_terminal {
            return;
        }
        self.update(|_| Progress::Hidden, "");
        let (console, began) = (Arc::clone(self), Instant::now());
        _ = thread::Builder::new().name("progress".into()).spawn(move || {
            thread::sleep(Duration::from_secs(1));
            while console.draw_progress(began.elapsed(), size) {
                thread::sleep(Duration::from_millis(250));
            }
        });
    }

    pub fn stop_progress(&self) {
        self.update(|_| Progress::Off, "");
    }

    fn draw_progress(&self, elapsed: Duration, size: Option<u64>) -> bool {
        let bytes = self.bytes_read.load(Relaxed);
        let megabytes = bytes as f64 / 1e6;
        let rate = megabytes / elapsed.as_secs_f64();
        let percent = size
            .map_or(String::new(), |size| format!(", {}%", (bytes * 100 / size.max(1)).min(100)));
        let mut line = format!(
            "{} samples, {megabytes:.1} MB, {rate:.1} MB/s{percent}",
            self.samples_read.load(Relaxed)
        );
        // A line that wraps could not be erased.
        line.truncate(columns(io::stderr()).map_or(usize::MAX, |columns| columns - 1));

        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if *progress != Progress::Off {
            *progress = Progress::Shown;
            _ = io::stderr().write_all([ERASE_LINE, &line].concat().as_bytes());
        }
        *progress != Progress::Off
    }
}

/// The width of a terminal that knows it.
pub fn columns(terminal: impl std::os::fd::AsFd) -> Option<usize> {
    Some(usize::from(rustix::termios::tcgetwinsize(terminal).ok()?.ws_col))
        .filter(|&columns| columns > 0)
}
