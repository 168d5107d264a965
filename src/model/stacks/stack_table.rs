//! Numbers each pair of a caller's stack and a frame.
//!
//! This runs for every frame of every sample, and a hash table of all stacks is too large for the
//! CPU's caches. Two shortcuts avoid most lookups:
//!
//! - A stack is usually extended by the same frame as last time, so that one is remembered.
//! - A sample mostly brings a run of new stacks, each numbered right after its caller. Those are
//!   found by their place, and never enter the hash table.
//!
//! Without them, `folded` takes 1.1 to 1.2 times the CPU time on recordings of Java and Node.

use foldhash::HashMap;

use super::frame::FrameId;
use crate::intern::index_type;

index_type! {
    /// A caller's id is always lower than those of its callees.
    StackId
}

impl StackId {
    /// The stack without frames, which is the caller of every root.
    pub const EMPTY: Self = Self(0);
}

pub struct StackTable {
    rows: Vec<Node>,
    /// The stacks that do not directly follow their caller in `rows`.
    lookup: HashMap<(StackId, FrameId), StackId>,
}

/// One stack. It holds its latest callee itself, so that both shortcuts above read only the caller's
/// row and the one after it. The CPU mostly loads those two together.
struct Node {
    caller: StackId,
    leaf: FrameId,
    /// The frame that was last put on this stack, and the result.
    latest_callee: (FrameId, StackId),
}

impl StackTable {
    /// A table with only the empty stack, which is its own caller and shows as `empty_leaf`.
    pub fn new(empty_leaf: FrameId) -> Self {
        let mut table = Self { rows: Vec::new(), lookup: HashMap::default() };
        table.add_row(StackId::EMPTY, empty_leaf);
        table
    }

    #[inline]
    pub fn push(&mut self, caller: StackId, frame: FrameId) -> StackId {
        match self.rows[caller.index()].latest_callee {
            (latest, stack) if latest == frame => stack,
            _ => self.find_or_add(caller, frame),
        }
    }

    fn find_or_add(&mut self, caller: StackId, frame: FrameId) -> StackId {
        let (after_caller, new) = (caller.index() + 1, StackId::from(self.rows.len()));
        let stack = match self.rows.get(after_caller) {
            None => new,
            Some(row) if (row.caller, row.leaf) == (caller, frame) => after_caller.into(),
            Some(_) => *self.lookup.entry((caller, frame)).or_insert(new),
        };
        if stack == new {
            self.add_row(caller, frame);
        }
        self.rows[caller.index()].latest_callee = (frame, stack);
        stack
    }

    fn add_row(&mut self, caller: StackId, leaf: FrameId) {
        self.rows.push(Node { caller, leaf, latest_callee: no_callee() });
    }

    /// Gives each stack the leaf that `new_leaf` has for its present one, or takes the leaf out. Gives
    /// the id that each stack has from now on. Stacks that become alike stay apart.
    #[cfg(feature = "cli")]
    pub fn replace_leaves(
        &mut self,
        new_leaf: impl Fn(FrameId) -> Option<FrameId>,
    ) -> Vec<StackId> {
        self.lookup = HashMap::default();
        let mut new_ids = vec![StackId::EMPTY; self.rows.len()];
        let mut length = 1;
        self.rows[0].latest_callee = no_callee();
        for index in 1..self.rows.len() {
            let (caller, leaf) = (new_ids[self.rows[index].caller.index()], self.rows[index].leaf);
            new_ids[index] = new_leaf(leaf).map_or(caller, |leaf| {
                self.rows[length] = Node { caller, leaf, latest_callee: no_callee() };
                length += 1;
                StackId::from(length - 1)
            });
        }
        self.rows.truncate(length);
        new_ids
    }

    pub fn caller(&self, stack: StackId) -> StackId {
        self.rows[stack.index()].caller
    }

    pub fn leaf(&self, stack: StackId) -> FrameId {
        self.rows[stack.index()].leaf
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }
}

fn no_callee() -> (FrameId, StackId) {
    (FrameId::from(u32::MAX as usize), StackId::EMPTY)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn stacks_are_numbered_as_by_a_hash_map(samples in vec(vec(0..4_usize, 0..8), 0..60)) {
            let mut table = StackTable::new(FrameId::from(0));
            let mut plain = HashMap::default();
            for sample in samples {
                let mut caller = StackId::EMPTY;
                for frame in sample.into_iter().map(FrameId::from) {
                    let new = StackId::from(plain.len() + 1);
                    let stack = table.push(caller, frame);
                    prop_assert_eq!(stack, *plain.entry((caller, frame)).or_insert(new));
                    prop_assert_eq!((table.caller(stack), table.leaf(stack)), (caller, frame));
                    caller = stack;
                }
            }
            prop_assert_eq!(table.len(), plain.len() + 1);
        }
    }
}
