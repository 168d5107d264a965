//! A compilation unit: the part of the DWARF that describes one compiled source file.
//!
//! A large program has thousands of units, and samples land in few of them. So each table of a
//! unit is read when it is first needed.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DwLang, UnitOffset, UnitRef, UnitType};

use super::calls::{Instance, read_instances};
use super::elf::{Bytes, CodeRanges};
use super::lines::{FileAndLine, Sequence, file_paths, read_sequences};
use super::problem::FileProblem;
use super::ranges::RangeMap;
use super::scopes::Scopes;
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
    functions: OnceCell<gimli::Result<RangeMap<Rc<Instance>>>>,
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
    pub fn functions(&self, code: &CodeRanges) -> Result<&RangeMap<Rc<Instance>>, FileProblem> {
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
