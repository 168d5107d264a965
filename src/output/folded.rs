//! Writes folded stacks for flame graph tools: a line `comm;root;…;leaf WEIGHT` for each stack.
//!
//! The lines can be hundreds of megabytes, so they are never all in memory. The stacks go into a
//! tree of names, and a depth-first walk of that tree gives the lines in sorted order.

use std::io::{self, Write};

use super::numbering::{Leaf, StackNumbers};
use crate::analysis::Measurement;
use crate::intern::{Texts, Values};
use crate::model::{StackId, Stacks};
use crate::text::printable;

const ROOT: u32 = u32::MAX;

/// The stacks as a tree of names. A line shows no library, so two functions of one name are one node
/// here. A line has `N` weights: two for `diff --folded`, and otherwise one.
#[derive(Default)]
struct NameTree<const N: usize> {
    names: Texts,
    /// Each node is the number of its parent and the number of its name.
    nodes: Values<(u32, u32)>,
    /// By node. It is `None` if no stack ends there.
    weights: Vec<Option<[u64; N]>>,
}

/// A node's own line, `f 12`, or the common start of the lines below it, `f;`. The two are sorted
/// apart, because the line of a sibling such as `f.cold` belongs between them.
#[derive(Clone, Copy)]
struct LinePart {
    parent: u32,
    node: u32,
    is_line: bool,
}

impl<const N: usize> NameTree<N> {
    fn new<'a>(
        stacks: &Stacks,
        samples: impl Iterator<Item = (&'a [u8], StackId, [u64; N])>,
    ) -> Self {
        let mut tree = Self::default();
        let mut names = vec![None; stacks.function_count()];
        let mut numbers = StackNumbers::new(stacks);
        let mut samples: Vec<_> = samples.collect();
        samples.sort_unstable_by_key(|&(comm, stack, _)| (comm, stack));
        for same_comm in samples.chunk_by(|a, b| a.0 == b.0) {
            let comm = tree.name(&comm_name(same_comm[0].0));
            let root = tree.node(ROOT, comm);
            numbers.reset();
            for &(_, stack, weights) in same_comm {
                let node = numbers.number(stack, None, |caller, leaf| {
                    let name = match leaf {
                        Leaf::Code(frame) => {
                            let function = stacks.frame(frame).function;
                            *names[function.index()].get_or_insert_with(|| {
                                tree.name(&frame_name(stacks.name(function)))
                            })
                        }
                        Leaf::Wait(frame) => tree.name(frame.name()),
                    };
                    tree.node(caller.unwrap_or(root), name)
                });
                let sums = tree.weights[node as usize].get_or_insert([0; N]);
                sums.iter_mut()
                    .zip(weights)
                    .for_each(|(sum, weight)| *sum = sum.saturating_add(weight));
            }
        }
        tree
    }

    fn name(&mut self, name: &str) -> u32 {
        self.names.intern(name.as_bytes()) as u32
    }

    fn node(&mut self, parent: u32, name: u32) -> u32 {
        let node = self.nodes.intern((parent, name));
        self.weights.resize(self.nodes.as_slice().len(), None);
        node as u32
    }

    /// Appends the text of `part`.
    fn append_to(&self, part: LinePart, line: &mut Vec<u8>) {
        line.extend_from_slice(
            self.names.get(self.nodes.as_slice()[part.node as usize].1 as usize),
        );
        match self.weights[part.node as usize] {
            Some(weights) if part.is_line => {
                weights.iter().for_each(|weight| _ = write!(line, " {weight}"));
                line.push(b'\n');
            }
            _ => line.push(b';'),
        }
    }

    /// All parts, sorted by their parent and then by their text.
    fn sorted_parts(&self) -> Vec<LinePart> {
        let mut parts = Vec::new();
        for (&(parent, _), node) in self.nodes.as_slice().iter().zip(0..) {
            parts.push(LinePart { parent, node, is_line: false });
            parts.extend(self.weights[node as usize].map(|_| LinePart {
                parent,
                node,
                is_line: true,
            }));
        }
        parts.sort_unstable_by_key(|part| part.parent);
        for siblings in parts.chunk_by_mut(|a, b| a.parent == b.parent) {
            siblings.sort_by_cached_key(|&part| {
                let mut text = Vec::new();
                self.append_to(part, &mut text);
                text
            });
        }
        parts
    }
}

fn comm_name(comm: &[u8]) -> String {
    // Flame graph tools take `# ` for a comment.
    match printable(comm).replace(';', ":") {
        name if name.is_empty() => "[unknown]".into(),
        name if name.starts_with("# ") => name.replacen(' ', "_", 1),
        name => name,
    }
}

fn frame_name(name: &str) -> String {
    let name = name.replace(';', ":");
    // Two numbers at the end of a line would be read as a differential profile.
    match name.rsplit_once(' ') {
        Some((start, end)) if end.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => {
            format!("{start}_{end}")
        }
        _ => name,
    }
}

pub fn write(measurement: &Measurement<'_>, out: impl Write) -> io::Result<()> {
    let Measurement { recording, totals, measure, .. } = measurement;
    let samples =
        totals.by_source(measure).filter(|(.., sum)| sum.weight > 0 || measure.weight.is_period());
    write_lines(
        &recording.stacks,
        samples.map(|(_, label, stack, sum)| (totals.label(label), stack, [sum.weight])),
        out,
    )
}

/// Each of `samples` is a thread's name, a stack and its weights.
pub(super) fn write_lines<'a, const N: usize>(
    stacks: &Stacks,
    samples: impl Iterator<Item = (&'a [u8], StackId, [u64; N])>,
    mut out: impl Write,
) -> io::Result<()> {
    let tree = NameTree::new(stacks, samples);
    let parts = tree.sorted_parts();
    let children = |node: u32| {
        let from_first = &parts[parts.partition_point(|part| part.parent < node)..];
        from_first.iter().take_while(move |part| part.parent == node)
    };
    let (mut line, mut levels) = (Vec::new(), vec![(children(ROOT), 0)]);
    while let Some((siblings, length)) = levels.last_mut() {
        let Some(&part) = siblings.next() else {
            levels.pop();
            continue;
        };
        line.truncate(*length);
        tree.append_to(part, &mut line);
        if part.is_line {
            out.write_all(&line)?;
        } else {
            levels.push((children(part.node), line.len()));
        }
    }
    Ok(())
}
