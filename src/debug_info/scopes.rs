//! Full names for the inlined C++ functions that have no linkage name.
//!
//! GCC gives none to lambdas, to what is in an anonymous namespace, and to templates of these. Their
//! own name is as short as `operator()`, so the namespaces and classes around them are put in front.

use std::ops::Range;

use foldhash::HashMap;
use gimli::{AttributeValue, DebugInfoOffset, DwLang, DwTag, Reader, ReaderOffsetId, UnitOffset};

use super::elf::Bytes;

type Unit<'a> = gimli::UnitRef<'a, Bytes>;

/// How many references and scopes are followed for one name. A damaged file can have a circle.
const MOST_STEPS: u32 = 32;

/// A namespace, type or function that holds other entries.
struct Scope {
    entries: Range<usize>,
    /// The scope around it, as an index in the same list.
    parent: Option<usize>,
}

/// The scopes of each unit that was asked about. DWARF has no link from an entry to its parent.
#[derive(Default)]
pub struct Scopes {
    by_unit: HashMap<u64, Vec<Scope>>,
}

impl Scopes {
    /// The full name of the function at `entry`, which is called `name`.
    pub fn qualify(
        &mut self,
        name: &[u8],
        language: Option<DwLang>,
        unit: Unit<'_>,
        entry: UnitOffset,
    ) -> Vec<u8> {
        let is_bare = language.is_some_and(is_cpp) && !name.starts_with(b"_Z");
        let full = is_bare.then(|| self.full_name(unit, entry, MOST_STEPS)).flatten();
        full.unwrap_or_else(|| name.to_vec())
    }

    fn full_name(&mut self, unit: Unit<'_>, offset: UnitOffset, steps: u32) -> Option<Vec<u8>> {
        let (steps, entry) = (steps.checked_sub(1)?, unit.entry(offset).ok()?);
        // Only the declaration stands inside its scope.
        let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
        match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification)) {
            Some(AttributeValue::UnitRef(offset)) => return self.full_name(unit, offset, steps),
            Some(AttributeValue::DebugInfoRef(offset)) => {
                return self.full_name_in(unit.dwarf, offset, steps);
            }
            Some(AttributeValue::DebugInfoRefSup(offset)) => {
                return self.full_name_in(unit.dwarf.sup()?, offset, steps);
            }
            _ => {}
        }

        let own = match entry.attr_value(gimli::DW_AT_name) {
            Some(name) => unit.attr_string(name).ok()?.to_vec(),
            None if entry.tag() == gimli::DW_TAG_namespace => b"(anonymous namespace)".into(),
            None => {
                let call = |name: &Bytes| name.starts_with(b"operator()");
                let has_call = member_names(unit, offset)?.iter().any(call);
                if has_call { b"{lambda}".into() } else { b"{unnamed type}".into() }
            }
        };
        match self.parent(unit, offset) {
            Some(parent) => Some([self.full_name(unit, parent, steps)?, own].join(&b"::"[..])),
            None => Some(own),
        }
    }

    /// For an entry of another unit, as link-time optimisation and dwz refer to.
    fn full_name_in(
        &mut self,
        dwarf: &gimli::Dwarf<Bytes>,
        offset: DebugInfoOffset,
        steps: u32,
    ) -> Option<Vec<u8>> {
        let mut headers = dwarf.units();
        loop {
            let header = headers.next().ok()??;
            if let Some(offset) = offset.to_unit_offset(&header) {
                return self.full_name(dwarf.unit(header).ok()?.unit_ref(dwarf), offset, steps);
            }
        }
    }

    /// The innermost scope around the entry at `offset`.
    fn parent(&mut self, unit: Unit<'_>, offset: UnitOffset) -> Option<UnitOffset> {
        // The place of its bytes in memory tells a unit from those of the other files too.
        let ReaderOffsetId(key) =
            unit.header.range_from(unit.header.root_offset()..).ok()?.offset_id();
        let scopes =
            self.by_unit.entry(key).or_insert_with(|| list_scopes(unit).unwrap_or_default());
        let mut index =
            scopes.partition_point(|scope| scope.entries.start < offset.0).checked_sub(1)?;
        while !scopes[index].entries.contains(&offset.0) {
            index = scopes[index].parent?;
        }
        Some(UnitOffset(scopes[index].entries.start))
    }
}

/// All scopes of `unit`, in the order in which they start.
fn list_scopes(unit: Unit<'_>) -> gimli::Result<Vec<Scope>> {
    let mut scopes = Vec::<Scope>::new();
    // The index and the depth of each scope that has not ended yet.
    let mut open = Vec::<(usize, isize)>::new();
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let (offset, depth) = (entries.next_offset().0, entries.next_depth());
        while let Some((ended, _)) = open.pop_if(|(_, outer)| *outer >= depth) {
            scopes[ended].entries.end = offset;
        }
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        entries.skip_attributes(abbreviation.attributes())?;
        if abbreviation.has_children() && is_scope(abbreviation.tag()) {
            let parent = open.last().map(|&(index, _)| index);
            open.push((scopes.len(), depth));
            scopes.push(Scope { entries: offset..usize::MAX, parent });
        }
    }
    Ok(scopes)
}

fn member_names(unit: Unit<'_>, offset: UnitOffset) -> Option<Vec<Bytes>> {
    let mut tree = unit.entries_tree(Some(offset)).ok()?;
    let (mut members, mut names) = (tree.root().ok()?.children(), Vec::new());
    while let Some(member) = members.next().ok()? {
        let name = member.entry().attr_value(gimli::DW_AT_name);
        names.extend(name.and_then(|name| unit.attr_string(name).ok()));
    }
    Some(names)
}

fn is_scope(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_namespace
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_subprogram
    )
}

fn is_cpp(language: DwLang) -> bool {
    language.static_string().is_some_and(|name| name.contains("C_plus_plus"))
}
