//! Reads a command's inputs into a store, and judges whether each was read whole.

use std::sync::atomic::Ordering::Relaxed;

use super::Failure;
use super::console::Console;
use super::input::{Input, InputPath, Stream};
use super::run::Run;
use super::signals::Phase;
use crate::debug_info::DebugInfo;
use crate::error::Error;
use crate::pipeline::{self, Collector, Observer};
use crate::record::Record;
use crate::store::Store;

impl Run<'_> {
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
        let mut warnings = problems.input_warnings();
        warnings.extend(observer.debug_info.iter().flat_map(DebugInfo::warnings));
        let mut error = problems.stopped_early().map(|warning| warning.to_string());
        // If the reading ended early, perf is still running.
        if let Some(perf) = perf.filter(|_| error.is_none() && !self.signals.was_stopped()) {
            match perf.finish() {
                Ok(said) => warnings.extend(said),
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
        self.warn_about(path, warnings);
        self.errors.extend(error.map(|error| named(&error)));
        Ok(())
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
