//! `--focus` and `--ignore`: selects stacks by the frames that they have.

use crate::model::{FrameId, Recording, StackId};
use crate::settings::Filter;
use crate::symbols::Marks;

/// Tests each stack once, with one look at its leaf and one at its caller.
#[derive(Default)]
pub struct FocusFilter {
    by_frame: Vec<Marks>,
    /// The marks of all the frames of each stack together.
    by_stack: Vec<Marks>,
}

impl FocusFilter {
    pub fn admits(&mut self, filter: &Filter, recording: &mut Recording, stack: StackId) -> bool {
        if !filter.selects_stacks() {
            return true;
        }
        let marks = if stack == StackId::EMPTY {
            label_marks(filter, recording, recording.stacks.leaf(stack))
        } else {
            self.catch_up(filter, recording);
            self.by_stack[stack.index()]
        };
        (marks.focus || filter.focus.is_empty()) && !marks.ignore
    }

    /// Tests the frames and stacks that are new.
    fn catch_up(&mut self, filter: &Filter, recording: &mut Recording) {
        if self.by_stack.is_empty() {
            // The empty stack is the caller of every root, but its `[no stack]` is on no other.
            self.by_frame.push(Marks::default());
            self.by_stack.push(Marks::default());
        }
        for id in (self.by_frame.len()..recording.stacks.frame_count()).map(FrameId::from) {
            let frame = recording.stacks.frame(id);
            let marks =
                if frame.is_label() { label_marks(filter, recording, id) } else { frame.marks };
            self.by_frame.push(marks);
        }
        let stacks = &recording.stacks;
        for stack in (self.by_stack.len()..stacks.stack_count()).map(StackId::from) {
            let caller = self.by_stack[stacks.caller(stack).index()];
            self.by_stack.push(caller.or(self.by_frame[stacks.leaf(stack).index()]));
        }
    }
}

/// A printed frame is marked when it gets its name. A label such as `[blocked]` or `[no stack]` is
/// not printed, so it is matched here.
fn label_marks(filter: &Filter, recording: &mut Recording, label: FrameId) -> Marks {
    let Recording { stacks, pattern_outcomes, .. } = recording;
    let name = stacks.name(stacks.frame(label).function);
    let is_no_stack = label == stacks.leaf(StackId::EMPTY);
    let mut marks = Marks::default();
    for ((option, pattern), outcome) in filter.patterns().zip(pattern_outcomes) {
        // `--focus '*'` asks for the samples that have any function.
        if pattern.as_str() == name || (!is_no_stack && pattern.matches(name)) {
            outcome.matches_label = true;
            option.mark(&mut marks);
        }
    }
    marks
}
