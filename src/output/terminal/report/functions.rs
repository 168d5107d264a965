//! The tables of functions: by self, by total, and under `--focus` the callers and callees.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::{FunctionKind, FunctionRow, NEARLY_ALL, Neighbour};
use crate::output::terminal::page::Page;
use crate::symbols::{is_outermost, is_scheduler_or_tracer};

/// A caller with a smaller share is mostly an interrupt or the loader.
const LEAST_TOTAL: f64 = 0.02;

/// A function of the system with a larger share is mostly the runtime's way to the user's code.
const RUNTIME_TOTAL: f64 = 0.75;

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let (summary, functions) = (view.summary, &view.summary.ranking().functions);
    // Under `--focus`, the tables above have said most of it.
    let rows = view.rows(if summary.focus.is_some() { 5 } else { 8 });
    // The line of libraries says how much is `[unknown]`.
    let with_own_weight = functions.iter().filter(|function| {
        function.kind != FunctionKind::Unknown && (function.self_weight > 0 || summary.weight == 0)
    });
    let mut by_self: Vec<_> = with_own_weight.take(rows).collect();
    // The first few rows are shown even if they are small, so that a user can rule them out.
    let notable = by_self.partition_point(|function| view.is_notable(function.self_weight));
    by_self.truncate(if summary.focus.is_some() { notable.max(1) } else { notable.max(3) });
    if by_self.len() > 1 || summary.focus.is_none() {
        let title = if !summary.ranks_causes {
            "Functions by self"
        } else if view.measurement.measure.weight.includes_waits() {
            "Functions that waited"
        } else {
            "Functions that caused it"
        };
        write_table(view, page, title, &by_self, |function| function.self_weight)?;
    }

    if summary.focus.is_some() {
        return Ok(());
    }
    match by_total(view, &by_self) {
        rows if rows.len() < 2 => Ok(()),
        rows => write_table(view, page, "Functions by total", &rows, |function| function.total),
    }
}

/// The heaviest callers that are not yet `shown`. A function that nearly every stack has, such as
/// `main`, tells nothing. Of a chain of calls with the same samples, only the innermost is listed.
fn by_total<'a>(view: View<'a>, shown: &[&FunctionRow<'_>]) -> Vec<&'a FunctionRow<'a>> {
    let callers = view.summary.ranking().functions.iter().filter(|&function| {
        function.kind.is_named()
            && function.total > function.self_weight
            && (view.top.is_some() || view.share(function.total) >= LEAST_TOTAL)
            && view.share(function.total)
                < if function.is_system { RUNTIME_TOTAL } else { NEARLY_ALL }
            && !function.repeats_callee
            && !is_outermost(function.name)
            && !(function.is_system && is_scheduler_or_tracer(function.name))
            && !shown.iter().any(|&row| std::ptr::eq(row, function))
    });
    let mut rows = heaviest_first(callers, |function| (function.total, 0));
    rows.truncate(view.rows(5));
    rows
}

fn write_table(
    view: View<'_>,
    page: &mut Page<impl Write>,
    title: &str,
    functions: &[&FunctionRow<'_>],
    weight: fn(&FunctionRow<'_>) -> u64,
) -> io::Result<()> {
    if !functions.is_empty() {
        page.columns(&view.titles(["", "Self", "Total"]), title)?;
    }
    functions.iter().try_for_each(|function| {
        let figures =
            view.figures(weight(function), function.self_weight, &view.percent(function.total));
        // The name of `[postgres]` is its library, and it may stand for many functions.
        let remark =
            if function.kind == FunctionKind::Unnamed { "no symbols" } else { function.library };
        page.row(&figures, view.share(weight(function)), function.name, remark)
    })
}

pub fn write_focus(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let Some(focus) = &view.summary.focus else { return Ok(()) };
    write_neighbours(view, page, "Callers", &focus.callers, 0)?;
    write_neighbours(view, page, "Callees", &focus.callees, focus.self_weight)
}

/// A `self_weight` above 0 gets a row among the neighbours, so that the shares add up.
fn write_neighbours(
    view: View<'_>,
    page: &mut Page<impl Write>,
    title: &str,
    neighbours: &[Neighbour<'_>],
    self_weight: u64,
) -> io::Result<()> {
    if neighbours.is_empty() {
        return Ok(());
    }
    let own = Neighbour { name: "(self)", library: "", weight: self_weight };
    let mut rows: Vec<_> = neighbours.iter().collect();
    if self_weight > 0 {
        rows.push(&own);
    }
    page.columns(&view.titles(["", "Share", ""]), &format!("{title} ({})", neighbours.len()))?;
    for row in heaviest_first(rows, |row| (row.weight, 0)).into_iter().take(view.rows(5)) {
        let figures = view.figures(row.weight, row.weight, "");
        page.row(&figures, view.share(row.weight), row.name, row.library)?;
    }
    Ok(())
}
