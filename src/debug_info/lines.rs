//! The line table of one compilation unit, and the paths of its source files.

use std::num::NonZeroU64;

use super::elf::{Bytes, CodeRanges};
use super::ranges::RangeMap;

/// A place in the source, as DWARF gives it.
#[derive(Clone, Copy, Default)]
pub struct FileAndLine {
    /// An index into the unit's [`file_paths`].
    pub file: u32,
    /// Counted from 1. It is 0 for code that belongs to no line.
    pub line: u32,
}

/// The lines of one run of instructions, which is often one function.
pub struct Sequence {
    /// Each line holds from its address up to the next one's.
    rows: Vec<(u64, FileAndLine)>,
}

impl Sequence {
    /// The line of the instruction at `address`. Of several rows for one address, the last holds.
    pub fn line_at(&self, address: u64) -> Option<FileAndLine> {
        let after = self.rows.partition_point(|&(start, _)| start <= address);
        Some(self.rows.get(after.checked_sub(1)?)?.1)
    }

    /// The line on which the function that starts at `address` opens. The instruction there can
    /// already belong to a later line, or to an inlined function.
    pub fn first_line_from(&self, address: u64) -> Option<FileAndLine> {
        Some(self.rows.get(self.rows.partition_point(|&(start, _)| start < address))?.1)
    }
}

/// Runs the line program of `unit`.
pub fn read_sequences(
    unit: &gimli::Unit<Bytes>,
    code: &CodeRanges,
) -> gimli::Result<RangeMap<Sequence>> {
    let (mut sequences, mut rows) = (Vec::new(), Vec::new());
    let Some(program) = &unit.line_program else { return Ok(RangeMap::new(sequences)) };
    let mut program = program.clone().rows();
    while let Some((_, row)) = program.next_row()? {
        if !row.end_sequence() {
            let line = row.line().map_or(0, NonZeroU64::get) as u32;
            rows.push((row.address(), FileAndLine { file: row.file_index() as u32, line }));
        } else if let Some(&(start, _)) = rows.first() {
            if code.contains(start) {
                sequences.push((start..row.address(), Sequence { rows: rows.clone() }));
            }
            rows.clear();
        }
    }
    Ok(RangeMap::new(sequences))
}

/// The path of each source file of `unit`, by its index. A path is empty if it cannot be read.
pub fn file_paths(unit: gimli::UnitRef<'_, Bytes>) -> Vec<Vec<u8>> {
    let Some(program) = &unit.line_program else { return Vec::new() };
    // `perf inject -j` lists no files in the header, and defines them as the program runs.
    let mut rows = program.clone().rows();
    if program.header().file_names().is_empty() {
        while let Ok(Some(_)) = rows.next_row() {}
    }
    let header = rows.header();
    let path = |index: u64| {
        // Before DWARF 5, files count from 1, and 0 means no file.
        if index == 0 && header.version() < 5 {
            return None;
        }
        let file = header.file(index)?;
        let mut path = unit.comp_dir.as_deref().unwrap_or_default().to_vec();
        // Folder 0 is the one in which the compiler ran, which the path starts with already.
        if file.directory_index() != 0 {
            push(&mut path, &unit.attr_string(file.directory(header)?).ok()?);
        }
        push(&mut path, &unit.attr_string(file.path_name()).ok()?);
        Some(path)
    };
    (0..=header.file_names().len() as u64).map(|index| path(index).unwrap_or_default()).collect()
}

/// Appends `part` to `path`, or replaces `path` if `part` is absolute on Unix or on Windows.
fn push(path: &mut Vec<u8>, part: &[u8]) {
    if matches!(part, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]) {
        path.clear();
    } else if !path.is_empty() && !path.ends_with(b"/") {
        path.push(b'/');
    }
    path.extend_from_slice(part);
}
