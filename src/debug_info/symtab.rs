//! The names of the functions in one program or library.
//!
//! They come from the symbol table of the file or of its debug file. A stripped file may still have
//! some in `.gnu_debugdata`, in Go's `.gopclntab` and among its dynamic symbols. The stubs of the
//! PLT have no symbols, and are named after the functions that they jump to.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use gimli::{EndianSlice, Reader, RunTimeEndian};
use hashbrown::HashTable;
use memchr::memchr2;
use object::read::elf::{ElfFile, FileHeader, Sym};
use object::{Architecture, Object, ObjectSection, RelocationTarget, SymbolIndex, elf};

use super::elf::{Bytes, Elf, Headers, section_base};
use super::problem::FileProblem;
use super::ranges::RangeMap;
use super::search::Search;
use crate::scan::find;

/// Wherever a file is mapped, these bits of its addresses stay the same.
pub const PAGE_OFFSET: u64 = 0xfff;

const PLT_SUFFIX: &[u8] = b"@plt";

/// The symbol of a function.
#[derive(Clone, Copy)]
pub struct FunctionSymbol<'a> {
    pub name: &'a [u8],
    pub start: u64,
}

/// How good a name a symbol is for code that has several, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// A symbol without a size, as assembly has them. It reaches to the next symbol.
    Label,
    Weak,
    Local,
    Global,
}

#[derive(Clone, Copy)]
struct Symbol {
    /// An index into [`Symtab::string_tables`], and where the name starts in that table.
    table: u8,
    name: u32,
    rank: Rank,
}

pub struct Symtab {
    string_tables: Vec<Bytes>,
    symbols: RangeMap<Symbol>,
    /// Indices into `symbols`. Only frames that come with a name need this.
    by_name: OnceCell<HashTable<u32>>,
    hasher: RandomState,
}

impl Symtab {
    /// Gathers the symbols from all the files of one build. A damaged table adds none.
    pub fn load(search: &Search) -> Self {
        let mut all = Gathered::default();
        _ = search.find_with(".symtab", |elf| all.add_table(elf, Table::Static));
        if let Ok(program) = search.program() {
            if all.symbols.is_empty() {
                _ = program.mini_debug_info().and_then(|elf| all.add_table(&elf, Table::Static));
                _ = all.add_go_functions(&program);
            }
            _ = all.add_table(&program, Table::Dynamic);
        }
        all.finish()
    }

    pub fn is_empty(&self) -> bool {
        self.symbols.as_slice().is_empty()
    }

    /// The start of the function `name`, in which a frame lies `offset` bytes from the start. Static
    /// functions can share a name. `page_offset`, the low bits of the frame's address, tells them apart.
    pub fn start_of(&self, name: &[u8], offset: u64, page_offset: Option<u64>) -> Option<u64> {
        let (name, symbols) = (name_at(name, 0), self.symbols.as_slice());
        let holds_frame = |Range { start, end }: &Range<u64>| {
            // A return address can be the first one after the function.
            start.checked_add(offset).is_some_and(|address| {
                address <= *end && page_offset.is_none_or(|bits| address & PAGE_OFFSET == bits)
            })
        };
        let by_name = self.by_name.get_or_init(|| {
            let hash = |&index: &u32| self.hasher.hash_one(self.name(symbols[index as usize].1));
            let mut by_name = HashTable::with_capacity(symbols.len());
            for index in 0..symbols.len() as u32 {
                by_name.insert_unique(hash(&index), index, hash);
            }
            by_name
        });
        let mut starts = (by_name.iter_hash(self.hasher.hash_one(name)))
            .map(|&index| &symbols[index as usize])
            .filter(|(addresses, symbol)| self.name(*symbol) == name && holds_frame(addresses))
            .map(|(addresses, _)| addresses.start);
        let first = starts.next()?;
        if starts.all(|other| other == first) { Some(first) } else { None }
    }

    /// The function that holds `address`. Of several names for it, this is the one that perf takes:
    /// `malloc`, and not `__libc_malloc`.
    pub fn function_at(&self, address: u64) -> Option<FunctionSymbol<'_>> {
        let mut holding = self.symbols.at(address).peekable();
        let start = holding.peek()?.0.start;
        let aliases = holding.take_while(|(addresses, _)| addresses.start == start);
        let (_, best) = aliases.min_by_key(|(_, symbol)| {
            let name = self.name(*symbol);
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            (Reverse(symbol.rank), underscores, Reverse(name.len()))
        })?;
        Some(FunctionSymbol { name: self.name(*best), start })
    }

    /// The names of all functions that start at `start`.
    pub fn names_at(&self, start: u64) -> impl Iterator<Item = &[u8]> {
        (self.symbols.at(start))
            .take_while(move |(addresses, _)| addresses.start == start)
            .filter(|(_, symbol)| symbol.rank != Rank::Label)
            .map(|(_, symbol)| self.name(*symbol))
    }

    fn name(&self, symbol: Symbol) -> &[u8] {
        name_at(&self.string_tables[usize::from(symbol.table)], symbol.name)
    }
}

/// Whether `name` is that of a stub, which the linker made and no DWARF describes.
pub fn is_plt_stub(name: &[u8]) -> bool {
    name.ends_with(PLT_SUFFIX)
}

/// A name without its version, such as `@@GLIBC_2.34`, which only some tables have.
fn name_at(strings: &[u8], start: u32) -> &[u8] {
    let rest = strings.get(start as usize..).unwrap_or_default();
    let end = memchr2(0, b'@', rest).unwrap_or(rest.len());
    &rest[..if rest[end..].starts_with(PLT_SUFFIX) { end + PLT_SUFFIX.len() } else { end }]
}

/// The two symbol tables that an ELF file can have.
#[derive(Clone, Copy, PartialEq)]
enum Table {
    Static,
    Dynamic,
}

/// The symbols that have been read so far, in no order.
#[derive(Default)]
struct Gathered {
    string_tables: Vec<Bytes>,
    symbols: Vec<(Range<u64>, Symbol)>,
}

impl Gathered {
    fn add_strings(&mut self, strings: Bytes) -> Result<u8, FileProblem> {
        let table = u8::try_from(self.string_tables.len()).map_err(|_| FileProblem::Damaged)?;
        self.string_tables.push(strings);
        Ok(table)
    }

    fn add_table(&mut self, elf: &Elf, table: Table) -> Result<(), FileProblem> {
        match &elf.headers()? {
            headers @ Headers::Elf32(file) => self.add_table_of(elf, headers, file, table),
            headers @ Headers::Elf64(file) => self.add_table_of(elf, headers, file, table),
            _ => Err(FileProblem::Damaged),
        }
    }

    /// Takes the names from one copy of the string table. `object` would read each by itself.
    fn add_table_of<'a, Header: FileHeader, Data: object::ReadRef<'a>>(
        &mut self,
        elf: &Elf,
        headers: &Headers<'_>,
        file: &ElfFile<'a, Header, Data>,
        which: Table,
    ) -> Result<(), FileProblem> {
        let entries = match which {
            Table::Static => file.elf_symbol_table(),
            Table::Dynamic => file.elf_dynamic_symbol_table(),
        };
        let (endian, code) = (file.endian(), elf.code_ranges()?);
        let strings = elf.section_at(entries.string_section())?;
        let table = self.add_strings(strings.clone())?;
        // Bit 0 of a function's address says that it is in Thumb code.
        let mask = !u64::from(file.architecture() == Architecture::Arm);

        let mut symbols = Vec::new();
        for (index, entry) in entries.enumerate() {
            let Ok(Some(section)) = entries.symbol_section(endian, entry, index) else { continue };
            let (name, size) = (entry.st_name(endian), entry.st_size(endian).into());
            let start =
                section_base(headers, section).wrapping_add(entry.st_value(endian).into() & mask);
            let Some((section, ())) = code.at(start).next() else { continue };
            let is_named_code = match entry.st_type() {
                elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT => true,
                // On Arm and RISC-V, labels such as `$x` only tell code from data.
                elf::STT_NOTYPE => {
                    entry.st_visibility() != elf::STV_HIDDEN
                        && !matches!(name_at(&strings, name), [] | [b'$' | b'.', ..])
                }
                _ => false,
            };
            // A dynamic label would reach over all the functions that were stripped.
            if !is_named_code || (size == 0 && which == Table::Dynamic) {
                continue;
            }
            let (rank, end) = match entry.st_bind() {
                _ if size == 0 => (Rank::Label, section.end),
                elf::STB_WEAK => (Rank::Weak, start.saturating_add(size)),
                elf::STB_LOCAL => (Rank::Local, start.saturating_add(size)),
                _ => (Rank::Global, start.saturating_add(size)),
            };
            symbols.push((start..end, Symbol { table, name, rank }));
        }
        if which == Table::Static {
            self.symbols.append(&mut symbols);
            return Ok(());
        }

        // A whole static table has the dynamic symbols too, and they must not count twice.
        self.sort();
        let known = &self.symbols;
        symbols.retain(|(new, _)| known.binary_search_by_key(&new.start, |it| it.0.start).is_err());
        self.symbols.append(&mut symbols);
        self.add_plt_stubs(elf, |index| {
            Some(name_at(&strings, entries.symbol(index).ok()?.st_name(endian)))
        })
    }

    /// Each stub jumps through a slot, and a relocation says which function's address goes there.
    fn add_plt_stubs<'a>(
        &mut self,
        elf: &Elf,
        dynamic_name: impl Fn(SymbolIndex) -> Option<&'a [u8]>,
    ) -> Result<(), FileProblem> {
        let headers = elf.headers()?;
        let stubs_by_slot: HashMap<_, _> = plt_stubs(elf, &headers).into_iter().collect();
        if stubs_by_slot.is_empty() {
            return Ok(());
        }
        let (mut names, mut stubs) = (Vec::new(), Vec::new());
        for (slot, relocation) in headers.dynamic_relocations().into_iter().flatten() {
            let Some(addresses) = stubs_by_slot.get(&slot) else { continue };
            let name = match relocation.target() {
                RelocationTarget::Symbol(index) => dynamic_name(index),
                // A file calls its own ifuncs, as glibc does `strlen`, by their resolvers' addresses.
                _ => self.best_name_at(relocation.addend() as u64),
            };
            if let Some(name) = name {
                stubs.push((addresses.clone(), names.len() as u32));
                names.extend([name, PLT_SUFFIX, b"\0"].concat());
            }
        }
        let table = self.add_strings(Bytes::new(names.into(), RunTimeEndian::Little))?;
        for (addresses, name) in stubs {
            self.symbols.push((addresses, Symbol { table, name, rank: Rank::Global }));
        }
        Ok(())
    }

    fn best_name_at(&self, start: u64) -> Option<&[u8]> {
        let names = self.symbols.iter().filter(|(addresses, _)| addresses.start == start);
        (names.map(|(_, it)| name_at(&self.string_tables[usize::from(it.table)], it.name)))
            .min_by_key(|name| name.len())
    }

    /// Go keeps its functions' names for its own tracebacks, even in a stripped program. This is
    /// the layout of Go 1.18 and later.
    fn add_go_functions(&mut self, elf: &Elf) -> Result<(), FileProblem> {
        let mut section = elf.section(".gopclntab")?;
        if section.is_empty() {
            section = elf.section(".data.rel.ro.gopclntab")?;
        }
        let from = |offset: u64| {
            let rest = section.get(offset as usize..).ok_or(FileProblem::Damaged);
            rest.map(|rest| EndianSlice::new(rest, section.endian()))
        };
        let mut header = from(0)?;
        let magic = header.read_u32()?;
        header.skip(3)?;
        let word_size = header.read_u8()?;
        if !matches!(magic, 0xffff_fff0 | 0xffff_fff1) {
            return Err(FileProblem::Damaged);
        }
        let mut words = [0; 8];
        for word in &mut words {
            *word = header.read_address(word_size)?;
        }
        let [count, _, mut text_start, names, _, _, _, functions] = words;
        // Where the loader fills this in, Go's code opens the text section.
        if text_start == 0 {
            let headers = elf.headers()?;
            text_start = headers.section_by_name(".text").ok_or(FileProblem::Damaged)?.address();
        }

        let mut strings = section.clone();
        strings.skip(names as usize)?;
        let table = self.add_strings(strings)?;
        // Each entry is a function's start, and where it is described. One more start ends the last.
        let mut entries = from(functions)?;
        let mut start = text_start.wrapping_add(entries.read_u32()?.into());
        for _ in 0..count {
            let mut description = from(functions.saturating_add(entries.read_u32()?.into()))?;
            description.skip(4)?;
            let name = description.read_u32()?;
            let end = text_start.wrapping_add(entries.read_u32()?.into());
            self.symbols.push((start..end, Symbol { table, name, rank: Rank::Global }));
            start = end;
        }
        Ok(())
    }

    fn sort(&mut self) {
        self.symbols.sort_by_key(|(addresses, _)| addresses.start);
    }

    /// Drops the labels that lie inside functions, and ends each of the others at the next symbol.
    fn finish(mut self) -> Symtab {
        self.sort();
        let mut function = 0..0;
        self.symbols.retain(|(addresses, symbol)| {
            if symbol.rank != Rank::Label && addresses.end > function.end {
                function = addresses.clone();
            }
            let is_inside = function.start < addresses.start && addresses.start < function.end;
            symbol.rank != Rank::Label || !is_inside
        });
        let mut next_start = u64::MAX;
        for aliases in self.symbols.chunk_by_mut(|one, other| one.0.start == other.0.start).rev() {
            for (addresses, _) in aliases.iter_mut().filter(|(_, it)| it.rank == Rank::Label) {
                addresses.end = addresses.end.min(next_start);
            }
            next_start = aliases[0].0.start;
        }
        Symtab {
            string_tables: self.string_tables,
            symbols: RangeMap::new(self.symbols),
            by_name: OnceCell::new(),
            hasher: RandomState::default(),
        }
    }
}

/// The address of each slot that a stub of the PLT jumps through, and the addresses of that stub.
fn plt_stubs(elf: &Elf, headers: &Headers<'_>) -> Vec<(u64, Range<u64>)> {
    const STUB_SIZE: u64 = 16;
    let mut stubs = Vec::new();
    if headers.architecture() != Architecture::X86_64 {
        // Elsewhere the stubs follow a header, in the order of their slots. Other layouts than this
        // usual one stay without names.
        let range = |name| headers.section_by_name(name).map(|it| (it.address(), it.size()));
        let (Some((plt, size)), Some((got, got_size))) = (range(".plt"), range(".got.plt")) else {
            return stubs;
        };
        let word_size = if headers.is_64() { 8 } else { 4 };
        let slots = headers.dynamic_relocations().into_iter().flatten().map(|(slot, _)| slot);
        let slots: Vec<_> = slots.filter(|slot| slot.wrapping_sub(got) < got_size).collect();
        let header_size = size.wrapping_sub(STUB_SIZE * slots.len() as u64);
        if header_size == word_size * 4 {
            let starts = (header_size..size).step_by(STUB_SIZE as usize);
            let starts = starts.map(|offset| plt.wrapping_add(offset));
            stubs.extend(slots.into_iter().zip(starts.map(|at| at..at.saturating_add(STUB_SIZE))));
        }
        return stubs;
    }
    for name in [".plt", ".plt.sec", ".plt.got"] {
        let (Some(section), Ok(bytes)) = (headers.section_by_name(name), elf.section(name)) else {
            continue;
        };
        // Without `endbr64` at its start, a stub of `.plt.got` is half as long.
        let is_short = name == ".plt.got" && bytes.starts_with(b"\xff\x25");
        let size = if is_short { STUB_SIZE / 2 } else { STUB_SIZE };
        for (index, code) in bytes.chunks(size as usize).enumerate() {
            // The instruction is `jmp *DISTANCE(%rip)`.
            let Some(jump) = find(code, b"\xff\x25") else { continue };
            let Some(distance) = code[jump + 2..].first_chunk() else { continue };
            let start = section.address().wrapping_add(index as u64 * size);
            let after_jump = start.wrapping_add(jump as u64 + 6);
            let slot = after_jump.wrapping_add_signed(i32::from_le_bytes(*distance).into());
            stubs.push((slot, start..start.saturating_add(size)));
        }
    }
    stubs
}

#[cfg(test)]
mod tests {
    use super::Rank::*;
    use super::*;

    #[test]
    fn of_several_names_perfs_is_taken_and_a_label_names_only_what_no_function_does() {
        let (mut all, mut names) = (Gathered::default(), Vec::new());
        for (addresses, rank, name) in [
            (0..8, Global, "__libc_malloc"),
            (0..8, Global, "malloc@@GLIBC_2.2.5"),
            (0..8, Weak, "a_weak_alias"),
            (4..99, Label, "inside"),
            (8..16, Local, "short"),
            (8..16, Local, "the_longer"),
            (20..99, Label, "assembly"),
            (30..40, Local, "last"),
        ] {
            all.symbols.push((addresses, Symbol { table: 0, name: names.len() as u32, rank }));
            names.extend(name.bytes().chain([0]));
        }
        all.add_strings(Bytes::new(names.into(), RunTimeEndian::Little)).unwrap();
        let symtab = all.finish();
        let name = |address| symtab.function_at(address).map(|it| str::from_utf8(it.name).unwrap());
        let expected = [Some("malloc"), Some("the_longer"), None, Some("assembly"), None];
        assert_eq!([5, 8, 17, 29, 50].map(name), expected);
    }
}
