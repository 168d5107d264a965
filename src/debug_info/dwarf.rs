//! The functions and source lines at an address, from the DWARF of one file.
//!
//! The `addr2line` crate does this job too, but takes it that one function lies at each address.
//! Linkers break that in two ways. A function that `--gc-sections` dropped keeps its DWARF, moved
//! to address 0, from where it can reach over real code. And `--icf` gives functions with the same
//! instructions one address. So this module lists all candidates, and lets its caller choose.

use std::ops::Range;
use std::sync::Arc;

use gimli::{AbbreviationsCacheStrategy, DwarfPackage, SectionId, UnitRef};

use super::calls::Instance;
use super::elf::{Bytes, CodeRanges, Elf};
use super::origin::Units;
use super::problem::{FileProblem, Toolchain};
use super::ranges::RangeMap;
use super::search::{Search, SplitFiles};
use super::source_function::{OwnedDeclaration, SourceFunction, is_mangled};
use super::symtab::{FunctionSymbol, Symtab};
use super::units::{CompileUnit, Sections, Sequence, SplitUnit};
use crate::record::SourceLine;

pub struct Dwarf {
    units: Units,
    /// Indices into `units.main`.
    units_by_address: RangeMap<usize>,
    code: CodeRanges,
    package: Option<DwarfPackage<Bytes>>,
    split_files: SplitFiles,
}

/// A function that the DWARF places at an address. Where the linker folded functions, there are
/// several.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    unit: &'a CompileUnit,
    /// Assembly has lines, but often no functions.
    instance: Option<&'a Instance>,
    pub function: Option<&'a SourceFunction>,
}

/// One of the functions at an address.
pub struct DwarfFrame<'a> {
    pub function: Option<&'a SourceFunction>,
    /// The line of the address, or of the call that was inlined.
    pub source: Option<SourceLine<'a>>,
}

impl Dwarf {
    pub fn load(
        elf: &Elf,
        supplement: Option<&Elf>,
        split_files: SplitFiles,
    ) -> Result<Self, FileProblem> {
        let load_sections = |elf: &Elf, supplement: Option<Arc<Sections>>| {
            let mut sections = Sections::load(|id| section(elf, id, Some(id.name())))?;
            sections.sup = supplement;
            sections.populate_abbreviations_cache(AbbreviationsCacheStrategy::Duplicates);
            Ok::<_, FileProblem>(Arc::new(sections))
        };
        let shared = supplement.map(|elf| load_sections(elf, None)).transpose()?;
        let shared_units =
            shared.as_ref().map(|shared| CompileUnit::list(shared, |_, _| Ok(()))).transpose()?;

        let (code, mut ranges) = (elf.code_ranges()?, Vec::new());
        let main = CompileUnit::list(&load_sections(elf, shared)?, |index, unit| {
            ranges.extend(unit.ranges(&code)?.into_iter().map(|range| (range, index)));
            Ok(())
        })?;
        let package = split_files.packages.iter().find_map(|path| {
            let elf = Elf::open(path).ok()?;
            // A package's index has ranges in all of its sections, so none can be left out.
            let whole =
                |id: SectionId| id.dwo_name().map_or(elf.empty_section(), |name| elf.section(name));
            DwarfPackage::load(whole, elf.empty_section().ok()?).ok()
        });
        Ok(Self {
            units: Units { main, supplement: shared_units.unwrap_or_default() },
            units_by_address: RangeMap::new(ranges),
            code,
            package,
            split_files,
        })
    }

    /// Whether any unit describes the code at `address`.
    pub fn covers(&self, address: u64) -> bool {
        self.units_by_address.contains(address)
    }

    /// The functions whose own code is at `address`, or else the units that have a line for it.
    pub fn candidates(&self, address: u64) -> Result<Vec<Candidate<'_>>, FileProblem> {
        let (mut with_function, mut with_line) = (Vec::new(), Vec::new());
        for (_, index) in self.units_by_address.at(address) {
            let unit = &self.units.main[*index];
            unit.complete(|skeleton| self.split_unit(skeleton));
            for (_, instance) in unit.functions(&self.code)?.at(address) {
                let function = Some(self.function_of(unit, instance));
                with_function.push(Candidate { unit, instance: Some(instance), function });
            }
            if with_function.is_empty() && unit.sequences(&self.code)?.contains(address) {
                with_line.push(Candidate { unit, instance: None, function: None });
            }
        }
        if !with_function.is_empty() {
            return Ok(with_function);
        }
        // Without its functions, a unit would give an inlined function's line to the caller.
        if with_line.iter().any(|candidate| candidate.unit.is_incomplete()) {
            return Err(FileProblem::Incomplete);
        }
        Ok(with_line)
    }

    /// The functions at `address`, innermost first. All but the last were inlined. `start` is
    /// where the symbol that holds `address` starts.
    pub fn frames<'a>(
        &'a self,
        candidate: Candidate<'a>,
        start: u64,
        address: u64,
    ) -> Result<Vec<DwarfFrame<'a>>, FileProblem> {
        let Candidate { unit, instance, function } = candidate;
        let calls = match instance {
            Some(instance) => instance.calls_at(unit.entries(), address)?,
            None => Vec::new(),
        };
        let sequence = self.sequence(candidate, start, address)?;
        let mut place = sequence.and_then(|sequence| sequence.line_at(address));
        let mut frames = Vec::new();
        for call in calls.into_iter().rev() {
            let describe = || self.units.source_function(unit, call.entry);
            let function = Some(call.source_function.get_or_init(describe));
            frames.push(DwarfFrame { function, source: place.and_then(|at| unit.source_line(at)) });
            place = call.call_site;
        }
        frames.push(DwarfFrame { function, source: place.and_then(|at| unit.source_line(at)) });
        Ok(frames)
    }

    /// The file in which the function that starts at `start` opens.
    pub fn opening_file<'a>(&self, candidate: Candidate<'a>, start: u64) -> Option<&'a [u8]> {
        let opening = self.sequence(candidate, start, start).ok()??.first_line_from(start)?;
        Some(candidate.unit.source_line(opening)?.file)
    }

    /// Where the unit of `candidate` has code of its own for `inlined`, if it is called there too.
    pub fn out_of_line_start(
        &self,
        candidate: Candidate<'_>,
        inlined: &SourceFunction,
    ) -> Option<u64> {
        let unit = candidate.unit;
        let is_same = |(_, instance): &&(Range<u64>, Arc<Instance>)| {
            self.function_of(unit, instance).origin == inlined.origin
        };
        Some(unit.functions(&self.code).ok()?.as_slice().iter().find(is_same)?.0.start)
    }

    fn function_of<'a>(&self, unit: &CompileUnit, instance: &'a Instance) -> &'a SourceFunction {
        instance.source_function.get_or_init(|| self.units.source_function(unit, instance.entry))
    }

    /// The lines of `candidate`. Functions that `--icf` folded have a sequence each at the same
    /// address, and the right one opens nearest to the function's declaration.
    fn sequence<'a>(
        &self,
        candidate: Candidate<'a>,
        start: u64,
        address: u64,
    ) -> Result<Option<&'a Sequence>, FileProblem> {
        let declared_at = candidate.function.and_then(|function| function.declared_at.as_ref());
        let distance = |sequence: &&Sequence| {
            let opening = candidate.unit.source_line(sequence.first_line_from(start)?)?;
            let declared_at = declared_at?;
            Some((opening.file != declared_at.file, opening.line?.abs_diff(declared_at.line)))
        };
        let sequences = candidate.unit.sequences(&self.code)?.at(address);
        Ok(sequences
            .map(|(_, sequence)| sequence)
            .min_by_key(|sequence| distance(sequence).unwrap_or((true, u32::MAX))))
    }

    /// The rest of `skeleton`, from the `.dwp` package or from its own `.dwo` file.
    fn split_unit(&self, skeleton: UnitRef<'_, Bytes>) -> Option<SplitUnit> {
        let id = skeleton.dwo_id?;
        let unit_in = |sections: Sections| {
            let mut unit = sections.unit(sections.units().next().ok()??).ok()?;
            unit.copy_relocated_attributes(&skeleton);
            if unit.dwo_id == Some(id) { Some(SplitUnit { sections, unit }) } else { None }
        };
        let package = self.package.as_ref();
        if let Some(packed) =
            package.and_then(|package| package.find_cu(id, skeleton.dwarf).ok()?)
        {
            return unit_in(packed);
        }
        let name = skeleton.attr_string(skeleton.dwo_name().ok()??).ok()?;
        let comp_dir = skeleton.comp_dir.as_deref().unwrap_or_default();
        self.split_files.objects(comp_dir, &name).iter().find_map(|path| {
            let elf = Elf::open(path).ok()?;
            let mut sections = Sections::load(|id| section(&elf, id, id.dwo_name())).ok()?;
            sections.make_dwo(skeleton.dwarf);
            unit_in(sections)
        })
    }
}

/// Reads the section `name` if functions or lines need it. The others can be half of a file.
fn section(elf: &Elf, id: SectionId, name: Option<&str>) -> Result<Bytes, FileProblem> {
    use SectionId::*;
    let is_needless = matches!(
        id,
        DebugAranges
            | DebugLoc
            | DebugLocLists
            | DebugMacinfo
            | DebugMacro
            | DebugNames
            | DebugTypes
    );
    match name {
        Some(name) if !is_needless => elf.section(name),
        _ => elf.empty_section(),
    }
}

/// One of the functions at an address.
#[derive(Default)]
pub struct SourceFrame<'a> {
    /// The mangled name, where there is one.
    pub name: Vec<u8>,
    /// The line of the address, or of the call that was inlined.
    pub source: Option<SourceLine<'a>>,
    pub declaration: Option<OwnedDeclaration>,
}

pub struct DebugFile {
    dwarf: Dwarf,
    toolchain: Toolchain,
}

impl DebugFile {
    pub fn load(search: &Search) -> Result<Self, FileProblem> {
        search.find_with(".debug_info", |elf| {
            let find = |(name, id): (Vec<u8>, _)| {
                search.supplement(elf, &name, &id).ok_or(FileProblem::Incomplete)
            };
            let supplement = elf.supplement_link()?.map(find).transpose()?;
            Ok(Self {
                dwarf: Dwarf::load(elf, supplement.as_ref(), search.split_files(elf))?,
                toolchain: elf.toolchain(),
            })
        })
    }

    pub fn describes_main(&self, symtab: &Symtab) -> bool {
        symtab.start_of(b"main", 0, None).is_some_and(|start| self.dwarf.covers(start))
    }

    /// The functions at `address`, innermost first. `symbol` is the one of `symtab` that holds it.
    pub fn frames(
        &self,
        symtab: &Symtab,
        symbol: FunctionSymbol<'_>,
        address: u64,
    ) -> Result<Vec<SourceFrame<'_>>, FileProblem> {
        let candidates = self.dwarf.candidates(address)?;
        let (candidate, name) =
            choose(&candidates, symtab, symbol).ok_or(FileProblem::Stripped(self.toolchain))?;
        let mut inlined = self.dwarf.frames(candidate, symbol.start, address)?;
        let source = inlined.pop().and_then(|outermost| outermost.source);
        let mut frames = Vec::new();
        for DwarfFrame { function, source } in inlined {
            // An inlined function without a name says nothing.
            if let Some(function) = function.filter(|function| !function.name().is_empty()) {
                let name = self.inlined_name(symtab, candidate, function);
                let declaration = function.declaration(name, source.map(|source| source.file));
                frames.push(SourceFrame { name: name.into(), source, declaration });
            }
        }
        let file = self.dwarf.opening_file(candidate, symbol.start);
        let unknown = SourceFunction::default();
        let function = candidate.function.unwrap_or(&unknown);
        let name = function.without_clone_suffix(name);
        let declaration = function.declaration(name, file);
        frames.push(SourceFrame { name: name.into(), source, declaration });
        Ok(frames)
    }

    /// The name of an inlined function. If GCC gave it no mangled name, but it is also called
    /// somewhere, it takes the symbol of that copy. Both are then `weigh(int)`, and not one `weigh`.
    fn inlined_name<'a>(
        &self,
        symtab: &'a Symtab,
        candidate: Candidate<'_>,
        function: &'a SourceFunction,
    ) -> &'a [u8] {
        if function.scoped_name.is_some()
            && let Some(start) = self.dwarf.out_of_line_start(candidate, function)
        {
            let mut symbols: Vec<_> = symtab.names_at(start).collect();
            // Further symbols there can be those of functions that were folded with it.
            if symbols.len() > 1 {
                symbols.retain(|symbol| function.has_symbol(symbol));
            }
            if let [symbol] = symbols[..] {
                return function.without_clone_suffix(symbol);
            }
        }
        function.name()
    }
}

/// Picks the function whose inlined frames are shown, and the symbol that they are shown under.
///
/// Compilers and linkers fold functions that have the same instructions. `symbol` is any one of
/// them, and the DWARF may describe only another. The name then follows the DWARF, because
/// otherwise one function would seem to call what was inlined into the other.
fn choose<'a, 'name>(
    candidates: &[Candidate<'a>],
    symtab: &'name Symtab,
    symbol: FunctionSymbol<'name>,
) -> Option<(Candidate<'a>, &'name [u8])> {
    let with_symbol = |symbol: &[u8]| {
        candidates.iter().copied().find(|candidate| {
            candidate.function.is_some_and(|function| function.has_symbol(symbol))
        })
    };
    if let Some(candidate) = with_symbol(symbol.name) {
        return Some((candidate, symbol.name));
    }
    for twin in symtab.names_at(symbol.start) {
        // glibc defines `malloc` as an alias of `__libc_malloc`, and users know only the first.
        let is_internal_name = twin.starts_with(b"_") && !is_mangled(twin);
        if !is_internal_name && let Some(candidate) = with_symbol(twin) {
            return Some((candidate, twin));
        }
    }
    Some((*candidates.first()?, symbol.name))
}
