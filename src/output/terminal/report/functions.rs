//! The tables of functions.

use std::io::{self, Write};

use super::by_total;
use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::{Function, Neighbour};
use crate::output::terminal::page::Page;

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
    if by_self.len() > 1 || summary.focus.is_none() {
        write_table(view, page, "Functions by self", &by_self, |function| function.self_weight)?;
    }

    if summary.focus.is_some() {
        return Ok(());
    }
    match by_total::rows(view, &by_self) {
        rows if rows.len() < 2 => Ok(()),
        rows => write_table(view, page, "Functions by total", &rows, |function| function.total),
    }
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
