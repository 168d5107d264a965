//! The debug information of one dso: from a frame as perf prints it to the functions there.

use std::path::Path;

use super::dwarf::{Dwarf, Function};
use super::elf::Elf;
use super::problem::FileProblem;
use super::search::SearchPaths;
use super::symtab::Symtab;

/// A frame as perf prints it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub symbol: &'a [u8],
    pub offset: u64,
    /// The low bits of the address, if the file was mapped in whole pages.
    pub page_offset: Option<u64>,
    /// Whether the address is the one after a call, and so perhaps in the next line.
    pub is_return: bool,
}

pub struct DebugFile {
    symtab: Symtab,
    dwarf: Dwarf,
}

impl DebugFile {
    /// Reads `elf`, which describes the dso that was at `path`.
    pub fn load(elf: &Elf, path: &Path, paths: &SearchPaths) -> Result<Self, FileProblem> {
        let find = |(name, id): (Vec<u8>, _)| {
            paths.supplement(elf, path, &name, &id).ok_or(FileProblem::Incomplete)
        };
        let supplement = elf.supplement_link()?.map(find).transpose()?;
        let dwarf = Dwarf::load(elf, supplement.as_ref(), paths.split_files(elf, path))?;
        Ok(Self { symtab: Symtab::read(elf)?, dwarf })
    }

    /// The functions at `place`, innermost first; none if this file has no such place.
    pub fn functions(&mut self, place: Place<'_>) -> Result<Vec<Function<'_>>, FileProblem> {
        let Place { symbol, offset, page_offset, is_return } = place;
        let address = self.symtab.address(symbol, offset, page_offset);
        let Some(address) = address.map(|address| address.saturating_sub(is_return.into())) else {
            return Ok(Vec::new());
        };
        let mut functions = self.dwarf.functions(address)?;
        if let Some(real) = functions.last_mut() {
            // The real function keeps perf's name, which tells clones and aliases apart. But a
            // call that ends a function returns to the start of the next, and perf names that one.
            let caller = (is_return && offset == 0).then(|| self.symtab.name_of(address)).flatten();
            real.name = caller.unwrap_or(symbol).to_vec();
        }
        // An inlined function without a name says nothing.
        functions.retain(|function| !function.name.is_empty());
        Ok(functions)
    }
}
