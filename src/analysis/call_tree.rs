//! `tree`: the call tree, from the roots down or from the leaves up.
//!
//! Each stack becomes a path: its functions in the order in which the tree shows them. A node is
//! the group of paths that start alike, and its children are that group split by the next function.
//! Nodes are made only as they are asked for, so the many small ones of a large recording cost
//! nothing unless they are printed. Nothing here recurses, because a stack can be very deep.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::Measurement;
use crate::model::{FunctionId, Stacks};

pub struct CallTree<'a> {
    stacks: &'a Stacks,
    /// Whether the children of a node are its callers.
    pub is_inverted: bool,
    /// The functions of all paths, one path after another.
    functions: Vec<FunctionId>,
    paths: Vec<TreePath>,
}

#[derive(Clone)]
struct TreePath {
    /// Its place in [`CallTree::functions`].
    functions: Range<usize>,
    weight: u64,
    /// The depth at which the path has the sampled function, unless `--focus` has cut that off.
    leaf_depth: Option<usize>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Node<'a> {
    /// 0 for a root.
    pub depth: usize,
    pub name: &'a str,
    pub library: &'a str,
    #[serde(rename = "self")]
    pub self_weight: u64,
    pub total: u64,
}

impl<'a> CallTree<'a> {
    /// Under `--focus`, each path starts at its stack's outermost frame in focus. If that frame is
    /// hidden, the path is the whole stack.
    pub fn new(measurement: &Measurement<'a>, is_inverted: bool) -> Self {
        let stacks = &measurement.recording.stacks;
        let mut tree = Self { stacks, is_inverted, functions: Vec::new(), paths: Vec::new() };
        let mut leaf_first = Vec::new();
        for (stack, sum) in measurement.stacks() {
            leaf_first.clear();
            leaf_first.extend(stacks.walk(stack));
            let focus = leaf_first.iter().rposition(|&frame| measurement.is_in_focus(frame));
            let start = tree.functions.len();
            let leaf_depth = if is_inverted {
                let callers = &leaf_first[focus.unwrap_or(0)..];
                tree.functions.extend(callers.iter().map(|frame| frame.function));
                if callers[0].function == leaf_first[0].function { Some(0) } else { None }
            } else {
                let callees = &leaf_first[..focus.map_or(leaf_first.len(), |at| at + 1)];
                tree.functions.extend(callees.iter().rev().map(|frame| frame.function));
                Some(callees.len() - 1)
            };
            let functions = start..tree.functions.len();
            tree.paths.push(TreePath { functions, weight: sum.weight, leaf_depth });
        }
        tree
    }

    pub fn total(&self) -> u64 {
        self.paths.iter().map(|path| path.weight).fold(0, u64::saturating_add)
    }

    /// The nodes in the order in which they are shown: each before its children, and the heaviest
    /// child first. A node's children are left out unless `expands` is true for it.
    pub fn nodes(&self, expands: impl Fn(&Node<'_>) -> bool) -> impl Iterator<Item = Node<'a>> {
        let mut paths = self.paths.clone();
        let mut to_do = self.split(&mut paths, 0..self.paths.len(), 0);
        std::iter::from_fn(move || {
            let (node, group) = to_do.pop()?;
            if expands(&node) {
                to_do.extend(self.split(&mut paths, group, node.depth + 1));
            }
            Some(node)
        })
    }

    /// Splits a `group` of paths by their function at `depth`. Gives each part with its node, the
    /// heaviest last.
    fn split(
        &self,
        paths: &mut [TreePath],
        group: Range<usize>,
        depth: usize,
    ) -> Vec<(Node<'a>, Range<usize>)> {
        let function_of =
            |path: &TreePath| self.functions[path.functions.clone()].get(depth).copied();
        let (mut start, paths) = (group.start, &mut paths[group]);
        paths.sort_unstable_by_key(function_of);

        let mut parts = Vec::new();
        for part in paths.chunk_by(|a, b| function_of(a) == function_of(b)) {
            let range = start..start + part.len();
            start = range.end;
            // The paths that ended at the parent have no function here.
            let Some(function) = function_of(&part[0]) else { continue };
            let (name, library) = (self.stacks.name(function), self.stacks.library(function));
            let mut node = Node { depth, name, library, self_weight: 0, total: 0 };
            for path in part {
                node.total = node.total.saturating_add(path.weight);
                if path.leaf_depth == Some(depth) {
                    node.self_weight = node.self_weight.saturating_add(path.weight);
                }
            }
            parts.push((node, range));
        }
        parts.sort_by_key(|(node, _)| (node.total, Reverse((node.name, node.library))));
        parts
    }
}

/// The JSON of `tree` is the list of all nodes.
impl Serialize for CallTree<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.nodes(|_| true))
    }
}
