//! Finds the caller that a function's change came through.
//!
//! Of the callers, near or far, that brought most of the change, we name the one whose calls changed
//! by the largest factor. Say that `malloc` grew from 400 to 700, all through `xmalloc`, and that
//! the part of it under `parse` grew from 100 to 400. Then the answer is `parse`. The user's own
//! functions go before the system's, and of a tie the nearest wins.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::Subject;
use super::changes::Diff;
use super::sides::BySide;
use crate::analysis::tree::Amount;
use crate::model::FunctionId;
use crate::symbols::abbreviations;

/// A caller further up is named only if its factor is clearly larger. Within this ratio it is a tie.
const TIE: f64 = 0.75;

/// How the part of a function that lies beneath one caller changed.
pub struct CallerChange {
    pub caller: FunctionId,
    /// The mean weights that the function got through this caller.
    pub means: BySide<f64>,
    /// For each of those stacks, its weight times the number of frames between the two functions.
    weighted_distance: f64,
}

pub fn main_caller(diff: &Diff, subject: Subject) -> Option<CallerChange> {
    let (Subject::OwnCode(function) | Subject::WithCallees(function)) = subject else {
        return None;
    };
    let stacks = &diff.runs.stacks;
    let mut callers = BTreeMap::<FunctionId, CallerChange>::new();
    for &(stack, means) in &diff.means {
        let frames = if subject == Subject::WithCallees(function) {
            stacks.walk(stack).skip_while(|frame| frame.function != function).collect()
        } else if stacks.leaf_frame(stack).function == function {
            // Every wait passes through the scheduler, so that is no answer.
            stacks.walk(stacks.without_scheduler(stack)).collect()
        } else {
            Vec::new()
        };
        let mut seen = BTreeSet::new();
        for (distance, caller) in frames.iter().map(|frame| frame.function).enumerate() {
            if seen.insert(caller) {
                let unused =
                    CallerChange { caller, means: BySide::default(), weighted_distance: 0.0 };
                let through = callers.entry(caller).or_insert(unused);
                through.means = through.means.plus(means);
                through.weighted_distance += means.midpoint() * distance as f64;
            }
        }
    }

    // An overload or another instance of a template would look like the function calling itself.
    let short_name = |function| abbreviations(stacks.name(function)).last();
    let (own_name, change) = (short_name(function), diff.estimate(subject).means().change());
    let role = |through: &CallerChange| diff.functions[through.caller.index()].role;
    let mut callers: Vec<_> = callers.into_values().collect();
    callers.retain(|through| {
        through.means.change() / change > 0.5
            && role(through).can_be_blamed
            && short_name(through.caller) != own_name
    });
    if callers.iter().any(|through| role(through).is_users) {
        callers.retain(|through| role(through).is_users);
    }
    let factor = |through: &CallerChange| through.means.relative_change().abs();
    let largest = callers.iter().map(factor).reduce(f64::max)?;
    callers.retain(|through| factor(through) >= largest * TIE);
    let mean_distance =
        |through: &CallerChange| through.weighted_distance / through.means.midpoint();
    callers.into_iter().min_by(|a, b| mean_distance(a).total_cmp(&mean_distance(b)))
}
