//! Two recordings and their difference, as three tracks.
//!
//! The viewer's own comparison takes one thread of each profile, and gets weights wrong when the
//! rates differ.

use std::cell::RefCell;
use std::io::{self, Write};

use super::document::{Meta, write_document};
use super::info_panel;
use super::tables::Tables;
use super::thread::{Markers, Samples, Thread};
use crate::measure::Measure;
use crate::model::{Recording, StackId, Stacks};
use crate::output::names::FunctionNames;
use crate::output::viewer::{CommonMeta, Palette};
use crate::timeline::TimeAxis;

/// Only totals are known, so the rows are simply spread over this much time.
const LENGTH_NS: u64 = 1_000_000_000;

pub struct Comparison<'a> {
    /// The table that both sides' stacks are in.
    pub stacks: &'a Stacks,
    /// Each stack with its old and its new weight.
    pub weights: &'a [(StackId, [u64; 2])],
    pub sides: [(&'a Recording, &'a Measure); 2],
}

pub fn write_comparison(
    comparison: &Comparison<'_>,
    palette: Palette,
    out: impl Write,
) -> io::Result<()> {
    let Comparison { stacks, weights, sides: [old, new] } = *comparison;
    let names = FunctionNames::new(stacks, false);
    let tables = RefCell::new(Tables::new(&names));
    let step = (LENGTH_NS / weights.len().max(1) as u64).max(1);
    let track = |name: &str, pid: i32, weigh: fn(i128, i128) -> i128| {
        let (mut samples, mut row_weights) = (Samples::new(new.1.unit), Vec::new());
        for (&(stack, [old, new]), row) in weights.iter().zip(0..) {
            let weight = weigh(old.into(), new.into());
            if weight != 0 {
                // The times are made up, so the rows claim no CPU time and the viewer draws no graph.
                samples.push(row * step, Some(tables.borrow_mut().stack(stack, None)), 0);
                row_weights.push(weight);
            }
        }
        samples.set_weights(row_weights.into_iter());
        Thread::new(name, pid, samples, Markers::<[(); 0]>::default())
    };
    let mut threads = [
        track("before", 1, |old, _| old),
        track("after", 2, |_, new| new),
        track("difference", 3, |old, new| new - old),
    ];
    // This hides the tabs that would show a time.
    threads[2].process_type = "comparison";

    let axis = TimeAxis::of_length(new.0.span.unwrap_or_default().0, LENGTH_NS, step);
    let mut meta = Meta::new(
        CommonMeta::of(new.0, &axis, "perf: difference".into(), palette),
        stacks,
        threads.len(),
    );
    meta.initial_selected_threads = [2];
    meta.extra = vec![
        info_panel::of_side("Before", old.0, old.1),
        info_panel::of_side("After", new.0, new.1),
    ];
    write_document(&meta, threads, &[], &tables, None, out)
}
