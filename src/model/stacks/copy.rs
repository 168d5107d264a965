//! Copies stacks from one set of tables into another, to compact, merge or compare recordings.

use super::frame::FrameId;
use super::stack_table::StackId;
use super::tables::Stacks;

/// Copies each stack and frame of `source` at most once, so it must always be given the same target.
pub struct StackCopier<'a> {
    source: &'a Stacks,
    /// The copies made so far, by their ids in `source`.
    stacks: Vec<Option<StackId>>,
    frames: Vec<Option<FrameId>>,
    /// The stack being copied and those of its callers that have no copy yet.
    uncopied: Vec<StackId>,
}

impl<'a> StackCopier<'a> {
    pub fn new(source: &'a Stacks) -> Self {
        let mut stacks = vec![None; source.stack_count()];
        stacks[StackId::EMPTY.index()] = Some(StackId::EMPTY);
        Self { source, stacks, frames: vec![None; source.frame_count()], uncopied: Vec::new() }
    }

    /// The id in `target` of the source's `stack`.
    pub fn copy(&mut self, stack: StackId, target: &mut Stacks) -> StackId {
        let source = self.source;
        self.copy_with(stack, target, |frame, target| target.intern_frame(&source.symbol(frame)))
    }

    /// As [`Self::copy`], but `intern` puts each frame into the target, and may change it on the
    /// way. Stacks that it makes alike become one.
    pub fn copy_with(
        &mut self,
        mut stack: StackId,
        target: &mut Stacks,
        mut intern: impl FnMut(FrameId, &mut Stacks) -> FrameId,
    ) -> StackId {
        let mut copy = loop {
            match self.stacks[stack.index()] {
                Some(copy) => break copy,
                None => self.uncopied.push(stack),
            }
            stack = self.source.caller(stack);
        };
        while let Some(callee) = self.uncopied.pop() {
            let leaf = self.source.leaf(callee);
            let frame = *self.frames[leaf.index()].get_or_insert_with(|| intern(leaf, target));
            copy = target.push(copy, frame);
            self.stacks[callee.index()] = Some(copy);
        }
        copy
    }
}

impl Stacks {
    /// Drops the stacks that are no longer in use, and renumbers the others. `visit` is given a
    /// function, and must call it on every id that is still in use. That updates the id in place.
    /// All other ids become invalid.
    pub fn retain(&mut self, visit: impl FnOnce(&mut dyn FnMut(&mut StackId))) {
        let old = std::mem::take(self);
        let mut copier = StackCopier::new(&old);
        visit(&mut |stack| *stack = copier.copy(*stack, self));
        self.stats = old.stats;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Declaration;
    use crate::symbols::{Category, Symbol};

    fn add(stacks: &mut Stacks, path: &str) -> StackId {
        path.split(';').fold(StackId::EMPTY, |caller, name| {
            let frame = stacks.label_frame(name, "app");
            stacks.push(caller, frame)
        })
    }

    fn names(stacks: &Stacks, stack: StackId) -> Vec<&str> {
        stacks.walk(stack).map(|frame| stacks.name(frame.function)).collect()
    }

    #[test]
    fn retain_keeps_the_visited_stacks_whole_and_no_others() {
        let mut stacks = Stacks::default();
        add(&mut stacks, "gone;lost");
        let main = add(&mut stacks, "main");
        let next = Symbol {
            file: Some("iter.rs"),
            line: Some(7),
            declaration: Some(Declaration { file: "iter.rs", ..Declaration::default() }),
            ..Symbol::new("next", "app", Category::User)
        };
        let frame = stacks.intern_frame(&next);
        let mut kept = stacks.push(main, frame);

        stacks.retain(|keep| keep(&mut kept));
        assert_eq!(names(&stacks, kept), ["next", "main"]);
        assert_eq!(stacks.symbol(stacks.leaf(kept)), next);
        assert_eq!((stacks.stack_count(), stacks.function_count()), (3, 3));
    }

    #[test]
    fn stacks_that_are_renamed_alike_become_one() {
        let (mut source, mut target) = (Stacks::default(), Stacks::default());
        let originals = ["main;f.1", "main;f.2"].map(|path| add(&mut source, path));
        let expected = add(&mut target, "main;f");

        let mut copier = StackCopier::new(&source);
        for stack in originals {
            let copy = copier.copy_with(stack, &mut target, |frame, target| {
                let symbol = source.symbol(frame);
                let name = symbol.name.split('.').next().unwrap();
                target.intern_frame(&Symbol { name, ..symbol })
            });
            assert_eq!(copy, expected);
        }
    }
}
