//! The call tree of the chosen samples, with a weight on each node.

use foldhash::HashMap;

use crate::model::{FunctionId, StackId, Stacks};

/// Indexed by stack. The empty stack is the root, and its own weight is that of `[no stack]`.
pub struct Tree<'a> {
    stacks: &'a Stacks,
    self_weight: Vec<u64>,
    total: Vec<u64>,
    /// Callees that have weight, as linked lists which end in the empty stack.
    first_callee: Vec<StackId>,
    next_sibling: Vec<StackId>,
}

#[derive(Clone, Copy, Default)]
pub struct Weights {
    pub self_weight: u64,
    pub total: u64,
    /// Whether any sample has it, even one of period 0.
    pub is_sampled: bool,
}

impl<'a> Tree<'a> {
    pub fn new(stacks: &'a Stacks, samples: impl Iterator<Item = (StackId, u64)>) -> Self {
        let count = stacks.stack_count();
        let (mut self_weight, mut is_used) = (vec![0_u64; count], vec![false; count]);
        for (stack, weight) in samples {
            self_weight[stack.index()] = self_weight[stack.index()].saturating_add(weight);
            is_used[stack.index()] = true;
        }
        let mut total = self_weight.clone();
        let (mut first_callee, mut next_sibling) =
            (vec![StackId::EMPTY; count], vec![StackId::EMPTY; count]);
        for index in (1..count).rev() {
            if is_used[index] {
                let caller = stacks.caller(index.into()).index();
                is_used[caller] = true;
                total[caller] = total[caller].saturating_add(total[index]);
                next_sibling[index] = std::mem::replace(&mut first_callee[caller], index.into());
            }
        }
        Self { stacks, self_weight, total, first_callee, next_sibling }
    }

    fn callees(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        let some = |stack: StackId| Some(stack).filter(|&stack| stack != StackId::EMPTY);
        let first = some(self.first_callee[stack.index()]);
        std::iter::successors(first, move |callee| some(self.next_sibling[callee.index()]))
    }

    fn function(&self, stack: StackId) -> FunctionId {
        self.stacks.leaf_frame(stack).function
    }

    /// Indexed by function. One that is on a stack several times counts once in its total.
    pub fn functions(&self) -> Vec<Weights> {
        let mut weights = vec![Weights::default(); self.stacks.function_count()];
        let stackless = self.self_weight[StackId::EMPTY.index()];
        weights[self.function(StackId::EMPTY).index()] =
            Weights { self_weight: stackless, total: stackless, is_sampled: stackless > 0 };

        let mut on_path = vec![0_u32; weights.len()];
        let mut to_do: Vec<_> = self.callees(StackId::EMPTY).map(|root| (root, true)).collect();
        while let Some((stack, is_entering)) = to_do.pop() {
            let function = self.function(stack).index();
            if !is_entering {
                on_path[function] -= 1;
                continue;
            }
            let sums = &mut weights[function];
            sums.is_sampled = true;
            sums.self_weight = sums.self_weight.saturating_add(self.self_weight[stack.index()]);
            if on_path[function] == 0 {
                sums.total = sums.total.saturating_add(self.total[stack.index()]);
            }
            on_path[function] += 1;
            to_do.push((stack, false));
            to_do.extend(self.callees(stack).map(|callee| (callee, true)));
        }
        weights
    }

    /// From the heaviest root, always into the heaviest callee, while that outweighs the
    /// function's own work and a twentieth of the root.
    pub fn hottest_path(&self) -> Vec<(FunctionId, u64)> {
        // A function compiled in several tiers has several nodes.
        let (mut path, mut nodes, mut least) = (Vec::new(), vec![StackId::EMPTY], 0);
        loop {
            let mut callees = HashMap::<FunctionId, (u64, Vec<StackId>)>::default();
            for callee in nodes.iter().flat_map(|&node| self.callees(node)) {
                let (total, nodes) = callees.entry(self.function(callee)).or_default();
                *total = total.saturating_add(self.total[callee.index()]);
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
            let self_weight = next
                .iter()
                .fold(0, |sum: u64, node| sum.saturating_add(self.self_weight[node.index()]));
            (nodes, least) = (next, self_weight.max(path[0].1 / 20));
        }
    }
}
