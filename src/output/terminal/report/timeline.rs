//! A row of bars over the recording, and what stands out in it.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::summary::Standout;
use crate::analysis::tree::Amount;
use crate::output::terminal::page::{Page, share};
use crate::output::terminal::width::{Style, fit_name};
use crate::text::duration;

/// With fewer samples than this in each, the bars would show only noise.
const SAMPLES_PER_BAR: u64 = 4;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    let most_bars =
        page.terminal.width.saturating_sub(2).min((summary.samples / SAMPLES_PER_BAR) as usize);
    let (Some(first), Some(last)) = (summary.timeline.first(), summary.timeline.last()) else {
        return Ok(());
    };
    if (most_bars < 5 && summary.standouts.is_empty()) || summary.duration_ns == 0 {
        return Ok(());
    }
    let bars: Vec<_> =
        summary.timeline.chunks(summary.timeline.len().div_ceil(most_bars.max(5))).collect();
    let weights: Vec<_> =
        bars.iter().map(|bar| bar.iter().map(|slice| slice.weight).fold(0, u64::plus)).collect();
    let highest = weights.iter().copied().max().unwrap_or(0);
    let width = duration((first.end_ns - first.start_ns).saturating_mul(bars[0].len() as u64));
    let span = span(first.start_ns, last.end_ns);
    page.heading(&format!(
        "Timeline: {span}, {width} to a bar, the highest {}",
        view.amount(highest)
    ))?;
    let heights =
        weights.iter().map(|&weight| BARS[(share(weight, highest) * 8.0).ceil() as usize]);
    page.styled(Style::Bar, format!("  {}", heights.collect::<String>()).trim_end())?;
    if summary.standouts.is_empty() {
        return Ok(());
    }
    let marks = bars.iter().map(|bar| {
        let (start, end) = (bar[0].start_ns, bar[bar.len() - 1].end_ns);
        if summary.standouts.iter().any(|it| it.start_ns < end && start < it.end_ns) {
            '^'
        } else {
            ' '
        }
    });
    page.line(format!("  {}", marks.collect::<String>()).trim_end())?;
    summary.standouts.iter().try_for_each(|standout| {
        let lines = page.wrap(" ", &describe(standout), "");
        lines.iter().try_for_each(|line| page.line(line))
    })
}

/// `0.86 to 1.25 s`, with as many digits as tell the two apart.
fn span(start: u64, end: u64) -> String {
    let digits = (10 - (end - start).max(1).ilog10().min(8)) as usize;
    format!("{:.digits$} to {:.digits$} s", start as f64 / 1e9, end as f64 / 1e9)
}

/// Phrases that are not to be broken.
fn describe(standout: &Standout<'_>) -> Vec<String> {
    let name = |name| fit_name(name, 40);
    let level = match standout.times_usual {
        Some(times) if times >= 1.25 => format!(", {times:.1} times the usual:"),
        Some(_) => ", taken over by".into(),
        None => ", all there is:".into(),
    };
    let phrases = [
        Some(span(standout.start_ns, standout.end_ns) + &level),
        standout.function.map(name),
        standout.caller.map(|caller| format!("called from {}", name(caller))),
        standout
            .leaf
            .filter(|&leaf| Some(leaf) != standout.function)
            .map(|leaf| format!("(most of all in {})", name(leaf))),
        Some(format!(" --time {}", standout.time)),
    ];
    phrases.into_iter().flatten().collect()
}
