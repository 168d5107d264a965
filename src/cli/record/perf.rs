//! Asks perf what it may record, and starts and ends `perf record`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, setpriority_process};
use signal_hook::consts::SIGTERM;

use super::processes::Process;
use crate::cli::options::RecordOptions;

/// How often perf is started anew because one of the processes ended before perf had attached.
const MOST_ATTEMPTS: usize = 20;

/// What the kernel lets perf record, the least first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    UserCode,
    Kernel,
    Tracepoints,
}

/// A `perf record` that is recording.
///
/// The command that perf runs is `cat`, on two pipes of ours. perf starts it once the events are
/// on, so a byte that comes back says that the recording has begun. And when we close the pipe, or
/// die, `cat` ends, and perf finishes its file in good order. perf has a process group of its own,
/// so that no signal from the terminal reaches it: a hang-up would leave the file without a header.
pub struct Perf {
    process: Child,
    /// perf's standard error. It is a file, because a write to a pipe would kill perf once we are gone.
    messages: File,
}

impl Perf {
    /// Records the processes `pids`, or the whole machine if there are none.
    ///
    /// A server's children come and go, and perf fails if one on its list is gone. It is then
    /// started again with those that are left. A new list would have new ones that end as soon.
    pub fn start(arguments: &[OsString], mut pids: Vec<u32>) -> Result<Self, String> {
        for _ in 0..MOST_ATTEMPTS {
            let mut perf = Self::spawn(arguments, &target(&pids)).map_err(cannot_run)?;
            if perf.wait_until_recording().is_ok() {
                return Ok(perf);
            }
            let failure = perf.finish().err();
            let count = pids.len();
            pids.retain(|&pid| Process::find(pid).is_some());
            if pids.is_empty() || pids.len() == count {
                return Err(failure.unwrap_or("perf ended before it had recorded anything".into()));
            }
        }
        Err("the processes end faster than perf can attach to them. `-a` records them all".into())
    }

    fn spawn(arguments: &[OsString], target: &[String]) -> io::Result<Self> {
        let messages = rustix::fs::memfd_create("perf", rustix::fs::MemfdFlags::CLOEXEC)?;
        let process = Command::new("perf")
            .arg("record")
            .args(arguments)
            .args(target)
            .args(["--", "cat"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(messages.try_clone()?)
            .spawn()?;
        // On a machine whose CPUs are all busy, perf loses samples while it waits for one. Only root
        // may move it to the front.
        _ = setpriority_process(Some(Pid::from_child(&process)), -20);
        Ok(Self { process, messages: messages.into() })
    }

    fn wait_until_recording(&mut self) -> io::Result<()> {
        let Child { stdin: Some(to_cat), stdout: Some(from_cat), .. } = &mut self.process else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        to_cat.write_all(b"\n")?;
        from_cat.read_exact(&mut [0])
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    /// Ends the recording, and waits until the file is whole.
    pub fn finish(mut self) -> Result<(), String> {
        // `wait` first closes the pipe to `cat`.
        let status = self.process.wait().map_err(cannot_run)?;
        // If the recorded processes end first, perf ends `cat` by SIGTERM, and at last itself too.
        if status.success() || status.signal() == Some(SIGTERM) {
            return Ok(());
        }
        let mut said = Vec::new();
        _ = self.messages.rewind().and_then(|()| self.messages.read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said);
        Err(format!("perf record failed ({status}):\n{}", first_paragraph(&said)))
    }
}

pub fn is_installed() -> bool {
    Command::new("perf").arg("--version").output().is_ok()
}

/// Finds out what perf may record by trying it. The rules depend on a sysctl, the owner of each
/// process, the capabilities of perf's own file, tracefs and any security module.
///
/// A refusal thus comes before the real run, which would move an earlier perf.data aside.
pub fn find_access(options: &RecordOptions) -> Result<Access, String> {
    let trials = [
        (Access::Tracepoints, "sched:sched_switch"),
        (Access::Kernel, "cpu-clock:k"),
        (Access::UserCode, "cpu-clock:u"),
    ];
    let target = if options.attaches() { target(&options.pids) } else { Vec::new() };
    let mut said = String::new();
    for (access, event) in &trials[usize::from(options.no_waits)..] {
        let output = Command::new("perf")
            .args(["record", "--no-buildid", "--no-bpf-event", "-o", "/dev/null", "-e", event])
            .args(&target)
            .args(["--", "true"])
            .output()
            .map_err(cannot_run)?;
        if output.status.success() {
            return Ok(*access);
        }
        said = String::from_utf8_lossy(&output.stderr).into();
    }
    Err(refusal(&said, options))
}

/// The options for recording `pids`, or the whole machine if there are none.
pub fn target(pids: &[u32]) -> Vec<String> {
    let list: Vec<_> = pids.iter().map(u32::to_string).collect();
    if pids.is_empty() { vec!["-a".into()] } else { vec!["-p".into(), list.join(",")] }
}

/// Why perf can record nothing at all, from what it `said`.
fn refusal(said: &str, options: &RecordOptions) -> String {
    if !["perf_event_paranoid", "ermission", "not permitted"].iter().any(|it| said.contains(it)) {
        return format!("perf cannot record:\n{}", first_paragraph(said));
    }
    let remedy = if rustix::process::geteuid().is_root() {
        "In a container, root needs the capability PERFMON, and SYS_PTRACE for other users' processes"
    } else if options.all_cpus {
        "The whole machine takes root, or `sysctl kernel.perf_event_paranoid=0`"
    } else if options.attaches() {
        "Another user's process takes root. Your own take `sysctl kernel.perf_event_paranoid=2` or less"
    } else {
        "That takes root, or `sysctl kernel.perf_event_paranoid=2` or less"
    };
    format!("the kernel does not let perf record this. {remedy}")
}

/// After a wrong option, perf goes on with its whole usage.
fn first_paragraph(said: &str) -> String {
    said.split(" Usage: perf").next().unwrap_or(said).trim().into()
}

fn cannot_run(error: io::Error) -> String {
    if error.kind() != io::ErrorKind::NotFound {
        return format!("cannot run perf: {error}");
    }
    "perf is not installed, or not on PATH. Its package is `linux-perf` on Debian, \
     `linux-tools-$(uname -r)` on Ubuntu, and `perf` elsewhere"
        .into()
}
