//! Gives the model's stacks the numbers that they have in a writer's table.
//!
//! A writer lists only the stacks that it uses, in order of first use, and each after its caller.

use foldhash::HashMap;

use crate::model::{FrameId, StackId, Stacks, WaitFrame};

/// The last frame of a stack that a writer has to add to its table.
#[derive(Clone, Copy)]
pub enum Leaf {
    Code(FrameId),
    Wait(WaitFrame),
}

/// The numbers of the stacks that a writer has added so far.
pub struct StackNumbers<'a> {
    model: &'a Stacks,
    of_code: Renumbering,
    of_waits: HashMap<(StackId, WaitFrame), u32>,
    /// A buffer for the callers that have no number yet.
    unnumbered: Vec<StackId>,
}

impl<'a> StackNumbers<'a> {
    pub fn new(model: &'a Stacks) -> Self {
        let of_code = Renumbering::new(model.stack_count());
        Self { model, of_code, of_waits: HashMap::default(), unnumbered: Vec::new() }
    }

    /// Forgets all numbers, for the next table.
    pub fn reset(&mut self) {
        self.of_code.reset();
        // The map is replaced, because clearing it would cost as much as the largest table needed.
        self.of_waits = HashMap::default();
    }

    /// The number of `stack`, with `wait_frame` on top if there is one.
    ///
    /// `add` is called for each stack that is new, from the root to the leaf. It gets the number of
    /// the caller, or `None` for a root, and gives the number of the new stack.
    pub fn number(
        &mut self,
        stack: StackId,
        wait_frame: Option<WaitFrame>,
        mut add: impl FnMut(Option<u32>, Leaf) -> u32,
    ) -> u32 {
        let Some(wait_frame) = wait_frame else { return self.number_code(stack, add) };
        if let Some(&known) = self.of_waits.get(&(stack, wait_frame)) {
            return known;
        }
        let caller =
            if stack == StackId::EMPTY { None } else { Some(self.number_code(stack, &mut add)) };
        let number = add(caller, Leaf::Wait(wait_frame));
        self.of_waits.insert((stack, wait_frame), number);
        number
    }

    /// The empty stack becomes a root of its own, `[no stack]`.
    fn number_code(
        &mut self,
        stack: StackId,
        mut add: impl FnMut(Option<u32>, Leaf) -> u32,
    ) -> u32 {
        let (mut next, mut number) = (stack, self.of_code.get(stack.index()));
        while number.is_none() {
            self.unnumbered.push(next);
            next = self.model.caller(next);
            if next == StackId::EMPTY {
                break;
            }
            number = self.of_code.get(next.index());
        }
        while let Some(new) = self.unnumbered.pop() {
            let added = add(number, Leaf::Code(self.model.leaf(new)));
            number = Some(self.of_code.set(new.index(), added));
        }
        number.unwrap_or_default()
    }
}

/// Adds a row to a table, and gives its number.
pub fn append<T>(table: &mut Vec<T>, row: T) -> u32 {
    table.push(row);
    table.len() as u32 - 1
}

/// Maps the indices of one of the model's tables to those of a writer's.
///
/// The Gecko format has tables for each of perhaps thousands of tracks, and clearing the map for
/// each would be slow. So a track's numbers are stored with an offset that puts them above those of
/// the track before, and a stored number below the offset means "none".
pub struct Renumbering {
    stored: Vec<u32>,
    /// What is stored for the current track's number 0, and for its next unused number.
    start: u32,
    end: u32,
}

impl Renumbering {
    pub fn new(size: usize) -> Self {
        Self { stored: vec![0; size], start: 1, end: 1 }
    }

    pub fn get(&self, shared: usize) -> Option<u32> {
        self.stored[shared].checked_sub(self.start)
    }

    /// Gives `local` back.
    pub fn set(&mut self, shared: usize, local: u32) -> u32 {
        self.stored[shared] = self.start + local;
        self.end = self.end.max(self.start + local + 1);
        local
    }

    /// Forgets all numbers.
    pub fn reset(&mut self) {
        self.start = self.end;
        if self.start > u32::MAX / 2 {
            *self = Self::new(self.stored.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_outlasts_its_track() {
        let mut numbers = Renumbering::new(2);
        for local in [0, 7, u32::MAX / 2 - 1, u32::MAX / 2 - 1, 3] {
            assert_eq!([numbers.get(0), numbers.get(1)], [None, None]);
            numbers.set(1, local);
            assert_eq!([numbers.get(0), numbers.get(1)], [None, Some(local)]);
            numbers.reset();
        }
    }
}
