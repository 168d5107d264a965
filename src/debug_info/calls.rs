//! The machine code of a function, and the calls that were inlined into it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DwTag, EntriesRaw, UnitOffset, UnitRef};

use super::elf::{Bytes, CodeRanges};
use super::problem::FileProblem;
use super::ranges::RangeMap;
use super::source_function::SourceFunction;

pub type Entry = gimli::DebuggingInformationEntry<Bytes>;

/// Compilers stop inlining long before this depth, so a file that goes deeper is damaged.
const DEEPEST_INLINING: usize = 1000;

/// A place in the source, as DWARF gives it.
#[derive(Clone, Copy, Default)]
pub struct FileAndLine {
    /// An index into the unit's paths of source files.
    pub file: u32,
    /// Counted from 1. It is 0 for code that belongs to no line.
    pub line: u32,
}

/// A function that has code of its own. DWARF calls this an out-of-line instance.
pub struct Instance {
    pub entry: UnitOffset,
    pub source_function: OnceLock<SourceFunction>,
    /// Each call is followed by those that were inlined into it.
    calls: OnceLock<Result<Vec<InlinedCall>, FileProblem>>,
}

pub struct InlinedCall {
    pub entry: UnitOffset,
    pub source_function: OnceLock<SourceFunction>,
    /// Where the caller makes the call.
    pub call_site: Option<FileAndLine>,
    ranges: Vec<Range<u64>>,
    /// The index of the first call after it that is not inside it.
    end: usize,
}

/// All functions of `unit` whose code is in the file.
pub fn read_instances(
    unit: UnitRef<'_, Bytes>,
    code: &CodeRanges,
) -> gimli::Result<RangeMap<Arc<Instance>>> {
    let (mut entries, mut instances) = (unit.entries_raw(None)?, Vec::new());
    while !entries.is_empty() {
        let Some(entry) = read_if(&mut entries, &[gimli::DW_TAG_subprogram])? else { continue };
        let mut ranges = ranges_of(unit, &entry)?;
        ranges.retain(|range| code.contains(range.start));
        if !ranges.is_empty() {
            let (source_function, calls) = (OnceLock::new(), OnceLock::new());
            let instance = Arc::new(Instance { entry: entry.offset(), source_function, calls });
            instances.extend(ranges.into_iter().map(|range| (range, Arc::clone(&instance))));
        }
    }
    Ok(RangeMap::new(instances))
}

impl Instance {
    /// The inlined calls that the instruction at `address` is in, outermost first.
    pub fn calls_at(
        &self,
        unit: UnitRef<'_, Bytes>,
        address: u64,
    ) -> Result<Vec<&InlinedCall>, FileProblem> {
        let calls = self.calls.get_or_init(|| read_calls(unit, self.entry));
        let calls = calls.as_ref().map_err(|problem| *problem)?;
        let (mut found, mut index, mut end) = (Vec::new(), 0, calls.len());
        while index < end {
            let call = &calls[index];
            if call.ranges.iter().any(|range| range.contains(&address)) {
                found.push(call);
                (index, end) = (index + 1, call.end);
            } else {
                index = call.end;
            }
        }
        Ok(found)
    }
}

/// Reads the entries inside the function at `function`.
fn read_calls(
    unit: UnitRef<'_, Bytes>,
    function: UnitOffset,
) -> Result<Vec<InlinedCall>, FileProblem> {
    let mut entries = unit.entries_raw(Some(function))?;
    read_if(&mut entries, &[])?;
    let mut calls = Vec::<InlinedCall>::new();
    // The index and the depth of each call that has not ended yet.
    let mut open = Vec::<(usize, isize)>::new();
    loop {
        let depth = entries.next_depth();
        while let Some((ended, _)) = open.pop_if(|(_, call_depth)| *call_depth >= depth) {
            calls[ended].end = calls.len();
        }
        if depth <= 0 {
            return Ok(calls);
        }
        let tags = [gimli::DW_TAG_inlined_subroutine, gimli::DW_TAG_subprogram];
        let Some(entry) = read_if(&mut entries, &tags)? else { continue };
        if entry.tag() == gimli::DW_TAG_subprogram {
            // A function that is defined inside this one has code of its own.
            while entries.next_depth() > depth {
                read_if(&mut entries, &[])?;
            }
            continue;
        }
        if open.len() == DEEPEST_INLINING {
            return Err(FileProblem::Damaged);
        }
        open.push((calls.len(), depth));
        calls.push(InlinedCall {
            entry: entry.offset(),
            source_function: OnceLock::new(),
            call_site: call_site(&entry),
            ranges: ranges_of(unit, &entry)?,
            end: 0,
        });
    }
}

/// Reads the next entry if it has one of `tags`, and code. Any other is skipped, which is much faster.
fn read_if(entries: &mut EntriesRaw<'_, Bytes>, tags: &[DwTag]) -> gimli::Result<Option<Entry>> {
    let offset = entries.next_offset();
    let Some(abbreviation) = entries.read_abbreviation()? else { return Ok(None) };
    // Most functions in a unit are only declared, or only inlined, and so have no addresses.
    let has_addresses = || {
        let mut names = abbreviation.attributes().iter().map(|attribute| attribute.name());
        names.any(|name| name == gimli::DW_AT_low_pc || name == gimli::DW_AT_ranges)
    };
    if !tags.contains(&abbreviation.tag()) || !has_addresses() {
        entries.skip_attributes(abbreviation.attributes())?;
        return Ok(None);
    }
    let mut attributes = Vec::new();
    entries.read_attributes(abbreviation.attributes(), &mut attributes)?;
    Ok(Some(Entry::new(abbreviation.tag(), abbreviation.has_children(), attributes, offset)))
}

fn ranges_of(unit: UnitRef<'_, Bytes>, entry: &Entry) -> gimli::Result<Vec<Range<u64>>> {
    let (mut stated, mut ranges) = (unit.die_ranges(entry)?, Vec::new());
    while let Some(range) = stated.next()? {
        ranges.push(range.begin..range.end);
    }
    Ok(ranges)
}

fn call_site(call: &Entry) -> Option<FileAndLine> {
    let AttributeValue::FileIndex(file) = call.attr_value(gimli::DW_AT_call_file)? else {
        return None;
    };
    let line = call.attr(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
    Some(FileAndLine { file: file as u32, line: line.unwrap_or(0) as u32 })
}
