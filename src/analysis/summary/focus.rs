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

#[derive(Serialize)]
pub struct Neighbour<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub weight: u64,
}

impl<'a> FocusSummary<'a> {
    /// Each stack counts once, at its outermost function in focus. The callee is the first function
    /// below that which is not in focus, so direct recursion is looked through.
    pub fn new(measurement: &Measurement<'a>) -> Option<Self> {
        if measurement.settings.filter.focus.is_empty() {
            return None;
        }
        let stacks = &measurement.recording.stacks;
        let is_in_focus = |frame: &Frame| measurement.is_in_focus(*frame);

        let (mut self_weight, mut total) = (0, 0);
        let mut neighbours: [BTreeMap<FunctionId, u64>; 2] = Default::default();
        for (stack, sum) in measurement.stacks() {
            let leaf_first: Vec<_> = stacks.walk(stack).collect();
            total = total.plus(sum.weight);
            // The function in focus may be hidden.
            let Some(outermost) = leaf_first.iter().rposition(is_in_focus) else { continue };
            if is_in_focus(&leaf_first[0]) {
                self_weight = self_weight.plus(sum.weight);
            }
            let callee = leaf_first[..outermost].iter().rfind(|frame| !is_in_focus(frame));
            for (sums, frame) in neighbours.iter_mut().zip([leaf_first.get(outermost + 1), callee])
            {
                if let Some(weight) = frame.map(|frame| sums.entry(frame.function).or_default()) {
                    *weight = weight.plus(sum.weight);
                }
            }
        }
        let [callers, callees] = neighbours.map(|sums| {
            let row = |(function, weight)| Neighbour {
                name: stacks.name(function),
                library: stacks.library(function),
                weight,
            };
            heaviest_first(sums.into_iter().map(row), |row| (row.weight, 0))
        });
        Some(Self { self_weight, total, callers, callees })
    }
}
