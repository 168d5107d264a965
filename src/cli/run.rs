//! What all four commands share: reading the input into a store, and writing the result.

use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Resource, getrlimit};

use super::Failure;
use super::args::Args;
use super::console::Console;
use super::flags::Command;
use super::output::{Destination, Produce};
use super::signals::{Phase, Watch};
use super::source::{Input, Stream};
use crate::debug_info::DebugInfo;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::pipeline::{self, Collector, Observer};
use crate::record::Record;
use crate::store::Store;

/// Joining lines and building stacks is over a quarter of the work and runs on one thread, so
/// more would wait for it.
const USEFUL_JOBS: usize = 4;

const MOST_JOBS: usize = 8;

/// A command whose input has been read.
pub struct Run<'a> {
    pub args: &'a Args,
    pub console: &'a Console,
    pub watch: Watch,
    pub jobs: usize,
    pub gzip: bool,
    pub destination: Destination,
    /// What was wrong with the text.
    warnings: Vec<String>,
    gave_up: Option<String>,
}

impl<'a> Run<'a> {
    pub fn read<S: Store>(
        args: &'a Args,
        console: &'a Arc<Console>,
        collector: &mut Collector<S>,
    ) -> Result<Self, Failure> {
        let gzip = args.gzip
            || args
                .output
                .as_ref()
                .is_some_and(|path| path.extension().is_some_and(|end| end == "gz"));
        let destination = destination(args, gzip)?;
        let input = Input::open(args.input.as_deref())?;
        let (watch, stopped) = Watch::start(input.is_live, Arc::clone(console))
            .map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;
        console.start_progress(input.size);

        let jobs = jobs(args);
        let Stream { text, perf, debug_info } = input.start(&args.perf, stopped, console)?;
        let mut reader = pipeline::parallel_reader(text, &args.settings, jobs)?;
        let mut observer = Reading { console, debug_info };
        pipeline::collect(&mut reader, collector, &mut observer)?;
        watch.state().phase = Phase::Writing;

        let problems = reader.problems();
        let gave_up = problems.stopped_early().map(|warning| warning.to_string());
        let mut warnings: Vec<_> =
            pipeline::input_warnings(&reader).iter().map(ToString::to_string).collect();
        warnings.extend(
            observer
                .debug_info
                .iter()
                .flat_map(DebugInfo::warnings)
                .map(|warning| warning.to_string()),
        );
        // If the reading ended early, perf is still running.
        if let Some(perf) = perf.filter(|_| gave_up.is_none() && !watch.state().was_stopped()) {
            warnings.extend(perf.finish()?);
        }
        if args.strict && problems.skipped_something() {
            let why = warnings
                .iter()
                .chain(&gave_up)
                .fold(String::new(), |all, warning| all + "\n" + warning);
            return Err(Failure::Other(format!("--strict: some of the input was skipped{why}")));
        }
        Ok(Self { args, console, watch, jobs, gzip, destination, warnings, gave_up })
    }

    /// Adds what was wrong with the text to an error about what it holds.
    pub fn explain(&self, error: Error) -> Failure {
        error.explained_by(&[&self.warnings, self.gave_up.as_slice()].concat()).into()
    }

    pub fn is_on_terminal(&self) -> bool {
        matches!(self.destination, Destination::Stdout) && io::stdout().is_terminal()
    }

    pub fn write(&self, produce: Produce<'_>) -> Result<(), Failure> {
        if self.is_on_terminal() {
            self.console.stop_progress();
        }
        self.destination.write(&self.watch, produce).map_err(|error| match &self.args.output {
            Some(path) if error.kind() != io::ErrorKind::BrokenPipe => cannot_write(path, &error),
            _ => Error::Write(error).into(),
        })
    }

    /// Prints all warnings, after the result so that they are not scrolled away.
    pub fn conclude(&self, warnings: &[Warning]) -> Result<(), Failure> {
        self.console.stop_progress();
        self.warnings.iter().for_each(|warning| self.console.warn(warning));
        warnings.iter().for_each(|warning| self.console.warn(&warning.to_string()));
        self.gave_up.clone().map_or(Ok(()), |message| Err(Failure::Other(message)))
    }
}

/// Shows progress, and expands the frames of a perf.data.
struct Reading<'a> {
    console: &'a Console,
    debug_info: Option<DebugInfo>,
}

impl Observer for Reading<'_> {
    fn expand<'a>(&'a mut self, record: Record<'a>) -> Record<'a> {
        match &mut self.debug_info {
            Some(debug_info) => debug_info.expand(record),
            None => record,
        }
    }

    fn progress(&mut self, samples: u64) {
        self.console.samples_read.store(samples, Relaxed);
    }
}

fn jobs(args: &Args) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    // Each thread reserves address space for a heap of its own, which `ulimit -v` counts.
    let affordable =
        getrlimit(Resource::As).current.map_or(MOST_JOBS, |bytes| (bytes / 500_000_000) as usize);
    args.jobs.unwrap_or_else(|| cores().min(USEFUL_JOBS)).min(affordable).clamp(1, MOST_JOBS)
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Other(format!("cannot write {}: {error}", path.display()))
}

fn destination(args: &Args, gzip: bool) -> Result<Destination, Failure> {
    if args.output.is_none()
        && !args.open
        && io::stdout().is_terminal()
        && (gzip || args.command == Command::Profile)
    {
        return Err(Failure::Usage(
            "the output is not for a terminal. Use one of:\n\
             perf-gecko > out.json    save it\n\
             perf-gecko --open        show it in the Firefox Profiler\n\
             perf-gecko report        sum it up here\n\
             perf-gecko -o -          print it anyway"
                .into(),
        ));
    }
    let Some(output) = args.output.as_deref() else { return Ok(Destination::Stdout) };
    let identity = |path: &Path| {
        path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
    };
    let input = identity(args.input.as_deref().unwrap_or(Path::new("/dev/stdin")));
    if input.is_some() && input == identity(output) {
        return Err(Failure::Usage(format!(
            "{} is the input; choose another name for the output",
            output.display()
        )));
    }
    Destination::prepare(output).map_err(|error| cannot_write(output, &error))
}
