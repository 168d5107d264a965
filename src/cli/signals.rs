//! Ctrl-C reaches a whole pipeline at once. perf then still has samples to print, and they are
//! what the user waited for, so a signal ends the reading and not the program.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::console::Console;

/// Shells and `timeout` send one signal twice. Only one this much later is the user insisting.
const ECHO: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Ctrl-C loses nothing here, so it does what it always does.
    ReadingFile,
    ReadingPipe,
    /// After one Ctrl-C.
    Draining,
    Writing,
    Serving,
}

pub struct State {
    pub phase: Phase,
    /// An output that is not whole yet, to be removed if the program is ended.
    pub unfinished: Option<PathBuf>,
    /// Whether the program was asked to leave, and not only to stop reading.
    pub must_leave: bool,
    is_live: bool,
    stopped_at: Option<Instant>,
    /// Dropping it wakes a read that waits.
    stop: Option<io::PipeWriter>,
}

#[derive(Clone)]
pub struct Watch(Arc<Mutex<State>>);

impl Watch {
    /// Also gives a pipe that becomes readable when reading is to stop.
    pub fn start(is_live: bool, console: Arc<Console>) -> io::Result<(Self, io::PipeReader)> {
        let (stopped, stop) = io::pipe()?;
        let phase = if is_live { Phase::ReadingPipe } else { Phase::ReadingFile };
        let state = State {
            phase,
            unfinished: None,
            must_leave: false,
            is_live,
            stopped_at: None,
            stop: Some(stop),
        };
        let watch = Self(Arc::new(Mutex::new(state)));

        let mut signals = Signals::new(
            [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain((!ignores_hangups()).then_some(SIGHUP)),
        )?;
        let watcher = watch.clone();
        let listen =
            move || signals.forever().for_each(|signal| watcher.state().receive(signal, &console));
        thread::Builder::new().name("signals".into()).spawn(listen)?;
        Ok((watch, stopped))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    pub fn was_stopped(&self) -> bool {
        self.stop.is_none()
    }

    fn receive(&mut self, signal: i32, console: &Console) {
        // The write that went over `ulimit -f` fails by itself, with a cause to name.
        if signal == SIGXFSZ {
            return;
        }
        self.must_leave |= signal != SIGINT;
        let is_insisting = self.stopped_at.is_some_and(|at| at.elapsed() > ECHO);
        match self.phase {
            Phase::Serving => std::process::exit(0),
            _ if is_insisting || (signal == SIGINT && !self.is_live) => {
                console.stop_progress();
                self.unfinished.take().map(std::fs::remove_file);
                _ = emulate_default_handler(signal);
            }
            _ if self.stopped_at.is_some() => {}
            Phase::ReadingPipe if signal == SIGINT => {
                self.phase = Phase::Draining;
                console.warn("interrupted: waiting for perf to finish, then writing it all. Ctrl-C again writes what has been read");
            }
            Phase::Writing => {
                self.stopped_at = Some(Instant::now());
                console.warn("interrupted: still writing. Interrupt again to give up");
            }
            Phase::ReadingFile | Phase::ReadingPipe | Phase::Draining => {
                console.warn("interrupted: writing what has been read so far");
                (self.stopped_at, self.stop) = (Some(Instant::now()), None);
            }
        }
    }
}

/// Under `nohup`, a hang-up must not end a recording that is meant to outlast the login.
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0)
}
