//! A command that is under way. It reads its inputs into a store, judges whether each was read whole,
//! writes its result, and gathers the warnings and errors.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use tempfile::{NamedTempFile, TempPath};

use super::Failure;
use super::console::Console;
use super::destination::{Destination, Produce, cannot_write, choose_destination, encode};
use super::file_warnings::FileWarnings;
use super::input::{Content, InputPath, OpenInput, Stream};
use super::options::{Args, Command};
use super::progress::Progress;
use super::signals::{Activity, Signals};
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::model::Stacks;
use crate::pipeline::{self, Collector, MOST_JOBS};
use crate::record::{Outcome, Record};
use crate::settings::Settings;
use crate::source_files::SourceFiles;
use crate::store::Store;

/// We often run on a server that is already short of CPU. Also, building the stacks takes one
/// thread, and with more jobs than this the others would wait for it.
const MOST_JOBS_BY_DEFAULT: usize = 4;

/// Each thread reserves address space for a heap of its own, and `ulimit -v` counts that.
const ADDRESS_SPACE_PER_JOB: u64 = 500_000_000;

/// A command that is under way.
pub struct Run<'a> {
    pub args: &'a Args,
    pub console: &'a Arc<Console>,
    pub signals: Signals,
    pub jobs: usize,
    pub gzip: bool,
    destination: Destination,
    /// What was wrong with the inputs.
    pub warnings: FileWarnings,
    /// Why an input could be read only in part. The result is written, and the status is 1.
    errors: Vec<String>,
    /// Copies of the pipes that were read for the viewer. Unless they are dropped from here, they
    /// are kept when the command ends.
    pub copies: RefCell<Vec<TempPath>>,
}

impl<'a> Run<'a> {
    /// Checks all that can fail before any input is read.
    pub fn start(args: &'a Args, console: &'a Arc<Console>) -> Result<Self, Failure> {
        let gzip = args.gzip
            || args
                .output
                .as_ref()
                .is_some_and(|path| path.extension().is_some_and(|end| end == "gz"));
        let destination = choose_destination(args, gzip)?;
        args.inputs.iter().try_for_each(InputPath::check)?;
        let signals = Signals::watch(args.open, Arc::clone(console))
            .map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;
        Ok(Self {
            args,
            console,
            signals,
            jobs: jobs(args),
            gzip,
            destination,
            warnings: FileWarnings::new(args.command == Command::Diff),
            errors: Vec::new(),
            copies: RefCell::default(),
        })
    }

    /// Keeps warnings about one of the inputs for [`Self::print_warnings`].
    pub fn warn_about(&mut self, path: &InputPath, warnings: impl IntoIterator<Item = Warning>) {
        let file = if self.args.inputs.len() > 1 { Some(path.to_string()) } else { None };
        self.warnings.add(file, warnings);
    }

    /// Adds the warnings so far to `error`. "No samples" may be due to the lines that were skipped.
    pub fn explain(&self, error: Error) -> Failure {
        let reasons: Vec<_> = self.warnings.messages().chain(self.errors.clone()).collect();
        error.explained_by(&reasons).into()
    }

    /// `is_explicit` says whether the user gave `--source`, which `view` only implies.
    pub fn source_files(&self, is_explicit: bool, stacks: &Stacks) -> SourceFiles {
        let recorded_at = self.args.inputs.iter().filter_map(InputPath::recorded_at).min();
        SourceFiles::new(&self.args.source_dirs, is_explicit, recorded_at, stacks)
    }

    /// Prints all warnings. This comes after the result, so that they are not scrolled away.
    /// Fails if an input was read only in part.
    pub fn print_warnings(&self, warnings: &[Warning]) -> Result<(), Failure> {
        self.console.stop_progress();
        let further = warnings.iter().filter(|warning| !self.warnings.supersedes(warning));
        let all = self.warnings.messages().chain(further.map(ToString::to_string));
        all.for_each(|warning| self.console.warn(&warning));
        if self.errors.is_empty() { Ok(()) } else { Err(Failure::Other(self.errors.join("\n"))) }
    }

    /// Starts to read an input.
    pub fn open(&self, path: &InputPath) -> Result<Stream, Failure> {
        let mut input = OpenInput::open(path)?;
        if input.is_live {
            self.signals.enter(Activity::Reading);
            // That `--focus` is mistyped shows only at the end, and must not cost the recording.
            if self.args.open
                && (self.args.has_options_that_change_result || self.args.strict)
                && let Ok(copy) = NamedTempFile::with_prefix("perf-gecko-")
            {
                let (file, path) = copy.into_parts();
                input.copy = Some(file);
                self.copies.borrow_mut().push(path);
            }
        }
        let progress = Progress::new();
        self.console.start_progress(Arc::clone(&progress));
        input.start(&self.signals.stop, progress)
    }

    /// Reads every input into a collector that `make` makes. `first` is the first input, if it is
    /// open already.
    ///
    /// `--time +SECONDS` counts from the earliest time, as the timeline of a report does. If that
    /// turns out not to be the first time in the input, files are read a second time.
    pub fn collect<S: Store>(
        &mut self,
        make: impl Fn(&Settings) -> Collector<S>,
        first: Option<Stream>,
    ) -> Result<Collector<S>, Failure> {
        let mut settings = self.args.settings.clone();
        let is_file = |input: &InputPath| input.as_path().is_some_and(Path::is_file);
        settings.can_read_again = self.args.inputs.iter().all(is_file);
        let mut collector = make(&settings);
        self.read_all(&mut collector, first)?;

        let earliest = collector.recording().earliest_time();
        if settings.filter.has_relative_times()
            && settings.can_read_again
            && earliest < collector.recording().start_time
            && !self.signals.was_stopped()
        {
            settings.filter.zero_time = earliest;
            collector = make(&settings);
            (self.warnings, self.errors) = (FileWarnings::new(false), Vec::new());
            self.read_all(&mut collector, None)?;
        }
        Ok(collector)
    }

    /// Reads every input into `collector`. `first` is the first input, if it is open already.
    fn read_all<S: Store>(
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

    /// Reads one open input into `collector`, and keeps its warnings and errors for later. Gives
    /// whether it was whole.
    pub fn read<S: Store>(
        &mut self,
        path: &InputPath,
        stream: Stream,
        collector: &mut Collector<S>,
    ) -> Result<bool, Failure> {
        let has_others = self.args.inputs.len() > 1;
        let named = |message: &dyn std::fmt::Display| {
            if has_others { format!("{path}: {message}") } else { message.to_string() }
        };
        let failed = |error: Error| Failure::Other(named(&error));

        let Stream { content, is_live, progress } = stream;
        let mut source = match content {
            Content::Text(text) => {
                let reader = pipeline::parallel_reader(text, &self.args.settings, self.jobs);
                Box::new(reader.map_err(failed)?)
            }
            Content::PerfData(data) => data.into_source(
                &path.to_string(),
                self.args,
                self.jobs,
                &self.signals.stop,
                &progress,
            )?,
        };
        let mut sample_count = 0;
        let show_progress = |record: &Record<'_>| {
            if let Some(sample) = record.sample() {
                sample_count += 1;
                progress.set_samples(sample_count, sample.time_ns().unwrap_or(0));
            }
        };
        pipeline::collect(&mut *source, collector, show_progress).map_err(failed)?;

        let Outcome { warnings, has_skipped, failure: error } = source.finish();
        // Once a pipe has been read, a signal no longer ends the program. It only cuts a file short.
        if self.signals.was_stopped() && !is_live {
            self.errors.push(named(&"read only in part, because of the interruption"));
        }
        let coverage = Coverage {
            has_samples: sample_count > 0,
            has_skipped_text: has_skipped,
            is_cut_off: warnings.iter().any(|warning| warning.kind() == WarningKind::CutOff),
            has_failed: error.is_some(),
            lacks_names: warnings.iter().any(|it| it.kind() == WarningKind::DoubtfulNames),
        };
        if let Some(refusal) = self.refusal(&coverage) {
            let reasons: Vec<_> = warnings.iter().map(ToString::to_string).chain(error).collect();
            return Err(Failure::Other(named(&format!("{refusal}\n{}", reasons.join("\n")))));
        }
        self.warn_about(path, warnings);
        self.errors.extend(error.map(|error| named(&error)));
        Ok(!coverage.is_cut_off && !coverage.has_failed)
    }

    /// Why no result may be made from an input that was read this far, if that is so.
    fn refusal(&self, coverage: &Coverage) -> Option<&'static str> {
        let &Coverage { has_samples, has_skipped_text, is_cut_off, has_failed, lacks_names } =
            coverage;
        let has_other_inputs = self.args.inputs.len() > 1;
        if self.args.strict && (has_skipped_text || is_cut_off || (has_failed && has_samples)) {
            Some("--strict: some of the input was skipped")
        } else if !has_samples && (has_failed || (has_other_inputs && has_skipped_text)) {
            // Beside other inputs, a wrong file would otherwise be left out with only a warning.
            Some("no samples in the input")
        } else if self.args.fail_over.is_some() && is_cut_off {
            // What NEW lacks would pass for a gain, and what OLD lacks for a regression.
            Some("--fail-over gives no verdict on a recording that is cut short")
        } else if self.args.fail_over.is_some() && lacks_names {
            // Beside a run that has the names, each function of that file would seem new or gone.
            Some("--fail-over gives no verdict on a recording whose program is not at hand")
        } else {
            None
        }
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

    /// Writes bytes that are compressed already, if they are to be.
    pub fn write_as_is(&self, produce: Produce<'_>) -> Result<(), Failure> {
        self.signals.enter(Activity::Writing);
        if self.is_on_terminal() {
            self.console.stop_progress();
        }
        self.destination.write(&self.signals, produce).map_err(|error| match &self.args.output {
            Some(path) if error.kind() != io::ErrorKind::BrokenPipe => cannot_write(path, &error),
            _ => Error::Write(error).into(),
        })
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let has_content = |copy: &TempPath| copy.metadata().is_ok_and(|file| file.len() > 0);
        for path in self.copies.take().into_iter().filter(has_content).flat_map(TempPath::keep) {
            self.console.say(&format!("what came through the pipe is in {}", path.display()));
        }
    }
}

/// How many threads may read the input.
fn jobs(args: &Args) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let mut jobs = args.jobs.unwrap_or_else(|| cores().min(MOST_JOBS_BY_DEFAULT));
    if let Some(address_space) = getrlimit(Resource::As).current {
        jobs = jobs.min((address_space / ADDRESS_SPACE_PER_JOB) as usize);
    }
    jobs.clamp(1, MOST_JOBS)
}

/// How much of one input could be read.
struct Coverage {
    has_samples: bool,
    has_skipped_text: bool,
    is_cut_off: bool,
    /// Whether perf failed, or the reading stopped before the end.
    has_failed: bool,
    /// Whether a file that it names is missing, or is another build.
    lacks_names: bool,
}
