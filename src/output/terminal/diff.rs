//! `diff` as one screen of text.

use std::cmp::Reverse;
use std::io::{self, Write};

use crate::analysis::diff::main_caller;
use crate::analysis::diff::{Diff, Function};
use crate::output::terminal::page::Page;
use crate::output::terminal::width::{Style, Terminal, fit_name};
use crate::text::{duration, plural};

/// Without `--top`, so that the whole fits a screen.
const ROWS: usize = 10;
const ROWS_WITH_CALLER: usize = 3;

struct Screen<'a, W> {
    diff: &'a Diff<'a>,
    page: Page<W>,
    /// The change that fills a bar.
    greatest: u128,
}

pub fn write_screen(
    diff: &Diff<'_>,
    top: Option<usize>,
    terminal: Terminal,
    out: impl Write,
) -> io::Result<()> {
    let (mut changed, unchanged): (Vec<_>, Vec<_>) =
        diff.functions.iter().partition(|function| function.significant);
    changed.sort_by_key(|function| Reverse(function.change.abs()));
    let mut spread: Vec<_> =
        diff.functions.iter().filter(|function| function.change_in_callees.is_some()).collect();
    spread.sort_by_key(|function| Reverse(total_change(function).abs()));
    let greatest = changed
        .iter()
        .map(|function| function.change)
        .chain(spread.iter().map(|function| total_change(function)));
    let greatest = greatest.map(i128::unsigned_abs).max().unwrap_or(0);

    let mut screen = Screen { diff, page: Page { terminal, out }, greatest };
    screen.totals()?;
    let shown = top.unwrap_or(ROWS).min(changed.len());
    screen.functions(&changed[..shown])?;
    screen.callers(&spread)?;
    writeln!(screen.page.out)?;
    screen.folded(&changed[shown..], "more with a significant change")?;
    if changed.is_empty() && spread.is_empty() {
        screen.page.paragraph("No function changed by more than the noise of sampling.")?;
    } else {
        let with_own_work =
            unchanged.into_iter().filter(|it| it.old.self_weight > 0 || it.new.self_weight > 0);
        screen.folded(&with_own_work.collect::<Vec<_>>(), "within the noise")?;
    }
    if diff.changed_alike {
        screen.page.paragraph("Nearly everything changed alike, as in runs of unlike length. --normalize scales OLD to NEW's total.")?;
    }
    Ok(())
}

fn total_change(function: &Function) -> i128 {
    i128::from(function.new.total) - i128::from(function.old.total)
}

impl<W: Write> Screen<'_, W> {
    fn amount(&self, weight: u64) -> String {
        self.diff.sides[1].measure.unit.format(weight)
    }

    fn signed(&self, change: i128) -> String {
        format!(
            "{}{}",
            if change < 0 { '-' } else { '+' },
            self.amount(change.unsigned_abs().try_into().unwrap_or(u64::MAX))
        )
    }

    fn of_old(&self, change: i128) -> String {
        match self.diff.old.weight {
            0 => "-".into(),
            old => format!("{:+.1}%", change as f64 * 100.0 / old as f64),
        }
    }

    fn cells(&self, [old, new, change, share]: [&str; 4]) -> String {
        let width = self.amount(self.diff.old.weight.max(self.diff.new.weight)).len().max(9);
        format!("{old:>width$} {new:>width$} {change:>0$} {share:>12}", width + 1)
    }

    fn totals(&mut self) -> io::Result<()> {
        let diff = self.diff;
        for (title, side, measurement) in
            [("OLD", &diff.old, &diff.sides[0]), ("NEW", &diff.new, &diff.sides[1])]
        {
            let what = measurement.measure.describe(measurement.recording);
            let length = if side.duration_ns > 0 {
                format!(" in {}", duration(side.duration_ns))
            } else {
                String::new()
            };
            self.page.line(&format!("{title} {}: {what}{length}", side.file))?;
        }
        if diff.scale != 1.0 {
            self.page.line(&format!("OLD is scaled by {:.3}, to NEW's total", diff.scale))?;
        }
        let (old, new) = (self.amount(diff.old.weight), self.amount(diff.new.weight));
        let noise = if diff.significant { "" } else { ", within the noise" };
        let share = match diff.old.weight {
            0 => String::new(),
            _ => format!(" ({} of OLD's total)", self.of_old(diff.change)),
        };
        let change = self.signed(diff.change);
        self.page.styled(Style::Heading, &format!("Total: {old} to {new}, {change}{share}{noise}"))
    }

    /// Writes a row, and gives its figures.
    fn row(&mut self, function: &Function, old: u64, new: u64) -> io::Result<String> {
        let change = i128::from(new) - i128::from(old);
        let figures = self.cells([
            &self.amount(old),
            &self.amount(new),
            &self.signed(change),
            &self.of_old(change),
        ]);
        let remark = match (function.old.total, function.new.total) {
            (0, _) => "(new)",
            (_, 0) => "(gone)",
            _ => &function.library,
        };
        self.page.row(
            &figures,
            change.abs() as f64 / self.greatest.max(1) as f64,
            &function.name,
            remark,
        )?;
        Ok(figures)
    }

    fn heading(&mut self, title: &str) -> io::Result<()> {
        self.page.columns(&self.cells(["Old", "New", "Change", "of OLD total"]), title)
    }

    fn functions(&mut self, functions: &[&Function]) -> io::Result<()> {
        for (rank, function) in functions.iter().enumerate() {
            if rank == 0 {
                self.heading("Functions by self")?;
            }
            let figures = self.row(function, function.old.self_weight, function.new.self_weight)?;
            if let Some((caller, change)) =
                (rank < ROWS_WITH_CALLER).then(|| main_caller(self.diff, function)).flatten()
            {
                self.page.note(
                    &figures,
                    &format!("{} through {}", self.signed(change), fit_name(caller, 40)),
                )?;
            }
        }
        Ok(())
    }

    fn callers(&mut self, callers: &[&Function]) -> io::Result<()> {
        if !callers.is_empty() {
            self.heading("Totals, through many small callees")?;
        }
        callers
            .iter()
            .try_for_each(|caller| self.row(caller, caller.old.total, caller.new.total).map(drop))
    }

    fn folded(&mut self, functions: &[&Function], what: &str) -> io::Result<()> {
        if functions.is_empty() {
            return Ok(());
        }
        let change = self.signed(functions.iter().map(|function| function.change).sum());
        self.page.line(&format!(
            "{} {what}, together {change}",
            plural(functions.len() as u64, "function")
        ))
    }
}
