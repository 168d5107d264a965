//! From `SYMBOL+0xOFFSET` to an address in an ELF file.
//!
//! The address that perf prints is an offset in the file or an address in the process, depending
//! on its version. The symbol and the offset mean the same in every version.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use memchr::memchr2;
use object::read::elf::{ElfFile, FileHeader, Sym};
use object::{ObjectSymbol, ReadRef, SymbolKind};

use super::elf::{Bytes, Elf, Headers, section_base};
use super::problem::FileProblem;

/// Wherever a file is mapped, these bits of its addresses stay the same.
pub const PAGE_OFFSET: u64 = 0xfff;

struct ElfSymbol {
    /// Where its name starts in the string table.
    name: u32,
    addresses: Range<u64>,
}

/// The symbol of a function.
pub struct FunctionSymbol<'a> {
    pub name: &'a [u8],
    pub start: u64,
}

/// The functions in the symbol table of one file.
pub struct Symtab {
    strings: Bytes,
    /// Sorted by their starts.
    symbols: Vec<ElfSymbol>,
    /// Indices into `symbols`.
    by_name: HashTable<u32>,
    hasher: RandomState,
}

impl Symtab {
    pub fn read(elf: &Elf) -> Result<Self, FileProblem> {
        match &elf.headers()? {
            headers @ Headers::Elf32(file) => Self::read_from(elf, headers, file),
            headers @ Headers::Elf64(file) => Self::read_from(elf, headers, file),
            _ => Err(FileProblem::Damaged),
        }
    }

    /// Takes the names from one copy of the string table. `object` would read each by itself.
    fn read_from<'a, Header: FileHeader, Data: ReadRef<'a>>(
        elf: &Elf,
        headers: &Headers<'_>,
        file: &ElfFile<'a, Header, Data>,
    ) -> Result<Self, FileProblem> {
        use object::Object;
        let (table, entries) = match file.elf_symbol_table() {
            table if table.is_empty() => (file.elf_dynamic_symbol_table(), file.dynamic_symbols()),
            table => (table, file.symbols()),
        };
        if table.is_empty() {
            return Err(FileProblem::Stripped(elf.toolchain()));
        }
        let (strings, hasher) = (elf.section_at(table.string_section())?, RandomState::default());
        // Bit 0 of a function's address says that it is in Thumb code.
        let mask = !u64::from(file.architecture() == object::Architecture::Arm);

        let mut symbols = Vec::new();
        for entry in entries {
            // Labels in assembly have no kind, so the other kinds are ruled out.
            let is_code =
                !matches!(entry.kind(), SymbolKind::Data | SymbolKind::Section | SymbolKind::Tls);
            if is_code && let Some(section) = entry.section_index() {
                let start = section_base(headers, section).wrapping_add(entry.address() & mask);
                let name = entry.elf_symbol().st_name(file.endian());
                symbols
                    .push(ElfSymbol { name, addresses: start..start.saturating_add(entry.size()) });
            }
        }
        symbols.sort_by_key(|symbol| symbol.addresses.start);

        let hash = |&index: &u32| hasher.hash_one(name_at(&strings, symbols[index as usize].name));
        let mut by_name = HashTable::with_capacity(symbols.len());
        for index in 0..symbols.len() as u32 {
            by_name.insert_unique(hash(&index), index, hash);
        }
        Ok(Self { strings, symbols, by_name, hasher })
    }

    /// The start of the function `name`, in which a frame lies `offset` bytes from the start. Static
    /// functions can share a name. `page_offset`, the low bits of the frame's address, tells them apart.
    pub fn start_of(&self, name: &[u8], offset: u64, page_offset: Option<u64>) -> Option<u64> {
        let name = name_at(name, 0);
        let holds_frame = |Range { start, end }: &Range<u64>| {
            start.checked_add(offset).is_some_and(|address| {
                // A return address can be the first one after the function, and a label has no size.
                (address <= *end || start == end)
                    && page_offset.is_none_or(|bits| address & PAGE_OFFSET == bits)
            })
        };
        let mut starts = (self.by_name.iter_hash(self.hasher.hash_one(name)))
            .map(|&index| &self.symbols[index as usize])
            .filter(|symbol| self.name(symbol) == name && holds_frame(&symbol.addresses))
            .map(|symbol| symbol.addresses.start);
        let first = starts.next()?;
        if starts.all(|other| other == first) { Some(first) } else { None }
    }

    /// The function that holds `address`. Of several names for it, the one with the fewest leading
    /// underscores is taken, as perf does.
    pub fn function_at(&self, address: u64) -> Option<FunctionSymbol<'_>> {
        let started = self.symbols.partition_point(|symbol| symbol.addresses.start <= address);
        // Labels have no size, and lie inside functions.
        let nearest =
            self.symbols[..started].iter().rfind(|symbol| !symbol.addresses.is_empty())?;
        if !nearest.addresses.contains(&address) {
            return None;
        }
        let start = nearest.addresses.start;
        let underscores = |name: &&[u8]| name.iter().take_while(|&&byte| byte == b'_').count();
        Some(FunctionSymbol { name: self.names_at(start).min_by_key(underscores)?, start })
    }

    /// The names of all functions that start at `start`.
    pub fn names_at(&self, start: u64) -> impl Iterator<Item = &[u8]> {
        let first = self.symbols.partition_point(|symbol| symbol.addresses.start < start);
        self.symbols[first..]
            .iter()
            .take_while(move |symbol| symbol.addresses.start == start)
            .filter(|symbol| !symbol.addresses.is_empty())
            .map(|symbol| self.name(symbol))
    }

    fn name(&self, symbol: &ElfSymbol) -> &[u8] {
        name_at(&self.strings, symbol.name)
    }
}

/// A name without its version, such as `@@GLIBC_2.34`, which only some tables have.
fn name_at(strings: &[u8], start: u32) -> &[u8] {
    let rest = strings.get(start as usize..).unwrap_or_default();
    &rest[..memchr2(0, b'@', rest).unwrap_or(rest.len())]
}
