//! A compilation unit: the part of the DWARF that describes one compiled source file.
//!
//! A large program has thousands of units, and samples land in few of them. So each table of a
//! unit, such as that of its lines, is read when it is first needed.

use std::cell::OnceCell;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DwLang, DwTag, UnitOffset, UnitRef, UnitType};

use super::calls::{FileAndLine, Instance, read_instances};
use super::elf::{Bytes, CodeRanges};
use super::problem::FileProblem;
use super::ranges::RangeMap;
use crate::record::SourceLine;

pub type Sections = gimli::Dwarf<Bytes>;

/// A unit that `-gsplit-dwarf` moved to a `.dwo` file or a `.dwp` package.
pub struct SplitUnit {
    pub sections: Sections,
    pub unit: gimli::Unit<Bytes>,
}

pub struct CompileUnit {
    sections: Arc<Sections>,
    header: gimli::UnitHeader<Bytes>,
    /// With split DWARF this is only a skeleton, with the addresses and the line table.
    unit: OnceCell<Box<gimli::Unit<Bytes>>>,
    split: OnceCell<Option<Box<SplitUnit>>>,
    functions: OnceCell<gimli::Result<RangeMap<Arc<Instance>>>>,
    sequences: OnceCell<gimli::Result<RangeMap<Sequence>>>,
    files: OnceCell<Vec<Vec<u8>>>,
    scopes: OnceCell<Scopes>,
}

impl CompileUnit {
    /// The units of one file, in order. Those that hold only types are left out.
    ///
    /// `visit` is shown each unit with its index. What was parsed for that is then dropped, since
    /// the abbreviations and line headers of glibc's thousands of units alone take 20 MB.
    pub fn list(
        sections: &Arc<Sections>,
        mut visit: impl FnMut(usize, &Self) -> Result<(), FileProblem>,
    ) -> Result<Vec<Self>, FileProblem> {
        let (mut headers, mut units) = (sections.units(), Vec::new());
        while let Some(header) = headers.next()? {
            if matches!(header.type_(), UnitType::Type { .. } | UnitType::SplitType { .. }) {
                continue;
            }
            // One damaged unit does not spoil the others.
            let Ok(unit) = sections.unit(header.clone()) else { continue };
            let mut unit = Self {
                sections: Arc::clone(sections),
                header,
                unit: OnceCell::from(Box::new(unit)),
                split: OnceCell::new(),
                functions: OnceCell::new(),
                sequences: OnceCell::new(),
                files: OnceCell::new(),
                scopes: OnceCell::new(),
            };
            visit(units.len(), &unit)?;
            unit.unit.take();
            units.push(unit);
        }
        Ok(units)
    }

    fn unit(&self) -> &gimli::Unit<Bytes> {
        self.unit.get_or_init(|| {
            let unit = self.sections.unit(self.header.clone());
            Box::new(unit.expect("`list` has parsed the same bytes"))
        })
    }

    /// The addresses of the unit's code.
    pub fn ranges(&self, code: &CodeRanges) -> Result<Vec<Range<u64>>, FileProblem> {
        let (mut stated, mut ranges) = (self.skeleton().unit_ranges()?, Vec::new());
        while let Some(range) = stated.next()? {
            ranges.push(range.begin..range.end);
        }
        // The files of `perf inject -j` have a line table and little else.
        if ranges.is_empty() && !self.is_partial() {
            let sequences = self.sequences(code).into_iter().flat_map(RangeMap::as_slice);
            ranges.extend(sequences.map(|(range, _)| range.clone()));
        }
        ranges.retain(|range| code.contains(range.start));
        Ok(ranges)
    }

    /// dwz moves what several units share into partial units, which have no code.
    fn is_partial(&self) -> bool {
        let root = self.unit().entry(self.header.root_offset());
        root.is_ok_and(|root| root.tag() == gimli::DW_TAG_partial_unit)
    }

    /// Loads the rest of a skeleton unit with `load`, unless that was tried before.
    pub fn complete(&self, load: impl FnOnce(UnitRef<'_, Bytes>) -> Option<SplitUnit>) {
        self.split.get_or_init(|| load(self.skeleton()).map(Box::new));
    }

    /// Whether this is a skeleton whose `.dwo` or `.dwp` file was not found.
    pub fn is_incomplete(&self) -> bool {
        self.unit().dwo_id.is_some() && self.split().is_none()
    }

    fn split(&self) -> Option<&SplitUnit> {
        self.split.get()?.as_deref()
    }

    fn skeleton(&self) -> UnitRef<'_, Bytes> {
        self.unit().unit_ref(&self.sections)
    }

    /// The unit that holds the entries for functions and types.
    pub fn entries(&self) -> UnitRef<'_, Bytes> {
        self.split().map_or(self.skeleton(), |split| split.unit.unit_ref(&split.sections))
    }

    /// The entry at `offset` of the `.debug_info` section, if it is in this unit.
    pub fn offset_within(&self, offset: DebugInfoOffset) -> Option<UnitOffset> {
        offset.to_unit_offset(&self.entries().header)
    }

    /// Where the unit starts in the `.debug_info` section.
    pub fn start(&self) -> Option<DebugInfoOffset> {
        self.header.debug_info_offset()
    }

    pub fn language(&self) -> Option<DwLang> {
        let unit = self.entries();
        match unit.entry(unit.header.root_offset()).ok()?.attr_value(gimli::DW_AT_language)? {
            AttributeValue::Language(language) => Some(language),
            _ => None,
        }
    }

    /// The functions that have code of their own.
    pub fn functions(&self, code: &CodeRanges) -> Result<&RangeMap<Arc<Instance>>, FileProblem> {
        let functions = self.functions.get_or_init(|| read_instances(self.entries(), code));
        functions.as_ref().map_err(|_| FileProblem::Damaged)
    }

    pub fn sequences(&self, code: &CodeRanges) -> Result<&RangeMap<Sequence>, FileProblem> {
        let sequences = self.sequences.get_or_init(|| read_sequences(self.unit(), code));
        sequences.as_ref().map_err(|_| FileProblem::Damaged)
    }

    pub fn source_line(&self, FileAndLine { file, line }: FileAndLine) -> Option<SourceLine<'_>> {
        let file = self.files.get_or_init(|| file_paths(self.skeleton())).get(file as usize)?;
        if file.is_empty() {
            return None;
        }
        Some(SourceLine { file, line: Some(line).filter(|&line| line > 0) })
    }

    pub fn scopes(&self) -> &Scopes {
        self.scopes.get_or_init(|| Scopes::read(self.entries()).unwrap_or_default())
    }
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
fn read_sequences(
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
fn file_paths(unit: gimli::UnitRef<'_, Bytes>) -> Vec<Vec<u8>> {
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

/// A namespace, type or function that holds other entries.
struct Scope {
    /// The offsets of its own entry and of all inside it.
    entries: Range<usize>,
    /// The scope around it, as an index in the same list.
    parent: Option<usize>,
}

/// All scopes of one unit, in the order in which they start. DWARF has links from an entry to its
/// children, but none to its parent, so this is how the scope around an entry is found.
#[derive(Default)]
pub struct Scopes(Vec<Scope>);

impl Scopes {
    pub fn read(unit: UnitRef<'_, Bytes>) -> gimli::Result<Self> {
        let mut scopes = Vec::<Scope>::new();
        // The index and the depth of each scope that has not ended yet.
        let mut open = Vec::<(usize, isize)>::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset().0, entries.next_depth());
            while let Some((ended, _)) = open.pop_if(|(_, outer)| *outer >= depth) {
                scopes[ended].entries.end = offset;
            }
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            if abbreviation.has_children() && is_scope(abbreviation.tag()) {
                let parent = open.last().map(|&(index, _)| index);
                open.push((scopes.len(), depth));
                scopes.push(Scope { entries: offset..usize::MAX, parent });
            }
        }
        Ok(Self(scopes))
    }

    /// The innermost scope around the entry at `offset`.
    pub fn parent(&self, offset: UnitOffset) -> Option<UnitOffset> {
        let scopes = &self.0;
        let mut index =
            scopes.partition_point(|scope| scope.entries.start < offset.0).checked_sub(1)?;
        while !scopes[index].entries.contains(&offset.0) {
            index = scopes[index].parent?;
        }
        Some(UnitOffset(scopes[index].entries.start))
    }
}

fn is_scope(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_namespace
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_subprogram
    )
}
