//! The debug information of one dso: from a frame as perf prints it to the functions there.

use std::path::Path;

use super::dwarf::{Candidate, Dwarf};
use super::elf::Elf;
use super::origin::is_mangled;
use super::problem::FileProblem;
use super::search::SearchPaths;
use super::symtab::Symtab;
use crate::record::SourceLine;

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

/// One of the functions at an address.
pub struct SourceFrame<'a> {
    /// The mangled name, where there is one.
    pub name: Vec<u8>,
    /// The line of the address, or of the call that was inlined.
    pub source: Option<SourceLine<'a>>,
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
    pub fn functions(&self, place: Place<'_>) -> Result<Vec<SourceFrame<'_>>, FileProblem> {
        let Place { mut symbol, offset, page_offset, is_return } = place;
        let Some(mut start) = self.symtab.start_of(symbol, offset, page_offset) else {
            return Ok(Vec::new());
        };
        let address = (start + offset).saturating_sub(is_return.into());
        // A call that ends a function returns to the start of the next, and perf names that one.
        if address < start
            && let Some(caller) = self.symtab.function_at(address)
        {
            (symbol, start) = (caller.name, caller.start);
        }

        let candidates = self.dwarf.candidates(address)?;
        let (candidate, symbol) =
            self.choose(&candidates, symbol, start).ok_or(FileProblem::Stripped)?;
        let found = self.dwarf.frames(candidate, start, address)?;
        let mut frames = Vec::new();
        for (index, frame) in found.iter().enumerate() {
            let name = match frame.function {
                Some(inlined) if index + 1 < found.len() => inlined.name(),
                _ => symbol,
            };
            // An inlined function without a name says nothing.
            if !name.is_empty() {
                frames.push(SourceFrame { name: name.to_vec(), source: frame.source });
            }
        }
        Ok(frames)
    }

    /// Picks the function whose inlined frames are shown, and the symbol that they are shown under.
    ///
    /// Compilers and linkers fold functions that have the same instructions. perf names any one of
    /// them, and the DWARF may describe only another. The name then follows the DWARF, because
    /// otherwise one function would seem to call what was inlined into the other.
    fn choose<'a: 'b, 'b>(
        &'a self,
        candidates: &[Candidate<'a>],
        printed: &'b [u8],
        start: u64,
    ) -> Option<(Candidate<'a>, &'b [u8])> {
        // glibc defines `malloc` as an alias of `__libc_malloc`, and users know only the first.
        let is_internal_alias = |name: &[u8]| name.starts_with(b"_") && !is_mangled(name);
        let others = self.symtab.names_at(start).filter(|name| !is_internal_alias(name));
        let described = [printed]
            .into_iter()
            .chain(others.map(|name| -> &'b [u8] { name }))
            .find_map(|symbol| {
                let has_symbol = |candidate: &&Candidate<'_>| {
                    candidate.function.is_some_and(|f| f.has_symbol(symbol))
                };
                Some((*candidates.iter().find(has_symbol)?, symbol))
            });
        described.or(Some((*candidates.first()?, printed)))
    }
}
