//! Writes folded stacks for flame graph tools: a line `comm;root;…;leaf WEIGHT` for each stack.
//!
//! The lines can be hundreds of megabytes, so they are never all in memory. The table of stacks is
//! a tree, and a depth-first walk of it gives the lines in sorted order.

use std::cmp::Ordering;
use std::io::{self, Write};
use std::mem::{replace, take};

use crate::analysis::Measurement;
use crate::intern::Texts;
use crate::model::{StackId, Stacks};
use crate::text::printable;

/// A stack in the threads of one name. A line has `N` weights: two for `diff --folded`, and
/// otherwise one.
pub(super) struct Sample<const N: usize> {
    pub comm: u32,
    pub stack: StackId,
    pub weights: [u64; N],
}

/// Links the stacks that the current threads use. A link is an index plus 1, and 0 ends a list.
#[derive(Clone, Copy, Default)]
struct Node {
    first_callee: u32,
    next_sibling: u32,
    /// The first of the samples that have exactly this stack.
    first_sample: u32,
}

/// What a stack adds to its caller's text: the end of its own line, `f 12`, or the common start of
/// the lines below it, `f;`. The two are sorted apart, because the line of a sibling such as
/// `f.cold` belongs between them.
///
/// A line shows no library and no tier, so several stacks can have equal parts. Those are joined.
#[derive(Clone, Copy, PartialEq)]
struct Part {
    /// The length of the caller's text.
    offset: usize,
    name: u32,
    /// A space or a semicolon.
    end: u8,
}

struct Folder<'a> {
    stacks: &'a Stacks,
    names: Texts,
    name_of_frame: Vec<u32>,
    /// By stack. The walk leaves each as it was at first, ready for the next threads.
    nodes: Vec<Node>,
    /// The parts that are still to be written, the next one last. Each comes with the link to its
    /// samples, or to its callees.
    to_do: Vec<(Part, u32)>,
}

impl<'a> Folder<'a> {
    fn new(stacks: &'a Stacks) -> Self {
        let mut names = Texts::default();
        let name_of_frame = (stacks.frames())
            .map(|frame| names.intern(frame_name(stacks.name(frame.function)).as_bytes()) as u32)
            .collect();
        let nodes = vec![Node::default(); stacks.stack_count()];
        Self { stacks, names, name_of_frame, nodes, to_do: Vec::new() }
    }

    /// Links the stacks of `samples` to their callers, and gives the link to the first root.
    fn link<const N: usize>(&mut self, samples: &[Sample<N>]) -> u32 {
        let is_linked = |node: Node| node.first_callee > 0 || node.first_sample > 0;
        let mut first_root = 0;
        for (index, &Sample { mut stack, .. }) in samples.iter().enumerate().rev() {
            let mut was_linked = is_linked(self.nodes[stack.index()]);
            self.nodes[stack.index()].first_sample = index as u32 + 1;
            while !was_linked {
                // The empty stack is its own caller, and so becomes a root: `[no stack]`.
                let caller = self.stacks.caller(stack);
                was_linked = caller == StackId::EMPTY || is_linked(self.nodes[caller.index()]);
                let list = match caller {
                    StackId::EMPTY => &mut first_root,
                    _ => &mut self.nodes[caller.index()].first_callee,
                };
                self.nodes[stack.index()].next_sibling = replace(list, stack.index() as u32 + 1);
                stack = caller;
            }
        }
        first_root
    }

    /// Adds the parts of the stack at `link` and of its siblings to `to_do`, in no order.
    fn add_parts(&mut self, mut link: u32, offset: usize) {
        while let Some(stack) = (link as usize).checked_sub(1) {
            let Node { first_callee, next_sibling, first_sample } = take(&mut self.nodes[stack]);
            let name = self.name_of_frame[self.stacks.leaf(stack.into()).index()];
            for (end, link) in [(b' ', first_sample), (b';', first_callee)] {
                if link > 0 {
                    self.to_do.push((Part { offset, name, end }, link));
                }
            }
            link = next_sibling;
        }
    }

    /// Writes the lines of `samples`, which have one comm and are sorted by stack.
    fn write<const N: usize>(
        &mut self,
        comm: &[u8],
        samples: &[Sample<N>],
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (mut line, mut links) = (comm.to_vec(), vec![self.link(samples)]);
        loop {
            let unsorted = self.to_do.len();
            links.drain(..).for_each(|link| self.add_parts(link, line.len()));
            self.to_do[unsorted..].sort_unstable_by(|a, b| compare(&self.names, b.0, a.0));

            let Some(&(part, _)) = self.to_do.last() else { return Ok(()) };
            while let Some((_, link)) = self.to_do.pop_if(|(next, _)| *next == part) {
                links.push(link);
            }
            line.truncate(part.offset);
            line.extend_from_slice(self.names.get(part.name as usize));
            if part.end == b';' {
                line.push(b';');
                continue;
            }
            let mut sums = [0_u64; N];
            for rest in links.drain(..).map(|link| &samples[link as usize - 1..]) {
                for sample in rest.iter().take_while(|sample| sample.stack == rest[0].stack) {
                    sums = std::array::from_fn(|at| sums[at].saturating_add(sample.weights[at]));
                }
            }
            sums.iter().try_for_each(|sum| write!(line, " {sum}"))?;
            line.push(b'\n');
            out.write_all(&line)?;
        }
    }
}

/// Orders two parts as their texts.
fn compare(names: &Texts, one: Part, other: Part) -> Ordering {
    let (name, other_name) = (names.get(one.name as usize), names.get(other.name as usize));
    let common = name.len().min(other_name.len());
    // The `0` stands for a line's weight.
    let (end, other_end) = ([one.end, b'0'], [other.end, b'0']);
    name[..common].cmp(&other_name[..common]).then_with(|| {
        name[common..].iter().chain(&end).cmp(other_name[common..].iter().chain(&other_end))
    })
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
    let samples =
        samples.map(|(_, comm, stack, sum)| Sample { comm, stack, weights: [sum.weight] });
    write_lines(&recording.stacks, |comm| totals.label(comm), samples.collect(), out)
}

/// `comm` gives the name that the number in a sample stands for.
pub(super) fn write_lines<'a, const N: usize>(
    stacks: &Stacks,
    comm: impl Fn(u32) -> &'a [u8],
    mut samples: Vec<Sample<N>>,
    mut out: impl Write,
) -> io::Result<()> {
    // Two names can be shown alike, so the samples are numbered anew by what is shown.
    let count = samples.iter().map(|sample| sample.comm + 1).max().unwrap_or(0);
    let shown: Vec<_> = (0..count).map(|number| comm_name(comm(number)) + ";").collect();
    let mut sorted: Vec<_> = shown.iter().collect();
    sorted.sort_unstable();
    let ranks: Vec<_> =
        shown.iter().map(|name| sorted.partition_point(|&other| other < name) as u32).collect();
    samples.iter_mut().for_each(|sample| sample.comm = ranks[sample.comm as usize]);
    samples.sort_unstable_by_key(|sample| (sample.comm, sample.stack));

    let mut folder = Folder::new(stacks);
    samples.chunk_by(|one, next| one.comm == next.comm).try_for_each(|samples| {
        folder.write(sorted[samples[0].comm as usize].as_bytes(), samples, &mut out)
    })
}
