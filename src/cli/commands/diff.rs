//! The `diff` command: reads the runs one at a time, writes the comparison and sets the exit status.

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::serve::Delivery;
use crate::Error;
use crate::analysis::diff::{BySide, Diff, FirstRun, RunInput, Runs, Side};
use crate::cli::Failure;
use crate::cli::console::{Console, terminal};
use crate::cli::input::{Content, InputPath};
use crate::cli::options::Args;
use crate::cli::run::Run;
use crate::diagnostics::Warning;
use crate::filter::Patterns;
use crate::model::Recording;
use crate::output::terminal::diff::Screen;
use crate::output::{comparison, diff_json};
use crate::pipeline::totals::Question;
use crate::pipeline::{check_patterns, pattern_warnings};
use crate::store::Split;

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    check_distinct_files(&args.inputs)?;
    let mut delivery = Delivery::prepare(args)?;
    let mut run = Run::start(args, console)?;
    let mut reader = RunReader {
        run: &mut run,
        runs: Runs::default(),
        shared: Recording::default(),
        warnings: Vec::new(),
    };
    reader.shared.patterns = Patterns::new(&args.settings.filter);
    let (old_files, new_files) = args.inputs.split_at(args.first_new_input.unwrap_or(1));
    let old = reader.read_side(Side::Old, old_files, None)?;
    let new = reader.read_side(Side::New, new_files, Some(&old))?;
    let RunReader { mut runs, shared, mut warnings, .. } = reader;
    check_patterns(&args.settings.filter, &shared)?;
    warnings.extend(pattern_warnings(&args.settings.filter, &shared));
    runs.stacks = shared.stacks;

    let diff = Diff::new(runs, BySide { old, new }, args.normalize);
    warnings.extend(diff.warnings.iter().cloned());
    let verdict = diff.verdict(args.fail_over);
    let screen = Screen::new(&diff, &verdict, args.top, terminal(run.is_on_terminal()));
    let written = delivery.write(&run, &mut |out| {
        if args.writes_profile() {
            comparison::write_profile(&diff, &args.settings, args.palette, out)
        } else if args.folded {
            comparison::write_folded(&diff, out)
        } else if args.json {
            diff_json::write(&diff, &verdict, out)
        } else {
            screen.write(out)
        }
    });

    let mut gate = Ok(());
    if let Some(limit) = args.fail_over
        && let Some(finding) = diff.regression(limit)
    {
        let growth = screen.describe(finding.subject);
        gate = Err(Failure::Regression(format!("{growth}, which is over --fail-over {limit}")));
    }
    let outcome = match written {
        // `diff … | head` must not hide a regression from a CI job.
        Err(Failure::OutputClosed) => gate,
        written => written.and_then(|_| run.print_warnings(&warnings)).and(gate),
    };
    delivery.finish(&run, outcome)
}

/// One run that counts twice agrees with itself exactly, so the noise would seem smaller than it is.
fn given_twice(first: &dyn Display, again: &dyn Display) -> Failure {
    Failure::Usage(format!("{first} and {again} are the same run. Give each run once"))
}

fn check_distinct_files(inputs: &[InputPath]) -> Result<(), Failure> {
    let mut seen = HashMap::default();
    for input in inputs {
        if let Some(Ok(file)) = input.as_path().map(Path::metadata)
            && let Some(first) = seen.insert((file.dev(), file.ino()), input)
        {
            return Err(given_twice(first, input));
        }
    }
    Ok(())
}

struct RunReader<'r, 'a> {
    run: &'r mut Run<'a>,
    runs: Runs,
    /// Holds the stacks and the patterns between two runs. A pattern need match in only one of them.
    shared: Recording,
    /// Those that concern two files rather than one.
    warnings: Vec<Warning>,
}

impl RunReader<'_, '_> {
    /// `old` is OLD's first run, once that side has been read. All runs must measure what it does.
    fn read_side(
        &mut self,
        side: Side,
        files: &[InputPath],
        old: Option<&FirstRun>,
    ) -> Result<FirstRun, Failure> {
        let first = self.read(side, &files[0], old)?;
        for path in &files[1..] {
            self.read(side, path, old.or(Some(&first)))?;
        }
        Ok(first)
    }

    fn read(
        &mut self,
        side: Side,
        path: &InputPath,
        reference: Option<&FirstRun>,
    ) -> Result<FirstRun, Failure> {
        let (args, run) = (self.run.args, &mut *self.run);
        let question = Question::cost(if args.folded { Split::Comm } else { Split::Nothing });
        let mut collector = question.collector(&args.settings);
        collector.share_stacks(&mut self.shared);
        let stream = run.open(path)?;
        let is_perf_data = matches!(stream.content, Content::PerfData(_));
        let is_whole = run.read(path, stream, &mut collector)?;
        if run.signals.was_stopped() {
            let message = format!("{path} was cut short, so there is nothing to compare");
            return Err(Failure::Other(message));
        }
        let measurement = question
            .measure_run(&collector)
            .map_err(|error| run.explain(Error::NoSamples(format!("{path}: {error}"))))?;
        run.warn_about(path, question.warnings(&measurement));

        let file = path.shown(args.settings.naming.redact);
        if let Some(reference) = reference {
            for warning in
                reference.check_alike(&file, measurement.recording, &measurement.measure)?
            {
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            }
        }
        self.runs.add(side, RunInput { file: file.clone(), is_perf_data, is_whole }, &measurement);
        if let Some(first) = self.runs.earlier_copy(side) {
            return Err(given_twice(&first, &file));
        }

        let (measure, mut recording) = (measurement.measure, collector.into_recording());
        self.shared.swap_stacks(&mut recording);
        Ok(FirstRun { file, recording, measure })
    }
}
