//! The tables of waits and of system calls.

use std::collections::BTreeMap;
use std::io::{self, Write};

use foldhash::HashMap;

use super::view::View;
use crate::analysis::measurement::heaviest_first;
use crate::model::{StackId, ThreadId};
use crate::output::terminal::page::{Page, Style, Terminal, share};
use crate::output::terminal::stack_lines::short_stack;
use crate::store::WaitSum;
use crate::text::duration;

const COLUMNS: &str = "      Time   Count  Longest";

/// Follows the label of waits that were mostly uninterruptible, as those for a disk are.
const STUCK: &str = " (D)";

/// Where threads were blocked. All waits whose shortened stacks read alike are one row.
pub struct BlockedRows {
    /// The heaviest first, but those of threads that only sleep after all others.
    pub rows: Vec<BlockedRow>,
    /// The blocked time of the threads that did the work.
    total: u64,
}

#[derive(Default)]
pub struct BlockedRow {
    pub label: String,
    pub sum: WaitSum,
    only_sleeps: bool,
    /// The thread that had the longest of the waits.
    thread: ThreadId,
    /// How many of the waits each waker ended, by its name.
    wakers: BTreeMap<String, u64>,
}

impl BlockedRows {
    /// The threads that only sleep get rows only under `--top`.
    pub fn new(view: View<'_>, terminal: Terminal) -> Self {
        let stacks = &view.measurement.recording.stacks;
        let width = terminal.width.saturating_sub(COLUMNS.len() + 2 + STUCK.len());
        let mut labels = HashMap::<StackId, String>::default();
        let mut label = |stack| {
            labels.entry(stack).or_insert_with(|| short_stack(stacks, stack, width)).clone()
        };
        let Some(states) = &view.summary.states else { return Self { rows: Vec::new(), total: 0 } };

        let mut rows = BTreeMap::<(String, bool), BlockedRow>::new();
        for &(thread, stack, sum) in &states.blocked {
            let only_sleeps = states.threads.binary_search(&thread).is_err();
            if !only_sleeps || view.top.is_some() {
                let row = rows.entry((label(stack), only_sleeps)).or_default();
                if sum.longest > row.sum.longest {
                    row.thread = thread;
                }
                row.sum.add(sum);
            }
        }
        for waits in view.summary.waits.iter().filter(|waits| !waits.wakers.is_empty()) {
            let Some(row) = rows.get_mut(&(label(waits.stack_id), false)) else { continue };
            for waker in &waits.wakers {
                *row.wakers.entry(waker.name.clone()).or_default() += waker.count;
            }
        }
        let rows = rows.into_iter().map(|((label, only_sleeps), row)| {
            let stuck = if row.sum.stuck > row.sum.blocked / 2 { STUCK } else { "" };
            let whose = if only_sleeps { "[asleep] " } else { "" };
            BlockedRow { label: format!("{whose}{label}{stuck}"), only_sleeps, ..row }
        });
        let rows = heaviest_first(rows, |row| ((!row.only_sleeps).into(), row.sum.blocked));
        Self { rows, total: states.blocked_ns }
    }

    pub fn write(
        &self,
        view: View<'_>,
        rows: usize,
        page: &mut Page<impl Write>,
    ) -> io::Result<()> {
        let all_time = view.summary.states.as_ref().map_or(0, |states| states.total());
        let is_notable = |row: &&BlockedRow| view.is_notable(share(row.sum.blocked, all_time));
        let shown: Vec<_> = self.rows.iter().filter(is_notable).take(rows).collect();
        // The first lines of the report have told of the heaviest row.
        if shown.len() <= usize::from(view.top.is_none()) {
            return Ok(());
        }
        page.heading(&format!("{COLUMNS}  Waits by stack, {} blocked", duration(self.total)))?;
        for row in shown {
            let WaitSum { count, blocked, longest, is_estimate, .. } = row.sum;
            let time = format!("{}{}", if is_estimate { "~" } else { "" }, duration(blocked));
            page.line(&format!("{time:>10} {count:>7} {:>8}  {}", duration(longest), row.label))?;
            if let Some(wakers) = row.other_wakers(view) {
                page.styled(Style::Faint, &format!("{:1$}    {wakers}", "", COLUMNS.len()))?;
            }
        }
        Ok(())
    }
}

impl BlockedRow {
    /// `woken by reader ×12`, if most of the waits were ended by a thread of another name. That an
    /// interrupt or a thread of the same pool did it tells nothing.
    fn other_wakers(&self, view: View<'_>) -> Option<String> {
        let own_name = view.measurement.recording.threads.get(self.thread).name();
        let wakers = heaviest_first(&self.wakers, |&(_, &count)| (count, 0));
        let &(name, &count) = wakers.first()?;
        let named: Vec<_> = wakers.iter().take(2).map(|(name, n)| format!("{name} ×{n}")).collect();
        (count > self.sum.count / 2 && *name != own_name && name != "[interrupt]")
            .then(|| format!("woken by {}", named.join(", ")))
    }
}

pub fn write_syscalls(view: View<'_>, rows: usize, page: &mut Page<impl Write>) -> io::Result<()> {
    let calls = &view.summary.syscalls;
    let all = calls.iter().map(|call| call.total_ns as f64).sum::<f64>().max(1.0);
    if !calls.is_empty() {
        page.columns("      Time    Count", "System calls")?;
    }
    let shown = rows.min(calls.len());
    for call in &calls[..shown] {
        let figures = format!("{:>10} {:>8}", duration(call.total_ns), call.count);
        let longest = format!("max {}", duration(call.longest_ns));
        page.row(&figures, call.total_ns as f64 / all, &call.name, &longest)?;
    }
    // A call that is made very often is worth knowing even if it takes little time.
    match heaviest_first(calls.iter().enumerate(), |(_, call)| (call.count, 0)).first() {
        Some(&(rank, call)) if rank >= shown => {
            page.line(&format!("  The most frequent is {}: {} calls", call.name, call.count))
        }
        _ => Ok(()),
    }
}
