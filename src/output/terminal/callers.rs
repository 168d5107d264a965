//! The table that `callers` prints.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::width::{Style, Terminal, fit_name, pad};
use crate::analysis::callers::CallerRow;
use crate::analysis::sort::heaviest_first;
use crate::measure::Unit;
use crate::text::printable;

pub fn write_table(
    rows: &[CallerRow<'_>],
    unit: Unit,
    terminal: Terminal,
    mut out: impl Write,
) -> io::Result<()> {
    let has_descriptions = rows.iter().any(|row| !row.description.is_empty());
    let names = rows.first().into_iter().flat_map(|row| &row.fields).map(|(name, _)| *name);
    let has_recordings = rows.iter().any(|row| row.recording.is_some());
    let titles = has_recordings
        .then_some("Recording")
        .into_iter()
        .chain(names)
        .chain(["Caller"])
        .chain(has_descriptions.then_some("Description"));
    let has_weights = rows.iter().any(|row| row.weight != row.samples);
    let figures = |weight: &str, samples: &str| {
        if has_weights { format!("{weight}  {samples:>7}") } else { samples.into() }
    };
    let mut table = vec![(figures("Weight", "Samples"), titles.map(printable).collect::<Vec<_>>())];
    table.extend(rows.iter().map(|row| {
        let values =
            row.fields.iter().map(|(_, value)| value.map_or("-".into(), |value| value.to_string()));
        let texts = [row.caller].into_iter().chain(has_descriptions.then_some(row.description));
        let cells = row
            .recording
            .map(String::from)
            .into_iter()
            .chain(values)
            .chain(texts.map(String::from));
        (
            figures(&unit.format(row.weight), &row.samples.to_string()),
            cells.map(printable).collect(),
        )
    }));
    let count_width = table.iter().map(|(count, _)| count.width()).max().unwrap_or(0);
    let widest =
        |column: usize| table.iter().map(|(_, cells)| cells[column].width()).max().unwrap_or(0);
    let widths = share_out(
        (0..table[0].1.len()).map(widest).collect(),
        terminal.width.saturating_sub(count_width),
    );
    for (number, (count, cells)) in table.iter().enumerate() {
        let cells = cells
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("  {}", pad(&fit_name(cell, width), width)));
        let line = format!("{count:>count_width$}{}", cells.collect::<String>().trim_end());
        writeln!(
            out,
            "{}",
            if number == 0 { terminal.paint(Style::Heading, &line) } else { line }
        )?;
    }
    Ok(())
}

/// Narrows the widest columns until all fit in `room`, each after two spaces.
fn share_out(mut widths: Vec<usize>, mut room: usize) -> Vec<usize> {
    let mut widest_first = heaviest_first(&mut widths, |width| (**width as u64, 0));
    while let Some(width) = widest_first.pop() {
        let fair_share = room / (widest_first.len() + 1);
        *width = fair_share.saturating_sub(2).max(4).min(*width);
        room = room.saturating_sub(*width + 2);
    }
    widths
}
