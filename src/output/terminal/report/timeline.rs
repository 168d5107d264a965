//! A row of bars over the recording, with its stalls, long turns and spikes.

use std::io::{self, Write};

use super::stalls::{self, Finding, findings, seconds};
use super::view::View;
use crate::analysis::summary::TimeSlice;
use crate::model::Span;
use crate::output::terminal::page::{Page, Style, share};
use crate::text::duration;

/// With fewer samples than this in each, the bars would show only noise.
const SAMPLES_PER_BAR: u64 = 4;

/// With fewer bars than this, the timeline is shown only for the sake of a spike.
const FEWEST_BARS: usize = 5;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    let findings = findings(summary);
    let most_bars =
        page.terminal.width.saturating_sub(2).min((summary.samples / SAMPLES_PER_BAR) as usize);
    let has_bars = !summary.timeline.is_empty() && summary.duration_ns > 0;
    if has_bars && (most_bars >= FEWEST_BARS || !summary.spikes.is_empty()) {
        write_bars(view, most_bars.max(FEWEST_BARS), &findings, page)?;
    } else if !findings.is_empty() {
        page.line("")?;
    }
    stalls::write(view, &findings, page)
}

fn write_bars(
    view: View<'_>,
    most_bars: usize,
    findings: &[Finding<'_>],
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let slices = &view.summary.timeline;
    let slices_per_bar = slices.len().div_ceil(most_bars);
    let bars: Vec<_> = slices.chunks(slices_per_bar).map(join).collect();
    let (first, last) = (&slices[0], &slices[slices.len() - 1]);
    let highest = bars.iter().map(|bar| bar.weight).max().unwrap_or(0);
    page.heading(&format!(
        "Timeline: {}, {} to a bar, the highest {}",
        seconds(Span { start: first.start_ns, end: last.end_ns }),
        duration((last.end_ns - last.start_ns).saturating_mul(slices_per_bar as u64)),
        view.amount(highest)
    ))?;
    let heights = bars.iter().map(|bar| BARS[(share(bar.weight, highest) * 8.0).ceil() as usize]);
    page.styled(Style::Bar, format!("  {}", heights.collect::<String>()).trim_end())?;
    let mark = |bar: &TimeSlice| {
        let span = Span { start: bar.start_ns, end: bar.end_ns };
        findings.iter().find_map(|finding| finding.mark(span)).unwrap_or(' ')
    };
    let marks: String = bars.iter().map(mark).collect();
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
