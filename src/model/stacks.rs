//! The interned tables: a stack is a caller's stack and a frame, a frame is a function with a
//! category, and a function is a name and a library.

use crate::intern::{Texts, Values, index_type};
use crate::symbols::{Category, KernelEntry, Subcategory, Symbol};

index_type!(TextId);
index_type!(FunctionId);
index_type!(FrameId);
index_type! {
    /// A caller's is always lower than its callees'.
    StackId
}

impl StackId {
    /// No frames: what every root is called from.
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: FunctionId,
    pub category: Category,
    pub subcategory: Subcategory,
    pub kernel_entry: KernelEntry,
    pub is_unknown: bool,
}

pub struct Stacks {
    texts: Texts,
    functions: Values<(TextId, TextId)>,
    frames: Values<Frame>,
    nodes: Values<(StackId, FrameId)>,
    /// For each stack, the frame that was last put on it, and the result. Usually the next is
    /// the same, which saves a lookup in a table too large for the CPU's caches.
    latest_callees: Vec<(FrameId, StackId)>,
}

impl Default for Stacks {
    fn default() -> Self {
        let mut stacks = Self {
            texts: Texts::default(),
            functions: Values::default(),
            frames: Values::default(),
            nodes: Values::default(),
            latest_callees: vec![NO_CALLEE],
        };
        let frame = stacks.label_frame("[no stack]", "[unknown]");
        // No real stack has this caller, so none is mistaken for the empty one.
        stacks.nodes.intern((StackId(u32::MAX), frame));
        stacks
    }
}

const NO_CALLEE: (FrameId, StackId) = (FrameId(u32::MAX), StackId::EMPTY);

impl Stacks {
    pub fn intern_frame(&mut self, symbol: &Symbol<'_>) -> FrameId {
        let &Symbol { name, library, category, subcategory, kernel_entry, is_unknown } = symbol;
        let mut text = |text: &str| TextId::from(self.texts.intern(text.as_bytes()));
        let function = self.functions.intern((text(name), text(library))).into();
        self.frames
            .intern(Frame { function, category, subcategory, kernel_entry, is_unknown })
            .into()
    }

    /// A frame that stands for something other than code.
    pub fn label_frame(&mut self, name: &str, library: &str) -> FrameId {
        self.intern_frame(&Symbol {
            name,
            library,
            category: Category::Other,
            subcategory: Subcategory::Other,
            kernel_entry: KernelEntry::None,
            is_unknown: false,
        })
    }

    /// The same function as part of the idle loop.
    pub fn as_idle(&mut self, frame: FrameId) -> FrameId {
        self.frames.intern(Frame { category: Category::Idle, ..self.frame(frame) }).into()
    }

    #[inline]
    pub fn push(&mut self, caller: StackId, frame: FrameId) -> StackId {
        match self.latest_callees[caller.index()] {
            (latest, stack) if latest == frame => stack,
            _ => self.look_up(caller, frame),
        }
    }

    fn look_up(&mut self, caller: StackId, frame: FrameId) -> StackId {
        // A new sample mostly brings a run of new stacks, each right after its caller. Those are
        // found there, and stay out of the hash table.
        let (node, next) = ((caller, frame), caller.index() + 1);
        let stack = StackId::from(match self.nodes.as_slice().get(next) {
            None => self.nodes.push_unlisted(node),
            Some(&neighbour) if neighbour == node => next,
            Some(_) => self.nodes.intern(node),
        });
        if stack.index() == self.latest_callees.len() {
            self.latest_callees.push(NO_CALLEE);
        }
        self.latest_callees[caller.index()] = (frame, stack);
        stack
    }

    /// The stack without its leaf.
    pub fn caller(&self, stack: StackId) -> StackId {
        if stack == StackId::EMPTY { stack } else { self.nodes.as_slice()[stack.index()].0 }
    }

    /// The empty stack has the leaf `[no stack]`.
    pub fn leaf(&self, stack: StackId) -> FrameId {
        self.nodes.as_slice()[stack.index()].1
    }

    pub fn leaf_frame(&self, stack: StackId) -> Frame {
        self.frame(self.leaf(stack))
    }

    /// The frames of `stack`, leaf first.
    pub fn walk(&self, stack: StackId) -> impl Iterator<Item = Frame> {
        let caller = |&stack: &StackId| Some(self.caller(stack)).filter(|&up| up != StackId::EMPTY);
        std::iter::successors(Some(stack), caller).map(|stack| self.leaf_frame(stack))
    }

    pub fn frame(&self, frame: FrameId) -> Frame {
        self.frames.as_slice()[frame.index()]
    }

    pub fn name(&self, function: FunctionId) -> &str {
        self.texts.get_str(self.functions.as_slice()[function.index()].0.index())
    }

    pub fn library(&self, function: FunctionId) -> &str {
        self.texts.get_str(self.functions.as_slice()[function.index()].1.index())
    }

    pub fn stack_count(&self) -> usize {
        self.nodes.as_slice().len()
    }

    pub fn frame_count(&self) -> usize {
        self.frames.as_slice().len()
    }

    pub fn function_count(&self) -> usize {
        self.functions.as_slice().len()
    }

    /// Keeps only the stacks that `visit` shows to its argument, which renumbers them.
    pub fn retain(&mut self, visit: impl FnOnce(&mut dyn FnMut(&mut StackId))) {
        let old = std::mem::take(self);
        let mut stacks = vec![None; old.stack_count()];
        let mut frames = vec![None; old.frame_count()];
        stacks[0] = Some(StackId::EMPTY);
        let mut missing = Vec::new();
        visit(&mut |stack| {
            let mut known = *stack;
            let mut copy = loop {
                match stacks[known.index()] {
                    Some(copy) => break copy,
                    None => missing.push(known),
                }
                known = old.caller(known);
            };
            while let Some(next) = missing.pop() {
                let leaf = old.leaf(next);
                let frame = *frames[leaf.index()]
                    .get_or_insert_with(|| self.intern_frame(&old.symbol(leaf)));
                copy = self.push(copy, frame);
                stacks[next.index()] = Some(copy);
            }
            *stack = copy;
        });
    }

    fn symbol(&self, frame: FrameId) -> Symbol<'_> {
        let Frame { function, category, subcategory, kernel_entry, is_unknown } = self.frame(frame);
        let (name, library) = (self.name(function), self.library(function));
        Symbol { name, library, category, subcategory, kernel_entry, is_unknown }
    }
}
