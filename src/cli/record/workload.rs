//! The user's command, while it is being recorded.
//!
//! perf could run it, but at Ctrl-C perf stops recording and sends its command SIGTERM, even a shell
//! or a server that is still shutting down. So the command is our child, with our terminal, and perf
//! attaches to it. For that it must have a pid before it runs: we start a copy of ourselves, which
//! stops until perf is ready and then becomes the command.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
use signal_hook::consts::{SIGINT, SIGPIPE};

use crate::cli::options::shell_word;

/// The name of that copy. perf calls its own child so, and readers of a recording know the name.
const HELD_NAME: &str = "perf-exec";

/// Returns at once, unless this process is the copy that [`Workload::hold`] starts.
pub fn become_command_if_asked() {
    let mut words = std::env::args_os();
    let (true, Some(program)) = (words.next().is_some_and(|it| it == HELD_NAME), words.next())
    else {
        return;
    };
    _ = fs::write("/proc/self/comm", HELD_NAME);
    _ = kill_process(getpid(), Signal::STOP);
    let error = Command::new(&program).args(words).exec();
    _ = writeln!(io::stderr(), "perf-gecko: cannot run {}: {error}", shell_word(program));
    std::process::exit(126);
}

/// Dropping it kills a command that was never released.
pub struct Workload {
    process: Child,
    name: String,
    earlier_node_logs: Vec<PathBuf>,
}

impl Workload {
    /// Starts a process for `command`, which waits for [`Self::release`].
    pub fn hold(command: &[OsString], environment: &[(&str, OsString)]) -> Result<Self, String> {
        let name = shell_word(&command[0]);
        let process = Command::new("/proc/self/exe")
            .arg0(HELD_NAME)
            .args(command)
            .envs(environment.iter().cloned())
            .spawn()
            .map_err(|error| format!("cannot run {name}: {error}"))?;
        _ = waitpid(Some(Pid::from_child(&process)), WaitOptions::UNTRACED);
        Ok(Self { process, name, earlier_node_logs: node_logs() })
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn release(&self) {
        _ = kill_process(Pid::from_child(&self.process), Signal::CONT);
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    /// Waits for the command, and fails if it did. `must_end` first sends it SIGTERM.
    pub fn finish(mut self, must_end: bool) -> Result<(), String> {
        let is_ended_by_us = must_end && !self.has_ended();
        if is_ended_by_us {
            _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        }
        let status = self.process.wait().map_err(|error| format!("{}: {error}", self.name))?;
        self.remove_node_logs();
        // A program that handles Ctrl-C often exits with 128 plus the signal's number.
        let signal = status.signal().or(status.code().map(|code| code - 128));
        if status.success() || is_ended_by_us || matches!(signal, Some(SIGINT | SIGPIPE)) {
            return Ok(());
        }
        Err(format!("{} failed ({status})", self.name))
    }

    /// With its perf map, Node also writes a log into the working folder, and `NODE_OPTIONS` does not
    /// take the option against that. A log with ticks is the user's own, from `node --prof`.
    fn remove_node_logs(&self) {
        for log in node_logs().into_iter().filter(|log| !self.earlier_node_logs.contains(log)) {
            if fs::read(&log).is_ok_and(|text| memchr::memmem::find(&text, b"\ntick,").is_none()) {
                _ = fs::remove_file(log);
            }
        }
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The files in the working folder with names like `isolate-0x424fb5a0-1128-v8.log`.
fn node_logs() -> Vec<PathBuf> {
    let names = fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_log = |name: &str| name.starts_with("isolate-0x") && name.ends_with("-v8.log");
    names.filter(|name| name.to_str().is_some_and(is_log)).map(PathBuf::from).collect()
}
