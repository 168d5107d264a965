//! Runs `perf script` on a perf.data, with the options that show all it holds.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use super::Failure;

/// perf's standard error is passed on as far as this.
const MESSAGES_LIMIT: u64 = 16 << 10;

/// What the user asked of perf.
#[derive(Debug, Default)]
pub struct PerfOptions {}

pub struct Perf {
    process: Child,
    messages: Option<JoinHandle<Vec<u8>>>,
}

fn perf(subcommand: &str, recording: &Path) -> Command {
    // Joined to its option, a name that starts with a dash stays a name.
    let mut input = OsString::from("--input=");
    input.push(recording);
    let mut command = Command::new("perf");
    // Outside our process group, Ctrl-C cannot make its text end as if that were all.
    command.arg(subcommand).arg(input).stdin(Stdio::null()).process_group(0);
    command
}

/// What to ask of `perf script`, given what `perf evlist -v` says of the events.
fn script_options(events: &str) -> Vec<&'static str> {
    let mut options = vec![
        "--header",
        "--ns",
        "--show-task-events",
        "--show-switch-events",
        "--show-lost-events",
    ];
    let is_trace =
        |line: &str| ["intel_pt", "intel_bts", "cs_etm"].iter().any(|pmu| line.starts_with(pmu));
    // `+pid` alone would drop the stacks of tracepoints and the targets of branches.
    match events.lines().any(is_trace) {
        true => options.extend(["--itrace=be", "-F", "+pid,+ip,+sym,+symoff,+dso,+flags,+addr"]),
        false => options.extend(["-F", "+pid,+ip,+sym,+symoff,+dso"]),
    }
    options
}

impl Perf {
    pub fn script(recording: &Path) -> Result<(Self, ChildStdout), Failure> {
        let cannot_run = |error: io::Error| {
            let name = recording.display();
            Failure::Other(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "{name} is a perf.data, and reading one takes perf, which is not installed or not \
                     on PATH. Install it (`linux-perf`, `linux-tools` or `perf`), or run \
                     `perf script -F +pid` where it was recorded"
                ),
                _ => format!("cannot run perf on {name}: {error}"),
            })
        };
        let events = perf("evlist", recording).arg("-v").output().map_err(cannot_run)?;
        let mut command = perf("script", recording);
        command.args(script_options(&String::from_utf8_lossy(&events.stdout)));
        let mut process =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(cannot_run)?;

        let pipes = process.stdout.take().zip(process.stderr.take());
        let (text, mut stderr) =
            pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        let gather = move || {
            let mut messages = Vec::new();
            _ = stderr.by_ref().take(MESSAGES_LIMIT).read_to_end(&mut messages);
            // perf would block on a full pipe.
            _ = io::copy(&mut stderr, &mut io::sink());
            messages
        };
        let messages =
            thread::Builder::new().name("perf stderr".into()).spawn(gather).map_err(cannot_run)?;
        Ok((Self { process, messages: Some(messages) }, text))
    }

    /// Waits for perf once its text has ended, and gives what it said.
    pub fn finish(mut self) -> Result<Option<String>, Failure> {
        let status = self
            .process
            .wait()
            .map_err(|error| Failure::Other(format!("lost track of perf: {error}")))?;
        let said = self.messages.take().and_then(|thread| thread.join().ok()).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let said =
            said.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n");
        match status.success() {
            true => Ok((!said.is_empty()).then(|| format!("perf said:\n{said}"))),
            false => Err(Failure::Other(format!("`perf script` failed ({status})\n{said}"))),
        }
    }
}

impl Drop for Perf {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hardware_traces_are_asked_for_branches() {
        assert!(
            script_options("intel_pt//u: type: 8, size: 128\ndummy:u: type: 1")
                .contains(&"--itrace=be")
        );
        assert!(!script_options("cycles: size: 128").concat().contains("addr"));
    }
}
