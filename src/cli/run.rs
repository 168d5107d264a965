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
use super::source::{Source, Stoppable};
use crate::profile::{Collector, Store};
use crate::script::{LARGE_CACHE, SMALL_CACHE};
use crate::{Error, Reader};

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
        store: S,
    ) -> Result<(Self, Collector<S>), Failure> {
        let gzip = args.gzip
            || args
                .output
                .as_ref()
                .is_some_and(|path| path.extension().is_some_and(|end| end == "gz"));
        let destination = destination(args, gzip)?;
        let Source { file, size, perf } = Source::open(args.input.as_deref())?;
        let (watch, stopped) = Watch::start(size.is_none() && perf.is_none(), Arc::clone(console))
            .map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;
        console.start_progress(size);

        let jobs = jobs(args);
        let input = Stoppable::new(file, stopped, Arc::clone(console));
        let cache_size =
            if args.settings.max_samples.is_some() { SMALL_CACHE } else { LARGE_CACHE };
        let mut reader = Reader::with_jobs(input, jobs, cache_size)?;
        let mut collector = Collector::new(args.settings.clone(), store);
        while let Some(record) = reader.next_record()? {
            collector.push(&record);
            console.samples_read.store(collector.recording.counts.samples, Relaxed);
        }
        collector.finish();
        watch.state().phase = Phase::Writing;

        let problems = reader.problems();
        let (mut warnings, gave_up) = (problems.warnings(), problems.gave_up());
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
        Ok((Self { args, console, watch, jobs, gzip, destination, warnings, gave_up }, collector))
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
    pub fn conclude(&self, warnings: &[String]) -> Result<(), Failure> {
        self.console.stop_progress();
        self.warnings.iter().chain(warnings).for_each(|warning| self.console.warn(warning));
        self.gave_up.clone().map_or(Ok(()), |message| Err(Failure::Other(message)))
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
