//! Reads from DWARF what a function is called, and where in the source it is declared.
//!
//! The DWARF entry for a piece of code says little by itself. It refers to its abstract origin,
//! which describes the function in the source, and that may refer to a declaration in a class. The
//! names and the place are spread over this chain.

use std::iter::successors;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, DwLang, UnitOffset};

use super::calls::{Entry, FileAndLine};
use super::source_function::{EntryId, SourceFunction, SourcePosition};
use super::units::CompileUnit;

/// How many references or scopes are followed for one name. A damaged file can have a circle.
const MOST_STEPS: usize = 32;

/// The units that an entry can refer to.
pub struct Units {
    pub main: Vec<CompileUnit>,
    /// Those of the file to which dwz moved what several programs share.
    pub supplement: Vec<CompileUnit>,
}

/// An entry, with what is needed to follow its references.
#[derive(Clone)]
struct Located<'a> {
    entry: Entry,
    unit: &'a CompileUnit,
    /// All units of the file that `unit` is in.
    file: &'a [CompileUnit],
}

impl<'a> Located<'a> {
    fn at(&self, offset: UnitOffset) -> Option<Self> {
        Some(Self { entry: self.unit.entries().entry(offset).ok()?, ..*self })
    }

    fn in_file(file: &'a [CompileUnit], offset: DebugInfoOffset) -> Option<Self> {
        let unit =
            &file[file.partition_point(|unit| unit.start() < Some(offset)).checked_sub(1)?];
        Some(Self { entry: unit.entries().entry(unit.offset_within(offset)?).ok()?, unit, file })
    }

    fn parent(&self) -> Option<Self> {
        self.at(self.unit.scopes().parent(self.entry.offset())?)
    }

    fn text(&self, attribute: DwAt) -> Option<Vec<u8>> {
        Some(self.unit.entries().attr_string(self.entry.attr_value(attribute)?).ok()?.to_vec())
    }

    fn number(&self, attribute: DwAt) -> Option<u32> {
        Some(self.entry.attr(attribute)?.udata_value()? as u32)
    }

    fn declaring_file(&self) -> Option<Vec<u8>> {
        let place = FileAndLine { file: self.number(gimli::DW_AT_decl_file)?, line: 0 };
        Some(self.unit.source_line(place)?.file.to_vec())
    }

    /// The name of a namespace, type or function, spelled as a demangler would if it has none.
    fn name_as_scope(&self) -> Vec<u8> {
        self.text(gimli::DW_AT_name).unwrap_or_else(|| match self.entry.tag() {
            gimli::DW_TAG_namespace => b"(anonymous namespace)".into(),
            _ if self.has_call_operator().unwrap_or(false) => b"{lambda}".into(),
            _ => b"{unnamed type}".into(),
        })
    }

    fn has_call_operator(&self) -> Option<bool> {
        let unit = self.unit.entries();
        let mut tree = unit.entries_tree(Some(self.entry.offset())).ok()?;
        let mut members = tree.root().ok()?.children();
        while let Some(member) = members.next().ok()? {
            let name = member.entry().attr_value(gimli::DW_AT_name);
            let name = name.and_then(|name| unit.attr_string(name).ok());
            if name.is_some_and(|name| name.starts_with(b"operator()")) {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl Units {
    /// The function whose code, inlined or not, the entry at `offset` of `unit` describes.
    pub fn source_function(&self, unit: &CompileUnit, offset: UnitOffset) -> SourceFunction {
        let Ok(entry) = unit.entries().entry(offset) else { return SourceFunction::default() };
        let chain: Vec<_> = self.chain(Located { entry, unit, file: &self.main }).collect();
        let declaration = &chain[chain.len() - 1];
        let text = |attribute| chain.iter().find_map(|link| link.text(attribute));
        let linkage_name =
            text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name));
        let short_name = text(gimli::DW_AT_name).unwrap_or_default();

        // Link-time optimisation mixes languages in one unit, and dwz's units have no language.
        let language = declaration.unit.language().or_else(|| unit.language());
        let needs_scopes =
            language.is_some_and(is_cpp) && linkage_name.is_none() && !short_name.is_empty();
        let mut function = SourceFunction {
            scoped_name: None,
            linkage_name,
            short_name,
            is_external: chain.iter().any(|link| link.entry.has_attr(gimli::DW_AT_external)),
            language,
            origin: EntryId {
                unit: declaration.unit.start(),
                offset: declaration.entry.offset().0,
            },
            declared_at: position(&chain),
        };
        if needs_scopes {
            function.scoped_name = Some(self.scoped_name(declaration));
            // GCC gives a lambda's position to its type, and none to its `operator()`.
            if function.declared_at.is_none() {
                function.declared_at = position(declaration.parent().as_slice());
            }
        }
        function
    }

    /// `start`, then its abstract origin, then the declaration of that, as far as they exist.
    fn chain<'a>(&'a self, start: Located<'a>) -> impl Iterator<Item = Located<'a>> {
        let next = |link: &Located<'a>| {
            let origin = link.entry.attr_value(gimli::DW_AT_abstract_origin);
            match origin.or_else(|| link.entry.attr_value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => link.at(offset),
                AttributeValue::DebugInfoRef(offset) => match link.unit.offset_within(offset) {
                    Some(offset) => link.at(offset),
                    None => Located::in_file(link.file, offset),
                },
                AttributeValue::DebugInfoRefSup(offset) => {
                    Located::in_file(&self.supplement, offset)
                }
                _ => None,
            }
        };
        successors(Some(start), next).take(MOST_STEPS)
    }

    /// `mill::{lambda}::operator()` for the declaration of that `operator()`.
    fn scoped_name<'a>(&'a self, declaration: &Located<'a>) -> Vec<u8> {
        // Only the declaration of a scope stands inside the next scope.
        let outer = |scope: &Located<'a>| self.chain(scope.parent()?).last();
        let scopes = successors(Some(declaration.clone()), outer).take(MOST_STEPS);
        let mut names: Vec<_> = scopes.map(|scope| scope.name_as_scope()).collect();
        names.reverse();
        names.join(&b"::"[..])
    }
}

/// A definition states only what differs from its declaration, so each part is searched by itself.
fn position(chain: &[Located<'_>]) -> Option<SourcePosition> {
    let number = |attribute| chain.iter().find_map(|link| link.number(attribute)).unwrap_or(0);
    Some(SourcePosition {
        file: chain.iter().find_map(Located::declaring_file)?,
        line: number(gimli::DW_AT_decl_line),
        column: number(gimli::DW_AT_decl_column),
    })
}

fn is_cpp(language: DwLang) -> bool {
    language.static_string().is_some_and(|name| name.contains("C_plus_plus"))
}
