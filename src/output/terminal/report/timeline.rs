//! A row of bars over the recording, with its stalls and spikes.

use std::io::{self, Write};

use super::stalls;
use super::view::View;
use crate::analysis::summary::{Spike, Summary, TimeSlice};
use crate::output::terminal::page::{Page, share};
use crate::output::terminal::width::{Style, fit_name};
use crate::text::duration;

/// With fewer samples than this in each, the bars would show only noise.
const SAMPLES_PER_BAR: u64 = 4;

/// With fewer bars than this, the timeline is shown only for the sake of a spike.
const FEWEST_BARS: usize = 5;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    let has_findings = !summary.stalls.is_empty() || !summary.never_ran.is_empty();
    let most_bars =
        page.terminal.width.saturating_sub(2).min((summary.samples / SAMPLES_PER_BAR) as usize);
    let has_bars = !summary.timeline.is_empty() && summary.duration_ns > 0;
    if has_bars && (most_bars >= FEWEST_BARS || !summary.spikes.is_empty()) {
        write_bars(view, most_bars.max(FEWEST_BARS), page)?;
    } else if has_findings {
        page.line("")?;
    }
    stalls::write(view, page)?;
    for spike in &summary.spikes {
        for line in page.wrap(" ", &describe(spike), "") {
            page.line(&line)?;
        }
    }
    stalls::write_never_ran(view, page)
}

fn write_bars(view: View<'_>, most_bars: usize, page: &mut Page<impl Write>) -> io::Result<()> {
    let slices = &view.summary.timeline;
    let slices_per_bar = slices.len().div_ceil(most_bars);
    let bars: Vec<_> = slices.chunks(slices_per_bar).map(join).collect();
    let (first, last) = (&slices[0], &slices[slices.len() - 1]);
    let highest = bars.iter().map(|bar| bar.weight).max().unwrap_or(0);
    page.heading(&format!(
        "Timeline: {}, {} to a bar, the highest {}",
        span(first.start_ns, last.end_ns),
        duration((last.end_ns - last.start_ns).saturating_mul(slices_per_bar as u64)),
        view.amount(highest)
    ))?;
    let heights = bars.iter().map(|bar| BARS[(share(bar.weight, highest) * 8.0).ceil() as usize]);
    page.styled(Style::Bar, format!("  {}", heights.collect::<String>()).trim_end())?;
    let marks: String = bars.iter().map(|bar| mark(view.summary, bar)).collect();
    match marks.trim_end() {
        "" => Ok(()),
        marks => page.line(&format!("  {marks}")),
    }
}

/// Several slices as one. There is at least one.
fn join(slices: &[TimeSlice]) -> TimeSlice {
    TimeSlice {
        start_ns: slices[0].start_ns,
        end_ns: slices[slices.len() - 1].end_ns,
        weight: slices.iter().map(|slice| slice.weight).fold(0, u64::saturating_add),
    }
}

/// The character under a bar.
fn mark(summary: &Summary<'_>, bar: &TimeSlice) -> char {
    let overlaps = |start: u64, end: u64| start < bar.end_ns && bar.start_ns < end;
    if summary.stalls.iter().any(|stall| overlaps(stall.start_ns, stall.end_ns)) {
        '!'
    } else if summary.spikes.iter().any(|spike| overlaps(spike.start_ns, spike.end_ns)) {
        '^'
    } else {
        ' '
    }
}

/// `0.86 to 1.25 s`, with as many digits as tell the two apart.
pub fn span(start: u64, end: u64) -> String {
    let digits = (10 - (end - start).max(1).ilog10().min(8)) as usize;
    format!("{:.digits$} to {:.digits$} s", start as f64 / 1e9, end as f64 / 1e9)
}

/// A sentence about a spike, in phrases that are not to be broken across lines.
fn describe(spike: &Spike<'_>) -> Vec<String> {
    let name = |name| fit_name(name, 40);
    let level = match spike.times_usual {
        Some(times @ 10.0..) => format!("{times:.0} times the usual"),
        Some(times @ 1.25..) => format!("{times:.1} times the usual"),
        Some(_) => "taken over".into(),
        None => "nearly all there is".into(),
    };
    let span = span(spike.start_ns, spike.end_ns);
    let function = spike.function;
    let mut phrases = vec![format!("Spike from {span}, {level}:"), name(function)];
    if let Some(caller) = spike.caller {
        phrases.push(format!("called from {}", name(caller)));
    }
    if let Some(leaf) = Some(spike.leaf).filter(|&leaf| leaf != function) {
        phrases.push(format!("(most of all in {})", name(leaf)));
    }
    phrases.push(format!(" --time {}", spike.time));
    phrases
}
