//! `--focus` and `--ignore`: selects stacks by the frames that they have.

use crate::filter::NO_STACK;
use crate::model::{FrameId, Recording, StackId};
use crate::settings::Filter;
use crate::symbols::Marks;

/// Tests each stack once, with one look at its leaf and one at its caller.
#[derive(Default)]
pub struct FocusFilter {
    by_frame: Vec<Marks>,
    /// The marks of all the frames of each stack together.
    by_stack: Vec<Marks>,
    of_empty_stack: Option<Marks>,
}

impl FocusFilter {
    pub fn admits(&mut self, filter: &Filter, recording: &mut Recording, stack: StackId) -> bool {
        if !filter.selects_stacks() {
            return true;
        }
        let marks = if stack == StackId::EMPTY {
            *self.of_empty_stack.get_or_insert_with(|| recording.patterns.marks(NO_STACK, &[]))
        } else {
            self.catch_up(recording);
            self.by_stack[stack.index()]
        };
        (marks.focus || filter.focus.is_empty()) && !marks.ignore
    }

    /// Tests the frames and stacks that are new.
    fn catch_up(&mut self, recording: &mut Recording) {
        let Recording { stacks, patterns, .. } = recording;
        if self.by_stack.is_empty() {
            // The empty stack is the caller of every root, but its `[no stack]` is on no other.
            self.by_frame.push(Marks::default());
            self.by_stack.push(Marks::default());
        }
        for id in (self.by_frame.len()..stacks.frame_count()).map(FrameId::from) {
            // A printed frame is marked when it gets its name. A label such as `[blocked]` is not
            // printed, so it is matched here.
            let frame = stacks.frame(id);
            let name = stacks.name(frame.function);
            self.by_frame.push(if frame.is_label() {
                patterns.marks(name, &[])
            } else {
                frame.marks
            });
        }
        for stack in (self.by_stack.len()..stacks.stack_count()).map(StackId::from) {
            let caller = self.by_stack[stacks.caller(stack).index()];
            self.by_stack.push(caller.or(self.by_frame[stacks.leaf(stack).index()]));
        }
    }
}
