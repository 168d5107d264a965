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

struct Symbol {
    /// Where its name starts in the string table.
    name: u32,
    addresses: Range<u64>,
}

/// The functions of one file, by name.
pub struct Symtab {
    strings: Bytes,
    symbols: HashTable<Symbol>,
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
            return Err(FileProblem::Stripped);
        }
        let (strings, hasher) = (elf.section_at(table.string_section())?, RandomState::default());
        // Bit 0 of a function's address says that it is in Thumb code.
        let mask = !u64::from(file.architecture() == object::Architecture::Arm);
        let hash = |symbol: &Symbol| hasher.hash_one(name_at(&strings, symbol.name));

        let mut symbols = HashTable::with_capacity(table.len());
        // Labels in assembly have no kind.
        for entry in entries.filter(|entry| {
            !matches!(entry.kind(), SymbolKind::Data | SymbolKind::Section | SymbolKind::Tls)
        }) {
            let Some(section) = entry.section_index() else { continue };
            let start = section_base(headers, section).wrapping_add(entry.address() & mask);
            let name = entry.elf_symbol().st_name(file.endian());
            let symbol = Symbol { name, addresses: start..start.saturating_add(entry.size()) };
            symbols.insert_unique(hash(&symbol), symbol, hash);
        }
        Ok(Self { strings, symbols, hasher })
    }

    /// The address that is `offset` bytes into the function `name`. Static functions can share a
    /// name; `page_offset`, the low bits of the printed address, tells them apart.
    pub fn address(&self, name: &[u8], offset: u64, page_offset: Option<u64>) -> Option<u64> {
        let name = name_at(name, 0);
        let namesakes = self.symbols.iter_hash(self.hasher.hash_one(name));
        let mut addresses = namesakes
            .filter(|symbol| name_at(&self.strings, symbol.name) == name)
            .filter_map(|Symbol { addresses, .. }| {
                let address = addresses.start.checked_add(offset)?;
                // A return address can be the first one after the function.
                (addresses.is_empty() || address <= addresses.end).then_some(address)
            })
            .filter(|address| page_offset.is_none_or(|bits| address & PAGE_OFFSET == bits));
        let first = addresses.next()?;
        addresses.all(|other| other == first).then_some(first)
    }

    /// The function that holds `address`. This looks at every symbol.
    pub fn name_of(&self, address: u64) -> Option<&[u8]> {
        let holders = self.symbols.iter().filter(|symbol| symbol.addresses.contains(&address));
        holders.map(|symbol| symbol.name).min().map(|name| name_at(&self.strings, name))
    }
}

/// A name without its version, such as `@@GLIBC_2.34`, which only some tables have.
fn name_at(strings: &[u8], start: u32) -> &[u8] {
    let rest = strings.get(start as usize..).unwrap_or_default();
    &rest[..memchr2(0, b'@', rest).unwrap_or(rest.len())]
}
