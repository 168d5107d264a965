//! The weights of functions, lines, libraries and categories.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::sort::heaviest_first;
use crate::analysis::tree::{Amount, Tree};
use crate::intern::Values;
use crate::model::{FunctionId, Stacks};

#[derive(Serialize)]
pub struct Share<'a> {
    pub name: &'a str,
    pub weight: u64,
}

#[derive(Serialize)]
pub struct Function<'a> {
    pub name: &'a str,
    pub library: &'a str,
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
    #[serde(skip)]
    pub id: FunctionId,
    /// How far from the root it is at most.
    #[serde(skip)]
    pub depth: u32,
}

#[derive(Serialize)]
pub struct Line<'a> {
    pub file: &'a str,
    pub line: u32,
    pub function: &'a str,
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
}

#[derive(Serialize)]
pub struct Step<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub total: u64,
}

pub fn functions<'a>(stacks: &'a Stacks, tree: &Tree<'_, u64>) -> Vec<Function<'a>> {
    let sums =
        tree.sums(stacks.function_count(), |frame| Some(stacks.frame(frame).function.index()));
    let sampled = sums.into_iter().enumerate().filter(|(_, weights)| weights.depth > 0);
    let functions = sampled.map(|(index, weights)| Function {
        name: stacks.name(index.into()),
        library: stacks.library(index.into()),
        self_weight: weights.self_weight,
        total: weights.total,
        id: index.into(),
        depth: weights.depth,
    });
    heaviest_first(functions, |function| (function.self_weight, function.total))
}

pub fn lines<'a>(stacks: &'a Stacks, tree: &Tree<'_, u64>) -> Vec<Line<'a>> {
    if stacks.file_count() == 0 {
        return Vec::new();
    }
    let mut places = Values::default();
    let frames = (0..stacks.frame_count()).map(|index| stacks.frame(index.into()));
    let place_of: Vec<_> = frames
        .map(|frame| Some(places.intern((frame.file?, frame.line?, frame.function))))
        .collect();
    let sums = tree.sums(places.len(), |frame| place_of[frame.index()]);
    let sampled = places.as_slice().iter().zip(sums).filter(|(_, weights)| weights.depth > 0);
    let lines = sampled.map(|(&(file, line, function), weights)| Line {
        file: stacks.file(file),
        line,
        function: stacks.name(function),
        self_weight: weights.self_weight,
        total: weights.total,
    });
    heaviest_first(lines, |line| (line.self_weight, line.total))
}

pub fn hottest_path<'a>(stacks: &'a Stacks, tree: &Tree<'_, u64>) -> Vec<Step<'a>> {
    let step = |(function, total)| Step {
        name: stacks.name(function),
        library: stacks.library(function),
        total,
    };
    tree.hottest_path().into_iter().map(step).collect()
}

pub fn libraries<'a>(functions: &[Function<'a>]) -> Vec<Share<'a>> {
    let with_own_work = functions.iter().filter(|function| function.self_weight > 0);
    shares(with_own_work.map(|function| (function.library, function.self_weight)), |name| name)
}

pub fn categories(tree: &Tree<'_, u64>) -> Vec<Share<'static>> {
    shares(tree.leaves().map(|(leaf, weight)| (leaf.category, weight)), |category| category.name())
}

fn shares<'a, K: Ord>(
    weights: impl Iterator<Item = (K, u64)>,
    name: impl Fn(K) -> &'a str,
) -> Vec<Share<'a>> {
    let mut sums = BTreeMap::<K, u64>::new();
    for (key, weight) in weights {
        let sum = sums.entry(key).or_default();
        *sum = sum.plus(weight);
    }
    let shares = sums.into_iter().map(|(key, weight)| Share { name: name(key), weight });
    heaviest_first(shares, |share| (share.weight, 0))
}
