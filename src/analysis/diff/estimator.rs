//! Adds up the weights of functions in each run, and has their changes tested.

use std::collections::BTreeSet;

use super::noise::{Estimate, Observed, Test};
use super::runs::{RunWeights, Runs};
use super::sides::{BySide, Side};
use crate::analysis::tree::{Amount, Tree};
use crate::model::{FunctionId, StackId};

/// Answers "how did this weight change?" for the total, for a set of functions or for each one.
pub struct Estimator<'a> {
    pub runs: &'a Runs,
    /// The mean weights of each stack that has any.
    pub means: Vec<(StackId, BySide<f64>)>,
    test: Test,
}

/// One function: the weight of its own code, and that with all it calls.
pub struct OwnAndTotal<T> {
    pub own: T,
    pub total: T,
}

impl<'a> Estimator<'a> {
    pub fn new(runs: &'a Runs, weighs_periods: bool) -> Self {
        let (weights, samples) = (runs.mean(|run| run.weight), runs.mean(|run| run.samples));
        let totals = runs.sides.map(|runs| {
            runs.iter().map(|run| run.weight as f64 * run.scale).sum::<f64>() / runs.len() as f64
        });
        let scale =
            BySide::from_fn(
                |side| if weights[side] > 0.0 { totals[side] / weights[side] } else { 1.0 },
            );
        let mut all_squares = runs.squares.old.values().chain(runs.squares.new.values());
        let is_all_sampled = all_squares.all(|squares| !squares.has_measurements());
        let periods = BySide::from_fn(|side| totals[side] / samples[side].max(1.0));
        let coarsest_period =
            if weighs_periods && is_all_sampled { periods.old.max(periods.new) } else { 0.0 };
        Self {
            runs,
            means: runs.mean_weights(|entry| entry.stack),
            test: Test { totals, coarsest_period, scale, tests_shares: is_all_sampled },
        }
    }

    pub fn leaf(&self, stack: StackId) -> FunctionId {
        self.runs.stacks.leaf_frame(stack).function
    }

    pub fn of_all(&self) -> Estimate {
        self.of_stacks(|_| true)
    }

    /// The self weights of `functions`, taken together.
    pub fn of_leaves(&self, functions: &BTreeSet<FunctionId>) -> Estimate {
        self.of_stacks(|stack| functions.contains(&self.leaf(stack)))
    }

    fn of_stacks(&self, include: impl Fn(StackId) -> bool) -> Estimate {
        let mut observed = Observed::default();
        for side in Side::BOTH {
            for run in &self.runs.sides[side] {
                let included = run.stacks.iter().filter(|entry| include(entry.stack));
                let weight = included.map(|entry| entry.weight).fold(0, u64::plus);
                add_run(&mut observed, side, run, weight);
            }
            for (_, &squares) in
                self.runs.squares[side].iter().filter(|(stack, _)| include(**stack))
            {
                observed.squares[side] = observed.squares[side].plus(squares);
            }
        }
        self.test.estimate(&observed)
    }

    /// Indexed by function.
    pub fn of_functions(&self) -> Vec<OwnAndTotal<Estimate>> {
        let unobserved = |_| OwnAndTotal { own: Observed::default(), total: Observed::default() };
        let mut functions: Vec<_> =
            (0..self.runs.stacks.function_count()).map(unobserved).collect();
        for side in Side::BOTH {
            for run in &self.runs.sides[side] {
                let weights = self.by_function(run.stacks.iter().map(|it| (it.stack, it.weight)));
                for (function, weight) in functions.iter_mut().zip(weights) {
                    add_run(&mut function.own, side, run, weight.own);
                    add_run(&mut function.total, side, run, weight.total);
                }
            }
            let squares = self.runs.squares[side].iter().map(|(&stack, &squares)| (stack, squares));
            for (function, squares) in functions.iter_mut().zip(self.by_function(squares)) {
                function.own.squares[side] = squares.own;
                function.total.squares[side] = squares.total;
            }
        }
        let estimate = |observed: OwnAndTotal<Observed>| OwnAndTotal {
            own: self.test.estimate(&observed.own),
            total: self.test.estimate(&observed.total),
        };
        functions.into_iter().map(estimate).collect()
    }

    /// Adds up the `amounts` of stacks for each function.
    pub fn by_function<A: Amount>(
        &self,
        amounts: impl Iterator<Item = (StackId, A)>,
    ) -> Vec<OwnAndTotal<A>> {
        let stacks = &self.runs.stacks;
        let sums = Tree::new(stacks, amounts)
            .sums(stacks.function_count(), |frame| Some(stacks.frame(frame).function.index()));
        sums.into_iter().map(|sum| OwnAndTotal { own: sum.self_weight, total: sum.total }).collect()
    }
}

fn add_run(observed: &mut Observed, side: Side, run: &RunWeights, weight: u64) {
    observed.add_run(side, weight as f64 * run.scale, run.weight as f64 * run.scale);
}
