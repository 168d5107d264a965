//! Picks the functions to blame for a change.
//!
//! If `checksum` gets slower, then so does every function above it, up to `start_thread`, and so
//! may `memcpy` beneath it. The one to name is the one that a developer would change.
//!
//! The candidates are the functions whose total changed significantly, the user's own before those
//! of the system. We take the one in which the change is most concentrated, and set aside all
//! stacks that pass through it. A candidate that has lost most of its change that way is explained,
//! and drops out. This repeats until no candidate is left, as in the greedy algorithm for set cover.
//!
//! A function that is picked is blamed for its own code if that has most of its change. Otherwise it
//! is blamed together with its callees, as `parse` is if it calls `malloc` more often than before.

use std::collections::BTreeSet;

use super::changes::FunctionChange;
use super::estimator::Estimator;
use super::moves::unmoved_part;
use super::sides::BySide;
use crate::model::{FunctionId, StackId, Stacks};

/// How many functions are picked at most. Each costs a few passes over all stacks.
const MOST_CAUSES: usize = 12;

/// A function and its only caller differ by a few samples. Scores within this factor are a tie.
const NEARLY: f64 = 0.9;

/// A function is blamed for its own code if that has this much of the change of its total.
const MOSTLY: f64 = 0.75;

/// A significant change that is not just work that moved.
#[derive(Clone, Copy)]
pub struct Finding {
    pub subject: Subject,
    /// The part of the change that the runs bear out. `--fail-over` is compared with this.
    pub proven: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// The total of all stacks.
    Everything,
    /// The self weight of a function.
    OwnCode(FunctionId),
    /// The total of a function.
    WithCallees(FunctionId),
}

/// Large for a change that is both large and a large part of the weight. It is Pearson's chi-squared
/// statistic, up to a factor. A callee that grew from 40 to 240 scores 286, and its caller, which
/// grew from 1000 to 1200, scores 36.
fn concentration(means: BySide<f64>) -> f64 {
    means.change() * means.relative_change()
}

/// The findings, in the order in which they were picked. This also sets
/// [`FunctionChange::change_in_callees`].
pub fn find_causes(estimator: &Estimator<'_>, functions: &mut [FunctionChange]) -> Vec<Finding> {
    let stacks = &estimator.runs.stacks;
    let mut candidates: Vec<_> = functions
        .iter()
        .filter(|function| function.total.is_significant() && function.role.can_be_blamed)
        .map(|function| function.id)
        .collect();
    let (mut findings, mut unexplained) = (Vec::new(), estimator.means.clone());
    for _ in 0..MOST_CAUSES {
        if candidates.is_empty() {
            break;
        }
        let left = estimator.by_function(unexplained.iter().copied());
        let left = |id: FunctionId| left[id.index()].total;
        candidates
            .retain(|&id| left(id).change() / functions[id.index()].total.means().change() >= 0.5);
        let Some(id) = best_candidate(&candidates, functions, |id| concentration(left(id))) else {
            break;
        };
        candidates.retain(|&other| other != id);
        let is_beneath = stacks_through(stacks, id);
        unexplained.retain(|(stack, _)| !is_beneath[stack.index()]);

        let function = &functions[id.index()];
        let own_part = function.own.means().change() / function.total.means().change();
        if function.own.is_significant() && own_part >= MOSTLY {
            findings.extend(function.finding_in_own_code());
        } else if let Some(proven) = proven_with_callees(estimator, functions, id, &is_beneath) {
            findings.push(Finding { subject: Subject::WithCallees(id), proven });
            functions[id.index()].change_in_callees = Some(left(id).change().round() as i128);
        }
    }
    findings
}

/// The candidate with the highest score, and of a tie the innermost.
fn best_candidate(
    candidates: &[FunctionId],
    functions: &[FunctionChange],
    score: impl Fn(FunctionId) -> f64,
) -> Option<FunctionId> {
    let role = |id: FunctionId| functions[id.index()].role;
    let has_users = candidates.iter().any(|&id| role(id).is_users);
    let eligible = || candidates.iter().copied().filter(|&id| role(id).is_users == has_users);
    let best = eligible().map(&score).reduce(f64::max)?;
    eligible().filter(|&id| score(id) >= best * NEARLY).max_by_key(|&id| role(id).depth)
}

/// The proven change of a function's total, without the work that only came from other callers.
/// If `main;work` becomes `main;helper;work`, then `helper` is new, but nothing got slower.
fn proven_with_callees(
    estimator: &Estimator<'_>,
    functions: &[FunctionChange],
    id: FunctionId,
    is_beneath: &[bool],
) -> Option<f64> {
    let total = &functions[id.index()].total;
    let beneath = estimator.means.iter().filter(|(stack, _)| is_beneath[stack.index()]);
    let mut leaves: BTreeSet<_> = beneath.map(|&(stack, _)| estimator.leaf(stack)).collect();
    let moves = leaves.iter().filter_map(|leaf| functions[leaf.index()].moved);
    leaves.extend(moves.map(|moved| moved.partner).collect::<Vec<_>>());

    let together = estimator.of_leaves(&leaves);
    let came_from_elsewhere = together.means().change() / total.means().change() < MOSTLY;
    if came_from_elsewhere { unmoved_part(total.proven?, &together) } else { total.proven }
}

/// For each stack, whether `function` is on it.
fn stacks_through(stacks: &Stacks, function: FunctionId) -> Vec<bool> {
    let mut has_it = vec![false; stacks.stack_count()];
    // A caller's stack comes before those of its callees.
    for stack in (1..stacks.stack_count()).map(StackId::from) {
        has_it[stack.index()] =
            has_it[stacks.caller(stack).index()] || stacks.leaf_frame(stack).function == function;
    }
    has_it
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

/// Indexed by function.
pub fn roles(stacks: &Stacks) -> Vec<Role> {
    #[derive(Clone, Copy, Default)]
    struct FromRoot {
        depth: u32,
        has_users_code: bool,
    }
    let mut from_root = vec![FromRoot::default(); stacks.stack_count()];
    let mut roles = vec![Role::default(); stacks.function_count()];
    let mut starters = BTreeSet::new();
    for stack in (1..stacks.stack_count()).map(StackId::from) {
        let (frame, caller) = (stacks.leaf_frame(stack), stacks.caller(stack));
        let (above, is_users) = (from_root[caller.index()], frame.is_users_function());
        let depth = above.depth + 1;
        from_root[stack.index()] =
            FromRoot { depth, has_users_code: above.has_users_code || is_users };
        if is_users && !above.has_users_code {
            starters.extend(stacks.walk(caller).map(|frame| frame.function));
        }
        let role = &mut roles[frame.function.index()];
        role.depth = role.depth.max(depth);
        role.is_users |= is_users;
        role.can_be_blamed = !frame.is_unknown && !frame.is_label();
    }
    for starter in starters {
        let role = &mut roles[starter.index()];
        role.can_be_blamed &= role.is_users;
    }
    roles
}
