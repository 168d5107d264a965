//! Runs the command that the arguments name. Each command, or group of like ones, has a module.

mod diff;
mod profile;
mod report;
mod serve;

use std::sync::Arc;

use super::Failure;
use super::console::Console;
use super::options::{Args, Command};
use super::record;
use super::run::Run;
use crate::analysis::Measurement;
use crate::diagnostics::Warning;
use crate::pipeline::pattern_warnings;
use crate::pipeline::totals::Question;

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    match args.command {
        Command::Profile | Command::View => profile::run(args, console),
        Command::Record => record::run(&args.record, console, || report::run_report(args, console)),
        Command::Report => report::run_report(args, console),
        Command::Tree => report::run_tree(args, console),
        Command::Latency => report::run_latency(args, console),
        Command::Callers => report::run_callers(args, console),
        Command::Folded => report::run_folded(args, console),
        Command::Diff => diff::run(args, console),
    }
}

/// Runs a command that answers one `question` about all its inputs together. `write` writes the
/// answer, and gives any warnings of its own.
fn answer(
    args: &Args,
    console: &Arc<Console>,
    question: &Question,
    write: impl FnOnce(&Run<'_>, &Measurement<'_>) -> Result<Vec<Warning>, Failure>,
) -> Result<(), Failure> {
    let mut run = Run::start(args, console)?;
    let collector = run.collect(|settings| question.collector(settings), None)?;
    let measurement = question.measure(&collector).map_err(|error| run.explain(error))?;
    let mut warnings = pattern_warnings(&args.settings.filter, measurement.recording);
    warnings.extend(question.warnings(&measurement));
    warnings.extend(write(&run, &measurement)?);
    leave_to_exit(collector);
    run.print_warnings(&warnings)
}

/// Does not free large `tables`, because the end of the process does that faster. The fuzzer's
/// process goes on to the next command.
fn leave_to_exit<T>(tables: T) {
    if !cfg!(fuzzing) {
        std::mem::forget(tables);
    }
}
