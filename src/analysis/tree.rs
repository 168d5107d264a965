//! The call tree of the chosen samples, with a weight on each node.

use foldhash::HashMap;

use crate::model::{Frame, FrameId, FunctionId, StackId, Stacks};

/// What a tree adds up.
pub trait Amount: Copy + Default {
    fn plus(self, other: Self) -> Self;
}

impl Amount for u64 {
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }
}

/// Indexed by stack. The empty stack is the root, and its own weight is that of `[no stack]`.
pub struct Tree<'a, W> {
    stacks: &'a Stacks,
    self_weight: Vec<W>,
    total: Vec<W>,
    /// Callees that have samples, as linked lists which end in the empty stack.
    first_callee: Vec<StackId>,
    next_sibling: Vec<StackId>,
    has_stackless_samples: bool,
}

#[derive(Clone, Copy, Default)]
pub struct SelfAndTotal<W> {
    pub self_weight: W,
    pub total: W,
    /// How far from the root it is at most; 0 if no sample has it.
    pub depth: u32,
}

impl<'a, W: Amount> Tree<'a, W> {
    pub fn new(stacks: &'a Stacks, samples: impl Iterator<Item = (StackId, W)>) -> Self {
        let count = stacks.stack_count();
        let (mut self_weight, mut is_used) = (vec![W::default(); count], vec![false; count]);
        for (stack, weight) in samples {
            self_weight[stack.index()] = self_weight[stack.index()].plus(weight);
            is_used[stack.index()] = true;
        }
        let (mut total, has_stackless_samples) =
            (self_weight.clone(), is_used[StackId::EMPTY.index()]);
        let (mut first_callee, mut next_sibling) =
            (vec![StackId::EMPTY; count], vec![StackId::EMPTY; count]);
        for index in (1..count).rev() {
            if is_used[index] {
                let caller = stacks.caller(index.into()).index();
                is_used[caller] = true;
                total[caller] = total[caller].plus(total[index]);
                next_sibling[index] = std::mem::replace(&mut first_callee[caller], index.into());
            }
        }
        Self { stacks, self_weight, total, first_callee, next_sibling, has_stackless_samples }
    }

    fn callees(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        let some = |stack: StackId| Some(stack).filter(|&stack| stack != StackId::EMPTY);
        let first = some(self.first_callee[stack.index()]);
        std::iter::successors(first, move |callee| some(self.next_sibling[callee.index()]))
    }

    /// The weights of `count` groups of frames, such as functions or lines. A group that is on a
    /// stack several times counts once in its total.
    pub fn sums(
        &self,
        count: usize,
        group_of: impl Fn(FrameId) -> Option<usize>,
    ) -> Vec<SelfAndTotal<W>> {
        // Unlike the frames themselves, this fits in the CPU's caches.
        let groups: Vec<_> = (0..self.stacks.frame_count())
            .map(|frame| group_of(frame.into()).map(|group| group as u32))
            .collect();
        let group_of = |stack| groups[self.stacks.leaf(stack).index()].map(|group| group as usize);
        let mut weights = vec![SelfAndTotal::<W>::default(); count];
        if let Some(group) = group_of(StackId::EMPTY).filter(|_| self.has_stackless_samples) {
            let stackless = self.self_weight[StackId::EMPTY.index()];
            weights[group] = SelfAndTotal { self_weight: stackless, total: stackless, depth: 1 };
        }
        // `path` has the groups from the root to the latest stack, and `on_path` counts each.
        let (mut path, mut on_path) = (Vec::<Option<usize>>::new(), vec![0_u32; count]);
        let mut to_do: Vec<_> = self.callees(StackId::EMPTY).map(|root| (root, 1)).collect();
        while let Some((stack, depth)) = to_do.pop() {
            path.drain(depth as usize - 1..).flatten().for_each(|left| on_path[left] -= 1);
            let group = group_of(stack);
            if let Some(group) = group {
                let sums = &mut weights[group];
                sums.depth = sums.depth.max(depth);
                sums.self_weight = sums.self_weight.plus(self.self_weight[stack.index()]);
                if on_path[group] == 0 {
                    sums.total = sums.total.plus(self.total[stack.index()]);
                }
                on_path[group] += 1;
            }
            path.push(group);
            to_do.extend(self.callees(stack).map(|callee| (callee, depth + 1)));
        }
        weights
    }
}

impl Tree<'_, u64> {
    /// Each stack that has weight, with the total of it and its callees.
    pub fn totals(&self) -> impl Iterator<Item = (StackId, u64)> {
        let with_weight = self.total.iter().enumerate().filter(|&(_, &total)| total > 0);
        with_weight.map(|(stack, &total)| (stack.into(), total))
    }

    /// The leaf of each stack that has weight of its own, with that weight.
    pub fn leaves(&self) -> impl Iterator<Item = (Frame, u64)> {
        let weighed = self.self_weight.iter().enumerate().filter(|&(_, &weight)| weight > 0);
        weighed.map(|(stack, &weight)| (self.stacks.leaf_frame(stack.into()), weight))
    }

    /// From the heaviest root, always into the heaviest callee, while that outweighs the
    /// function's own work and a twentieth of the root.
    pub fn hottest_path(&self) -> Vec<(FunctionId, u64)> {
        // A function has a node for each of its tiers and lines.
        let (mut path, mut nodes, mut least) = (Vec::new(), vec![StackId::EMPTY], 0);
        loop {
            let mut callees = HashMap::<FunctionId, (u64, Vec<StackId>)>::default();
            for callee in nodes.iter().flat_map(|&node| self.callees(node)) {
                let (total, nodes) =
                    callees.entry(self.stacks.leaf_frame(callee).function).or_default();
                *total = total.plus(self.total[callee.index()]);
                nodes.push(callee);
            }
            let heaviest = callees
                .into_iter()
                .max_by_key(|&(function, (total, _))| (total, std::cmp::Reverse(function)));
            let Some((function, (total, next))) =
                heaviest.filter(|(_, (total, _))| *total >= least)
            else {
                return path;
            };
            path.push((function, total));
            let self_weight =
                next.iter().map(|node| self.self_weight[node.index()]).fold(0, u64::plus);
            (nodes, least) = (next, self_weight.max(path[0].1 / 20));
        }
    }
}
