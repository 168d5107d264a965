//! `latency` as one screen of text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::page::{Page, Style, Terminal, fit_name, share};
use super::stack_lines::{short_stack, write_stack, write_waker};
use crate::analysis::latency::{Latency, LatencyGroup, LatencyKind, LongInterval};
use crate::analysis::measurement::heaviest_first;
use crate::model::Stacks;
use crate::store::Distribution;
use crate::text::duration;

/// What `latency` shows of its results.
#[derive(Clone, Copy)]
pub struct LatencyScreen<'a> {
    pub latency: &'a Latency<'a>,
    pub stacks: &'a Stacks,
    /// The length of each table.
    pub top: Option<usize>,
    pub has_histograms: bool,
}

const TABLES: [(LatencyKind, &str); 5] = [
    (LatencyKind::Wait, "Waits"),
    (LatencyKind::Runnable, "Waits for a CPU"),
    (LatencyKind::Turn, "Turns, from rest to rest"),
    (LatencyKind::Syscall, "System calls"),
    (LatencyKind::Probe, "Probed functions"),
];

impl LatencyScreen<'_> {
    pub fn write(self, terminal: Terminal, out: impl Write) -> io::Result<()> {
        let page = &mut Page { terminal, out };
        let mut is_first = true;
        for (kind, title) in TABLES {
            // The row of `[runnable]` has all the waits of preempted threads, whatever their stack.
            let of_kind = |group: &&LatencyGroup<'_>| group.kind == kind && !group.is_preempted;
            let groups: Vec<_> = self.latency.groups.iter().filter(of_kind).collect();
            if groups.is_empty() {
                continue;
            }
            if !std::mem::take(&mut is_first) {
                page.line("")?;
            }
            self.write_table(title, &groups, page)?;
            if self.has_histograms {
                write_histogram(&groups, page)?;
            }
        }
        self.write_longest(page)
    }

    /// Groups whose shortened stacks read alike are one row.
    fn write_table(
        self,
        title: &str,
        groups: &[&LatencyGroup<'_>],
        page: &mut Page<impl Write>,
    ) -> io::Result<()> {
        let has_errors = groups[0].errors.is_some();
        let titles =
            cells(["Count", "Total", "Median", "p99", "Longest"], has_errors.then_some("Errors"));
        page.styled(Style::Heading, &format!("{titles}  {title}"))?;
        let mut rows = BTreeMap::<_, Distribution>::new();
        for group in groups {
            let label = self.label(group, page.terminal.width.saturating_sub(titles.len() + 2));
            rows.entry((group.asleep, label)).or_default().merge(&group.distribution);
        }
        let rows = heaviest_first(rows, |((asleep, _), all)| ((!asleep).into(), all.total));
        let shown = self.top.unwrap_or(5).min(rows.len());
        for ((_, label), all) in &rows[..shown] {
            let (count, errors) = (all.count.to_string(), all.errors.to_string());
            let total = estimate(all.total, all.estimated > 0);
            let [median, p99, longest] =
                [all.percentile(50), all.percentile(99), all.longest].map(duration);
            let figures =
                cells([&count, &total, &median, &p99, &longest], has_errors.then_some(&errors));
            page.line(&format!("{figures}  {label}"))?;
        }
        if shown < rows.len() {
            let more = format!("{} more, which --top shows", rows.len() - shown);
            page.styled(Style::Faint, &format!("{:1$}  {more}", "", titles.len()))?;
        }
        Ok(())
    }

    fn label(self, group: &LatencyGroup<'_>, width: usize) -> String {
        let whose = if group.asleep { "[asleep] " } else { "" };
        let lead = match group.kind {
            _ if group.stack.is_none() => {
                return whose.to_owned() + &fit_name(&group.name, width.max(8));
            }
            LatencyKind::Turn => format!("{whose}{}, at rest in ", group.name),
            _ => whose.into(),
        };
        format!(
            "{lead}{}",
            short_stack(self.stacks, group.stack_id, width.saturating_sub(lead.len()))
        )
    }

    fn write_longest(self, page: &mut Page<impl Write>) -> io::Result<()> {
        let shown: Vec<_> = self.latency.longest.iter().take(self.top.unwrap_or(5)).collect();
        for run in shown.chunk_by(|one, next| one.routine == next.routine) {
            page.heading(if run[0].routine {
                "The longest that are routine for their thread"
            } else {
                "The longest, apart from routine ones"
            })?;
            for interval in run {
                self.write_interval(interval, page)?;
            }
        }
        Ok(())
    }

    fn write_interval(
        self,
        interval: &LongInterval<'_>,
        page: &mut Page<impl Write>,
    ) -> io::Result<()> {
        const INDENT: &str = "            ";
        let thread = match interval.tid {
            Some(tid) => format!("{} {tid}", interval.thread),
            None => interval.thread.clone(),
        };
        let action = match interval.kind {
            LatencyKind::Wait => "waited".into(),
            LatencyKind::Runnable => "waited for a CPU".into(),
            LatencyKind::Turn => "took a turn".into(),
            LatencyKind::Syscall | LatencyKind::Probe => format!("called {}", interval.name),
        };
        let phrases = [
            format!("at {:.3} s,", interval.start_ns as f64 / 1e9),
            thread,
            action,
            format!(" --time {}", interval.time),
        ];
        let length = format!("{:>10} ", estimate(interval.duration_ns, interval.estimated));
        for line in page.wrap(&length, &phrases, "") {
            page.line(&line)?;
        }
        write_stack(page, &format!("{INDENT}in"), self.stacks, interval.stack_id)?;
        match &interval.waker {
            Some(waker) => write_waker(page, INDENT, self.stacks, waker),
            None => Ok(()),
        }
    }
}

fn cells([count, total, median, p99, longest]: [&str; 5], errors: Option<&str>) -> String {
    let errors = errors.map(|errors| format!(" {errors:>7}")).unwrap_or_default();
    format!("{count:>8}{errors} {total:>9} {median:>9} {p99:>9} {longest:>9}")
}

/// A `~` marks a length whose end the text does not give.
fn estimate(length: u64, is_estimate: bool) -> String {
    format!("{}{}", if is_estimate { "~" } else { "" }, duration(length))
}

/// The lengths of all `groups` together, by powers of two.
fn write_histogram(groups: &[&LatencyGroup<'_>], page: &mut Page<impl Write>) -> io::Result<()> {
    let histograms = || groups.iter().map(|group| &group.distribution.histogram);
    let count_in = |exponent: u32| -> u64 { histograms().filter_map(|it| it.get(&exponent)).sum() };
    let exponents = || histograms().flat_map(|histogram| histogram.keys().copied());
    let (first, last) = (exponents().min().unwrap_or(0), exponents().max().unwrap_or(0));
    let highest = (first..=last).map(count_in).max().unwrap_or(0);
    page.heading(&format!("{:>8}  Histogram", "Count"))?;
    for index in first..=last {
        let (count, from) = (count_in(index), 1_u64 << index);
        let to = duration(from.saturating_mul(2));
        let figures = format!("{count:>8}  {:>8} to {to:<8}", duration(from));
        let room = page.terminal.width.saturating_sub(figures.chars().count() + 1).min(40);
        // Even a single one must show, since the rare long ones are what is looked for.
        let length = (share(count, highest) * room as f64).ceil() as usize;
        page.line(format!("{figures} {}", "█".repeat(length)).trim_end())?;
    }
    Ok(())
}
