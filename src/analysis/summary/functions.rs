//! The tables that say where the weight lies: by function, line, library and category, and the
//! hottest path.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::analysis::sort::heaviest_first;
use crate::analysis::tree::{Amount, SelfAndTotal, Tree};
use crate::intern::Values;
use crate::model::{Frame, FunctionId, Stacks};
use crate::symbols::{Owner, is_toolchain_source};

/// The tables that rank the code.
#[derive(Serialize)]
pub struct Ranking<'a> {
    pub functions: Vec<FunctionRow<'a>>,
    pub lines: Vec<LineRow<'a>>,
    pub hottest_path: Vec<PathStep<'a>>,
}

impl<'a> Ranking<'a> {
    /// The hottest path comes from `path_tree`, and the rest from `tree`.
    pub fn new(stacks: &'a Stacks, tree: &Tree<'_, u64>, path_tree: &Tree<'_, u64>) -> Self {
        Self {
            functions: functions(stacks, tree),
            lines: lines(stacks, tree),
            hottest_path: hottest_path(stacks, path_tree),
        }
    }
}

/// A library or a category, with the weight of the samples whose leaf is in it.
#[derive(Serialize)]
pub struct NamedWeight<'a> {
    pub name: &'a str,
    pub weight: u64,
}

#[derive(Serialize)]
pub struct FunctionRow<'a> {
    pub name: &'a str,
    pub library: &'a str,
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
    #[serde(skip)]
    pub kind: FunctionKind,
    /// Whether `--hide-system` hides it.
    #[serde(skip)]
    pub is_system: bool,
    /// Whether it has nearly the same samples as a function that it calls, as `serve` has if it
    /// does nothing but call `handle`, and little else calls that.
    #[serde(skip)]
    pub repeats_callee: bool,
}

/// What a function's name can tell a user, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FunctionKind {
    /// A named function that the user wrote.
    Users,
    /// A named function of the kernel, a system library or a runtime.
    System,
    /// Only its library is known, as in `[libc.so.6]`.
    Unnamed,
    /// `[blocked]`, `[no stack]` and the like.
    Label,
    /// `[unknown]`: an address in no mapping, which mostly means that the unwinder lost its way.
    Unknown,
}

impl FunctionKind {
    fn of(stacks: &Stacks, frame: Frame) -> Self {
        match (frame.is_unknown, frame.owner) {
            _ if frame.is_label() => Self::Label,
            (true, _) if stacks.library(frame.function) == "[unknown]" => Self::Unknown,
            (true, _) => Self::Unnamed,
            (false, Owner::User) => Self::Users,
            (false, _) => Self::System,
        }
    }

    pub fn is_named(self) -> bool {
        self <= Self::System
    }
}

/// The kind of each function. If its frames are of different kinds, it gets the first in the enum.
fn kinds(stacks: &Stacks) -> Vec<FunctionKind> {
    let mut kinds = vec![FunctionKind::Unknown; stacks.function_count()];
    for frame in stacks.frames() {
        let kind = &mut kinds[frame.function.index()];
        *kind = FunctionKind::of(stacks, frame).min(*kind);
    }
    kinds
}

/// Two totals say the same if each has this share of the other's samples. The rest allows for the
/// loader, and for stacks that were cut.
pub const NEARLY_ALL: f64 = 0.93;

/// For each function, whether it [repeats a callee](FunctionRow::repeats_callee). Frames without a
/// name are looked through. A function of the system never stands in for one of the user's.
fn repeating_callers(
    stacks: &Stacks,
    tree: &Tree<'_, u64>,
    sums: &[SelfAndTotal<u64>],
    kinds: &[FunctionKind],
) -> Vec<bool> {
    let is_nearly_all = |part: u64, whole: u64| part as f64 >= whole as f64 * NEARLY_ALL;
    let mut calls = HashMap::<(usize, usize), u64>::default();
    for (stack, weight) in tree.totals() {
        let mut functions = stacks.walk(stack).map(|frame| frame.function.index());
        let Some(callee) = functions.next().filter(|&it| kinds[it].is_named()) else { continue };
        let Some(caller) = functions.find(|&it| kinds[it].is_named()) else { continue };
        // If two functions call each other, each repeats the other. Comparing their depths makes
        // sure that one of the two is still listed.
        if is_nearly_all(sums[callee].total, sums[caller].total)
            && is_nearly_all(sums[caller].total, sums[callee].total)
            && sums[callee].depth > sums[caller].depth
            && kinds[callee] <= kinds[caller]
        {
            let sum = calls.entry((caller, callee)).or_default();
            *sum = sum.plus(weight);
        }
    }
    let mut repeats = vec![false; sums.len()];
    for ((caller, callee), weight) in calls {
        repeats[caller] |= is_nearly_all(weight, sums[caller].total.max(sums[callee].total));
    }
    repeats
}

#[derive(Serialize)]
pub struct LineRow<'a> {
    pub file: &'a str,
    /// The path by which its source is looked for. Under `--redact`, it must not be shown.
    #[serde(skip)]
    pub recorded_file: &'a str,
    pub line: u32,
    pub function: &'a str,
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
    /// Whether the user wrote this line.
    #[serde(skip)]
    pub is_users: bool,
    /// Whether `--focus` names its function.
    #[serde(skip)]
    pub is_in_focus: bool,
}

#[derive(Clone, Copy, Serialize)]
pub struct PathStep<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub total: u64,
    #[serde(skip)]
    pub kind: FunctionKind,
}

fn functions<'a>(stacks: &'a Stacks, tree: &Tree<'_, u64>) -> Vec<FunctionRow<'a>> {
    let sums =
        tree.sums(stacks.function_count(), |frame| Some(stacks.frame(frame).function.index()));
    let kinds = kinds(stacks);
    let mut in_system = vec![false; sums.len()];
    for frame in stacks.frames() {
        in_system[frame.function.index()] |= frame.owner.is_system();
    }
    let repeats = repeating_callers(stacks, tree, &sums, &kinds);
    let sampled = sums.into_iter().enumerate().filter(|(_, weights)| weights.depth > 0);
    let functions = sampled.map(|(index, weights)| FunctionRow {
        name: stacks.name(index.into()),
        library: stacks.library(index.into()),
        self_weight: weights.self_weight,
        total: weights.total,
        kind: kinds[index],
        is_system: in_system[index] && kinds[index] != FunctionKind::Users,
        repeats_callee: repeats[index],
    });
    heaviest_first(functions, |function| (function.self_weight, function.total))
}

fn lines<'a>(stacks: &'a Stacks, tree: &Tree<'_, u64>) -> Vec<LineRow<'a>> {
    if stacks.file_count() == 0 {
        return Vec::new();
    }
    let mut places = Values::default();
    let place_of: Vec<_> = stacks
        .frames()
        .map(|frame| Some(places.intern((frame.file?, frame.line?, frame.function))))
        .collect();
    let sums = tree.sums(places.len(), |frame| place_of[frame.index()]);
    let kinds = kinds(stacks);
    let in_focus: HashSet<_> =
        stacks.frames().filter(|frame| frame.marks.focus).map(|frame| frame.function).collect();
    let sampled = places.as_slice().iter().zip(sums).filter(|(_, weights)| weights.depth > 0);
    let lines = sampled.map(|(&(file, line, function), weights)| LineRow {
        file: stacks.file(file),
        recorded_file: stacks.unredacted_file(file).unwrap_or(stacks.file(file)),
        line,
        function: stacks.name(function),
        self_weight: weights.self_weight,
        total: weights.total,
        is_users: kinds[function.index()] == FunctionKind::Users
            && !is_toolchain_source(stacks.file(file)),
        is_in_focus: in_focus.contains(&function),
    });
    heaviest_first(lines, |line| (line.self_weight, line.total))
}

fn hottest_path<'a>(stacks: &'a Stacks, tree: &Tree<'_, u64>) -> Vec<PathStep<'a>> {
    let kinds = kinds(stacks);
    let step = |(function, total): (FunctionId, u64)| PathStep {
        name: stacks.name(function),
        library: stacks.library(function),
        total,
        kind: kinds[function.index()],
    };
    tree.hottest_path().into_iter().map(step).collect()
}

pub fn libraries<'a>(functions: &[FunctionRow<'a>]) -> Vec<NamedWeight<'a>> {
    let with_own_work = functions.iter().filter(|function| function.self_weight > 0);
    shares(with_own_work.map(|function| (function.library, function.self_weight)), |name| name)
}

pub fn categories(tree: &Tree<'_, u64>) -> Vec<NamedWeight<'static>> {
    shares(tree.leaves().map(|(leaf, weight)| (leaf.category, weight)), |category| category.name())
}

fn shares<'a, K: Ord>(
    weights: impl Iterator<Item = (K, u64)>,
    name: impl Fn(K) -> &'a str,
) -> Vec<NamedWeight<'a>> {
    let mut sums = BTreeMap::<K, u64>::new();
    for (key, weight) in weights {
        let sum = sums.entry(key).or_default();
        *sum = sum.plus(weight);
    }
    let shares = sums.into_iter().map(|(key, weight)| NamedWeight { name: name(key), weight });
    heaviest_first(shares, |share| (share.weight, 0))
}
