//! The debug information of one dso: from a frame as perf prints it to the functions there.

use super::dwarf::{Candidate, Dwarf, DwarfFrame};
use super::elf::{Elf, Segment};
use super::origin::{OwnedDeclaration, SourceFunction, is_mangled};
use super::problem::{FileProblem, Toolchain};
use super::search::Search;
use super::symtab::{FunctionSymbol, Symtab};
use crate::record::SourceLine;

/// Where in a dso a frame is.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    InSymbol {
        symbol: &'a [u8],
        offset: u64,
        /// The low bits of the address, if the file was mapped in whole pages.
        page_offset: Option<u64>,
    },
    /// An offset into the file, for a frame that perf found no symbol for.
    InFile(u64),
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
    symtab: Symtab,
    dwarf: Dwarf,
    /// Empty if only the debug file is here, and not the program itself.
    segments: Vec<Segment>,
    toolchain: Toolchain,
}

impl DebugFile {
    pub fn load(search: &Search) -> Result<Self, FileProblem> {
        search.find_with_dwarf(|elf| {
            let find = |(name, id): (Vec<u8>, _)| {
                search.supplement(elf, &name, &id).ok_or(FileProblem::Incomplete)
            };
            let supplement = elf.supplement_link()?.map(find).transpose()?;
            Ok(Self {
                dwarf: Dwarf::load(elf, supplement.as_ref(), search.split_files(elf))?,
                symtab: Symtab::read(elf)?,
                segments: search.find(Elf::segments).unwrap_or_default(),
                toolchain: elf.toolchain(),
            })
        })
    }

    pub fn describes_main(&self) -> bool {
        self.symtab.start_of(b"main", 0, None).is_some_and(|start| self.dwarf.covers(start))
    }

    /// The functions at `place`, innermost first; none if this file has no such place. `is_return`
    /// says that the place is the one after a call.
    pub fn frames(
        &self,
        place: Place<'_>,
        is_return: bool,
    ) -> Result<Vec<SourceFrame<'_>>, FileProblem> {
        let Some((address, symbol)) = self.locate(place, is_return) else { return Ok(Vec::new()) };
        let candidates = self.dwarf.candidates(address)?;
        let Some((candidate, name)) = self.choose(&candidates, symbol.name, symbol.start) else {
            return match place {
                Place::InSymbol { .. } => Err(FileProblem::Stripped(self.toolchain)),
                Place::InFile(_) => {
                    Ok(vec![SourceFrame { name: symbol.name.into(), ..SourceFrame::default() }])
                }
            };
        };
        let mut inlined = self.dwarf.frames(candidate, symbol.start, address)?;
        let source = inlined.pop().and_then(|outermost| outermost.source);
        let mut frames = Vec::new();
        for DwarfFrame { function, source } in inlined {
            // An inlined function without a name says nothing.
            if let Some(function) = function.filter(|function| !function.name().is_empty()) {
                let name = self.inlined_name(candidate, function);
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
        &'a self,
        candidate: Candidate<'_>,
        function: &'a SourceFunction,
    ) -> &'a [u8] {
        if function.scoped_name.is_some()
            && let Some(start) = self.dwarf.out_of_line_start(candidate, function)
        {
            let mut symbols: Vec<_> = self.symtab.names_at(start).collect();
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

    /// The address to look up for `place`, and the symbol that holds it.
    fn locate<'a>(
        &'a self,
        place: Place<'a>,
        is_return: bool,
    ) -> Option<(u64, FunctionSymbol<'a>)> {
        let before_return = |address: u64| address.saturating_sub(is_return.into());
        let address = match place {
            Place::InSymbol { symbol: name, offset, page_offset } => {
                let start = self.symtab.start_of(name, offset, page_offset)?;
                let address = before_return(start + offset);
                // A call that ends a function returns to the start of the next, and perf names that.
                let caller = if address < start { self.symtab.function_at(address) } else { None };
                return Some((address, caller.unwrap_or(FunctionSymbol { name, start })));
            }
            Place::InFile(offset) => {
                let segment =
                    self.segments.iter().find(|part| part.file_offsets.contains(&offset))?;
                before_return(segment.address.checked_add(offset - segment.file_offsets.start)?)
            }
        };
        Some((address, self.symtab.function_at(address)?))
    }

    /// Picks the function whose inlined frames are shown, and the symbol that they are shown under.
    ///
    /// Compilers and linkers fold functions that have the same instructions. perf names any one of
    /// them, and the DWARF may describe only another. The name then follows the DWARF, because
    /// otherwise one function would seem to call what was inlined into the other.
    fn choose<'a: 'name, 'name>(
        &'a self,
        candidates: &[Candidate<'a>],
        printed: &'name [u8],
        start: u64,
    ) -> Option<(Candidate<'a>, &'name [u8])> {
        let with_symbol = |symbol: &[u8]| {
            candidates.iter().copied().find(|candidate| {
                candidate.function.is_some_and(|function| function.has_symbol(symbol))
            })
        };
        if let Some(candidate) = with_symbol(printed) {
            return Some((candidate, printed));
        }
        for twin in self.symtab.names_at(start) {
            // glibc defines `malloc` as an alias of `__libc_malloc`, and users know only the first.
            let is_internal_name = twin.starts_with(b"_") && !is_mangled(twin);
            if !is_internal_name && let Some(candidate) = with_symbol(twin) {
                return Some((candidate, twin));
            }
        }
        Some((*candidates.first()?, printed))
    }
}
