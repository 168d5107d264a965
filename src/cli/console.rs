//! The user's terminal: messages, one self-erasing line of progress, and the width of tables.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Failure;
use crate::Error;
use crate::output::terminal::Terminal;
use crate::text::{printable, size};

const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Default)]
pub struct Console {
    is_quiet: bool,
    is_terminal: bool,
    progress: Mutex<Progress>,
    pub bytes_read: AtomicU64,
    pub samples_read: AtomicU64,
    /// When the current input was opened, and its size if that is known.
    input: Mutex<Option<(Instant, Option<u64>)>>,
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
        self.bytes_read.store(0, Relaxed);
        let earlier = self
            .input
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replace((Instant::now(), size));
        if earlier.is_some() {
            return;
        }
        let console = Arc::clone(self);
        _ = thread::Builder::new().name("progress".into()).spawn(move || {
            thread::sleep(Duration::from_secs(1));
            while console.draw_progress() {
                thread::sleep(Duration::from_millis(250));
            }
        });
    }

    pub fn stop_progress(&self) {
        if self.is_terminal {
            self.update(|_| Progress::Off, "");
        }
    }

    fn draw_progress(&self) -> bool {
        let Some((began, whole)) = *self.input.lock().unwrap_or_else(PoisonError::into_inner)
        else {
            return false;
        };
        let (samples, bytes) = (self.samples_read.load(Relaxed), self.bytes_read.load(Relaxed));
        let rate = size((bytes as f64 / began.elapsed().as_secs_f64()) as u64);
        let percent = whole
            .map_or(String::new(), |whole| format!(", {}%", (bytes * 100 / whole.max(1)).min(100)));
        let mut line = format!("{samples} samples, {}, {rate}/s{percent}", size(bytes));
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
fn columns(terminal: impl std::os::fd::AsFd) -> Option<usize> {
    Some(usize::from(rustix::termios::tcgetwinsize(terminal).ok()?.ws_col))
        .filter(|&columns| columns > 0)
}

/// How a table is laid out on standard output.
pub fn terminal(is_terminal: bool) -> Terminal {
    let stated = || env::var("COLUMNS").ok()?.parse().ok().filter(|&width| width > 0);
    let width = is_terminal.then(|| columns(io::stdout())).flatten().or_else(stated);
    let refuses_color = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    Terminal { width: width.unwrap_or(100), has_color: is_terminal && !refuses_color }
}

/// Writes to standard output.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(Error::Write)?)
}
