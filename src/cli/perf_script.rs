//! Has `perf script` print a perf.data that we cannot read ourselves, such as a hardware trace.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use gimli::RunTimeEndian;
use linux_perf_event_reader::SampleFormat;

use super::options::{Args, Command as OurCommand};
use super::progress::Progress;
use super::stoppable::{Stop, Stoppable};
use crate::debug_info::{Detail, PrintedFrames, SearchPaths, Unnamed};
use crate::diagnostics::{Position, Warning, WarningKind};
use crate::error::Error;
use crate::perf_data::{
    ANOTHER_APPENDED, CUT_PIPE, Event, Header, Input, PIPE_HEADER_SIZE, describe_error, read_record,
};
use crate::pipeline::parallel_reader;
use crate::record::{Outcome, Record, RecordKind, Source};
use crate::script::Reader;
use crate::text::seconds;

const ARGUMENTS: [&str; 8] = [
    // By default perf leaves out the header, the nanoseconds and all side-band records.
    "--header",
    "--ns",
    "--show-task-events",
    "--show-switch-events",
    "--show-lost-events",
    "--show-mmap-events",
    // Inlined frames are found much faster without perf.
    "--no-inline",
    // Mangled names are what symbol tables hold, and they keep the parameters that perf's
    // demangler drops.
    "--no-demangle",
];

/// How the options start with which perf leaves samples out, or prints other times for them.
const SELECTING_OPTIONS: [&str; 15] = [
    "--time",
    "--cpu",
    "-C",
    "--comms",
    "-c",
    "--pid",
    "--tid",
    "--symbols",
    "-S",
    "--dsos",
    "--switch-o",
    "--dlfilter",
    "--addr-range",
    "--reltime",
    "--deltatime",
];

/// What perf says about a file that it does not understand.
const REFUSALS: [&str; 3] =
    ["incompatible file format", "more recent tool", "failed to process type"];

/// Where perf gets the recording.
pub enum PerfInput {
    Path(PathBuf),
    /// The file form, in a file that has no name here.
    Unnamed(File),
    /// All of the pipe form.
    Pipe(Input),
}

/// A running `perf script`, and the reader of its text.
pub struct PerfScript {
    perf: Perf,
    reader: Reader<Input>,
    frames: PrintedFrames,
    header: Header,
    /// Gives what perf has written to its standard error.
    messages: JoinHandle<String>,
    /// Passes the pipe form on to perf.
    feeder: Option<JoinHandle<io::Result<()>>>,
    stop: Stop,
    /// The time of the last sample that perf is to print, until it has done so.
    awaited_time: Option<u64>,
}

impl PerfScript {
    pub fn start(
        header: Header,
        input: PerfInput,
        args: &Args,
        paths: SearchPaths,
        jobs: usize,
        stop: Stop,
        progress: &Arc<Progress>,
    ) -> io::Result<Self> {
        let mut command = script_command(&header, args, &paths);
        let mut records = None;
        match input {
            PerfInput::Path(path) => command.arg(joined("--input=", path)).stdin(Stdio::null()),
            // perf opens the file anew, and so gets a position of its own.
            PerfInput::Unnamed(file) => command.arg("--input=/dev/stdin").stdin(file),
            PerfInput::Pipe(input) => {
                records = Some(input);
                command.arg("--input=-").stdin(Stdio::piped())
            }
        };
        // The user's arguments come last, so that they override ours.
        let mut perf = Perf::start(command.args(&args.perf.extra))?;
        let pipes = perf.process.stdout.take().zip(perf.process.stderr.take());
        let (stdout, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let messages = thread::Builder::new().spawn(|| gather_messages(stderr))?;
        let order = header.order;
        let feeder = (records.zip(perf.process.stdin.take()))
            .map(|(records, stdin)| {
                thread::Builder::new().spawn(move || feed(records, order, stdin))
            })
            .transpose()?;

        let text = Stoppable::new(OwnedFd::from(stdout).into(), stop.clone());
        let text = if feeder.is_some() { Box::new(text) } else { progress.count_bytes(text) };
        let reader = parallel_reader(text, &args.settings, jobs).map_err(io::Error::other)?;

        let has_option = |options: &[&str]| {
            let is_one = |it: &OsString| {
                options.iter().any(|option| it.as_encoded_bytes().starts_with(option.as_bytes()))
            };
            args.perf.extra.iter().any(is_one)
        };
        let has_kernel_symbols = has_option(&["--symfs", "--vmlinux", "--kallsyms", "-k"])
            || [&paths.symfs, &paths.vmlinux, &paths.kallsyms].iter().any(|path| path.is_some());
        let unwinders = header.events.iter().filter_map(|it| Some((it.name(), it.unwinder()?)));
        let frames = PrintedFrames::new(
            header.dsos(paths),
            detail(args),
            unwinders.collect(),
            has_kernel_symbols,
        );
        let times = header.sample_times().filter(|_| !has_option(&SELECTING_OPTIONS));
        let awaited_time = times.map(|times| times.end);
        Ok(Self { perf, reader, frames, header, messages, feeder, stop, awaited_time })
    }
}

impl Source for PerfScript {
    fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        let Some(mut record) = self.reader.next_record()? else { return Ok(None) };
        // The user never sees this text, so its lines would tell them nothing.
        let time = match record.kind() {
            RecordKind::Sample(sample) => sample.time_ns(),
            RecordKind::SideBand { sample_id, .. } => sample_id.time,
            RecordKind::Header(_) => None,
        };
        record.position = Position::Time(time.unwrap_or(0));
        if record.sample().is_some() {
            // If the user has perf print no times, nothing can be checked.
            self.awaited_time.take_if(|last| time.is_none_or(|time| time >= *last));
        }
        self.frames.expand(&mut record);
        Ok(Some(record))
    }

    fn finish(self: Box<Self>) -> Outcome {
        let Self { mut perf, reader, frames, header, messages, feeder, stop, awaited_time } = *self;
        let mut outcome = Box::new(reader).finish();
        outcome.warnings.extend(frames.warnings());
        // If the reading ended early, perf is still running.
        if outcome.failure.is_some() || stop.has_happened() {
            return outcome;
        }
        let (status, said) = (perf.process.wait(), messages.join().unwrap_or_default());
        if !status.as_ref().is_ok_and(|status| status.success()) {
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            // perf calls a file that is cut short incompatible too.
            let advice = header
                .cut
                .or(REFUSALS.iter().any(|words| said.contains(words)).then_some(
                "a newer perf may read it: use one that is no older than the perf that recorded",
            ));
            let lines = [&format!("`perf script` failed ({status})"), &said, advice.unwrap_or("")];
            outcome.failure =
                Some(lines.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n"));
            return outcome;
        }

        let mut cut = header.cut;
        // perf ends with status 0 at Ctrl-C too, so its success does not show that it printed all.
        let interrupted =
            |when: &str| format!("`perf script` ended before {when}. Was it interrupted?");
        outcome.failure = match feeder.and_then(|thread| thread.join().ok()?.err()) {
            Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                cut = Some(CUT_PIPE);
                None
            }
            Some(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                Some(interrupted("its input did"))
            }
            Some(error) => Some(describe_error(error)),
            None if header.has_another_appended => Some(ANOTHER_APPENDED.into()),
            None => awaited_time
                .map(|time| interrupted(&format!("the last sample, at {}", seconds(time)))),
        };
        outcome.warnings.extend(cut.map(|cut| Warning::new(WarningKind::CutOff, cut)));
        if !said.is_empty() {
            outcome
                .warnings
                .push(Warning::new(WarningKind::PerfMessages, format!("perf said:\n{said}")));
        }
        outcome
    }
}

/// What the command line asks to see of the frames of a perf.data, whoever reads it.
pub fn detail(args: &Args) -> Detail {
    let unnamed = match args.command {
        _ if args.settings.naming.addresses => Unnamed::Address,
        OurCommand::Diff => Unnamed::File,
        _ => Unnamed::FunctionStart,
    };
    Detail { has_lines: !args.perf.no_inline, unnamed }
}

fn script_command(header: &Header, args: &Args, paths: &SearchPaths) -> Command {
    let mut command = Command::new("perf");
    // The user's settings could turn the stacks upside down, and no option overrides that. So perf
    // gets none of them but the place of its cache.
    command.env("PERF_CONFIG", "/dev/null");
    if let Some(cache) = &paths.buildid_dir {
        command.arg("--buildid-dir").arg(cache);
    }
    // The header gives the date without its time zone.
    command.env("TZ", "UTC");
    command.arg("script").args(ARGUMENTS);
    command.args(options_for(&header.events, header.has_hardware_trace()));
    command.args(args.perf.force.then_some("--force"));
    for (option, path) in [
        ("--symfs=", &paths.symfs),
        ("--vmlinux=", &paths.vmlinux),
        ("--kallsyms=", &paths.kallsyms),
    ] {
        command.args(path.as_ref().map(|path| joined(option, path)));
    }
    command
}

/// The options that make `perf script` print all that these events hold.
fn options_for(events: &[Event], has_hardware_trace: bool) -> Vec<String> {
    // By default perf cuts stacks at 127 frames. A record has room for 8,192, but perf's DWARF
    // unwinder clears room for all that it is allowed, so it gets what its copy of the stack can hold.
    let copied = events.iter().map(|event| event.attr.sample_stack_user).max().unwrap_or(0);
    let max_stack = if copied == 0 { 8192 } else { (copied / 8).max(1024) };
    let mut options = vec![format!("--max-stack={max_stack}")];

    // `+pid` alone would drop the stacks of tracepoints and the targets of branches.
    let mut fields = String::from("+pid,+ip,+sym,+symoff,+dso");
    let traces_branches = |event: &Event| {
        ["intel_pt", "intel_bts", "cs_etm"]
            .iter()
            .any(|pmu| event.name().starts_with(pmu.as_bytes()))
    };
    if has_hardware_trace && events.iter().any(traces_branches) {
        // By default perf decodes a trace into instruction samples. We need every branch.
        options.push("--itrace=be".into());
        fields += ",+flags,+addr";
    }
    // perf prints a tracepoint's period only if asked, and some versions refuse if it has none.
    let mut tracepoints = events.iter().filter(|event| event.has(SampleFormat::RAW)).peekable();
    if tracepoints.peek().is_some() && tracepoints.all(|event| event.has(SampleFormat::PERIOD)) {
        fields += ",+period";
    }
    options.extend(["-F".into(), fields]);
    options
}

/// Joined to its option, a name that starts with a dash stays a name.
fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut joined = OsString::from(option);
    joined.push(value);
    joined
}

/// Passes on the whole records of the pipe form.
///
/// A stream is cut in the middle of a record when Ctrl-C ends the `ssh` that carries it. perf would
/// take that for damage, and drop the samples that it has not sorted yet.
fn feed(records: Input, order: RunTimeEndian, perf: impl Write) -> io::Result<()> {
    let (mut records, mut perf) =
        (BufReader::with_capacity(256 << 10, records), BufWriter::new(perf));
    let mut record = vec![0; PIPE_HEADER_SIZE];
    records.read_exact(&mut record)?;
    loop {
        perf.write_all(&record)?;
        // The next read could block, and perf should not be kept waiting for these records.
        if records.buffer().is_empty() {
            perf.flush()?;
        }
        record.clear();
        if read_record(&mut records, order, &mut record)?.is_none() {
            return perf.flush();
        }
    }
}

/// The first distinct lines of `stderr`. It is read to its end, because perf would block on a full pipe.
fn gather_messages(stderr: impl Read) -> String {
    const MOST_LINES: usize = 50;
    let mut lines = Vec::new();
    for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
        if lines.len() < MOST_LINES && !line.is_empty() && !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.join("\n")
}

/// A perf that cannot outlive us. Dropping this kills it.
///
/// It needs a process group of its own, because Ctrl-C would make it drop what it has not printed.
/// But then no signal that ends us reaches it, and after SIGKILL or an abort we cannot end it
/// ourselves. So a [`GroupLeader`] does that.
struct Perf {
    process: Child,
    /// `None` on a system without a shell.
    _leader: Option<GroupLeader>,
}

impl Perf {
    fn start(command: &mut Command) -> io::Result<Self> {
        let leader = GroupLeader::start().ok();
        command.process_group(leader.as_ref().map_or(0, |leader| leader.0.id().cast_signed()));
        let process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        Ok(Self { process, _leader: leader })
    }
}

impl Drop for Perf {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// A shell that leads a new process group. It waits for a pipe from us to close, which happens
/// however we end, and then kills the group.
struct GroupLeader(Child);

impl GroupLeader {
    fn start() -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", "read line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }
}

impl Drop for GroupLeader {
    fn drop(&mut self) {
        // `wait` first closes the shell's standard input.
        _ = self.0.wait();
    }
}
