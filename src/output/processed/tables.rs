//! The stacks that a processed profile's threads use, numbered in order of first use.

use super::frames::FrameTable;
use crate::model::{StackId, WaitFrame};
use crate::output::names::FunctionNames;
use crate::output::numbering::{Leaf, StackNumbers, append};

/// One row of `stackTable`.
pub struct StackRow {
    /// How many rows before this one its caller is, or 0 for a root.
    pub prefix_offset: u32,
    pub frame: u32,
}

/// The tables that all threads of a profile share.
pub struct Tables<'a> {
    pub frames: FrameTable<'a>,
    pub stacks: Vec<StackRow>,
    stack_numbers: StackNumbers<'a>,
}

impl<'a> Tables<'a> {
    pub fn new(names: &'a FunctionNames<'a>) -> Self {
        let stack_numbers = StackNumbers::new(names.stacks);
        Self { frames: FrameTable::new(names), stacks: Vec::new(), stack_numbers }
    }

    /// The number of `stack`, with `wait_frame` on top if there is one.
    pub fn stack(&mut self, stack: StackId, wait_frame: Option<WaitFrame>) -> u32 {
        self.stack_numbers.number(stack, wait_frame, |caller, leaf| {
            let calling_frame = caller.map(|caller| self.stacks[caller as usize].frame);
            let frame = match leaf {
                Leaf::Code(frame) => self.frames.code_frame(frame, calling_frame),
                Leaf::Wait(frame) => self.frames.wait_frame(frame),
            };
            let prefix_offset = caller.map_or(0, |caller| self.stacks.len() as u32 - caller);
            append(&mut self.stacks, StackRow { prefix_offset, frame })
        })
    }

    /// As [`Self::stack`], for a sample. Its weight decides which source files are embedded first.
    pub fn sample(&mut self, stack: StackId, wait_frame: Option<WaitFrame>, weight: u64) -> u32 {
        let number = self.stack(stack, wait_frame);
        self.frames.add_self_weight(self.stacks[number as usize].frame, weight);
        number
    }
}
