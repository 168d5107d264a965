//! Recognises work that only moved between a function and its caller.
//!
//! If a compiler stops inlining `sum` into `main`, then `sum` gains what `main` loses, and nothing
//! got slower. A JIT can even decide that differently from one run to the next. So where a caller
//! and its callees changed significantly in opposite directions, only their sum counts. If `sum`
//! gains 100 ms and `main` loses 70 ms, then `sum` is blamed for 30 ms, and only if that is
//! significant. The caller is the nearest one that changed the other way, not always the direct one.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::FunctionChange;
use super::estimator::Estimator;
use super::noise::Estimate;
use crate::model::FunctionId;

/// How many callers are looked at, those with the largest changes first. Each costs a pass over all
/// runs.
const MOST_CALLERS: usize = 50;

/// Says that a function's self weight changed against that of a caller or callee.
#[derive(Clone, Copy)]
pub struct Move {
    /// That caller, or the callee that changed most.
    pub partner: FunctionId,
    /// The self weights of the caller and those callees together.
    pub together: Estimate,
}

/// Sets [`FunctionChange::moved`] where it applies.
pub fn find_moves(estimator: &Estimator<'_>, functions: &mut [FunctionChange]) {
    let proven: Vec<_> = functions.iter().map(|it| it.own.proven.unwrap_or(0.0)).collect();
    let size = |function: &FunctionId| proven[function.index()].abs();

    // For each caller, how much each callee changed beneath it.
    let mut callers = BTreeMap::<FunctionId, BTreeMap<FunctionId, f64>>::new();
    for &(stack, means) in &estimator.means {
        let callee = estimator.leaf(stack);
        if size(&callee) == 0.0 {
            continue;
        }
        let mut above = estimator.runs.stacks.walk(stack).map(|frame| frame.function);
        if let Some(caller) = above.find(|it| proven[it.index()] * proven[callee.index()] < 0.0) {
            *callers.entry(caller).or_default().entry(callee).or_default() += means.change();
        }
    }

    let mut callers: Vec<_> = callers.into_iter().collect();
    callers.sort_by(|a, b| size(&b.0).total_cmp(&size(&a.0)));
    for (caller, mut callees) in callers.into_iter().take(MOST_CALLERS) {
        // A callee that changed mostly elsewhere has nothing to do with this caller.
        callees.retain(|callee, change| {
            *change / functions[callee.index()].own.means().change() >= 0.5
        });
        let Some(&main_callee) = callees.keys().max_by(|a, b| size(a).total_cmp(&size(b))) else {
            continue;
        };
        let group: BTreeSet<_> = callees.into_keys().chain([caller]).collect();
        let together = estimator.of_leaves(&group);
        for member in group {
            let partner = if member == caller { main_callee } else { caller };
            functions[member.index()].moved.get_or_insert(Move { partner, together });
        }
    }
}

/// What is left of the significant `change` of a function, if some of it is work that moved there.
/// `together` is the estimate for all the places that the work moved between.
pub fn unmoved_part(change: f64, together: &Estimate) -> Option<f64> {
    let overall = together.proven?;
    if overall * change > 0.0 { Some(overall.clamp(-change.abs(), change.abs())) } else { None }
}
