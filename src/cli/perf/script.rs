//! Starts `perf script`, and learns how it ended.

use std::io::{self, Read, Seek, Write};
use std::process::{Child, ChildStderr, ChildStdout, Stdio};
use std::thread::{self, JoinHandle};

use super::config::Config;
use super::events::Events;
use super::file_form::ANOTHER_APPENDED;
use super::invocation::{PerfOptions, Recording, perf};
use super::pipe_form::Records;
use crate::cli::Failure;
use crate::debug_info::{DebugInfo, Dsos, SearchPaths};
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::scan::split_once;

/// perf's standard error is passed on as far as this.
const MESSAGES_LIMIT: u64 = 16 << 10;

const SHOW_EVERYTHING: [&str; 5] =
    ["--header", "--ns", "--show-task-events", "--show-switch-events", "--show-lost-events"];

/// Inlined frames are found much faster without perf. Mangled names are what symbol tables hold,
/// and they keep the parameters that perf's demangler drops.
const PLAIN_FRAMES: [&str; 2] = ["--no-inline", "--no-demangle"];

/// A running `perf script`.
pub struct Perf {
    process: Child,
    messages: Option<JoinHandle<Vec<u8>>>,
    /// The thread that feeds it a pipe. It tells whether that ended after a whole record.
    feeder: Option<JoinHandle<io::Result<bool>>>,
}

/// What starting perf gives.
pub struct Script {
    pub perf: Perf,
    pub text: ChildStdout,
    pub debug_info: Option<DebugInfo>,
}

impl Script {
    /// `name` is what messages call the recording.
    pub fn start(name: &str, recording: Recording, options: &PerfOptions) -> Result<Self, Failure> {
        Self::try_start(recording, options).map_err(|error| {
            Failure::Other(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "{name} is a perf.data, and reading one takes perf, which is not installed or not \
                     on PATH. Install it (`linux-perf`, `linux-tools` or `perf`), or run \
                     `perf script -F +pid` where it was recorded"
                ),
                _ => format!("cannot run perf on {name}: {error}"),
            })
        })
    }

    fn try_start(mut recording: Recording, options: &PerfOptions) -> io::Result<Self> {
        if recording.has_another_appended()? {
            return Err(io::Error::other(ANOTHER_APPENDED));
        }
        let config = perf("config").arg("--list").spawn()?;
        let (mut records, mut description) = (None, None);
        match &mut recording {
            Recording::Pipe(pipe) => {
                let pipe = std::mem::replace(pipe, Box::new(io::empty()));
                description = Some(records.insert(Records::new(pipe)?).description().to_vec());
            }
            Recording::SavedPipe(file) => {
                file.rewind()?;
                description = Some(Records::new(&*file)?.description().to_vec());
            }
            Recording::Path(_) | Recording::Unnamed(_) => {}
        }
        let events = match &description {
            Some(description) => header_of(description)?,
            None => output_of(recording.command("evlist", options)?.arg("-v").spawn()?)?,
        };
        let events = String::from_utf8_lossy(&events);
        let events = Events::parse(&events);
        let config = Config(String::from_utf8_lossy(&output_of(config)?).into());

        let mut command = recording.command("script", options)?;
        command.args(SHOW_EVERYTHING).args(PLAIN_FRAMES).args(events.script_options());
        let needs_maps = !options.no_inline && events.has_buildid_mmap();
        command.args(needs_maps.then_some("--show-mmap-events")).args(options.script_arguments());
        // The header gives the date without its time zone.
        command.env("TZ", "UTC").stderr(Stdio::piped());
        let _settings = config.restore_order(&mut command)?;
        let (perf, text) = Perf::watch(command.spawn()?, records)?;
        if options.no_inline {
            return Ok(Self { perf, text, debug_info: None });
        }

        let mut dsos = Dsos::new(
            SearchPaths {
                symfs: options.symfs.clone(),
                vmlinux: options.vmlinux.clone(),
                // This is where perf looks.
                buildid_dir: options
                    .symfs
                    .as_ref()
                    .map(|root| root.join(".debug"))
                    .or(config.buildid_dir()),
            },
            recording.written_at(),
        );
        if description.is_none() && !needs_maps {
            let list = output_of(recording.command("buildid-list", options)?.spawn()?)?;
            for (id, path) in
                list.split(|&byte| byte == b'\n').filter_map(|line| split_once(line, b" "))
            {
                dsos.set_build_id(path.trim_ascii_start(), id);
            }
        }
        Ok(Self { perf, text, debug_info: Some(DebugInfo::new(dsos, events.unwinding())) })
    }
}

/// If perf cannot answer, `perf script` will fail too and say why.
fn output_of(perf: Child) -> io::Result<Vec<u8>> {
    Ok(perf.wait_with_output()?.stdout)
}

/// perf's header for the start of a pipe. `perf evlist` would not name its tracepoints.
fn header_of(description: &[u8]) -> io::Result<Vec<u8>> {
    let mut perf = perf("script").args(["--input=-", "--header"]).stdin(Stdio::piped()).spawn()?;
    let input = perf.stdin.take();
    thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, || input.map(|mut input| input.write_all(description)))?;
        output_of(perf)
    })
}

impl Perf {
    /// Starts the threads that feed `process` and take its messages.
    fn watch(
        process: Child,
        records: Option<Records<Box<dyn Read + Send>>>,
    ) -> io::Result<(Self, ChildStdout)> {
        let mut perf = Self { process, messages: None, feeder: None };
        let thread = |name: &str| thread::Builder::new().name(name.into());
        if let Some((records, mut input)) = records.zip(perf.process.stdin.take()) {
            perf.feeder = Some(thread("perf stdin").spawn(move || records.copy_to(&mut input))?);
        }
        let pipes = perf.process.stdout.take().zip(perf.process.stderr.take());
        let (text, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        perf.messages = Some(thread("perf stderr").spawn(|| gather(stderr))?);
        Ok((perf, text))
    }

    /// Waits for perf once its text has ended, and gives what it said, or why it failed.
    pub fn finish(mut self) -> Result<Vec<Warning>, String> {
        let status = self.process.wait().map_err(|error| format!("lost track of perf: {error}"))?;
        let said = self.messages.take().and_then(|thread| thread.join().ok()).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let said =
            said.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n");
        if !status.success() {
            return Err(format!("`perf script` failed ({status})\n{said}"));
        }
        let is_cut = match self.feeder.take().and_then(|thread| thread.join().ok()) {
            Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(Error::Read(error).to_string());
            }
            fed => matches!(fed, Some(Ok(false))),
        };
        let mut warnings = Vec::new();
        if is_cut {
            warnings.push(Warning::new(
                WarningKind::CutOff,
                "the perf.data ends in the middle of a record, so its last samples may be missing. \
                 Let `perf record` finish before the pipe is closed",
            ));
        }
        if !said.is_empty() {
            warnings.push(Warning::new(WarningKind::PerfMessages, format!("perf said:\n{said}")));
        }
        Ok(warnings)
    }
}

impl Drop for Perf {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn gather(mut stderr: ChildStderr) -> Vec<u8> {
    let mut messages = Vec::new();
    _ = stderr.by_ref().take(MESSAGES_LIMIT).read_to_end(&mut messages);
    // perf would block on a full pipe.
    _ = io::copy(&mut stderr, &mut io::sink());
    messages
}
