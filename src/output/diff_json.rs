//! `diff --json`. With several runs a side, every weight is a mean, rounded to a whole number.

use std::cmp::Reverse;
use std::io::{self, Write};

use serde::Serialize;

use super::json_line;
use crate::analysis::diff::{Diff, FunctionChange, Moments, Side, Verdict};

#[derive(Serialize)]
struct DiffJson<'a> {
    weight_by: String,
    unit: &'static str,
    old: SideTotals<'a>,
    new: SideTotals<'a>,
    scale: f64,
    change: i128,
    significant: bool,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detectable_change: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runs_needed: Option<u64>,
    /// The largest growth first.
    functions: Vec<ComparedFunction<'a>>,
}

#[derive(Serialize)]
struct SideTotals<'a> {
    #[serde(flatten)]
    mean: RunTotals<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spread: Option<f64>,
    runs: Vec<RunTotals<'a>>,
}

#[derive(Serialize)]
struct RunTotals<'a> {
    file: &'a str,
    samples: u64,
    weight: u64,
    duration_ns: u64,
}

#[derive(Serialize)]
struct ComparedFunction<'a> {
    name: &'a str,
    library: &'a str,
    old: FunctionWeights,
    new: FunctionWeights,
    /// This and `significant` are about the self weight.
    change: i128,
    significant: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    change_in_callees: Option<i128>,
}

#[derive(Serialize)]
struct FunctionWeights {
    #[serde(rename = "self")]
    own: u64,
    total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_spread: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_spread: Option<f64>,
}

pub fn write(diff: &Diff, verdict: &Verdict, mut out: impl Write) -> io::Result<()> {
    // Every table of functions starts with `[no stack]`, whether a sample has that or not.
    let has_stackless = diff.means.iter().any(|(stack, _)| stack.index() == 0);
    let in_use = diff.functions.iter().skip(usize::from(!has_stackless));
    let mut functions: Vec<_> = in_use.map(|function| function_row(diff, function)).collect();
    functions.sort_by_key(|row| (Reverse(row.change), row.library, row.name));

    let (verdict, uncertainty) = match verdict {
        Verdict::Changed(_) => ("changed", None),
        Verdict::NotChanged { .. } => ("not_changed", None),
        Verdict::CannotTell(uncertainty) => ("cannot_tell", Some(uncertainty)),
    };
    let measure = &diff.first.new.measure;
    let document = DiffJson {
        weight_by: measure.weight.to_string(),
        unit: measure.unit.name(),
        old: side_totals(diff, Side::Old),
        new: side_totals(diff, Side::New),
        scale: diff.scale(),
        change: diff.total.change(),
        significant: diff.total.is_significant(),
        verdict,
        detectable_change: uncertainty.map(|it| it.detectable.round() as u64),
        runs_needed: uncertainty.map(|it| it.runs_needed),
        functions,
    };
    json_line::write_line(&document, &mut out)
}

fn side_totals(diff: &Diff, side: Side) -> SideTotals<'_> {
    let runs = diff.runs.sides[side].iter().map(|run| RunTotals {
        file: &run.file,
        samples: run.samples,
        weight: run.weight,
        duration_ns: run.duration_ns,
    });
    let mean = RunTotals {
        file: &diff.first[side].file,
        samples: diff.runs.mean(|run| run.samples)[side].round() as u64,
        weight: diff.total.weight[side].rounded_mean(),
        duration_ns: diff.runs.mean(|run| run.duration_ns)[side].round() as u64,
    };
    SideTotals { mean, spread: spread(diff.total.weight[side]), runs: runs.collect() }
}

fn function_row<'a>(diff: &'a Diff, function: &FunctionChange) -> ComparedFunction<'a> {
    let weights = |side: Side| {
        let (own, total) = (function.own.weight[side], function.total.weight[side]);
        FunctionWeights {
            own: own.rounded_mean(),
            total: total.rounded_mean(),
            self_spread: spread(own),
            total_spread: spread(total),
        }
    };
    ComparedFunction {
        name: diff.runs.stacks.name(function.id),
        library: diff.runs.stacks.library(function.id),
        old: weights(Side::Old),
        new: weights(Side::New),
        change: function.own.change(),
        significant: function.own.is_significant(),
        change_in_callees: function.change_in_callees,
    }
}

/// The standard deviation between runs, to three decimal places.
fn spread(weight: Moments) -> Option<f64> {
    Some((weight.standard_deviation()? * 1000.0).round() / 1000.0)
}
