//! The tables of waits and of system calls.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::Waits;
use crate::model::StackId;
use crate::output::terminal::page::Page;
use crate::output::terminal::stack_lines::short_stack;
use crate::text::duration;

const COLUMNS: &str = "      Time    Count";

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let all = &view.summary.waits;
    let time = all.iter().map(|waits| waits.total_ns as f64).sum::<f64>();
    let rows = view.rows(if view.measurement.measure.weight.includes_waits() { 5 } else { 3 });
    let mut shown: Vec<_> = all.iter().take(rows).collect();
    // Waits without a stack are mostly those of threads that slept since before the recording.
    // They point to no code, so they come last.
    shown.sort_by_key(|waits| waits.stack_id == StackId::EMPTY);
    if !shown.is_empty() {
        page.columns(COLUMNS, &format!("Waits by stack, {} in all", duration(time as u64)))?;
    }
    let stacks = &view.measurement.recording.stacks;
    for waits in &shown {
        let length =
            format!("{}{}", if waits.estimated > 0 { "~" } else { "" }, duration(waits.total_ns));
        let figures = format!("{length:>10} {:>8}", waits.count);
        let label = short_stack(stacks, waits.stack_id, page.room_after(&figures));
        page.row(&figures, waits.total_ns as f64 / time.max(1.0), &label, "")?;
        page.note(&figures, &details(waits, &shown))?;
    }
    Ok(())
}

/// The state, the longest wait and the main wakers. The longest wait has its thread's name, unless
/// that is the same in all the rows that are `shown`.
fn details(waits: &Waits<'_>, shown: &[&Waits<'_>]) -> String {
    let (state, longest) = (waits.state, duration(waits.longest_ns));
    let mut details = format!("{} ({}), max {longest}", state.meaning(), state.as_str());
    if shown.iter().any(|other| other.longest_thread != waits.longest_thread) {
        details += &format!(" in {}", waits.longest_thread);
    }
    for (waker, lead) in waits.wakers.iter().zip([", woken by", ","]) {
        details += &format!("{lead} {} ×{}", waker.name, waker.count);
    }
    details
}

pub fn write_syscalls(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let calls = &view.summary.syscalls;
    let all = calls.iter().map(|call| call.total_ns as f64).sum::<f64>().max(1.0);
    if !calls.is_empty() {
        page.columns(COLUMNS, "System calls")?;
    }
    let shown = view.rows(5).min(calls.len());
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
