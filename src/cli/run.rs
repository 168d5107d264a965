//! What all commands share: reading the inputs into a store, and writing the result.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Resource, getrlimit};

use super::console::Console;
use super::destination::{Destination, identity};
use super::encode::{Produce, encode};
use super::failure::Failure;
use super::input::{Input, InputPath, Stream};
use super::options::Args;
use super::signals::{Phase, Signals};
use crate::debug_info::DebugInfo;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::pipeline::{self, Collector, Observer};
use crate::record::Record;
use crate::source_files::SourceFiles;
use crate::store::Store;

/// Joining lines and building stacks is over a quarter of the work and runs on one thread, so
/// more would wait for it.
const USEFUL_JOBS: usize = 4;
const MOST_JOBS: usize = 8;

/// A command that is under way.
pub struct Run<'a> {
    pub args: &'a Args,
    pub console: &'a Arc<Console>,
    pub signals: Signals,
    pub jobs: usize,
    pub gzip: bool,
    destination: Destination,
    /// What was wrong with the inputs.
    warnings: Vec<String>,
    /// Why an input could be read only in part. The result is written, and the status is 1.
    errors: Vec<String>,
}

impl<'a> Run<'a> {
    /// Checks all that can fail before any input is read.
    pub fn start(args: &'a Args, console: &'a Arc<Console>) -> Result<Self, Failure> {
        let gzip = args.gzip
            || args
                .output
                .as_ref()
                .is_some_and(|path| path.extension().is_some_and(|end| end == "gz"));
        let destination = destination(args, gzip)?;
        args.inputs.iter().try_for_each(InputPath::check)?;
        let signals = Signals::watch(Phase::FilesOnly, Arc::clone(console))
            .map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;
        Ok(Self {
            args,
            console,
            signals,
            jobs: jobs(args),
            gzip,
            destination,
            warnings: Vec::new(),
            errors: Vec::new(),
        })
    }

    /// Starts to read an input, and perf if it is a perf.data.
    pub fn open(&self, path: &InputPath) -> Result<Stream, Failure> {
        let input = Input::open(path)?;
        if input.is_live {
            self.signals.enter(Phase::Reading);
        }
        self.console.start_progress(input.size);
        input.start(&self.args.perf, &self.signals.stopped, self.console)
    }

    /// Reads every input into `collector`. `first` is the first input, if it is open already.
    pub fn read_all<S: Store>(
        &mut self,
        collector: &mut Collector<S>,
        mut first: Option<Stream>,
    ) -> Result<(), Failure> {
        for (index, path) in self.args.inputs.iter().enumerate() {
            if self.signals.was_stopped() && index > 0 {
                self.errors.push(format!("{path}: not read, because of the interruption"));
                continue;
            }
            collector.start_file(path.as_path().map(|path| path.display().to_string()), index == 0);
            let stream = first.take().map_or_else(|| self.open(path), Ok)?;
            self.read(path, stream, collector)?;
        }
        Ok(())
    }

    pub fn read<S: Store>(
        &mut self,
        path: &InputPath,
        stream: Stream,
        collector: &mut Collector<S>,
    ) -> Result<(), Failure> {
        let has_others = self.args.inputs.len() > 1;
        let named = |message: &dyn std::fmt::Display| {
            if has_others { format!("{path}: {message}") } else { message.to_string() }
        };
        let failed = |error: Error| Failure::Other(named(&error));

        let Stream { text, perf, debug_info, is_live } = stream;
        let mut reader =
            pipeline::parallel_reader(text, &self.args.settings, self.jobs).map_err(failed)?;
        let mut observer = Reading { console: self.console, debug_info, has_samples: false };
        pipeline::collect(&mut reader, collector, &mut observer).map_err(failed)?;

        let problems = reader.problems();
        let mut warnings = pipeline::input_warnings(&reader);
        warnings.extend(
            observer.debug_info.iter().flat_map(DebugInfo::warnings).map(Warning::PerfData),
        );
        let mut error = problems.stopped_early().map(|warning| warning.to_string());
        // If the reading ended early, perf is still running.
        if let Some(perf) = perf.filter(|_| error.is_none() && !self.signals.was_stopped()) {
            match perf.finish() {
                Ok(said) => warnings.extend(said.into_iter().map(Warning::PerfData)),
                Err(message) => error = Some(message),
            }
        }
        // After a pipe, a signal ends the reading of a file and not the program.
        if self.signals.was_stopped() && !is_live {
            self.errors.push(named(&"read only in part, because of the interruption"));
        }
        let all = || {
            warnings
                .iter()
                .map(ToString::to_string)
                .chain(error.clone())
                .collect::<Vec<_>>()
                .join("\n")
        };
        if self.args.strict
            && (problems.skipped_something() || error.is_some() && observer.has_samples)
        {
            return Err(Failure::Other(named(&format!(
                "--strict: some of the input was skipped\n{}",
                all()
            ))));
        }
        if !observer.has_samples && (error.is_some() || has_others && problems.skipped_something())
        {
            return Err(Failure::Other(named(&format!("no samples in the input\n{}", all()))));
        }
        self.warnings.extend(warnings.iter().map(|warning| named(warning)));
        self.errors.extend(error.map(|error| named(&error)));
        Ok(())
    }

    /// Adds what was wrong with the text to an error about what it holds.
    pub fn explain(&self, error: Error) -> Failure {
        error.explained_by(&[&self.warnings[..], &self.errors].concat()).into()
    }

    /// `is_explicit` says whether the user asked for source in so many words.
    pub fn source_files(&self, is_explicit: bool) -> SourceFiles {
        let recorded_at = self.args.inputs.iter().filter_map(InputPath::recorded_at).min();
        SourceFiles::new(&self.args.source_dirs, is_explicit, recorded_at)
    }

    pub fn is_on_terminal(&self) -> bool {
        matches!(self.destination, Destination::Stdout) && io::stdout().is_terminal()
    }

    /// Writes the result, compressed if that was asked for, and gives its size before that.
    pub fn write(&self, produce: Produce<'_>) -> Result<u64, Failure> {
        let mut size = 0;
        self.write_as_is(&mut |out| encode(out, self.gzip, produce).map(|bytes| size = bytes))?;
        Ok(size)
    }

    pub fn write_as_is(&self, produce: Produce<'_>) -> Result<(), Failure> {
        self.signals.enter(Phase::Writing);
        if self.is_on_terminal() {
            self.console.stop_progress();
        }
        self.destination.write(&self.signals, produce).map_err(|error| match &self.args.output {
            Some(path) if error.kind() != io::ErrorKind::BrokenPipe => cannot_write(path, &error),
            _ => Error::Write(error).into(),
        })
    }

    /// Prints all warnings. This comes after the result, so that they are not scrolled away.
    pub fn print_warnings(&self, warnings: &[impl ToString]) -> Result<(), Failure> {
        self.console.stop_progress();
        let all = self.warnings.iter().cloned().chain(warnings.iter().map(ToString::to_string));
        all.for_each(|warning| self.console.warn(&warning));
        if self.errors.is_empty() { Ok(()) } else { Err(Failure::Other(self.errors.join("\n"))) }
    }
}

/// Shows progress, and expands the frames of a perf.data.
struct Reading<'a> {
    console: &'a Console,
    debug_info: Option<DebugInfo>,
    has_samples: bool,
}

impl Observer for Reading<'_> {
    fn expand<'a>(&'a mut self, record: Record<'a>) -> Record<'a> {
        self.has_samples |= record.sample().is_some();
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
        && (gzip || args.writes_profile())
    {
        return Err(Failure::Usage(
            "the output is not for a terminal. Use one of:\n\
             perf-gecko > out.json    save it\n\
             perf-gecko view          show it in the Firefox Profiler; so does --open\n\
             perf-gecko report        sum it up here\n\
             perf-gecko -o -          print it anyway"
                .into(),
        ));
    }
    let Some(output) = args.output.as_deref() else { return Ok(Destination::Stdout) };
    let file = |path: &Path| {
        path.metadata().ok().filter(|file| file.is_file()).map(|file| identity(&file))
    };
    let mut inputs = args
        .inputs
        .iter()
        .filter_map(|input| file(input.as_path().unwrap_or(Path::new("/dev/stdin"))));
    if inputs.any(|input| Some(input) == file(output)) {
        return Err(Failure::Usage(format!(
            "{} is the input; choose another name for the output",
            output.display()
        )));
    }
    Destination::prepare(output).map_err(|error| cannot_write(output, &error))
}
