//! The commands `report`, `tree`, `latency`, `callers` and `folded`. Each reads the input into totals,
//! and prints its answer from them.

use std::sync::Arc;

use super::answer;
use crate::analysis::call_tree::CallTree;
use crate::analysis::latency::Latency;
use crate::analysis::{Measurement, Summary, callers};
use crate::cli::Failure;
use crate::cli::console::{Console, terminal};
use crate::cli::options::{Args, Command, shell_word, words_to_repeat};
use crate::cli::run::Run;
use crate::diagnostics::Warning;
use crate::measure::Measure;
use crate::output::terminal::Terminal;
use crate::output::terminal::callers::write_table;
use crate::output::terminal::latency::LatencyScreen;
use crate::output::terminal::report::{NextStep, next_steps, write_screen};
use crate::output::terminal::tree::write_tree;
use crate::output::{folded, json_line};
use crate::pipeline::totals::Question;
use crate::store::Split;

pub fn run_report(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let question =
        Question { needs_lines: true, shows_everything: true, ..Question::cost(Split::Everything) };
    answer(args, console, &question, report)
}

pub fn run_tree(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    answer(args, console, &Question::cost(Split::Nothing), |run, measurement| {
        let tree = CallTree::new(measurement, args.invert);
        run.write(&mut |mut out| {
            if args.json {
                return json_line::write_line(&tree, &mut out);
            }
            write_tree(measurement, &tree, args.tree_limits, terminal(run.is_on_terminal()), out)
        })?;
        Ok(Vec::new())
    })
}

pub fn run_callers(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let split = Split::Fields(args.by.clone());
    let question = Question { choose: Measure::for_callers, ..Question::cost(split) };
    answer(args, console, &question, |run, measurement| {
        write_callers(run, measurement)?;
        Ok(Vec::new())
    })
}

pub fn run_folded(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    answer(args, console, &Question::cost(Split::Comm), |run, measurement| {
        run.write(&mut |out| folded::write(measurement, out))?;
        Ok(Vec::new())
    })
}

/// Gives the warnings about source files.
fn report(run: &Run<'_>, measurement: &Measurement<'_>) -> Result<Vec<Warning>, Failure> {
    let (args, summary) = (run.args, Summary::new(measurement));
    let mut source_files = run.source_files(false, &measurement.recording.stacks);
    run.write(&mut |mut out| {
        if args.json {
            return json_line::write_line(&summary, &mut out);
        }
        // A person has asked for a recording, even if ssh gives us no terminal.
        let is_for_person = run.is_on_terminal() || args.command == Command::Record;
        let steps = if is_for_person { next_steps(measurement, &summary) } else { Vec::new() };
        let mut ending = String::new();
        for (index, step) in steps.into_iter().enumerate() {
            let lead = if index == 0 { "\nNext:" } else { "     " };
            ending += &format!("{lead} {}\n", command_line(args, step));
        }
        let terminal = terminal(run.is_on_terminal());
        write_screen(measurement, &summary, args.top, terminal, &mut source_files, &ending, out)
    })?;
    Ok(source_files.warnings)
}

/// A command that the user can paste.
fn command_line(args: &Args, step: NextStep) -> String {
    let pipe =
        if args.inputs.iter().any(|input| input.as_path().is_none()) { "… | " } else { "" };
    let words =
        words_to_repeat(args, step.command).cloned().chain(step.options.iter().map(shell_word));
    words.fold(format!("{pipe}perf-gecko {}", step.command), |line, word| format!("{line} {word}"))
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
    let written = run.write(&mut |mut out| {
        if run.args.json {
            json_line::write_line(&rows, &mut out)
        } else {
            write_table(top, measurement.measure.unit, terminal, out)
        }
    });
    written.map(drop)
}

/// How many of the longest waits and calls the JSON lists, unless `--top` asks for more.
const LONGEST_LISTED: usize = 20;

pub fn run_latency(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let longest_kept = args.top.unwrap_or(0).max(LONGEST_LISTED);
    let split = Split::Latencies { longest_kept };
    let question = Question { shows_everything: true, ..Question::cost(split) };
    answer(args, console, &question, |run, measurement| {
        let latency =
            Latency::new(measurement, longest_kept).map_err(|error| run.explain(error))?;
        let screen = LatencyScreen {
            latency: &latency,
            stacks: &measurement.recording.stacks,
            top: args.top,
            has_histograms: !args.settings.filter.focus.is_empty(),
        };
        run.write(&mut |mut out| {
            if args.json {
                json_line::write_line(&latency, &mut out)
            } else {
                screen.write(terminal(run.is_on_terminal()), out)
            }
        })?;
        Ok(Vec::new())
    })
}
