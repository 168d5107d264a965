//! The tables of functions.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::{FunctionKind, FunctionRow, NEARLY_ALL, Neighbour};
use crate::output::terminal::page::Page;
use crate::symbols::is_outermost;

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
    // The first few are shown even if they are small: that is how a user sees that they are.
    let notable = by_self.partition_point(|function| view.is_notable(function.self_weight));
    by_self.truncate(if summary.focus.is_some() { notable.max(1) } else { notable.max(3) });
    if by_self.len() > 1 || summary.focus.is_none() {
        let title = match summary.ranks_causes {
            true if view.measurement.measure.weight.includes_waits() => "Functions that waited",
            true => "Functions that caused it",
            false => "Functions by self",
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
    for (title, rows) in
        tables.iter().filter(|(_, rows)| rows.iter().any(|row| row.name != own.name))
    {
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
