//! A frame, the ids that refer to it and to its parts, and counts of how well frames were recorded.

use foldhash::HashMap;

use crate::intern::index_type;
use crate::symbols::{Category, KernelEntry, Marks, Owner, Subcategory};

index_type!(FileId);
index_type!(FunctionId);
index_type!(FrameId);

/// A function as it appears on a stack. One function has a frame for each tier and source line.
///
/// This is the stored form, with ids. [`crate::record::Frame`] is the same thing as perf printed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: FunctionId,
    pub category: Category,
    pub subcategory: Subcategory,
    pub kernel_entry: KernelEntry,
    pub owner: Owner,
    /// Which of `--focus`, `--ignore` and `--hide` name it.
    pub marks: Marks,
    /// Whether perf found no symbol, so that the function is named after its library.
    pub is_unknown: bool,
    /// The source file, if it is known and `Naming::lines` asks for it.
    pub file: Option<FileId>,
    /// The line in `file`, from 1. For a caller it is the line of the call.
    pub line: Option<u32>,
}

impl Frame {
    /// Whether the function was compiled into its caller.
    pub fn is_inlined(self) -> bool {
        self.subcategory == Subcategory::Inlined
    }

    /// Whether it stands for something other than code, as `[blocked]` and `[no stack]` do.
    pub fn is_label(self) -> bool {
        self.owner == Owner::Unknown && matches!(self.category, Category::Other | Category::Idle)
    }

    /// Whether this is a function that the user wrote, and whose name is known.
    pub fn is_users_function(self) -> bool {
        self.owner == Owner::User && !self.is_unknown
    }
}

/// The label frame on top of a waiting stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaitFrame {
    Blocked,
    Runnable,
}

impl WaitFrame {
    pub const LIBRARY: &str = "[scheduler]";

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "[blocked]",
            Self::Runnable => "[runnable]",
        }
    }
}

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
