//! `diff`.

use std::sync::Arc;

use super::serve::Delivery;
use crate::Error;
use crate::advice::advice;
use crate::analysis::diff::{self, Diff};
use crate::analysis::{Measurement, check_patterns};
use crate::cli::Failure;
use crate::cli::console::{Console, terminal};
use crate::cli::options::Args;
use crate::cli::run::Run;
use crate::measure::{Measure, no_weight};
use crate::output::{self, comparison, json};
use crate::pipeline::Collector;
use crate::store::{Split, Totals};

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let mut delivery = Delivery::prepare(args)?;
    let mut run = Run::start(args, console)?;
    let split = if args.folded { Split::Comm } else { Split::Nothing };
    let mut collectors =
        [(); 2].map(|()| Collector::new(args.settings.clone(), Totals::new(split.clone())));
    for (path, collector) in args.inputs.iter().zip(&mut collectors) {
        run.read(path, run.open(path)?, collector)?;
        if run.signals.was_stopped() {
            return Err(Failure::Other(format!(
                "{path} was cut short, so there is nothing to compare"
            )));
        }
    }
    let names = [0, 1].map(|side| args.inputs[side].shown(args.settings.naming.redact));
    let files = names.each_ref().map(String::as_str);
    let weigh = |side: usize| {
        weigh(&collectors[side]).map_err(|error| {
            run.explain(Error::NoSamples(format!("{}: {error}", args.inputs[side])))
        })
    };
    let sides = [weigh(0)?, weigh(1)?];
    check_patterns(&args.settings.filter, &sides.each_ref().map(|side| side.recording))?;
    let warnings: Vec<_> =
        diff::check_alike(&sides, files)?.iter().map(ToString::to_string).collect();
    for (file, Measurement { recording, settings, measure, .. }) in args.inputs.iter().zip(&sides) {
        let own = advice(recording, settings, measure).into_iter().chain(measure.warn_of_others(
            recording,
            "left out",
            |_| true,
        ));
        run.warn_about(file, own);
    }

    let changes = Diff::new(&sides, files, args.normalize);
    let written = delivery.write(&run, &mut |mut out| match () {
        () if args.writes_profile() => comparison::write_profile(&changes, args.palette, out),
        () if args.folded => comparison::write_folded(&changes, out),
        () if args.json => json::write_line(&changes, &mut out),
        () => output::terminal::diff::write_screen(
            &changes,
            args.top,
            terminal(run.is_on_terminal()),
            out,
        ),
    });
    let regression = args.fail_over.and_then(|limit| {
        let (function, percent) = changes.regression(limit)?;
        let growth = if percent.is_finite() {
            format!("by {percent:.1}% of OLD's total")
        } else {
            "from nothing".into()
        };
        Some(Failure::Regression(format!(
            "{} grew {growth}, which is over --fail-over {limit}",
            function.name
        )))
    });
    let outcome = match written {
        // `diff … | head` must not hide a regression from a CI job.
        Err(Failure::OutputClosed) => regression.map_or(Ok(()), Err),
        written => {
            written.and_then(|_| run.print_warnings(&warnings)).and(regression.map_or(Ok(()), Err))
        }
    };
    if !args.open {
        // Exiting frees the tables faster.
        std::mem::forget(collectors);
    }
    delivery.finish(&run, outcome)
}

/// A side that `--focus` leaves empty is fine: the function is new, or gone.
fn weigh(collector: &Collector<Totals>) -> Result<Measurement<'_>, Error> {
    let (recording, settings) = (collector.recording(), collector.settings());
    let measure = Measure::for_cost(recording, settings)?;
    if measure.events.is_empty() && !measure.weight.includes_waits() {
        return Err(no_weight(recording, settings, &measure));
    }
    Ok(Measurement { recording, settings, totals: collector.store(), measure })
}
