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

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;

use super::functions::{Estimator, FunctionChange, totals_by_function};
use super::noise::Estimate;
use super::sides::BySide;
use crate::model::{FunctionId, StackId, Stacks};
use crate::symbols::abbreviations;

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

/// First the functions that are picked, in that order, then the `total`, and then every other
/// function whose self weight changed, the largest change first. This also sets
/// [`FunctionChange::change_in_callees`].
pub fn findings(
    estimator: &Estimator<'_>,
    functions: &mut [FunctionChange],
    total: &Estimate,
) -> Vec<Finding> {
    let mut findings = find_causes(estimator, functions);
    findings.extend(total.proven.map(|proven| Finding { subject: Subject::Everything, proven }));
    // Those that were not picked, such as `malloc` beneath a function that was, still count.
    let mut others: Vec<_> = functions.iter().filter_map(finding_in_own_code).collect();
    others.retain(|other| findings.iter().all(|picked| picked.subject != other.subject));
    others.sort_by(|a, b| b.proven.abs().total_cmp(&a.proven.abs()));
    findings.extend(others);
    findings
}

fn find_causes(estimator: &Estimator<'_>, functions: &mut [FunctionChange]) -> Vec<Finding> {
    let stacks = &estimator.runs.stacks;
    // Each comes with what is left of its total, without the stacks that were set aside.
    let mut candidates: Vec<_> = functions
        .iter()
        .filter(|function| function.total.is_significant())
        .map(|function| (function.id, function.total.means()))
        .collect();
    let (mut findings, mut is_set_aside) = (Vec::new(), vec![false; stacks.stack_count()]);
    for _ in 0..MOST_CAUSES {
        candidates.retain(|(id, left)| {
            left.change() / functions[id.index()].total.means().change() >= 0.5
        });
        let best = best_candidates(&candidates, functions).into_iter();
        let Some((id, left)) = best.max_by_key(|(id, _)| functions[id.index()].role.depth) else {
            break;
        };
        let has_it = stacks_through(stacks, id);
        let beneath = estimator.means.iter().copied().filter(|(stack, _)| has_it[stack.index()]);
        let unexplained =
            beneath.clone().filter(|(stack, _)| !replace(&mut is_set_aside[stack.index()], true));
        let explained = totals_by_function(stacks, unexplained);
        for (other, left) in &mut candidates {
            *left = BySide::from_fn(|side| left[side] - explained[other.index()][side]);
        }

        let function = &functions[id.index()];
        let own_part = function.own.means().change() / function.total.means().change();
        let leaves = beneath.map(|(stack, _)| estimator.leaf(stack));
        if function.own.is_significant() && own_part >= MOSTLY {
            findings.extend(finding_in_own_code(function));
        } else if let Some(proven) = proven_with_callees(estimator, functions, id, leaves.collect())
        {
            findings.push(Finding { subject: Subject::WithCallees(id), proven });
            functions[id.index()].change_in_callees = Some(left.change().round() as i128);
        }
    }
    findings
}

/// Of the `candidates` that can be blamed, those in whose weights the change is most concentrated.
/// The user's own go before the system's.
fn best_candidates(
    candidates: &[(FunctionId, BySide<f64>)],
    functions: &[FunctionChange],
) -> BTreeMap<FunctionId, BySide<f64>> {
    let role = |id: FunctionId| functions[id.index()].role;
    let candidates = candidates.iter().copied().filter(|&(id, _)| role(id).can_be_blamed);
    let has_users = candidates.clone().any(|(id, _)| role(id).is_users);
    let eligible = candidates.filter(|&(id, _)| role(id).is_users == has_users);
    let best = eligible.clone().map(|(_, means)| concentration(means)).fold(0.0, f64::max);
    eligible.filter(|&(_, means)| concentration(means) >= best * NEARLY).collect()
}

/// The caller, near or far, that most of the change of `subject` came through, with the mean weights
/// that came through it. `means` are those of each stack.
///
/// Say that `malloc` grew from 400 to 700, all through `xmalloc`, and that the part of it under
/// `parse` grew from 100 to 400. Then the answer is `parse`.
pub fn main_caller(
    subject: Subject,
    stacks: &Stacks,
    means: &[(StackId, BySide<f64>)],
    functions: &[FunctionChange],
) -> Option<(FunctionId, BySide<f64>)> {
    let (id, estimate) = match subject {
        Subject::Everything => return None,
        Subject::OwnCode(id) => (id, functions[id.index()].own),
        Subject::WithCallees(id) => (id, functions[id.index()].total),
    };
    let has_it = stacks_through(stacks, id);
    let callers =
        means.iter().filter(|(stack, _)| has_it[stack.index()]).filter_map(|&(leaf, means)| {
            let mut stack = leaf;
            while stacks.leaf_frame(stack).function != id {
                stack = stacks.caller(stack);
            }
            let counts = stack == leaf || subject == Subject::WithCallees(id);
            // Every wait passes through the scheduler, so that is no answer.
            counts.then(|| (stacks.without_scheduler(stack), means))
        });
    // An overload or another instance of a template would look like the function calling itself.
    let short_name = |function| abbreviations(stacks.name(function)).last();
    let candidates: Vec<_> = (0..stacks.function_count())
        .map(FunctionId::from)
        .zip(totals_by_function(stacks, callers.clone()))
        .filter(|(_, means)| means.change() / estimate.means().change() > 0.5)
        .filter(|&(caller, _)| short_name(caller) != short_name(id))
        .collect();
    // Of a tie, the one wins that is the nearest on most stacks.
    let best = best_candidates(&candidates, functions);
    let mut votes = BTreeMap::<FunctionId, f64>::new();
    for (stack, means) in callers {
        if let Some(nearest) = stacks.walk(stack).find(|frame| best.contains_key(&frame.function)) {
            *votes.entry(nearest.function).or_default() += means.midpoint();
        }
    }
    let (caller, _) = votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((caller, best[&caller]))
}

fn finding_in_own_code(function: &FunctionChange) -> Option<Finding> {
    let proven = match &function.moved {
        Some(moved) => unmoved_part(function.own.proven?, &moved.together)?,
        None => function.own.proven?,
    };
    Some(Finding { subject: Subject::OwnCode(function.id), proven })
}

/// The proven change of a function's total, without the work that only came from other callers.
/// If `main;work` becomes `main;helper;work`, then `helper` is new, but nothing got slower. `leaves`
/// are those of the stacks through it.
fn proven_with_callees(
    estimator: &Estimator<'_>,
    functions: &[FunctionChange],
    id: FunctionId,
    mut leaves: BTreeSet<FunctionId>,
) -> Option<f64> {
    let total = &functions[id.index()].total;
    let moves = leaves.iter().filter_map(|leaf| functions[leaf.index()].moved);
    leaves.extend(moves.map(|moved| moved.partner).collect::<Vec<_>>());

    let together = estimator.of_leaves(leaves.iter().copied());
    let came_from_elsewhere = together.means().change() / total.means().change() < MOSTLY;
    if came_from_elsewhere { unmoved_part(total.proven?, &together) } else { total.proven }
}

/// What is left of the significant `change` of a function, if some of it is work that moved there.
/// `together` is the estimate for all the places that the work moved between.
fn unmoved_part(change: f64, together: &Estimate) -> Option<f64> {
    let overall = together.proven?;
    if overall * change > 0.0 { Some(overall.clamp(-change.abs(), change.abs())) } else { None }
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
