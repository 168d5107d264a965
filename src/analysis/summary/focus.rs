//! The callers and callees of the functions that `--focus` names.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::measurement::Measurement;
use crate::analysis::sort::heaviest_first;
use crate::analysis::tree::Amount;
use crate::model::{Frame, FunctionId};

#[derive(Serialize)]
pub struct FocusSummary<'a> {
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
    pub callers: Vec<Neighbour<'a>>,
    pub callees: Vec<Neighbour<'a>>,
}

/// A caller or a callee.
#[derive(Serialize)]
pub struct Neighbour<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub weight: u64,
}

impl<'a> FocusSummary<'a> {
    /// `None` without `--focus`. Each stack counts once, however often it has the function. In
    /// `main > parse > parse > lex`, the caller of `parse` is `main` and its callee is `lex`.
    pub fn new(measurement: &Measurement<'a>) -> Option<Self> {
        if measurement.settings.filter.focus.is_empty() {
            return None;
        }
        let stacks = &measurement.recording.stacks;
        let is_in_focus = |frame: &Frame| measurement.is_in_focus(*frame);

        let (mut self_weight, mut total) = (0, 0);
        let (mut callers, mut callees) = (BTreeMap::new(), BTreeMap::new());
        for (stack, sum) in measurement.stacks() {
            total = total.plus(sum.weight);
            let leaf_first: Vec<_> = stacks.walk(stack).collect();
            // The function in focus may be hidden.
            let Some(outermost) = leaf_first.iter().rposition(is_in_focus) else { continue };
            if is_in_focus(&leaf_first[0]) {
                self_weight = self_weight.plus(sum.weight);
            }
            let add = |weights: &mut BTreeMap<FunctionId, u64>, frame: &Frame| {
                let weight = weights.entry(frame.function).or_default();
                *weight = weight.plus(sum.weight);
            };
            if let Some(caller) = leaf_first.get(outermost + 1) {
                add(&mut callers, caller);
            }
            if let Some(callee) = leaf_first[..outermost].iter().rfind(|it| !is_in_focus(it)) {
                add(&mut callees, callee);
            }
        }
        let [callers, callees] = [callers, callees].map(|weights| {
            let row = |(function, weight)| Neighbour {
                name: stacks.name(function),
                library: stacks.library(function),
                weight,
            };
            heaviest_first(weights.into_iter().map(row), |row| (row.weight, 0))
        });
        Some(Self { self_weight, total, callers, callees })
    }
}
