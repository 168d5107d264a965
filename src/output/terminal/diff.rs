//! `diff` as one screen of text: the totals, the functions that changed, and the verdict.

use std::cmp::Reverse;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::analysis::diff::{BySide, USUAL_NOISE};
use crate::analysis::diff::{Diff, FunctionChange, Moments, Side, Subject, Uncertainty, Verdict};
use crate::model::FunctionId;
use crate::output::terminal::page::{Page, Style, Terminal, fit_name, shorten};
use crate::text::{duration, grouped, plural, printable};

/// Without `--top`, so that the whole fits a screen.
const ROWS: usize = 8;
const ROWS_WITH_CALLER: usize = 3;
const ROWS_OF_TOTALS: usize = 5;

/// The width of a name inside a sentence.
const NAME_WIDTH: usize = 40;

const LEAST_PATH_WIDTH: usize = 24;

pub struct Screen<'a> {
    diff: &'a Diff,
    verdict: &'a Verdict,
    terminal: Terminal,
    /// The rows of the two tables, with the largest change first.
    by_self: Vec<Subject>,
    by_total: Vec<Subject>,
    /// The significant changes of self weights that there is no room for.
    cut_off: Vec<Subject>,
    /// Of the columns for OLD, NEW, the change and its percentage.
    widths: [usize; 4],
}

const HEADINGS: [&str; 4] = ["Old", "New", "Change", "of total"];

impl<'a> Screen<'a> {
    pub fn new(
        diff: &'a Diff,
        verdict: &'a Verdict,
        top: Option<usize>,
        terminal: Terminal,
    ) -> Self {
        let blamed = match verdict {
            Verdict::Changed(finding) => Some(finding.subject),
            Verdict::NotChanged { .. } | Verdict::CannotTell(_) => None,
        };
        // The row that the verdict names is always shown.
        let cut = |mut rows: Vec<Subject>, most: usize| {
            let size = |row: &Subject| Reverse(diff.estimate(*row).change().abs());
            rows.sort_by_key(|row| (Some(*row) != blamed, size(row)));
            let rest = rows.split_off(top.unwrap_or(most).min(rows.len()));
            rows.sort_by_key(size);
            (rows, rest)
        };
        let changed = diff.functions.iter().filter(|function| function.own.is_significant());
        let (by_self, cut_off) = cut(changed.map(|it| Subject::OwnCode(it.id)).collect(), ROWS);
        let callers = diff.functions.iter().filter(|function| function.change_in_callees.is_some());
        let (by_total, _) =
            cut(callers.map(|it| Subject::WithCallees(it.id)).collect(), ROWS_OF_TOTALS);

        let mut screen = Self {
            diff,
            verdict,
            terminal,
            by_self,
            by_total,
            cut_off,
            widths: HEADINGS.map(str::len),
        };
        let rows = screen.by_self.iter().chain(&screen.by_total);
        for cells in rows.map(|&row| screen.cells(row)).collect::<Vec<_>>() {
            for (width, cell) in screen.widths.iter_mut().zip(cells) {
                *width = cell.width().max(*width);
            }
        }
        screen
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let page = &mut Page { terminal: self.terminal, out };
        self.write_totals(page)?;
        self.write_table(page, &self.by_self, "Functions by self")?;
        self.write_table(page, &self.by_total, "Totals, with their callees")?;
        writeln!(page.out)?;
        self.write_other_functions(page)?;
        self.write_verdict(page)
    }

    /// `checksum grew by 16.5% of OLD's total`, with the name and the figure that its row has.
    pub fn describe(&self, subject: Subject) -> String {
        let change = self.diff.estimate(subject).change();
        let verb = if change < 0 { "shrank" } else { "grew" };
        let amount = match self.percent_of_old(change.abs() as f64) {
            Some(percent) => format!("by {percent:.1}%"),
            None => "from nothing".into(),
        };
        let Some(function) = self.function(subject) else {
            return format!("the total {verb} {amount}");
        };
        let whole = if self.diff.total.means().old > 0.0 { " of OLD's total" } else { "" };
        let mut text = format!("{} {verb} {amount}{whole}", self.row_name(function));
        if let (Subject::OwnCode(_), Some(moved)) = (subject, &function.moved)
            && let Some(net) = self.percent_of_old(moved.together.change().abs() as f64)
        {
            text += &format!(" ({net:.1}% without the work that only moved)");
        }
        // Nobody will change `malloc`, but they can change what calls it.
        if !function.role.is_users
            && let Some((caller, _)) = self.diff.main_caller(subject)
        {
            text += &format!(" through {}", self.short_name(caller));
        }
        text
    }

    fn write_totals(&self, page: &mut Page<impl Write>) -> io::Result<()> {
        let diff = self.diff;
        for (title, side) in [("OLD", Side::Old), ("NEW", Side::New)] {
            let (first, run_count) = (&diff.first[side], diff.runs.sides[side].len());
            let what = if run_count == 1 {
                first.measure.describe(&first.recording)
            } else {
                let samples = diff.runs.mean(|run| run.samples)[side].round() as u64;
                let event = first.measure.main_event(&first.recording).map_or("", |it| it.title());
                format!(
                    "{run_count} runs of about {}",
                    first.measure.describe_count(samples, event)
                )
            };
            let length = match diff.runs.mean(|run| run.duration_ns)[side] as u64 {
                0 => String::new(),
                nanoseconds => format!(" in {}", duration(nanoseconds)),
            };
            // If the line is too long, it is the path that is shortened.
            let room =
                self.terminal.width.saturating_sub(format!("{title} : {what}{length}").width());
            let files = shorten(&diff.files(side), room.max(LEAST_PATH_WIDTH));
            page.line(&format!("{title} {files}: {what}{length}"))?;
        }
        if diff.scale() != 1.0 {
            page.line(&format!("OLD is scaled by {:.3}, to NEW's total", diff.scale()))?;
        }
        let [old, new, change, percent] = self.cells(Subject::Everything);
        let mut line = format!("Total: {old} to {new}, {change}");
        if diff.total.means().old > 0.0 {
            line += &format!(" ({percent})");
        }
        if !diff.total.is_significant() {
            line += ", within the noise";
        }
        page.styled(Style::Heading, &line.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    fn write_table(
        &self,
        page: &mut Page<impl Write>,
        rows: &[Subject],
        title: &str,
    ) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        page.columns(&self.figures(HEADINGS), title)?;
        let size = |row: &Subject| self.diff.estimate(*row).change().abs() as f64;
        let full_bar = self.by_self.iter().chain(&self.by_total).map(size).fold(1.0, f64::max);
        for (rank, row) in rows.iter().enumerate() {
            let Some(function) = self.function(*row) else { continue };
            let figures = self.figures(self.cells(*row));
            let (name, remark) = (self.row_name(function), self.remark(function));
            page.row(&figures, size(row) / full_bar, &name, remark)?;
            if let Some(note) = self.note(*row, rank) {
                page.note(&figures, &note)?;
            }
        }
        Ok(())
    }

    /// The line under a row, which says where its change came from.
    fn note(&self, row: Subject, rank: usize) -> Option<String> {
        let function = self.function(row)?;
        if let (Subject::OwnCode(_), Some(moved)) = (row, &function.moved) {
            let direction = if function.own.change() > 0 { "from" } else { "to" };
            let (partner, net) =
                (self.short_name(moved.partner), self.signed(moved.together.change()));
            return Some(format!("likely moved {direction} {partner}; together {net}"));
        }
        // A function of the user's that is listed with its callees is itself the answer.
        let needs_caller = matches!(row, Subject::OwnCode(_)) || !function.role.is_users;
        if rank >= ROWS_WITH_CALLER || !needs_caller {
            return None;
        }
        let (caller, means) = self.diff.main_caller(row)?;
        let change = means.new.round() as i128 - means.old.round() as i128;
        Some(format!("{} through {}", self.signed(change), self.short_name(caller)))
    }

    fn write_other_functions(&self, page: &mut Page<impl Write>) -> io::Result<()> {
        if self.by_self.is_empty() && self.by_total.is_empty() && self.cut_off.is_empty() {
            return page.paragraph("No function changed by more than the noise.");
        }
        let cut_off = self.cut_off.iter().map(|&row| self.diff.estimate(row)).collect();
        let own_weights = self.diff.functions.iter().map(|function| &function.own);
        let unchanged: Vec<_> = own_weights
            .filter(|own| !own.is_significant() && own.means().midpoint() > 0.0)
            .collect();
        for (estimates, what) in
            [(cut_off, "more with a significant change"), (unchanged, "within the noise")]
        {
            if !estimates.is_empty() {
                let change: f64 = estimates.iter().map(|own| own.means().change()).sum();
                let count = plural(estimates.len() as u64, "function");
                page.line(&format!(
                    "{count} {what}, together {}",
                    self.signed(change.round() as i128)
                ))?;
            }
        }
        Ok(())
    }

    fn write_verdict(&self, page: &mut Page<impl Write>) -> io::Result<()> {
        page.paragraph(&match self.verdict {
            Verdict::Changed(finding) => format!("Changed: {}.", self.describe(finding.subject)),
            Verdict::NotChanged { limit } if self.diff.is_normalized => {
                format!(
                    "Not changed: no function's share moved by as much as {limit}% of the total."
                )
            }
            Verdict::NotChanged { limit } => format!(
                "Not changed: neither the total nor any function moved by as much as {limit}% of \
                 OLD's total."
            ),
            Verdict::CannotTell(uncertainty) => self.cannot_tell(uncertainty),
        })?;
        if self.diff.is_one_pair() {
            page.paragraph(&format!(
                "With one run a side, the machine's noise is taken to be {}%. Five or more runs \
                 measure it:",
                USUAL_NOISE * 100.0
            ))?;
            page.line("  perf-gecko diff old-*.data --vs new-*.data")?;
        }
        // A total that changed by less than half is more likely a slowdown than more work.
        let BySide { old, new } = self.diff.total.means();
        if self.diff.total.is_significant() && old.max(new) >= old.min(new) * 1.5 {
            page.paragraph(
                "If the runs did unlike amounts of work, --normalize compares the shares alone. \
                 That also hides a slowdown of everything.",
            )?;
        }
        Ok(())
    }

    fn cannot_tell(&self, uncertainty: &Uncertainty) -> String {
        let Uncertainty {
            limit,
            subject,
            detectable,
            runs_needed,
            runs_to_confirm,
            incomplete_side,
        } = *uncertainty;
        let what = match self.function(subject) {
            Some(function) => self.short_name(function.id),
            None => "the total".into(),
        };
        let doubt = format!("These runs cannot tell whether {what} changed by {limit}%");
        if let Some(side) = incomplete_side {
            return format!("{doubt}: {}", self.what_is_missing(side));
        }
        let size = match self.percent_of_old(detectable) {
            Some(percent) if subject == Subject::Everything => format!("{percent:.0}%"),
            Some(percent) => format!("{percent:.0}% of OLD's total"),
            None => self.amount(detectable.round() as u64),
        };
        let mut text = format!(
            "{doubt}. They could have shown a change of {size} or more. At this noise, about {} runs \
             a side would settle it",
            grouped(runs_needed)
        );
        if let Some(runs) = runs_to_confirm {
            let seen = self.signed(self.diff.estimate(subject).change());
            text += &format!(", and {} would show whether the {seen} is real", grouped(runs));
        }
        text + "."
    }

    fn what_is_missing(&self, side: Side) -> String {
        let runs = &self.diff.runs;
        if let Some(run) = runs.sides[side].iter().find(|run| !run.is_whole) {
            return format!("{} is cut short. Record it again.", printable(&run.file));
        }
        format!(
            "perf lost samples worth about {} in a run of {}. Record again, with a larger buffer \
             (`-m`) or a lower rate (`-F`).",
            self.amount(runs.missing()[side].round() as u64),
            if side == Side::Old { "OLD" } else { "NEW" },
        )
    }

    fn function(&self, subject: Subject) -> Option<&'a FunctionChange> {
        match subject {
            Subject::Everything => None,
            Subject::OwnCode(id) | Subject::WithCallees(id) => {
                Some(&self.diff.functions[id.index()])
            }
        }
    }

    fn short_name(&self, function: FunctionId) -> String {
        fit_name(self.diff.runs.stacks.name(function), NAME_WIDTH)
    }

    /// The name as its row has it. It leaves the remark the room that [`Page::row`] gives that.
    fn row_name(&self, function: &FunctionChange) -> String {
        let page = Page { terminal: self.terminal, out: io::sink() };
        let room = page.room_after(&self.figures(HEADINGS)).max(8);
        let remark = self.remark(function).width().min(room / 4);
        fit_name(self.diff.runs.stacks.name(function.id), room - remark - 2)
    }

    fn remark(&self, function: &FunctionChange) -> &'a str {
        let means = function.total.means();
        if means.old == 0.0 {
            "(new)"
        } else if means.new == 0.0 {
            "(gone)"
        } else {
            self.diff.runs.stacks.library(function.id)
        }
    }

    fn cells(&self, subject: Subject) -> [String; 4] {
        let estimate = self.diff.estimate(subject);
        let percent = self.percent_of_old(estimate.change() as f64);
        [
            self.mean_with_spread(estimate.weight.old),
            self.mean_with_spread(estimate.weight.new),
            self.signed(estimate.change()),
            percent.map_or("-".into(), |percent| format!("{percent:+.1}%")),
        ]
    }

    fn figures(&self, cells: [impl AsRef<str>; 4]) -> String {
        let aligned = cells.iter().zip(self.widths);
        aligned
            .map(|(cell, width)| format!(" {:>width$}", cell.as_ref()))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// `1.2 s ±4%`, where the percentage is the standard deviation between runs.
    fn mean_with_spread(&self, weight: Moments) -> String {
        let mean = self.amount(weight.rounded_mean());
        match weight.standard_deviation() {
            None => mean,
            Some(_) if weight.mean == 0.0 => format!("{mean} {:4}", ""),
            Some(deviation) => {
                format!("{mean} {:>4}", format!("±{:.0}%", deviation * 100.0 / weight.mean))
            }
        }
    }

    fn amount(&self, weight: u64) -> String {
        self.diff.first.new.measure.unit.format(weight)
    }

    fn signed(&self, change: i128) -> String {
        let amount = self.amount(change.unsigned_abs().try_into().unwrap_or(u64::MAX));
        format!("{}{amount}", if change < 0 { '-' } else { '+' })
    }

    /// `None` if OLD has no weight at all.
    fn percent_of_old(&self, weight: f64) -> Option<f64> {
        let old = self.diff.total.means().old;
        if old > 0.0 { Some(weight * 100.0 / old) } else { None }
    }
}
