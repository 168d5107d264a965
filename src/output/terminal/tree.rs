//! The call tree that `tree` prints.
//!
//! ```text
//!               Total     Self  Call tree of cpu-clock
//!   649.6 ms  100.00%    0.00%  _start > main > serve
//!   294.3 ms   45.30%   45.30%  ├ grow_table > hash_key
//!   221.2 ms   34.05%   34.05%  ├ price
//!     6.0 ms    0.92%           └ 2 more
//! ```

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::page::{NOTABLE_SHARE, Page, Style, Terminal, fit_name, percent, share};
use crate::analysis::Measurement;
use crate::analysis::call_tree::{CallTree, Node};
use crate::analysis::tree::SAME_SAMPLES;

/// Without `--min`, calls under this percentage are summed. It doubles until the tree fits.
const USUAL_MINIMUM: f64 = NOTABLE_SHARE * 100.0;

/// About a screen and a half.
const MOST_LINES: usize = 70;

/// A longer chain loses its middle.
const LINES_PER_CHAIN: usize = 3;

/// `--min` and `--depth`.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub min_percent: Option<f64>,
    pub depth: Option<usize>,
}

pub fn write_tree(
    measurement: &Measurement<'_>,
    tree: &CallTree<'_>,
    limits: Limits,
    terminal: Terminal,
    out: impl Write,
) -> io::Result<()> {
    let total = tree.total();
    let least = limits.min_percent.unwrap_or(USUAL_MINIMUM);
    let expands = |node: &Node<'_>| {
        reaches(node.total, least, total) && limits.depth.is_none_or(|n| node.depth + 1 < n)
    };
    let outline = Outline::new(tree.nodes(expands));
    let layout = TreeLayout { measurement, terminal, total, is_inverted: tree.is_inverted };

    let mut lines = Vec::new();
    let doubled = |minimum: &f64| Some(minimum * 2.0).filter(|_| limits.min_percent.is_none());
    for minimum in std::iter::successors(Some(least), doubled) {
        // Unless `--min` asks for them, sums that are small themselves would be half of all rows.
        let least_sum = if limits.min_percent.is_some() { 0.0 } else { minimum };
        let rows = outline.rows(Thresholds { call: minimum, sum: least_sum, total });
        lines = layout.lines(&rows);
        if limits.min_percent.is_none()
            && outline.nodes.iter().any(|node| !reaches(node.total, minimum, total))
        {
            let hint =
                format!("Calls under {minimum}% are summed or left out. --min sets that share.");
            lines.extend([String::new(), hint]);
        }
        if lines.len() <= MOST_LINES || minimum >= 100.0 {
            break;
        }
    }

    let mut page = Page { terminal, out };
    let kind = if tree.is_inverted { "Inverted call tree" } else { "Call tree" };
    let measured = measurement.measure.describe(measurement.recording);
    page.styled(
        Style::Heading,
        &format!("{}{kind} of {measured}", layout.cells("", "Total", "Self")),
    )?;
    lines.iter().try_for_each(|line| page.line(line))
}

fn reaches(weight: u64, percent: f64, total: u64) -> bool {
    weight as f64 * 100.0 >= percent * total as f64
}

/// The percentages of `total` that a call and a sum of smaller calls need to be shown.
#[derive(Clone, Copy)]
struct Thresholds {
    call: f64,
    sum: f64,
    total: u64,
}

/// The nodes, with links from each to its children.
struct Outline<'a> {
    nodes: Vec<Node<'a>>,
    /// Places in `nodes`, the heaviest first.
    roots: Vec<usize>,
    children: Vec<Vec<usize>>,
}

/// A chain of calls without branches, or else the sum of the calls that are too small to show.
#[derive(Default)]
struct TreeRow<'a> {
    /// How many rows lead from a root to this one.
    level: usize,
    /// Whether it is the last row that hangs from its parent.
    is_last: bool,
    chain: Vec<Node<'a>>,
    summed_calls: usize,
    total: u64,
}

impl<'a> Outline<'a> {
    fn new(nodes: impl Iterator<Item = Node<'a>>) -> Self {
        let nodes: Vec<_> = nodes.collect();
        let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); nodes.len()]);
        let mut ancestors = Vec::<usize>::new();
        for (place, node) in nodes.iter().enumerate() {
            ancestors.truncate(node.depth);
            ancestors.last().map_or(&mut roots, |&parent| &mut children[parent]).push(place);
            ancestors.push(place);
        }
        Self { nodes, roots, children }
    }

    fn rows(&self, thresholds: Thresholds) -> Vec<TreeRow<'a>> {
        // Each entry is a row, with the children that hang from it.
        let mut to_do = self.child_rows(&self.roots, 0, thresholds);
        let mut rows = Vec::new();
        while let Some((row, children)) = to_do.pop() {
            to_do.extend(self.child_rows(&children, row.level + 1, thresholds));
            rows.push(row);
        }
        rows
    }

    /// The rows for the nodes at `places`, the last one first.
    fn child_rows(
        &self,
        places: &[usize],
        level: usize,
        thresholds: Thresholds,
    ) -> Vec<(TreeRow<'a>, Vec<usize>)> {
        let is_shown = |node: &Node<'_>| reaches(node.total, thresholds.call, thresholds.total);
        let mut rows = Vec::new();
        let mut small = TreeRow { level, ..TreeRow::default() };
        for &place in places {
            let total = self.nodes[place].total;
            if is_shown(&self.nodes[place]) {
                let (chain, children) = self.chain_from(place, is_shown);
                rows.push((TreeRow { level, chain, total, ..TreeRow::default() }, children));
            } else {
                small.summed_calls += 1;
                small.total = small.total.saturating_add(total);
            }
        }
        if small.summed_calls > 0 && reaches(small.total, thresholds.sum, thresholds.total) {
            rows.push((small, Vec::new()));
        }
        rows.reverse();
        if let Some((last, _)) = rows.first_mut() {
            last.is_last = true;
        }
        rows
    }

    /// The chain that starts at `place`, and all children of its nodes that are not part of it. A
    /// call joins the chain if it has the same samples, and no other call is shown.
    fn chain_from(
        &self,
        mut place: usize,
        is_shown: impl Fn(&Node<'_>) -> bool,
    ) -> (Vec<Node<'a>>, Vec<usize>) {
        let (mut chain, mut others) = (vec![self.nodes[place]], Vec::new());
        while let [heaviest, rest @ ..] = &self.children[place][..]
            && is_shown(&self.nodes[*heaviest])
            && share(self.nodes[*heaviest].total, chain[0].total) >= SAME_SAMPLES
            && rest.first().is_none_or(|&second| !is_shown(&self.nodes[second]))
        {
            chain.push(self.nodes[*heaviest]);
            others.extend(rest);
            place = *heaviest;
        }
        (chain, [&self.children[place][..], &others].concat())
    }
}

struct TreeLayout<'a> {
    measurement: &'a Measurement<'a>,
    terminal: Terminal,
    total: u64,
    is_inverted: bool,
}

impl TreeLayout<'_> {
    fn cells(&self, amount: &str, total: &str, self_weight: &str) -> String {
        let width = self.measurement.measure.unit.format(self.total).len().max(9);
        format!("{amount:>width$} {total:>8} {self_weight:>7}  ")
    }

    fn lines(&self, rows: &[TreeRow<'_>]) -> Vec<String> {
        let blank = self.cells("", "", "");
        let room = self.terminal.width.saturating_sub(blank.width());
        // For each level below the roots, whether a further row of that level is still to come.
        let mut is_open = Vec::<bool>::new();
        let mut lines = Vec::new();
        for row in rows {
            is_open.truncate(row.level.saturating_sub(1));
            if row.level > 0 {
                is_open.push(!row.is_last);
            }
            let [first_guides, later_guides] = guides(&is_open, room / 2);
            let self_weight =
                row.chain.iter().map(|node| node.self_weight).reduce(u64::saturating_add);
            let figures = self.cells(
                &self.measurement.measure.unit.format(row.total),
                &percent(row.total, self.total),
                &self_weight.map_or(String::new(), |weight| percent(weight, self.total)),
            );
            let mut names = self.names(row, room.saturating_sub(first_guides.width())).into_iter();
            lines.extend(names.next().map(|text| format!("{figures}{first_guides}{text}")));
            lines.extend(names.map(|text| format!("{blank}{later_guides}{text}")));
        }
        lines
    }

    /// The text of a row, in lines of at most `width` columns.
    fn names(&self, row: &TreeRow<'_>, width: usize) -> Vec<String> {
        if row.chain.is_empty() {
            return vec![format!("{} more", row.summed_calls)];
        }
        let page = Page { terminal: Terminal { width, ..self.terminal }, out: io::sink() };
        let runs: Vec<_> = row.chain.chunk_by(|a, b| a.name == b.name).collect();
        // Each line of a chain needs room for an indent and an arrow.
        let name_width = width.saturating_sub(4).min(60);
        let steps: Vec<_> =
            runs.iter().map(|run| repeated(run[0].name, run.len(), name_width)).collect();
        page.chain(&steps, if self.is_inverted { " <" } else { " >" }, LINES_PER_CHAIN)
    }
}

/// `fib ×21` for a function that calls itself, and else just its name.
pub(super) fn repeated(name: &str, count: usize, width: usize) -> String {
    let times = if count > 1 { format!(" ×{count}") } else { String::new() };
    fit_name(name, width.saturating_sub(times.width())) + &times
}

/// The lines that lead to a row: those before its first line, and those before its later ones. The
/// outer levels of a deep tree give way to `…`, so that at most `width` columns are taken.
fn guides(is_open: &[bool], width: usize) -> [String; 2] {
    let Some((&has_sibling, outer)) = is_open.split_last() else { return Default::default() };
    let dropped = outer.len().saturating_sub(width.saturating_sub(4) / 2);
    let mut front = String::from(if dropped > 0 { "… " } else { "" });
    front.extend(outer[dropped..].iter().map(|&is_open| if is_open { "│ " } else { "  " }));
    let ends = if has_sibling { ["├ ", "│ "] } else { ["└ ", "  "] };
    ends.map(|end| format!("{front}{end}"))
}
