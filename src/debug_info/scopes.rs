//! Finds the namespace, type or function around a DWARF entry. DWARF has links from an entry to
//! its children, but none to its parent.

use std::ops::Range;

use gimli::{DwTag, UnitOffset, UnitRef};

use super::elf::Bytes;

/// A namespace, type or function that holds other entries.
struct Scope {
    /// The offsets of its own entry and of all inside it.
    entries: Range<usize>,
    /// The scope around it, as an index in the same list.
    parent: Option<usize>,
}

/// All scopes of one unit, in the order in which they start.
#[derive(Default)]
pub struct Scopes(Vec<Scope>);

impl Scopes {
    pub fn read(unit: UnitRef<'_, Bytes>) -> gimli::Result<Self> {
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
        Ok(Self(scopes))
    }

    /// The innermost scope around the entry at `offset`.
    pub fn parent(&self, offset: UnitOffset) -> Option<UnitOffset> {
        let scopes = &self.0;
        let mut index =
            scopes.partition_point(|scope| scope.entries.start < offset.0).checked_sub(1)?;
        while !scopes[index].entries.contains(&offset.0) {
            index = scopes[index].parent?;
        }
        Some(UnitOffset(scopes[index].entries.start))
    }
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
