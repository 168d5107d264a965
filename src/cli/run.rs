//! A command that is under way, and the warnings and errors that it gathers.
//!
//! [`Run`] reads its inputs in `reading.rs`, and writes its result in `writing.rs`.

use std::sync::Arc;

use rustix::process::{Resource, getrlimit};

use super::Failure;
use super::console::Console;
use super::destination::Destination;
use super::file_warnings::FileWarnings;
use super::input::InputPath;
use super::options::{Args, Command};
use super::signals::Signals;
use super::writing::choose_destination;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::model::Stacks;
use crate::pipeline::MOST_JOBS;
use crate::source_files::SourceFiles;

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
    pub(super) destination: Destination,
    /// What was wrong with the inputs.
    pub warnings: FileWarnings,
    /// Why an input could be read only in part. The result is written, and the status is 1.
    pub(super) errors: Vec<String>,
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
