//! The user's terminal: messages, one self-erasing line of progress, and the width of tables.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::Failure;
use super::progress::Progress;
use crate::Error;
use crate::output::terminal::Terminal;
use crate::text::printable;

const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Default)]
pub struct Console {
    is_quiet: bool,
    is_terminal: bool,
    progress_line: Mutex<ProgressLine>,
}

#[derive(Default)]
struct ProgressLine {
    /// That of the input that is being read. `None` while no progress is to be shown.
    progress: Option<Arc<Progress>>,
    is_on_screen: bool,
    /// Whether the thread that draws it has been started.
    has_thread: bool,
}

impl ProgressLine {
    /// Writes `text` in its place. There is nowhere to report a failure to.
    fn replace_by(&mut self, text: &str) {
        let erase = if std::mem::take(&mut self.is_on_screen) { ERASE_LINE } else { "" };
        _ = io::stderr().write_all([erase, text].concat().as_bytes());
    }

    fn draw(&mut self) {
        let Some(progress) = &self.progress else { return };
        let mut text = progress.line();
        // A line that wraps could not be erased.
        text.truncate(columns(io::stderr()).map_or(usize::MAX, |columns| columns - 1));
        self.replace_by(&text);
        self.is_on_screen = true;
    }
}

impl Console {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, is_terminal: io::stderr().is_terminal(), ..Self::default() }
    }

    /// Prints unless `--quiet` was given.
    pub fn warn(&self, message: &str) {
        if !self.is_quiet {
            self.say(message);
        }
    }

    /// Prints only if a person is watching, so that it stays out of logs.
    pub fn remark(&self, message: &str) {
        if self.is_terminal {
            self.warn(message);
        }
    }

    /// Prints even under `--quiet`. A message may quote the input, so its control bytes are spelled out.
    pub fn say(&self, message: &str) {
        let lines: Vec<_> = message.lines().map(printable).collect();
        self.progress_line().replace_by(&format!("perf-gecko: {}\n", lines.join("\n  ")));
    }

    fn progress_line(&self) -> MutexGuard<'_, ProgressLine> {
        self.progress_line.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows `progress` from a second on, if a person is watching.
    pub fn start_progress(self: &Arc<Self>, progress: Arc<Progress>) {
        if self.is_quiet || !self.is_terminal {
            return;
        }
        let mut line = self.progress_line();
        line.progress = Some(progress);
        if std::mem::replace(&mut line.has_thread, true) {
            return;
        }
        let console = Arc::clone(self);
        _ = thread::Builder::new().name("progress".into()).spawn(move || {
            thread::sleep(Duration::from_secs(1));
            while console.progress_line().progress.is_some() {
                console.progress_line().draw();
                thread::sleep(Duration::from_millis(250));
            }
        });
    }

    pub fn stop_progress(&self) {
        // A message that waits for a full pipe holds the lock, and must not hold up a signal.
        if self.is_terminal {
            let mut line = self.progress_line();
            line.progress = None;
            line.replace_by("");
        }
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
    let width = if is_terminal { columns(io::stdout()).or_else(stated) } else { stated() };
    let refuses_color = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    Terminal { width: width.unwrap_or(100), has_color: is_terminal && !refuses_color }
}

/// Writes to standard output.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(Error::Write)?)
}
