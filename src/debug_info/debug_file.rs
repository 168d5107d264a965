//! The DWARF of one dso: from an address and its symbol to the functions there, with their lines.

use super::dwarf::{Candidate, Dwarf, DwarfFrame};
use super::origin::{OwnedDeclaration, SourceFunction, is_mangled};
use super::problem::{FileProblem, Toolchain};
use super::search::Search;
use super::symtab::{FunctionSymbol, Symtab};
use crate::record::SourceLine;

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
