//! Reads a command's inputs into a store, and judges whether each was read whole.

use std::path::Path;
use std::sync::Arc;

use super::Failure;
use super::file_warnings::FileWarnings;
use super::input::{Content, InputPath, OpenInput, Stream};
use super::progress::Progress;
use super::run::Run;
use super::signals::Activity;
use crate::diagnostics::WarningKind;
use crate::error::Error;
use crate::pipeline::{self, Collector};
use crate::record::Record;
use crate::record_source::Outcome;
use crate::settings::Settings;
use crate::store::Store;

impl Run<'_> {
    /// Starts to read an input.
    pub fn open(&self, path: &InputPath) -> Result<Stream, Failure> {
        let input = OpenInput::open(path)?;
        if input.is_live {
            self.signals.enter(Activity::Reading);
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
        let &Coverage { has_samples, has_skipped_text, is_cut_off, has_failed } = coverage;
        let has_other_inputs = self.args.inputs.len() > 1;
        if self.args.strict && (has_skipped_text || is_cut_off || (has_failed && has_samples)) {
            Some("--strict: some of the input was skipped")
        } else if !has_samples && (has_failed || (has_other_inputs && has_skipped_text)) {
            // Beside other inputs, a wrong file would otherwise be left out with only a warning.
            Some("no samples in the input")
        } else if self.args.fail_over.is_some() && is_cut_off {
            // What NEW lacks would pass for a gain, and what OLD lacks for a regression.
            Some("--fail-over gives no verdict on a recording that is cut short")
        } else {
            None
        }
    }
}

/// How much of one input could be read.
struct Coverage {
    has_samples: bool,
    has_skipped_text: bool,
    is_cut_off: bool,
    /// Whether perf failed, or the reading stopped before the end.
    has_failed: bool,
}
