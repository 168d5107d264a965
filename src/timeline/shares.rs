//! Compares the functions' shares of the rows with their shares of the weight, and evens them out.

use super::samples::SampleRow;
use crate::model::{StackId, Stacks, WaitFrame};

/// A sample, or a phase of a wait. Samples sort before waits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weighed {
    pub wait_frame: Option<WaitFrame>,
    pub stack: StackId,
    pub weight: u64,
}

impl Weighed {
    /// `None` for a row that counts in no call tree.
    pub fn of(row: &SampleRow) -> Option<Self> {
        Some(Self { wait_frame: row.wait_frame, stack: row.stack?, weight: row.weight })
    }
}

/// By how much each figure of a call tree is too high: the whole, the total of `[blocked]` and of
/// `[runnable]`, and the total and the self of each function.
pub struct Excesses<'a> {
    stacks: &'a Stacks,
    figures: Vec<Figure>,
    /// How many stacks were visited.
    visits: u64,
    /// The indices of the figures that the latest stack counts in.
    of_stack: Vec<usize>,
    /// The indices of the figures that any stack counts in. Only these have to be cleared.
    in_use: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Figure {
    excess: f64,
    /// The number of the latest visit that counted in it, or 0.
    visit: u64,
}

impl<'a> Excesses<'a> {
    pub fn new(stacks: &'a Stacks) -> Self {
        Self { stacks, figures: Vec::new(), visits: 0, of_stack: Vec::new(), in_use: Vec::new() }
    }

    /// The most by which a share is off, from 0 to 1, if `rows_of` gives the number of rows for
    /// each of `items` and the viewer counts rows. `items` are sorted.
    pub fn worst(&mut self, items: &[Weighed], rows_of: impl Fn(Weighed) -> u64) -> f64 {
        let sums = |items: &[Weighed]| {
            let add = |(rows, weight), &item: &Weighed| {
                (rows + rows_of(item) as f64, weight + item.weight as f64)
            };
            items.iter().fold((0.0, 0.0), add)
        };
        let (all_rows, all_weight) = sums(items);
        if all_weight == 0.0 {
            return 0.0;
        }
        for alike in items.chunk_by(|a, b| (a.wait_frame, a.stack) == (b.wait_frame, b.stack)) {
            let (rows, weight) = sums(alike);
            self.visit(alike[0]);
            self.add(rows / all_rows - weight / all_weight);
        }
        self.clear()
    }

    /// Rounds the number of `rows` that `item` is worth to a whole one. It goes up or down,
    /// whichever leaves the worst of the figures that `item` counts in less wrong.
    ///
    /// Carrying each remainder to the next sample would be simpler. But if a program takes turns
    /// between two functions, one of them can then get all the remainders.
    pub fn round(&mut self, item: Weighed, rows: f64) -> u64 {
        self.visit(item);
        let excesses = self.of_stack.iter().map(|&index| self.figures[index].excess);
        let (least, most) = excesses.fold((f64::MAX, f64::MIN), |(least, most), excess| {
            (excess.min(least), excess.max(most))
        });
        let rounded = (rows - least.midpoint(most)).round().clamp(rows.floor(), rows.ceil());
        self.add(rounded - rows);
        rounded as u64
    }

    /// Sets all figures to 0, and gives the furthest that any was from it.
    pub fn clear(&mut self) -> f64 {
        let figures = self.in_use.drain(..).map(|index| std::mem::take(&mut self.figures[index]));
        figures.map(|figure| figure.excess.abs()).fold(0.0, f64::max)
    }

    /// Finds the figures that `item` counts in. A function that recurses counts once.
    fn visit(&mut self, item: Weighed) {
        // The whole comes first, then the two phases of waits, then each function's total and self.
        let total = |function: usize| 3 + function * 2;
        self.figures.resize(total(self.stacks.function_count()), Figure::default());
        self.visits += 1;
        self.of_stack.clear();
        let leaf = match item.wait_frame {
            Some(frame) => 1 + frame as usize,
            None => total(self.stacks.leaf_frame(item.stack).function.index()) + 1,
        };
        let totals = self.stacks.walk(item.stack).map(|frame| total(frame.function.index()));
        [0, leaf].into_iter().chain(totals).for_each(|index| {
            let earlier = std::mem::replace(&mut self.figures[index].visit, self.visits);
            if earlier == 0 {
                self.in_use.push(index);
            }
            if earlier != self.visits {
                self.of_stack.push(index);
            }
        });
    }

    fn add(&mut self, excess: f64) {
        self.of_stack.iter().for_each(|&index| self.figures[index].excess += excess);
    }
}
