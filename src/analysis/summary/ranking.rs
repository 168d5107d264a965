//! The tables that say where the weight lies: by function, line, library and category, along
//! the hottest path, and among the callers and callees of the function that `--focus` names.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::analysis::measurement::{Measurement, heaviest_first};
use crate::analysis::tree::{Amount, SAME_SAMPLES, SelfAndTotal, Tree};
use crate::intern::Values;
use crate::model::{Frame, FunctionId, Layer, StackId, Stacks};

/// The tables that rank the code.
#[derive(Serialize)]
pub struct Ranking<'a> {
    pub functions: Vec<FunctionRow<'a>>,
    pub lines: Vec<LineRow<'a>>,
    pub hottest_path: Vec<PathStep<'a>>,
}

impl<'a> Ranking<'a> {
    /// The hottest path comes from `path_tree`, and the rest from `tree`.
    pub fn new(stacks: &'a Stacks, tree: &Tree<'_>, path_tree: &Tree<'_>) -> Self {
        // A function's frames can differ, as where it is inlined from a header. The highest counts.
        let mut layers = vec![Layer::Unnamed; stacks.function_count()];
        for frame in stacks.frames() {
            let layer = &mut layers[frame.function.index()];
            *layer = stacks.layer_of(frame).max(*layer);
        }
        Self {
            functions: functions(stacks, tree, &layers),
            lines: lines(stacks, tree, &layers),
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
    pub layer: Layer,
    #[serde(skip)]
    pub relations: Relations,
}

/// What a function is to its callers and callees. Frames without a name are looked through.
#[derive(Clone, Copy, Default)]
pub struct Relations {
    /// Whether it is the user's or is called by the user's code, and is neither `main` nor glue.
    pub is_known_to_user: bool,
    /// Whether it has nearly the same samples as a function that it calls, as `serve` has if it does
    /// nothing but call `handle`. A function of the system never stands in for one of the user's.
    pub repeats_callee: bool,
}

fn relations(
    stacks: &Stacks,
    tree: &Tree<'_>,
    sums: &[SelfAndTotal],
    layers: &[Layer],
) -> Vec<Relations> {
    let is_nearly_all = |part: u64, whole: u64| part as f64 >= whole as f64 * SAME_SAMPLES;
    let is_users = |function: usize| layers[function] == Layer::User;
    let own = |function: usize| Relations {
        is_known_to_user: is_users(function) && stacks.name(function.into()) != "main",
        repeats_callee: false,
    };
    let mut relations: Vec<_> = (0..sums.len()).map(own).collect();
    // If two functions call each other, each repeats the other. Comparing their depths makes sure
    // that one of the two is still listed.
    let may_repeat = |caller: usize, callee: usize| {
        sums[callee].depth > sums[caller].depth
            && (is_users(callee) || !is_users(caller))
            && is_nearly_all(sums[callee].total, sums[caller].total)
            && is_nearly_all(sums[caller].total, sums[callee].total)
    };
    // The weight of the calls from one function to another. A recording can have millions of such
    // pairs, so this holds only those whose totals allow `repeats_callee`.
    let mut calls = HashMap::<(usize, usize), u64>::default();
    for (stack, weight) in tree.totals() {
        let mut functions = stacks.walk(stack).map(|frame| frame.function.index());
        let is_named = |&function: &usize| layers[function] != Layer::Unnamed;
        let Some(callee) = functions.next().filter(is_named) else { continue };
        let Some(caller) = functions.find(is_named) else { continue };
        if !relations[callee].is_known_to_user {
            relations[callee].is_known_to_user = is_users(caller)
                && layers[callee] != Layer::Kernel
                && !stacks.only_passes_on(stacks.leaf_frame(stack));
        }
        if may_repeat(caller, callee) {
            let sum = calls.entry((caller, callee)).or_default();
            *sum = sum.plus(weight);
        }
    }
    for ((caller, callee), weight) in calls {
        relations[caller].repeats_callee |=
            is_nearly_all(weight, sums[caller].total.max(sums[callee].total));
    }
    relations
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
    /// Its self weight, with that of the code of libc and the kernel that it calls. It is 0 for a
    /// line of those two.
    #[serde(skip)]
    pub charged: u64,
    /// Whether `--focus` names its function.
    #[serde(skip)]
    pub is_in_focus: bool,
}

#[derive(Clone, Copy, Serialize)]
pub struct PathStep<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub total: u64,
    /// A stack that ends in this step.
    #[serde(skip)]
    pub frame: StackId,
}

fn functions<'a>(stacks: &'a Stacks, tree: &Tree<'_>, layers: &[Layer]) -> Vec<FunctionRow<'a>> {
    let sums =
        tree.sums(stacks.function_count(), |frame| Some(stacks.frame(frame).function.index()));
    let relations = relations(stacks, tree, &sums, layers);
    let sampled = sums.into_iter().enumerate().filter(|(_, weights)| weights.depth > 0);
    let functions = sampled.map(|(index, weights)| FunctionRow {
        name: stacks.name(index.into()),
        library: stacks.library(index.into()),
        self_weight: weights.self_weight,
        total: weights.total,
        layer: layers[index],
        relations: relations[index],
    });
    heaviest_first(functions, |function| (function.self_weight, function.total))
}

fn lines<'a>(stacks: &'a Stacks, tree: &Tree<'_>, layers: &[Layer]) -> Vec<LineRow<'a>> {
    if stacks.file_count() == 0 {
        return Vec::new();
    }
    let mut places = Values::default();
    let place_of: Vec<_> = stacks
        .frames()
        .map(|frame| Some(places.intern((frame.file?, frame.line?, frame.function))))
        .collect();
    let sums = tree.sums(places.len(), |frame| place_of[frame.index()]);
    let mut charged = vec![0; places.len()];
    for (stack, weight) in tree.leaves() {
        // The lines of an interpreter say as little about a script as those of libc do about C.
        let is_script = |frame: &StackId| stacks.leaf_frame(*frame).category.is_script();
        let is_above_libc =
            |&frame: &StackId| layers[stacks.leaf_frame(frame).function.index()] > Layer::CLibrary;
        let frames = || stacks.with_callers(stack);
        let frame = frames().find(is_script).or_else(|| frames().find(is_above_libc));
        if let Some(place) = frame.and_then(|frame| place_of[stacks.leaf(frame).index()]) {
            charged[place] = charged[place].plus(weight);
        }
    }
    let in_focus: HashSet<_> =
        stacks.frames().filter(|frame| frame.marks.focus).map(|frame| frame.function).collect();
    let sampled = places.as_slice().iter().zip(sums).zip(charged);
    let sampled = sampled.filter(|((_, weights), _)| weights.depth > 0);
    let lines = sampled.map(|((&(file, line, function), weights), charged)| LineRow {
        file: stacks.file(file),
        recorded_file: stacks.unredacted_file(file).unwrap_or(stacks.file(file)),
        line,
        function: stacks.name(function),
        self_weight: weights.self_weight,
        total: weights.total,
        charged,
        is_in_focus: in_focus.contains(&function),
    });
    heaviest_first(lines, |line| (line.self_weight, line.total))
}

fn hottest_path<'a>(stacks: &'a Stacks, tree: &Tree<'_>) -> Vec<PathStep<'a>> {
    let step = |(frame, total): (StackId, u64)| PathStep {
        name: stacks.leaf_name(frame),
        library: stacks.library(stacks.leaf_frame(frame).function),
        total,
        frame,
    };
    tree.hottest_path().into_iter().map(step).collect()
}

pub fn libraries<'a>(functions: &[FunctionRow<'a>]) -> Vec<NamedWeight<'a>> {
    let with_own_work = functions.iter().filter(|function| function.self_weight > 0);
    shares(with_own_work.map(|function| (function.library, function.self_weight)), |name| name)
}

pub fn categories(stacks: &Stacks, tree: &Tree<'_>) -> Vec<NamedWeight<'static>> {
    let leaves = tree.leaves().map(|(stack, weight)| (stacks.leaf_frame(stack).category, weight));
    shares(leaves, |category| category.name())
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
