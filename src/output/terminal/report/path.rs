//! The hottest path, cut down to its turning points where it is long.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::view::View;
use crate::analysis::summary::Step;
use crate::output::terminal::page::{Page, share};
use crate::output::terminal::width::fit_name;
use crate::symbols::is_outermost;

const MOST_LINES: usize = 3;

/// Where the path loses this share of its weight, the rest is stated.
const TURN: f64 = 0.1;

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let path = &view.summary.hottest_path;
    let is_startup = |step: &&Step<'_>| is_outermost(step.name) && step.name != "main";
    let path = &path[path.iter().take_while(is_startup).count()..];
    let [root, .., leaf] = path else { return Ok(()) };
    let runs: Vec<_> = path.chunk_by(|a, b| a.name == b.name).collect();
    let loss = |at: usize| match (at.checked_sub(1), runs.get(at)) {
        (Some(before), Some(run)) => 1.0 - share(run[0].total, runs[before][0].total),
        _ => 0.0,
    };
    // The ends come first, then both sides of each fork, then the steps nearest the leaf.
    let mut by_interest: Vec<_> = (0..runs.len()).collect();
    by_interest.sort_by_key(|&at| {
        let fork = (loss(at).max(loss(at + 1) * 0.9) * 50.0) as u32;
        Reverse((at == 0 || at + 1 == runs.len(), fork, !runs[at][0].name.starts_with('['), at))
    });
    let with = |count: usize| {
        let mut shown = by_interest[..count].to_vec();
        shown.sort_unstable();
        let steps = shown.iter().enumerate().flat_map(|(place, &at)| {
            let gap = (place > 0 && shown[place - 1] + 1 < at).then(|| "…".into());
            let mut text = fit_name(runs[at][0].name, 40);
            text.extend((runs[at].len() > 1).then(|| format!(" ×{}", runs[at].len())));
            text.extend(
                (loss(at) >= TURN).then(|| format!(" ({})", view.percent(runs[at][0].total))),
            );
            gap.into_iter().chain([text])
        });
        page.wrap(" ", &steps.collect::<Vec<_>>(), " >")
    };
    let fitting = (2..=runs.len().min(50)).rev().map(with).find(|lines| lines.len() <= MOST_LINES);
    let lines = fitting.unwrap_or_else(|| with(runs.len().min(2)));
    let (from, to) = (view.percent(root.total), view.percent(leaf.total));
    page.heading(&format!("Hottest path: {from} at the root, {to} at the end"))?;
    lines.iter().try_for_each(|line| page.line(line))
}
