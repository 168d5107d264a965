//! The hottest path, in a few lines.
//!
//! A path that is too long loses the system's functions first, and then its middle.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::summary::{FunctionKind, PathStep};
use crate::output::terminal::page::{Page, share};
use crate::output::terminal::tree::repeated;
use crate::symbols::{is_outermost, is_scheduler_or_tracer};

const MOST_LINES: usize = 3;

/// A step states its share if it has less than this part of the share that was stated last.
const NOTABLE_FALL: f64 = 0.9;

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let tells_nothing = |step: &&PathStep<'_>| {
        step.kind == FunctionKind::Unknown || (is_outermost(step.name) && step.name != "main")
    };
    let path = &view.summary.ranking().hottest_path;
    let mut path: Vec<_> = path.iter().skip_while(tells_nothing).copied().collect();
    if view.summary.ranks_causes {
        path.retain(|step| step.kind == FunctionKind::Users || !is_scheduler_or_tracer(step.name));
    }
    // Each run is a function with the calls that it makes of itself.
    let runs: Vec<_> = path.chunk_by(|a, b| a.name == b.name).collect();
    let [_, .., leaf] = runs[..] else { return Ok(()) };

    let mut indented = Page { terminal: page.terminal, out: io::sink() };
    indented.terminal.width = page.terminal.width.saturating_sub(2);
    let (mut runs, mut steps) = (&runs[..], spell(view, &runs, |_| true));
    let is_users = |step: &PathStep<'_>| step.kind == FunctionKind::Users;
    if indented.wrap("", &steps, " >").len() >= MOST_LINES
        && let Some(first) = runs[..runs.len() - 1].iter().position(|run| is_users(&run[0]))
    {
        runs = &runs[first..];
        steps = spell(view, runs, is_users);
    }
    let (from, to) = (view.percent(runs[0][0].total), view.percent(leaf[0].total));
    page.heading(&format!("Hottest path: {from} at the root, {to} at the end"))?;
    let lines = indented.chain(&steps, " >", MOST_LINES);
    lines.iter().try_for_each(|line| page.line(&format!("  {}", line.trim_start())))
}

/// The text of the last run, and of each other that `is_shown`. `…` marks each gap.
fn spell(
    view: View<'_>,
    runs: &[&[PathStep<'_>]],
    is_shown: impl Fn(&PathStep<'_>) -> bool,
) -> Vec<String> {
    let mut steps = Vec::new();
    let mut stated = runs[0][0].total;
    for (index, run) in runs.iter().enumerate() {
        if is_shown(&run[0]) || index + 1 == runs.len() {
            let mut text = repeated(run[0].name, run.len(), 44);
            if share(run[0].total, stated) < NOTABLE_FALL {
                stated = run[0].total;
                text += &format!(" ({})", view.percent(stated));
            }
            steps.push(text);
        } else if steps.last().is_none_or(|last| last != "…") {
            steps.push("…".into());
        }
    }
    steps
}
