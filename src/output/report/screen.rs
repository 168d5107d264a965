//! `report` as one screen of text.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::sort::heaviest_first;
use super::summary::{Function, Summary, Task, Waits};
use super::terminal::{Style, Terminal, bar, pad, shorten};
use crate::text::{duration, plural, some_of};

/// Without `--top`, so that the whole fits a screen.
const FUNCTIONS_SHOWN: usize = 8;
const CALLERS_SHOWN: usize = 5;
const OTHERS_SHOWN: usize = 3;

struct Screen<'a, W> {
    summary: &'a Summary<'a>,
    terminal: Terminal,
    out: W,
}

pub fn write_screen(
    summary: &Summary<'_>,
    top: Option<usize>,
    terminal: Terminal,
    out: impl Write,
) -> io::Result<()> {
    let (functions, others) = (top.unwrap_or(FUNCTIONS_SHOWN), top.unwrap_or(OTHERS_SHOWN));
    let mut screen = Screen { summary, terminal, out };
    screen.overview()?;
    screen.tasks("Processes", &summary.processes, others)?;
    screen.tasks("Threads", &summary.threads, others)?;

    let ranked: Vec<_> = summary.functions.iter().collect();
    let with_own_work = ranked.partition_point(|function| function.self_weight > 0);
    screen.functions("Functions by self", &ranked[..with_own_work.min(functions)], |function| {
        function.self_weight
    })?;
    // Without call chains, the second table would repeat the first.
    if ranked.iter().any(|function| function.total != function.self_weight) {
        let mut ranked = heaviest_first(ranked, |function| (function.total, 0));
        ranked.truncate(top.unwrap_or(CALLERS_SHOWN));
        screen.functions("Functions by total", &ranked, |function| function.total)?;
        screen.hottest_path()?;
    }
    screen.waits(others)?;
    screen.syscalls(others)
}

impl<W: Write> Screen<'_, W> {
    fn share(&self, weight: u64) -> f64 {
        weight as f64 / self.summary.weight.max(1) as f64
    }

    fn percent(&self, weight: u64) -> String {
        format!("{:.2}%", self.share(weight) * 100.0)
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", shorten(text, self.terminal.width))
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        writeln!(
            self.out,
            "\n{}",
            self.terminal.paint(Style::Heading, &shorten(text, self.terminal.width))
        )
    }

    /// Figures, a bar, a name and a remark. The remark and then the bar give way on narrow terminals.
    fn row(&mut self, figures: &str, share: f64, name: &str, remark: &str) -> io::Result<()> {
        let width = self.terminal.width;
        let Some(room) =
            width.checked_sub(figures.width() + self.bar_width() + 2).filter(|&room| room >= 8)
        else {
            return self.line(&format!("{figures} {name}"));
        };
        let remark = shorten(remark, room.saturating_sub(name.width() + 2).max(room / 4));
        let name = shorten(name, room - if remark.is_empty() { 0 } else { remark.width() + 2 });
        let bar = self.terminal.paint(Style::Bar, &bar(share, self.bar_width()));
        write!(self.out, "{figures} {bar} {name}")?;
        if !remark.is_empty() {
            write!(self.out, "  {}", self.terminal.paint(Style::Faint, &remark))?;
        }
        writeln!(self.out)
    }

    fn bar_width(&self) -> usize {
        if self.terminal.width < 70 { 4 } else { 8 }
    }

    /// A heading over the figures and the names of [`Self::row`].
    fn columns(&mut self, figures: &str, title: &str) -> io::Result<()> {
        self.heading(&format!("{figures} {} {title}", pad("", self.bar_width())))
    }

    fn overview(&mut self) -> io::Result<()> {
        let summary = self.summary;
        if let Some(command) = summary.command {
            self.line(&summary.host.map_or(command.into(), |host| format!("{host}: {command}")))?;
        }
        let (chosen, others): (Vec<_>, Vec<_>) =
            summary.events.iter().partition(|event| event.chosen);
        let mut first = plural(summary.samples, "sample");
        if !chosen.is_empty() {
            first += &format!(" of {}", some_of(chosen.iter().map(|event| event.name.into())));
        }
        if summary.duration_ns > 0 {
            first += &format!(" in {}", duration(summary.duration_ns));
        }
        if summary.lost_samples > 0 {
            first += &format!(", {} lost", summary.lost_samples);
        }
        writeln!(
            self.out,
            "{}",
            self.terminal.paint(Style::Heading, &shorten(&first, self.terminal.width))
        )?;
        if !others.is_empty() {
            let counts = others.iter().map(|event| format!("{} {}", event.samples, event.name));
            self.wrapped("Other events:", counts.collect(), ",", 3)?;
        }
        let visible =
            summary.categories.iter().filter(|share| self.share(share.weight) >= 0.000_05);
        let shares = visible.map(|share| format!("{} {}", share.name, self.percent(share.weight)));
        self.wrapped("Categories:", shares.collect(), ",", 3)
    }

    /// Fills at most `lines` lines with `items`; if they do not suffice, the middle is left out.
    fn wrapped(
        &mut self,
        title: &str,
        items: Vec<String>,
        separator: &str,
        lines: usize,
    ) -> io::Result<()> {
        let room = self.terminal.width.saturating_sub(separator.width() + 2);
        let mut filled = Vec::<String>::new();
        for item in items.iter().map(|item| shorten(item, room)) {
            match filled.last_mut() {
                Some(line)
                    if line.width() + separator.width() * 2 + 1 + item.width()
                        <= self.terminal.width =>
                {
                    *line += &format!("{separator} {item}");
                }
                Some(line) => {
                    *line += separator;
                    filled.push(format!("  {item}"));
                }
                None => filled.push(format!("{title} {item}")),
            }
        }
        if filled.len() > lines {
            filled.splice(1..filled.len() + 2 - lines, ["  …".into()]);
        }
        filled.iter().try_for_each(|line| self.line(line))
    }

    fn tasks(&mut self, title: &str, tasks: &[Task], top: usize) -> io::Result<()> {
        if !tasks.is_empty() {
            self.columns("  Share  Samples", &format!("{title} ({})", tasks.len()))?;
        }
        tasks.iter().take(top).try_for_each(|task| {
            let ids = task.tid.map_or(task.pid.to_string(), |tid| format!("{}/{tid}", task.pid));
            let figures = format!("{:>7} {:>8}", self.percent(task.weight), task.samples);
            self.row(&figures, self.share(task.weight), &task.name, &ids)
        })
    }

    fn functions(
        &mut self,
        title: &str,
        functions: &[&Function<'_>],
        weight: fn(&Function<'_>) -> u64,
    ) -> io::Result<()> {
        if !functions.is_empty() {
            self.columns("   Self    Total", title)?;
        }
        functions.iter().try_for_each(|function| {
            let figures = format!(
                "{:>7} {:>8}",
                self.percent(function.self_weight),
                self.percent(function.total)
            );
            self.row(&figures, self.share(weight(function)), function.name, function.library)
        })
    }

    fn hottest_path(&mut self) -> io::Result<()> {
        let path = &self.summary.hottest_path;
        let (Some(root), Some(leaf)) = (path.first(), path.last()) else { return Ok(()) };
        let (from, to) = (self.percent(root.total), self.percent(leaf.total));
        self.heading(&format!("Hottest path: {from} at the root, {to} at the end"))?;
        let steps =
            path.chunk_by(|a, b| a.name == b.name).map(|run| match shorten(run[0].name, 48) {
                name if run.len() == 1 => name,
                name => format!("{name} ×{}", run.len()),
            });
        self.wrapped(" ", steps.collect(), " >", 3)
    }

    fn waits(&mut self, top: usize) -> io::Result<()> {
        let waits = &self.summary.waits;
        let all = waits.iter().map(|waits| waits.total_ns as f64).sum::<f64>().max(1.0);
        if !waits.is_empty() {
            self.columns("     Time    Count", "Waits by stack")?;
        }
        waits.iter().take(top).try_for_each(|waits| {
            let time = format!(
                "{}{}",
                if waits.estimated > 0 { "~" } else { "" },
                duration(waits.total_ns)
            );
            let figures = format!("{time:>9} {:>8}", waits.count);
            let longest = format!("max {}", duration(waits.longest_ns));
            self.row(&figures, waits.total_ns as f64 / all, &short_wait_stack(waits), &longest)
        })
    }

    fn syscalls(&mut self, top: usize) -> io::Result<()> {
        let calls = &self.summary.syscalls;
        let all = calls.iter().map(|call| call.total_ns as f64).sum::<f64>().max(1.0);
        if !calls.is_empty() {
            self.columns("     Time    Count", "System calls")?;
        }
        // The slowest, and then those of the most frequent that are not among them.
        let frequent = heaviest_first(calls.iter().enumerate(), |(_, call)| (call.count, 0));
        let frequent = frequent.into_iter().take(top.div_ceil(2)).filter(|&(rank, _)| rank >= top);
        calls.iter().take(top).chain(frequent.map(|(_, call)| call)).try_for_each(|call| {
            let figures = format!("{:>9} {:>8}", duration(call.total_ns), call.count);
            let longest = format!("max {}", duration(call.longest_ns));
            self.row(&figures, call.total_ns as f64 / all, &call.name, &longest)
        })
    }
}

/// Every wait ends in the scheduler. What differs is the program's last steps, and the kernel
/// function that chose to sleep.
fn short_wait_stack(waits: &Waits<'_>) -> String {
    let (user, kernel) = waits.stack.split_at(waits.stack.len() - waits.kernel_frames);
    let is_scheduler = |name: &&&str| name.contains("schedule") || name.starts_with("perf_trace_");
    let sleeper = kernel.iter().take_while(|name| !is_scheduler(name)).last().or(kernel.last());
    let shown: Vec<_> =
        user[user.len().saturating_sub(3)..].iter().chain(sleeper).copied().collect();
    shown.join(" > ")
}
