//! What the call chains say about how well they were recorded.

use foldhash::HashMap;

use crate::symbols::Category;

/// Counts of the frames as they were printed, for the advice.
#[derive(Debug, Default)]
pub struct FrameStats {
    /// The samples that have frames.
    pub samples: u64,
    pub frames: u64,
    /// The call chains that end in the address `ffffffffffffffff`. libunwind leaves it where it
    /// runs out of the stack that perf copied for DWARF.
    pub failed_unwinds: u64,
    pub unknown: Vec<UnknownFrames>,
    unknown_by_library: HashMap<(String, Category), usize>,
    /// The call chains that perf printed root first, and that were turned round.
    pub turned_chains: u64,
    /// The chains before those, which did not show their order.
    pub chains_left_upside_down: u64,
}

/// The frames of one library and category that have no symbol.
#[derive(Debug)]
pub struct UnknownFrames {
    pub library: String,
    pub category: Category,
    pub frames: u64,
    /// How many of them were their sample's leaf.
    pub leaves: u64,
}

impl FrameStats {
    /// The place in `unknown` where a library's frames are counted.
    pub fn unknown_index(&mut self, library: &str, category: Category) -> usize {
        *self.unknown_by_library.entry((library.into(), category)).or_insert_with(|| {
            let library = library.into();
            self.unknown.push(UnknownFrames { library, category, frames: 0, leaves: 0 });
            self.unknown.len() - 1
        })
    }
}
