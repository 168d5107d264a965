//! `report`, `callers` and `folded`.

use std::sync::Arc;

use crate::advice::advice;
use crate::analysis::{Measurement, Summary, callers, check_patterns};
use crate::cli::Failure;
use crate::cli::console::{Console, terminal};
use crate::cli::options::{Args, Command, shell_word};
use crate::cli::run::Run;
use crate::diagnostics::Warning;
use crate::measure::{Measure, no_weight};
use crate::output::terminal::Terminal;
use crate::output::terminal::callers::write_table;
use crate::output::terminal::report::{NextStep, next_steps, write_screen};
use crate::output::{folded, json};
use crate::pipeline::Collector;

use crate::store::{Split, Totals};

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let mut settings = args.settings.clone();
    settings.naming.lines = args.command == Command::Report;
    let split = match args.command {
        Command::Report => Split::Everything,
        Command::Callers => Split::Fields(args.by.clone()),
        _ => Split::Comm,
    };
    let mut collector = Collector::new(settings, Totals::new(split));
    let mut run = Run::start(args, console)?;
    run.read_all(&mut collector, None)?;

    let (recording, settings) = (collector.recording(), collector.settings());
    let choose =
        if args.command == Command::Callers { Measure::for_callers } else { Measure::for_cost };
    let measure = choose(recording, settings).map_err(|error| run.explain(error))?;
    check_patterns(&settings.filter, &[recording])?;
    let measurement = Measurement { recording, settings, totals: collector.store(), measure };
    let shows_waits = args.command == Command::Report && recording.waits().focused_time > 0;
    if measurement.stacks().next().is_none() && !shows_waits {
        return Err(run.explain(no_weight(recording, settings, &measurement.measure)));
    }

    let mut warnings = advice(recording, settings, &measurement.measure);
    match args.command {
        Command::Report => warnings.extend(report(&run, &measurement)?),
        Command::Callers => write_callers(&run, &measurement)?,
        _ => _ = run.write(&mut |out| folded::write(&measurement, out))?,
    }
    if args.command != Command::Report {
        warnings.extend(measurement.measure.warn_of_others(recording, "left out", |_| true));
    }
    let outcome = run.print_warnings(&warnings);
    // Exiting frees the tables faster.
    std::mem::forget(collector);
    outcome
}

/// Gives the warnings about source files.
fn report(run: &Run<'_>, measurement: &Measurement<'_>) -> Result<Vec<Warning>, Failure> {
    let (args, summary) = (run.args, Summary::new(measurement));
    let mut source_files = run.source_files(false);
    run.write(&mut |mut out| {
        if args.json {
            return json::write_line(&summary, &mut out);
        }
        write_screen(
            measurement,
            &summary,
            (args.top, terminal(run.is_on_terminal())),
            &mut source_files,
            &mut out,
        )?;
        let steps =
            if run.is_on_terminal() { next_steps(measurement, &summary) } else { Vec::new() };
        let leads = ["\nNext:", "     "];
        leads
            .iter()
            .zip(steps)
            .try_for_each(|(lead, step)| writeln!(out, "{lead} {}", command_line(args, step)))
    })?;
    Ok(source_files.warnings)
}

/// A command that the user can paste.
fn command_line(args: &Args, step: NextStep) -> String {
    let (command, option) = match step {
        NextStep::Report(option, value) => ("report", vec![option.into(), shell_word(value)]),
        NextStep::View => ("view", Vec::new()),
    };
    let pipe =
        if args.inputs.iter().any(|input| input.as_path().is_none()) { "… | " } else { "" };
    let words = [vec![format!("{pipe}perf-gecko {command}")], args.selection.clone(), option];
    words.concat().join(" ")
}

fn write_callers(run: &Run<'_>, measurement: &Measurement<'_>) -> Result<(), Failure> {
    let rows = callers::rows(measurement, &run.args.rules)?;
    let top = &rows[..run.args.top.map_or(rows.len(), |top| top.min(rows.len()))];
    // Unlike the report, this is often piped on, and then names must be whole.
    let terminal = if run.is_on_terminal() {
        terminal(true)
    } else {
        Terminal { width: usize::MAX, has_color: false }
    };
    let written = run.write(&mut |mut out| match run.args.json {
        true => json::write_line(&rows, &mut out),
        false => write_table(top, measurement.measure.unit, terminal, out),
    });
    written.map(drop)
}
