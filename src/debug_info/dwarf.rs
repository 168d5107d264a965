//! The functions and source lines at an address, from the DWARF of one file.

use std::sync::Arc;

use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{AbbreviationsCacheStrategy, DwarfFileType, DwarfPackage, SectionId};

use super::elf::{Bytes, Elf};
use super::problem::FileProblem;
use super::scopes::Scopes;
use super::search::SplitFiles;
use crate::record::SourceLine;

/// One of the functions at an address.
pub struct Function<'a> {
    /// The linkage name where there is one. It is empty if the function has no name.
    pub name: Vec<u8>,
    /// The line of the address, or of the call that was inlined.
    pub source: Option<SourceLine<'a>>,
}

pub struct Dwarf {
    context: Context<Bytes>,
    package: Option<DwarfPackage<Bytes>>,
    split_files: SplitFiles,
    scopes: Scopes,
}

impl Dwarf {
    pub fn load(
        elf: &Elf,
        supplement: Option<&Elf>,
        split_files: SplitFiles,
    ) -> Result<Self, FileProblem> {
        let mut sections = gimli::Dwarf::load(|id| section(elf, id, Some(id.name())))?;
        if let Some(supplement) = supplement {
            sections.load_sup(|id| section(supplement, id, Some(id.name())))?;
        }
        sections.populate_abbreviations_cache(AbbreviationsCacheStrategy::Duplicates);
        let package = split_files.packages.iter().find_map(|path| {
            let elf = Elf::open(path).ok()?;
            // A package's index has ranges in all of its sections, so none can be left out.
            let whole =
                |id: SectionId| id.dwo_name().map_or(elf.empty_section(), |name| elf.section(name));
            DwarfPackage::load(whole, elf.empty_section().ok()?).ok()
        });
        let context = Context::from_dwarf(sections)?;
        Ok(Self { context, package, split_files, scopes: Scopes::default() })
    }

    /// The functions at `address`, innermost first. All but the last were inlined.
    pub fn functions(&mut self, address: u64) -> Result<Vec<Function<'_>>, FileProblem> {
        let Self { context, package, split_files, scopes } = self;
        let load = |wanted| split_unit(package.as_ref(), split_files, &wanted);
        let mut frames = complete(context.find_frames(address), load)?;
        // The line table alone can also cover an address.
        let unit =
            complete(context.find_dwarf_and_unit(address), load).ok_or(FileProblem::Stripped)?;
        let lacks_split_unit = unit.dwo_id.is_some() && unit.dwarf.file_type == DwarfFileType::Main;

        let mut functions = Vec::new();
        while let Some(frame) = frames.next()? {
            // Without its functions, a unit would give an inlined function's line to the caller.
            if frame.dw_die_offset.is_none() && lacks_split_unit {
                return Err(FileProblem::Incomplete);
            }
            let name = frame.function.as_ref().map_or(&[][..], |function| &function.name);
            let language = frame.function.as_ref().and_then(|function| function.language);
            let name = match frame.dw_die_offset {
                Some(entry) => scopes.qualify(name, language, unit, entry),
                None => name.to_vec(),
            };
            let source = frame.location.and_then(|location| {
                Some(SourceLine { file: location.file?.as_bytes(), line: location.line })
            });
            functions.push(Function { name, source });
        }
        Ok(functions)
    }
}

/// Reads the section `name` if functions or lines need it. The others can be half of a file.
fn section(elf: &Elf, id: SectionId, name: Option<&str>) -> Result<Bytes, FileProblem> {
    use SectionId::*;
    let is_needed = !matches!(
        id,
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes
    );
    match name.filter(|_| is_needed) {
        Some(name) => elf.section(name),
        None => elf.empty_section(),
    }
}

/// Runs a lookup to its end, and gives it the split units that it asks for.
fn complete<Lookup: LookupContinuation<Buf = Bytes>>(
    mut lookup: LookupResult<Lookup>,
    split_unit: impl Fn(SplitDwarfLoad<Bytes>) -> Option<gimli::Dwarf<Bytes>>,
) -> Lookup::Output {
    loop {
        match lookup {
            LookupResult::Output(output) => return output,
            LookupResult::Load { load, continuation } => {
                lookup = continuation.resume(split_unit(load).map(Arc::new));
            }
        }
    }
}

/// The unit with the wanted id, from the `.dwp` package or from its own `.dwo` file.
fn split_unit(
    package: Option<&DwarfPackage<Bytes>>,
    files: &SplitFiles,
    wanted: &SplitDwarfLoad<Bytes>,
) -> Option<gimli::Dwarf<Bytes>> {
    let packed = package.and_then(|package| package.find_cu(wanted.dwo_id, &wanted.parent).ok()?);
    packed.or_else(|| {
        let comp_dir = wanted.comp_dir.as_deref().unwrap_or_default();
        files.objects(comp_dir, wanted.path.as_deref()?).iter().find_map(|path| {
            let elf = Elf::open(path).ok()?;
            let mut sections = gimli::Dwarf::load(|id| section(&elf, id, id.dwo_name())).ok()?;
            sections.make_dwo(&wanted.parent);
            let unit = sections.unit(sections.units().next().ok()??).ok()?;
            (unit.dwo_id == Some(wanted.dwo_id)).then_some(sections)
        })
    })
}
