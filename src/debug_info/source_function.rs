//! A function as it is in the source, and what tells it from others of its name.

use gimli::{DebugInfoOffset, DwLang};
use memchr::memmem;

use crate::record::Declaration;
use crate::text::lossy;

/// A function as the programmer wrote it.
#[derive(Default)]
pub struct SourceFunction {
    /// The name of its symbol. GCC gives none to C++ functions of internal linkage: lambdas, static
    /// functions, what is in an anonymous namespace, and templates of these.
    pub linkage_name: Option<Vec<u8>>,
    /// Its name in the source, which can be as short as `operator()`.
    pub short_name: Vec<u8>,
    /// For a C++ function without a linkage name, the short name with its namespaces and classes.
    pub scoped_name: Option<Vec<u8>>,
    pub is_external: bool,
    pub language: Option<DwLang>,
    /// Where the last entry of the chain is. It is the same for all copies of the function.
    pub origin: EntryId,
    pub declared_at: Option<SourcePosition>,
}

#[derive(Default, PartialEq)]
pub struct EntryId {
    pub unit: Option<DebugInfoOffset>,
    pub offset: usize,
}

pub struct SourcePosition {
    pub file: Vec<u8>,
    pub line: u32,
    pub column: u32,
}

/// A [`Declaration`] that owns its texts.
#[derive(Default)]
pub struct OwnedDeclaration {
    file: String,
    line: u32,
    column: u32,
    inlined_name: String,
}

impl OwnedDeclaration {
    /// Units that were compiled in different folders spell one path differently, so `.` and `..`
    /// are resolved.
    pub fn in_file(path: &[u8]) -> Self {
        let path = lossy(path);
        let mut parts = Vec::new();
        for part in path.split('/').filter(|&part| part != ".") {
            if part != ".." || parts.pop_if(|last| !matches!(*last, "" | "..")).is_none() {
                parts.push(part);
            }
        }
        Self { file: parts.join("/"), ..Self::default() }
    }

    pub fn as_ref(&self) -> Declaration<'_> {
        let Self { file, line, column, inlined_name } = self;
        Declaration { file, line: *line, column: *column, inlined_name }
    }
}

impl SourceFunction {
    /// The best name that the DWARF has. It is empty if the function has none.
    pub fn name(&self) -> &[u8] {
        self.linkage_name.as_ref().or(self.scoped_name.as_ref()).unwrap_or(&self.short_name)
    }

    /// What tells this function from others that are called `name` too. It is `None` if there can
    /// be no others. `file` is where its code is, for DWARF that has only line tables.
    pub fn declaration(&self, name: &[u8], file: Option<&[u8]>) -> Option<OwnedDeclaration> {
        let is_rust = self.language == Some(gimli::DW_LANG_Rust);
        // All closures of a Rust function are called `{{closure}}` once their hashes are cut.
        let has_unique_path = is_rust && !self.short_name.starts_with(b"{");
        if self.is_external && !is_mangled(name) {
            return Some(OwnedDeclaration::default());
        }
        if is_mangled(name) && (self.is_external || has_unique_path) {
            return None;
        }
        let Some(position) = &self.declared_at else {
            return if is_mangled(name) { None } else { file.map(OwnedDeclaration::in_file) };
        };
        let mut declaration = OwnedDeclaration::in_file(&position.file);
        // C has one function of a name in each file.
        if !self.language.is_some_and(is_c) {
            (declaration.line, declaration.column) = (position.line, position.column);
        }
        // GCC spells every lambda of one signature alike as a template's argument, so such a name
        // can stand for several functions.
        if let Some(name) = &self.scoped_name
            && memmem::find(name, b"<lambda(").is_none()
        {
            declaration.inlined_name = lossy(name).into();
        }
        Some(declaration)
    }

    /// Whether `symbol` is this function's, or that of a copy that the compiler made of it.
    pub fn has_symbol(&self, symbol: &[u8]) -> bool {
        self.name_in(symbol).is_some() || self.is_mangled_in(symbol)
    }

    /// `symbol` without the suffix of a copy that the compiler made: `grind` for `grind.isra.0`.
    pub fn without_clone_suffix<'a>(&self, symbol: &'a [u8]) -> &'a [u8] {
        let before_dot = symbol.split(|&byte| byte == b'.').next().unwrap_or(symbol);
        match self.name_in(symbol) {
            Some(name) if symbol[name.len()..].starts_with(b".") => name,
            None if self.scoped_name.is_some() && symbol.starts_with(b"_Z") => before_dot,
            _ => symbol,
        }
    }

    /// The start of `symbol`, if that is one of this function's names and only a suffix follows.
    fn name_in<'a>(&self, symbol: &'a [u8]) -> Option<&'a [u8]> {
        let mut names = self.linkage_name.iter().chain([&self.short_name]);
        let is_start = |name: &&Vec<u8>| {
            !name.is_empty()
                && matches!(symbol.strip_prefix(&name[..]), Some([] | [b'.' | b'@', ..]))
        };
        names.find(is_start).map(|name| &symbol[..name.len()])
    }

    /// Without a linkage name, all that can be checked is that a mangled symbol holds the short
    /// name after its length: `5weigh`.
    fn is_mangled_in(&self, symbol: &[u8]) -> bool {
        let name = self.short_name.split(|&byte| byte == b'<').next().unwrap_or_default();
        let mangled = [name.len().to_string().as_bytes(), name].concat();
        self.linkage_name.is_none()
            && is_mangled(symbol)
            && memmem::find(symbol, &mangled).is_some()
    }
}

/// Whether `symbol` has the form of C++'s or Rust's names.
pub fn is_mangled(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_Z") || symbol.starts_with(b"_R")
}

fn is_c(language: DwLang) -> bool {
    use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99};
    [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17].contains(&language)
}
