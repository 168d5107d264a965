//! Starts perf processes so that none can outlive us, or make us wait after a signal.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::cli::stoppable::{Stop, Stoppable};

/// The process group of all perfs that read one recording.
///
/// They need a group of their own, because Ctrl-C would make perf drop what it has not printed. But
/// then no signal that ends us reaches them, and after SIGKILL or an abort we cannot end them
/// ourselves. So the group's leader is a shell that waits for a pipe from us to close, which it
/// does however we end, and then kills the group.
pub struct Children {
    /// `None` on a system without a shell.
    leader: Option<Child>,
    stop: Stop,
}

/// A running perf. Dropping it kills the process.
pub struct PerfProcess(pub Child);

impl Children {
    pub fn new(stop: Stop) -> Self {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self { leader: leader.ok(), stop }
    }

    /// Starts `command`, and gives its standard output. That ends early after a signal.
    pub fn start(&self, command: &mut Command) -> io::Result<(PerfProcess, Stoppable)> {
        let group = self.leader.as_ref().map_or(0, |leader| leader.id().cast_signed());
        let mut process = PerfProcess(command.process_group(group).stdout(Stdio::piped()).spawn()?);
        let output = process.0.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((process, Stoppable::new(OwnedFd::from(output).into(), self.stop.clone())))
    }

    /// All that `command` prints. Its exit status is ignored: if perf cannot answer a question
    /// about a recording, `perf script` will fail too and say why.
    pub fn output_of(&self, command: &mut Command) -> io::Result<Vec<u8>> {
        let (_process, mut output) = self.start(command)?;
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Whether a signal has ended the reading.
    pub fn were_stopped(&self) -> bool {
        self.stop.has_happened()
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        if let Some(leader) = &mut self.leader {
            // `wait` first closes the shell's standard input.
            _ = leader.wait();
        }
    }
}

impl Drop for PerfProcess {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
