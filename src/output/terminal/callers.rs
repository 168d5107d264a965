//! The table that `callers` prints.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::page::{Style, Terminal, fit_name, pad};
use crate::analysis::callers::CallerRow;
use crate::analysis::measurement::heaviest_first;
use crate::measure::Unit;
use crate::text::printable;

pub fn write_table(
    rows: &[CallerRow<'_>],
    unit: Unit,
    terminal: Terminal,
    mut out: impl Write,
) -> io::Result<()> {
    let has_descriptions = rows.iter().any(|row| !row.description.is_empty());
    let has_weights = rows.iter().any(|row| row.weight != row.samples);
    let figures = |weight: &str, samples: &str| {
        if has_weights { format!("{weight}  {samples:>7}") } else { samples.into() }
    };

    let mut titles = Vec::new();
    if rows.iter().any(|row| row.recording.is_some()) {
        titles.push("Recording");
    }
    titles.extend(rows.iter().take(1).flat_map(|row| &row.fields).map(|(name, _)| *name));
    titles.push("Caller");
    if has_descriptions {
        titles.push("Description");
    }

    // Each line is its figures, which are aligned right, and its other cells.
    let titles: Vec<_> = titles.into_iter().map(printable).collect();
    let mut table = vec![(figures("Weight", "Samples"), titles)];
    for row in rows {
        let mut cells: Vec<_> = row.recording.into_iter().map(printable).collect();
        for (_, value) in &row.fields {
            cells.push(value.map_or("-".into(), |value| printable(value.to_string())));
        }
        cells.push(printable(row.caller));
        if has_descriptions {
            cells.push(printable(row.description));
        }
        table.push((figures(&unit.format(row.weight), &row.samples.to_string()), cells));
    }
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
