//! A frame, and the ids that refer to it and to its parts.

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
