//! Adds up the weights of each function in each run, and has their changes tested.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::noise::{Estimate, Observed, Squares, Test};
use super::runs::{RunWeights, Runs, StackWeight, with_callers};
use super::sides::{BySide, Side};
use crate::analysis::tree::Amount;
use crate::measure::Measure;
use crate::model::{FunctionId, StackId, Stacks};

pub struct FunctionChange {
    pub id: FunctionId,
    /// Its self weight.
    pub own: Estimate,
    pub total: Estimate,
    /// If it is blamed together with its callees: the change that no earlier finding explains.
    pub change_in_callees: Option<i128>,
    pub moved: Option<Move>,
    pub role: Role,
}

/// Says that a function's self weight changed against that of a caller or callee.
#[derive(Clone, Copy)]
pub struct Move {
    /// That caller, or the callee that changed most.
    pub partner: FunctionId,
    /// The self weights of the caller and those callees together.
    pub together: Estimate,
}

/// The part that a function plays in the program, as far as that matters for blaming it.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// How far from the root it is at most.
    pub depth: u32,
    /// Whether it is the user's own code, and not that of the system.
    pub is_users: bool,
    /// Not so for a frame without a name, a label such as `[blocked]`, and the code that only
    /// starts the user's, such as `start_thread`.
    pub can_be_blamed: bool,
}

/// A weight in one run, with what tells how precise it is.
#[derive(Clone, Copy, Default)]
struct RunSum {
    weight: u64,
    squares: Squares,
}

impl RunSum {
    fn of(entry: &StackWeight, measure: &Measure) -> Self {
        Self { weight: entry.weight, squares: entry.squares(measure.unit) }
    }

    fn add_to(self, observed: &mut Observed, side: Side, run: &RunWeights) {
        let [weight, total] = [self.weight, run.weight].map(|weight| weight as f64 * run.scale);
        observed.add_run(side, weight, total, self.squares);
    }
}

impl Amount for RunSum {
    fn plus(self, other: Self) -> Self {
        Self { weight: self.weight.plus(other.weight), squares: self.squares.plus(other.squares) }
    }
}

/// Answers "how did this weight change?" for each function, or for several together.
pub struct Estimator<'a> {
    pub runs: &'a Runs,
    /// The mean weights of each stack that has any.
    pub means: Vec<(StackId, BySide<f64>)>,
    measure: &'a Measure,
    /// For each run, the self weights of the functions that have any.
    own_sums: Vec<HashMap<FunctionId, RunSum>>,
    test: Test,
}

impl<'a> Estimator<'a> {
    pub fn new(runs: &'a Runs, measure: &'a Measure, is_normalized: bool) -> Self {
        let (weights, samples) = (runs.mean(|run| run.weight), runs.mean(|run| run.samples));
        let totals = runs.sides.map(|runs| {
            runs.iter().map(|run| run.weight as f64 * run.scale).sum::<f64>() / runs.len() as f64
        });
        let scale =
            BySide::from_fn(
                |side| if weights[side] > 0.0 { totals[side] / weights[side] } else { 1.0 },
            );
        let mut entries = runs.all().flat_map(|(_, run)| &run.stacks);
        let is_all_sampled = entries.all(|entry| entry.is_sampled || entry.weight == 0);
        let periods = BySide::from_fn(|side| totals[side] / samples[side].max(1.0));
        let weighs_periods = measure.weight.is_period() && is_all_sampled;
        let coarsest_period = if weighs_periods { periods.old.max(periods.new) } else { 0.0 };
        // Scaling a run up to the same total also makes its weights too high.
        let missing = match runs.missing() {
            BySide { old, new } if is_normalized => BySide::from_fn(|_| old + new),
            missing => missing,
        };

        let own_sums = runs.all().map(|(_, run)| {
            let mut sums = HashMap::<_, RunSum>::default();
            for entry in &run.stacks {
                let sum = sums.entry(runs.stacks.leaf_frame(entry.stack).function).or_default();
                *sum = sum.plus(RunSum::of(entry, measure));
            }
            sums
        });
        Self {
            runs,
            means: runs.mean_weights(|entry| entry.stack),
            measure,
            own_sums: own_sums.collect(),
            test: Test { totals, coarsest_period, scale, tests_shares: is_all_sampled, missing },
        }
    }

    pub fn leaf(&self, stack: StackId) -> FunctionId {
        self.runs.stacks.leaf_frame(stack).function
    }

    /// The self weights of `functions`, taken together.
    pub fn of_leaves(&self, functions: impl Iterator<Item = FunctionId> + Clone) -> Estimate {
        let mut observed = Observed::default();
        for ((side, run), sums) in self.runs.all().zip(&self.own_sums) {
            let included = functions.clone().filter_map(|function| sums.get(&function).copied());
            included.fold(RunSum::default(), RunSum::plus).add_to(&mut observed, side, run);
        }
        self.test.estimate(&observed)
    }

    /// Indexed by function.
    pub fn of_functions(&self) -> Vec<FunctionChange> {
        let stacks = &self.runs.stacks;
        let mut totals = vec![Observed::default(); stacks.function_count()];
        for (side, run) in self.runs.all() {
            let sums =
                run.stacks.iter().map(|entry| (entry.stack, RunSum::of(entry, self.measure)));
            for (observed, sum) in totals.iter_mut().zip(totals_by_function(stacks, sums)) {
                sum.add_to(observed, side, run);
            }
        }
        let change = |(index, (total, role)): (usize, _)| FunctionChange {
            id: index.into(),
            own: self.of_leaves([index.into()].into_iter()),
            total: self.test.estimate(total),
            change_in_callees: None,
            moved: None,
            role,
        };
        let mut functions: Vec<_> =
            totals.iter().zip(self.roles()).enumerate().map(change).collect();
        self.find_moves(&mut functions);
        functions
    }

    /// Indexed by function.
    fn roles(&self) -> Vec<Role> {
        let stacks = &self.runs.stacks;
        // For each stack, its depth and whether any of its frames is the user's.
        let mut depths = vec![0; stacks.stack_count()];
        let mut has_users = vec![false; stacks.stack_count()];
        let (mut roles, mut starts) = (vec![Role::default(); stacks.function_count()], Vec::new());
        for stack in with_callers(stacks, self.means.iter().map(|&(stack, _)| stack)) {
            if stack == StackId::EMPTY {
                continue;
            }
            let (frame, caller) = (stacks.leaf_frame(stack), stacks.caller(stack));
            let is_users = frame.is_users_function();
            depths[stack.index()] = depths[caller.index()] + 1;
            has_users[stack.index()] = has_users[caller.index()] || is_users;
            if is_users && !has_users[caller.index()] {
                starts.push(caller);
            }
            let role = &mut roles[frame.function.index()];
            role.depth = role.depth.max(depths[stack.index()]);
            role.is_users |= is_users;
            role.can_be_blamed = !frame.is_unknown && !frame.is_label();
        }
        for start in with_callers(stacks, starts.into_iter()) {
            let role = &mut roles[self.leaf(start).index()];
            role.can_be_blamed &= role.is_users;
        }
        roles
    }

    /// Recognises work that only moved between a function and its caller.
    ///
    /// If a compiler stops inlining `sum` into `main`, then `sum` gains what `main` loses, and nothing
    /// got slower. A JIT can even decide that differently from one run to the next. So where a caller
    /// and its callees changed significantly in opposite directions, only their sum counts. If `sum`
    /// gains 100 ms and `main` loses 70 ms, then `sum` is blamed for 30 ms, and only if that is
    /// significant. The caller is the nearest one that changed the other way, not always the direct one.
    fn find_moves(&self, functions: &mut [FunctionChange]) {
        let proven: Vec<_> = functions.iter().map(|it| it.own.proven.unwrap_or(0.0)).collect();
        let size = |function: &FunctionId| proven[function.index()].abs();

        // For each caller, how much each callee changed beneath it.
        let mut callers = BTreeMap::<FunctionId, BTreeMap<FunctionId, f64>>::new();
        for &(stack, means) in &self.means {
            let callee = self.leaf(stack);
            if size(&callee) == 0.0 {
                continue;
            }
            let mut above = self.runs.stacks.walk(stack).map(|frame| frame.function);
            if let Some(caller) = above.find(|it| proven[it.index()] * proven[callee.index()] < 0.0)
            {
                *callers.entry(caller).or_default().entry(callee).or_default() += means.change();
            }
        }

        let mut callers: Vec<_> = callers.into_iter().collect();
        callers.sort_by(|a, b| size(&b.0).total_cmp(&size(&a.0)));
        for (caller, mut callees) in callers {
            // A callee that changed mostly elsewhere has nothing to do with this caller.
            callees.retain(|callee, change| {
                *change / functions[callee.index()].own.means().change() >= 0.5
            });
            let Some(&main_callee) = callees.keys().max_by(|a, b| size(a).total_cmp(&size(b)))
            else {
                continue;
            };
            let group: BTreeSet<_> = callees.into_keys().chain([caller]).collect();
            let together = self.of_leaves(group.iter().copied());
            for member in group {
                let partner = if member == caller { main_callee } else { caller };
                functions[member.index()].moved.get_or_insert(Move { partner, together });
            }
        }
    }
}

/// For each function, the sum of the `amounts` of the stacks that have it. A recursive one counts once.
pub fn totals_by_function<A: Amount>(
    stacks: &Stacks,
    amounts: impl Iterator<Item = (StackId, A)>,
) -> Vec<A> {
    let mut totals = vec![A::default(); stacks.function_count()];
    let mut latest_stack = vec![usize::MAX; totals.len()];
    for (number, (stack, amount)) in amounts.enumerate() {
        for function in stacks.walk(stack).map(|frame| frame.function.index()) {
            if std::mem::replace(&mut latest_stack[function], number) != number {
                totals[function] = totals[function].plus(amount);
            }
        }
    }
    totals
}
