//! The tables of waits and of system calls.

use std::collections::BTreeSet;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::Waits;
use crate::output::terminal::page::Page;
use crate::output::terminal::width::fit_name;
use crate::text::duration;

const COLUMNS: &str = "      Time    Count";

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let all = &view.summary.waits;
    let time = all.iter().map(|waits| waits.total_ns as f64).sum::<f64>();
    let shown = &all[..view
        .rows(if view.measurement.measure.weight.includes_waits() { 5 } else { 3 })
        .min(all.len())];
    if !shown.is_empty() {
        page.columns(COLUMNS, &format!("Waits by stack, {} in all", duration(time as u64)))?;
    }
    for waits in shown {
        let length =
            format!("{}{}", if waits.estimated > 0 { "~" } else { "" }, duration(waits.total_ns));
        let figures = format!("{length:>10} {:>8}", waits.count);
        let stack = short_stack(waits, shown, page.room_after(&figures));
        page.row(&figures, waits.total_ns as f64 / time.max(1.0), &stack, "")?;
        let mut details = format!(
            "{} ({}), max {}",
            waits.state.meaning(),
            waits.state.as_str(),
            duration(waits.longest_ns)
        );
        for (waker, lead) in waits.wakers.iter().zip([", woken by", ","]) {
            details += &format!("{lead} {} ×{}", waker.name, waker.count);
        }
        page.note(&figures, &details)?;
    }
    Ok(())
}

/// The places in its stack that tell most about a wait: the program's last steps, and the kernel
/// function that chose to sleep. The least telling come first.
fn last_steps(waits: &Waits<'_>) -> Vec<usize> {
    let user = waits.stack.len() - waits.kernel_frames;
    let is_scheduler = |name: &&&str| name.contains("schedule") || name.starts_with("perf_trace_");
    let before_scheduler =
        waits.stack[user..].iter().take_while(|name| !is_scheduler(name)).count();
    let sleeper = (waits.kernel_frames > 0).then(
        || if before_scheduler > 0 { user + before_scheduler } else { waits.stack.len() } - 1,
    );
    (user.saturating_sub(3)..user).chain(sleeper).collect()
}

/// The place in `ours` that best tells it from `theirs`: the innermost function that only it has,
/// or else the first difference from the leaf.
fn difference(ours: &[&str], theirs: &[&str]) -> Option<usize> {
    let theirs_has: foldhash::HashSet<_> = theirs.iter().collect();
    let shared = ours.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count();
    let own = ours.iter().rposition(|name| !theirs_has.contains(name));
    // A label such as `[libc.so.6]` tells little, so the function above it is shown.
    let named =
        |at: usize| ours[..=at].iter().rposition(|name| !name.starts_with('[')).unwrap_or(at);
    own.or(ours.len().checked_sub(shared + 1)).map(named)
}

fn short_stack(waits: &Waits<'_>, shown: &[Waits<'_>], width: usize) -> String {
    let names = |waits: &Waits<'_>| {
        last_steps(waits).into_iter().map(|at| waits.stack[at].to_owned()).collect::<Vec<_>>()
    };
    let (steps, own_names) = (last_steps(waits), names(waits));
    let spell = |places: &BTreeSet<usize>| {
        let user = waits.stack.len() - waits.kernel_frames;
        let gaps = places
            .iter()
            .zip(places.iter().skip(1))
            .map(|(&a, &b)| if b > a + 1 && b < user { " > … > " } else { " > " });
        let parts = places
            .iter()
            .zip(gaps.chain([""]))
            .map(|(&at, gap)| fit_name(waits.stack[at], 40) + gap);
        parts.collect::<String>()
    };
    // Steps are left out until it fits. Rows that then end alike get the frames in which they differ.
    let spellings = (0..steps.len()).map(|dropped| {
        let lookalikes = shown.iter().filter(|other| names(other).ends_with(&own_names[dropped..]));
        let differences = lookalikes.filter_map(|other| difference(&waits.stack, &other.stack));
        spell(&steps[dropped..].iter().copied().chain(differences).collect())
    });
    spellings.min_by_key(|text| text.width().saturating_sub(width)).unwrap_or_default()
}

pub fn write_syscalls(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let (calls, top) = (&view.summary.syscalls, view.rows(3));
    let all = calls.iter().map(|call| call.total_ns as f64).sum::<f64>().max(1.0);
    if !calls.is_empty() {
        page.columns(COLUMNS, "System calls")?;
    }
    // The slowest, and then those of the most frequent that are not among them.
    let frequent = heaviest_first(calls.iter().enumerate(), |(_, call)| (call.count, 0));
    let frequent = frequent.into_iter().take(top.div_ceil(2)).filter(|&(rank, _)| rank >= top);
    calls.iter().take(top).chain(frequent.map(|(_, call)| call)).try_for_each(|call| {
        let figures = format!("{:>10} {:>8}", duration(call.total_ns), call.count);
        page.row(
            &figures,
            call.total_ns as f64 / all,
            &call.name,
            &format!("max {}", duration(call.longest_ns)),
        )
    })
}
