//! Adds up weights over the table of stacks, which is itself a tree: each stack is a node, and its
//! caller is its parent. The tables of `report` are made from this.
//!
//! A node's *self* weight is that of the samples with exactly that stack. Its *total* also has the
//! samples of all stacks below it.

use foldhash::HashMap;

use crate::model::{FrameId, FunctionId, StackId, Stacks};

/// A caller and its callee say the same if each has this share of the other's samples. The rest
/// allows for the loader, for cut stacks, and for interrupts, which take a little at every level.
pub const SAME_SAMPLES: f64 = 0.95;

/// What is added up: a plain weight, or in `diff` a weight with its noise.
pub trait Amount: Copy + Default {
    fn plus(self, other: Self) -> Self;
}

impl Amount for u64 {
    fn plus(self, other: Self) -> Self {
        self.saturating_add(other)
    }
}

/// Each vector is indexed by stack. The empty stack is the root, and its self weight is that of
/// the samples without a stack.
pub struct Tree<'a> {
    stacks: &'a Stacks,
    self_weight: Vec<u64>,
    total: Vec<u64>,
    /// A linked list for each stack, of its callees that have samples. The empty stack ends a list.
    first_callee: Vec<StackId>,
    next_sibling: Vec<StackId>,
    has_stackless_samples: bool,
}

#[derive(Clone, Copy, Default)]
pub struct SelfAndTotal {
    pub self_weight: u64,
    pub total: u64,
    /// The greatest depth at which it occurs, where a root has 1. It is 0 if no sample has it.
    pub depth: u32,
}

impl<'a> Tree<'a> {
    pub fn new(stacks: &'a Stacks, samples: impl Iterator<Item = (StackId, u64)>) -> Self {
        let count = stacks.stack_count();
        let (mut self_weight, mut is_used) = (vec![0_u64; count], vec![false; count]);
        for (stack, weight) in samples {
            self_weight[stack.index()] = self_weight[stack.index()].plus(weight);
            is_used[stack.index()] = true;
        }
        let (mut total, has_stackless_samples) =
            (self_weight.clone(), is_used[StackId::EMPTY.index()]);
        let (mut first_callee, mut next_sibling) =
            (vec![StackId::EMPTY; count], vec![StackId::EMPTY; count]);
        // A callee has a higher id than its caller, so its total is complete when it is passed up.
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

    /// Adds up the frames by group, such as by function or by line. `group_of` gives a frame's
    /// group as a number below `count`. A group that is on a stack several times, as a recursive
    /// function is, counts once in its total.
    pub fn sums(
        &self,
        count: usize,
        group_of: impl Fn(FrameId) -> Option<usize>,
    ) -> Vec<SelfAndTotal> {
        // Looking the groups up once is faster, because unlike the frames themselves, this fits
        // in the CPU's caches.
        let groups: Vec<_> = (0..self.stacks.frame_count())
            .map(|frame| group_of(frame.into()).map(|group| group as u32))
            .collect();
        let group_of = |stack| groups[self.stacks.leaf(stack).index()].map(|group| group as usize);
        let mut weights = vec![SelfAndTotal::default(); count];
        if self.has_stackless_samples
            && let Some(group) = group_of(StackId::EMPTY)
        {
            let stackless = self.self_weight[StackId::EMPTY.index()];
            weights[group] = SelfAndTotal { self_weight: stackless, total: stackless, depth: 1 };
        }
        // The walk is depth first. `path` has the groups from the root to the current stack, and
        // `on_path` says how often each group is in it.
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

    /// Each stack that has weight, with the total of it and its callees.
    pub fn totals(&self) -> impl Iterator<Item = (StackId, u64)> {
        let with_weight = self.total.iter().enumerate().filter(|&(_, &total)| total > 0);
        with_weight.map(|(stack, &total)| (stack.into(), total))
    }

    /// Each stack that has weight of its own, with that weight.
    pub fn leaves(&self) -> impl Iterator<Item = (StackId, u64)> {
        let with_weight = self.self_weight.iter().enumerate().filter(|&(_, &weight)| weight > 0);
        with_weight.map(|(stack, &weight)| (stack.into(), weight))
    }

    /// The steps of the hottest path, each as a stack with a total. It starts at the heaviest root
    /// and always goes on to the heaviest callee. It ends where that callee weighs less than the
    /// function's self weight, or less than a twentieth of the root.
    pub fn hottest_path(&self) -> Vec<(StackId, u64)> {
        // One step can be several `nodes`, because a function has one for each JIT tier and line.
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
            let Some((_, (total, next))) = heaviest.filter(|(_, (total, _))| *total >= least)
            else {
                return path;
            };
            path.push((next[0], total));
            let self_weight =
                next.iter().map(|node| self.self_weight[node.index()]).fold(0, u64::plus);
            (nodes, least) = (next, self_weight.max(path[0].1 / 20));
        }
    }
}
