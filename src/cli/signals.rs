//! What Ctrl-C, SIGTERM and SIGHUP do.
//!
//! In `perf record -o - | perf-gecko`, Ctrl-C reaches both programs at once. perf then still has
//! samples to write, and they are what the user waited for. So while we read a pipe, a signal must
//! not end the program: the first Ctrl-C lets us read to the end, and a second one, or SIGTERM,
//! makes us write what we have. A file can be read again, so there a signal simply ends us.
//!
//! A profile that is to be served exists only in our memory, so no signal cuts its making short.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::low_level::emulate_default_handler;

use super::console::Console;
use super::stoppable::Stop;
use super::unfinished;

/// Shells and `timeout` can deliver one signal twice. Only a signal that comes this much later
/// means that the user insists.
const DUPLICATE_SIGNAL_WINDOW: Duration = Duration::from_secs(1);

/// After SIGTERM or SIGHUP, we give up on a write that blocks for this long.
const STUCK_WRITE: Duration = Duration::from_secs(2);

/// What the program is doing, which decides what a signal does.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// No input so far was a pipe, so nothing is lost by ending.
    FilesOnly,
    Reading,
    /// Still reading, after one Ctrl-C.
    Draining,
    Writing,
    /// Any signal ends the serving.
    Serving,
}

struct SignalState {
    activity: Activity,
    /// Whether the result is made in memory, to be served.
    is_for_server: bool,
    /// Whether a signal has asked for the end. Then `--open` must not serve, or not go on with it.
    must_leave: bool,
    stopped_at: Option<Instant>,
    /// The other end of [`Signals::stop`]. Dropping it ends all reads.
    stop: Option<io::PipeWriter>,
}

#[derive(Clone)]
pub struct Signals {
    state: Arc<Mutex<SignalState>>,
    /// Is notified when `must_leave` is set during the serving.
    leaving: Arc<Condvar>,
    /// Counts the starts and the ends of writes, so it is odd during one.
    writes: Arc<AtomicU64>,
    pub stop: Stop,
}

impl Signals {
    pub fn watch(is_for_server: bool, console: Arc<Console>) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let state = SignalState {
            activity: Activity::FilesOnly,
            is_for_server,
            must_leave: false,
            stopped_at: None,
            stop: Some(stop),
        };
        let signals = Self {
            state: Arc::new(Mutex::new(state)),
            leaving: Arc::default(),
            writes: Arc::default(),
            stop: Stop::new(stopped),
        };
        // The fuzzer runs thousands of commands in one process, and has handlers of its own.
        if cfg!(fuzzing) {
            return Ok(signals);
        }
        let hangup = if ignores_hangups() { None } else { Some(SIGHUP) };
        let mut incoming = signal_hook::iterator::Signals::new(
            [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup),
        )?;
        let receiver = signals.clone();
        // SIGXFSZ is caught only so that it does not kill us. The write that goes over `ulimit -f`
        // then fails, and we can say why.
        let listen = move || {
            incoming
                .forever()
                .filter(|&signal| signal != SIGXFSZ)
                .for_each(|signal| receiver.receive(signal, &console))
        };
        thread::Builder::new().name("signals".into()).spawn(listen)?;
        Ok(signals)
    }

    fn state(&self) -> MutexGuard<'_, SignalState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves on to `activity`. If all inputs were files, a signal still ends us during the writing.
    pub fn enter(&self, activity: Activity) {
        let mut state = self.state();
        if (state.activity, activity) != (Activity::FilesOnly, Activity::Writing) {
            state.activity = activity;
        }
        if activity == Activity::Serving {
            // The signals that ended the recording do not count against the server.
            state.stopped_at = None;
        }
    }

    pub fn was_stopped(&self) -> bool {
        self.state().stop.is_none()
    }

    pub fn must_leave(&self) -> bool {
        self.state().must_leave
    }

    /// Whether any input was a pipe, which cannot be read again. Ask before the serving starts.
    pub fn has_read_pipe(&self) -> bool {
        self.state().activity != Activity::FilesOnly
    }

    pub fn wait_until_told_to_leave(&self) {
        drop(self.leaving.wait_while(self.state(), |state| !state.must_leave));
    }

    /// Runs a write that can block, in such a way that SIGTERM can end it if it is stuck.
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
        match state.activity {
            Activity::Serving if !is_insisting => {
                state.must_leave = true;
                state.stopped_at.get_or_insert_with(Instant::now);
                self.leaving.notify_all();
            }
            Activity::Reading | Activity::Draining | Activity::Writing
                if state.is_for_server && is_insisting =>
            {
                state.must_leave = true;
                console.warn("interrupted: saving the profile, and then leaving");
            }
            activity if activity == Activity::FilesOnly || is_insisting => {
                console.stop_progress();
                end_by(signal);
            }
            _ if state.stopped_at.is_some() => {}
            Activity::Reading if signal == SIGINT => {
                state.activity = Activity::Draining;
                console.warn(
                    "interrupted: waiting for perf to finish, then writing it all. Ctrl-C again \
                     writes what has been read",
                );
            }
            Activity::Writing => {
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

/// Ends the program by `signal` as soon as one write has lasted for [`STUCK_WRITE`].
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
pub fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0)
}
