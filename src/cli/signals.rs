//! Ctrl-C reaches a whole pipeline at once. perf then still has samples to print, and they are
//! what the user waited for, so on a pipe a signal ends the reading and not the program. A file can
//! be read again, and there a signal does what it always does.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::low_level::emulate_default_handler;

use super::console::Console;
use super::stoppable::Stop;
use super::unfinished;

/// Shells and `timeout` send one signal twice. Only one this much later is the user insisting.
const DUPLICATE_SIGNAL_WINDOW: Duration = Duration::from_secs(1);

/// After SIGTERM or SIGHUP, a write that takes this long has a reader that is stuck.
const STUCK_WRITE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// No input so far was a pipe, so nothing is lost by ending.
    FilesOnly,
    Reading,
    /// After one Ctrl-C.
    Draining,
    Writing,
    /// Any signal ends the program, with this status.
    Serving {
        exit_status: u8,
    },
}

struct State {
    phase: Phase,
    /// Whether the program was asked to leave, and not only to stop reading.
    must_leave: bool,
    stopped_at: Option<Instant>,
    /// Dropping it wakes a read that waits.
    stop: Option<io::PipeWriter>,
}

#[derive(Clone)]
pub struct Signals {
    state: Arc<Mutex<State>>,
    /// Counts the starts and the ends of writes, so it is odd during one.
    writes: Arc<AtomicU64>,
    pub stop: Stop,
}

impl Signals {
    pub fn watch(phase: Phase, console: Arc<Console>) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let state = State { phase, must_leave: false, stopped_at: None, stop: Some(stop) };
        let signals = Self {
            state: Arc::new(Mutex::new(state)),
            writes: Arc::default(),
            stop: Stop::new(stopped),
        };
        // The fuzzer runs thousands of commands in one process, and has handlers of its own.
        if cfg!(fuzzing) {
            return Ok(signals);
        }
        let hangup = (!ignores_hangups()).then_some(SIGHUP);
        let mut incoming = signal_hook::iterator::Signals::new(
            [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup),
        )?;
        let receiver = signals.clone();
        // The write that goes over `ulimit -f` fails by itself, with a cause to name.
        let listen = move || {
            incoming
                .forever()
                .filter(|&signal| signal != SIGXFSZ)
                .for_each(|signal| receiver.receive(signal, &console))
        };
        thread::Builder::new().name("signals".into()).spawn(listen)?;
        Ok(signals)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves on to `phase`. What was read from files alone is not worth saving while it is written.
    pub fn enter(&self, phase: Phase) {
        let mut state = self.state();
        if (state.phase, phase) != (Phase::FilesOnly, Phase::Writing) {
            state.phase = phase;
        }
    }

    pub fn was_stopped(&self) -> bool {
        self.state().stop.is_none()
    }

    pub fn must_leave(&self) -> bool {
        self.state().must_leave
    }

    /// Runs a step that waits for whoever takes the output.
    pub fn writing<T>(&self, write: impl FnOnce() -> T) -> T {
        self.writes.fetch_add(1, Relaxed);
        let outcome = write();
        self.writes.fetch_add(1, Relaxed);
        outcome
    }

    fn receive(&self, signal: i32, console: &Console) {
        let mut state = self.state();
        if signal != SIGINT && !std::mem::replace(&mut state.must_leave, true) {
            let writes = Arc::clone(&self.writes);
            _ = thread::Builder::new().spawn(move || end_if_stuck(&writes, signal));
        }
        let is_insisting =
            state.stopped_at.is_some_and(|at| at.elapsed() > DUPLICATE_SIGNAL_WINDOW);
        match state.phase {
            Phase::Serving { exit_status } => std::process::exit(exit_status.into()),
            phase if phase == Phase::FilesOnly || is_insisting => {
                console.stop_progress();
                end_by(signal);
            }
            _ if state.stopped_at.is_some() => {}
            Phase::Reading if signal == SIGINT => {
                state.phase = Phase::Draining;
                console.warn(
                    "interrupted: waiting for perf to finish, then writing it all. Ctrl-C again \
                     writes what has been read",
                );
            }
            Phase::Writing => {
                state.stopped_at = Some(Instant::now());
                console.warn("interrupted: still writing. Interrupt again to give up");
            }
            _ => {
                console
                    .warn("interrupted: the input is cut short. Writing what has been read so far");
                (state.stopped_at, state.stop) = (Some(Instant::now()), None);
            }
        }
    }
}

fn end_by(signal: i32) {
    unfinished::abandon(|| _ = emulate_default_handler(signal));
}

fn end_if_stuck(writes: &AtomicU64, signal: i32) {
    loop {
        let before = writes.load(Relaxed);
        thread::sleep(if before % 2 == 1 { STUCK_WRITE } else { STUCK_WRITE / 20 });
        if before % 2 == 1 && writes.load(Relaxed) == before {
            end_by(signal);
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
