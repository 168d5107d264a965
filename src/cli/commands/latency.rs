//! The `latency` command: reads the input, and prints how long single waits and calls took.

use std::sync::Arc;

use super::answer;
use crate::analysis::latency::Latency;
use crate::cli::Failure;
use crate::cli::console::{Console, terminal};
use crate::cli::options::Args;
use crate::output::json_line;
use crate::output::terminal::latency::LatencyScreen;
use crate::pipeline::totals::Question;
use crate::store::Split;

/// How many of the longest waits and calls the JSON lists, unless `--top` asks for more.
const LONGEST_LISTED: usize = 20;

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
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
