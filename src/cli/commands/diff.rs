//! The `diff` command: reads the runs one at a time, writes the comparison and sets the exit status.

use std::sync::Arc;

use super::serve::Delivery;
use crate::Error;
use crate::analysis::diff::{BySide, Diff, FirstRun, Runs, Side};
use crate::cli::Failure;
use crate::cli::console::{Console, terminal};
use crate::cli::input::InputPath;
use crate::cli::options::Args;
use crate::cli::run::Run;
use crate::diagnostics::Warning;
use crate::model::{Recording, Stacks};
use crate::output::terminal::diff::Screen;
use crate::output::{comparison, diff_json};
use crate::pipeline::totals::Question;
use crate::pipeline::{check_patterns, pattern_warnings};
use crate::store::Split;

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let mut delivery = Delivery::prepare(args)?;
    let mut run = Run::start(args, console)?;
    let mut reader = RunReader {
        run: &mut run,
        runs: Runs::default(),
        later_runs: Vec::new(),
        warnings: Vec::new(),
    };
    let (old_files, new_files) = args.inputs.split_at(args.first_new_input.unwrap_or(1));
    let old = reader.read_side(Side::Old, old_files, None)?;
    let new = reader.read_side(Side::New, new_files, Some(&old))?;
    let RunReader { runs, later_runs, mut warnings, .. } = reader;
    let recordings: Vec<_> =
        [&old.recording, &new.recording].into_iter().chain(&later_runs).collect();
    check_patterns(&args.settings.filter, &recordings)?;
    warnings.extend(pattern_warnings(&args.settings.filter, &recordings));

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

struct RunReader<'r, 'a> {
    run: &'r mut Run<'a>,
    runs: Runs,
    /// All runs but the first of each side, without their stacks. They are kept only if there are
    /// patterns, as for `--focus`, since a pattern need match in only one of the runs.
    later_runs: Vec<Recording>,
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
            let later = self.read(side, path, old.or(Some(&first)))?;
            if self.has_patterns() {
                let mut recording = later.recording;
                recording.stacks = Stacks::default();
                self.later_runs.push(recording);
            }
        }
        Ok(first)
    }

    fn has_patterns(&self) -> bool {
        self.run.args.settings.filter.patterns().next().is_some()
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
        run.read(path, run.open(path)?, &mut collector)?;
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
        self.runs.add(side, file.clone(), &measurement);

        let (measure, mut recording) = (measurement.measure, collector.into_recording());
        // The stacks are most of a recording. They are needed again only to suggest names for a
        // mistyped pattern.
        if !self.has_patterns() {
            recording.stacks = Stacks::default();
        }
        Ok(FirstRun { file, recording, measure })
    }
}
