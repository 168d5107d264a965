//! `--hide`, `--hide-system` and `--collapse-recursion`: takes frames out of stacks.
//!
//! The sink does this last, as it hands a stack to the store. So filters, waits, calls and advice
//! all work on whole stacks, and each sample keeps its weight.

use crate::model::{FrameId, StackId, Stacks};
use crate::settings::Filter;
use crate::symbols::{Category, Owner, Symbol};

/// Works out what is shown of each stack once, from what is shown of its caller.
#[derive(Default)]
pub struct Hiding {
    by_stack: Vec<Option<Shown>>,
    /// A buffer for the stacks on the way to the nearest caller that is in `by_stack`.
    path: Vec<StackId>,
}

#[derive(Clone, Copy)]
struct Shown {
    /// The frames that are left, which may be none.
    stack: StackId,
    /// Whether the whole stack has a frame of JavaScript, Python or Java.
    has_script: bool,
}

impl Hiding {
    /// What is left of `stack`. If that is nothing, it is the one frame `[all frames hidden]`.
    #[inline]
    pub fn shown(&mut self, filter: &Filter, stacks: &mut Stacks, stack: StackId) -> StackId {
        if !filter.hides_frames() || stack == StackId::EMPTY {
            return stack;
        }
        let left = self.frames_left(filter, stacks, stack);
        // Under `--tracks cpu`, a label with the thread's name is left in any case.
        if left == stack || !stacks.leaf_frame(left).is_label() {
            return left;
        }
        // An idle CPU must not look busy.
        let category = match stacks.leaf_frame(stack).category {
            Category::Idle => Category::Idle,
            _ => Category::Other,
        };
        let label = stacks.intern_frame(&Symbol::new("[all frames hidden]", "[hidden]", category));
        stacks.push(left, label)
    }

    fn frames_left(&mut self, filter: &Filter, stacks: &mut Stacks, mut stack: StackId) -> StackId {
        self.by_stack.resize(stacks.stack_count(), None);
        let mut shown = loop {
            match self.by_stack[stack.index()] {
                Some(shown) => break shown,
                None if stack == StackId::EMPTY => break Shown { stack, has_script: false },
                None => self.path.push(stack),
            }
            stack = stacks.caller(stack);
        };
        while let Some(callee) = self.path.pop() {
            let leaf = stacks.leaf(callee);
            if filter.hide_system && !shown.has_script && stacks.frame(leaf).category.is_script() {
                shown = without_interpreter(filter, stacks, shown.stack);
            }
            shown = push_unless_hidden(filter, stacks, shown, leaf);
            self.by_stack[callee.index()] = Some(shown);
        }
        shown.stack
    }
}

/// The first script frame shows that the interpreter is not the program, so the interpreter's
/// frames that led to it are hidden as well.
fn without_interpreter(filter: &Filter, stacks: &mut Stacks, mut stack: StackId) -> Shown {
    let mut leaf_first = Vec::new();
    while stack != StackId::EMPTY {
        leaf_first.push(stacks.leaf(stack));
        stack = stacks.caller(stack);
    }
    let root = Shown { stack: StackId::EMPTY, has_script: true };
    leaf_first.into_iter().rfold(root, |shown, id| push_unless_hidden(filter, stacks, shown, id))
}

fn push_unless_hidden(filter: &Filter, stacks: &mut Stacks, shown: Shown, id: FrameId) -> Shown {
    let frame = stacks.frame(id);
    let is_system =
        frame.owner == Owner::System || (frame.owner == Owner::Interpreter && shown.has_script);
    if frame.marks.hide || (filter.hide_system && is_system) {
        return shown;
    }
    // The inner frame replaces the outer one, because its line is where the time was spent.
    let is_collapsed =
        filter.collapse_recursion && stacks.leaf_frame(shown.stack).function == frame.function;
    let caller = if is_collapsed { stacks.caller(shown.stack) } else { shown.stack };
    Shown { stack: stacks.push(caller, id), ..shown }
}
