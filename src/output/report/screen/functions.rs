//! The tables of functions.

use std::io::{self, Write};

use super::view::View;
use crate::output::report::page::{Page, share};
use crate::output::report::sort::heaviest_first;
use crate::output::report::summary::{Function, Neighbour};
use crate::symbols::is_outermost;

/// A function under which this share of the weight lies is part of the trunk. The rest allows for
/// the loader, and for stacks that were cut.
const TRUNK_SHARE: f64 = 0.93;

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let (summary, functions) = (view.summary, &view.summary.functions);
    let has_own_work = |function: &&Function<'_>| {
        function.self_weight > 0 && view.is_notable(function.self_weight)
    };
    // Under `--focus`, the tables above have said most of it.
    let rows = view.rows(if summary.focus.is_some() { 5 } else { 8 });
    let mut by_self: Vec<_> = functions.iter().take_while(has_own_work).take(rows).collect();
    if by_self.is_empty() {
        by_self.extend(functions.iter().take(rows));
    }
    let repeats_focus = summary
        .focus
        .as_ref()
        .is_some_and(|focus| focus.self_weight == summary.weight && by_self.len() == 1);
    if !repeats_focus {
        write_table(view, page, "Functions by self", &by_self, |function| function.self_weight)?;
    }

    // Below the trunk, a step that only passes on most of the weight says what the next one says.
    let path = &summary.hottest_path;
    let passes_on = |at: usize| {
        path.get(at + 1).is_some_and(|next| share(next.total, path[at].total) >= TRUNK_SHARE)
    };
    let is_trunk = |&at: &usize| view.share(path[at].total) > 0.5 && passes_on(at);
    let trunk = (0..path.len()).filter(is_trunk).map(|at| &path[at]);
    let mut known: foldhash::HashSet<_> = trunk.map(|step| (step.name, step.library)).collect();
    known.extend(by_self.iter().map(|function| (function.name, function.library)));
    let is_news = |function: &&Function<'_>| {
        function.total > function.self_weight
            && view.is_notable(function.total)
            && view.share(function.total) < TRUNK_SHARE
            && !is_outermost(function.name)
            && !known.contains(&(function.name, function.library))
    };
    let by_total = heaviest_first(functions.iter().filter(is_news), |function| (function.total, 0));
    if by_total.len() < 2 || summary.focus.is_some() {
        return Ok(());
    }
    write_table(
        view,
        page,
        "Functions by total",
        &by_total[..view.rows(5).min(by_total.len())],
        |function| function.total,
    )
}

fn write_table(
    view: View<'_>,
    page: &mut Page<impl Write>,
    title: &str,
    functions: &[&Function<'_>],
    weight: fn(&Function<'_>) -> u64,
) -> io::Result<()> {
    if !functions.is_empty() {
        page.columns(&view.titles(["", "Self", "Total"]), title)?;
    }
    functions.iter().try_for_each(|function| {
        let figures =
            view.figures(weight(function), function.self_weight, &view.percent(function.total));
        page.row(&figures, view.share(weight(function)), function.name, function.library)
    })
}

pub fn write_focus(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let Some(focus) = &view.summary.focus else { return Ok(()) };
    let own = Neighbour { name: "(self)", library: "", weight: focus.self_weight };
    let callees = focus.callees.iter().chain((own.weight > 0).then_some(&own));
    let tables = [
        ("Callers", focus.callers.iter().collect()),
        ("Callees", heaviest_first(callees, |row| (row.weight, 0))),
    ];
    for (title, rows) in tables.iter().filter(|(_, rows)| !rows.is_empty()) {
        page.columns(
            &view.titles(["", "Share", ""]),
            &format!("{title} ({})", rows.iter().filter(|row| row.name != own.name).count()),
        )?;
        for row in rows.iter().take(view.rows(5)) {
            page.row(
                &view.figures(row.weight, row.weight, ""),
                view.share(row.weight),
                row.name,
                row.library,
            )?;
        }
    }
    Ok(())
}
