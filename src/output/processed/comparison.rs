//! Writes two recordings and their difference as the three tracks of a profile, for `diff --open`.
//!
//! The viewer's own comparison takes one thread of each profile, and gets weights wrong when the
//! rates differ.

use std::cell::RefCell;
use std::io::{self, Write};

use super::document::{Meta, write_document};
use super::info_panel;
use super::tables::Tables;
use super::thread::{Markers, Samples, Thread};
use crate::measure::{Factor, Measure, Unit};
use crate::model::{Recording, StackId, Stacks};
use crate::output::names::FunctionNames;
use crate::output::viewer::{CommonMeta, Palette};
use crate::settings::Settings;
use crate::symbols::file_name;
use crate::timeline::{TimeAxis, Track};

/// Only totals are known, so the rows are simply spread over this much time.
const LENGTH_NS: u64 = 1_000_000_000;

pub struct Comparison<'a> {
    /// The table that both sides' stacks are in.
    pub stacks: &'a Stacks,
    /// Each stack with its old and its new weight.
    pub weights: &'a [(StackId, [u64; 2])],
    pub before: ComparedSide<'a>,
    pub after: ComparedSide<'a>,
}

/// The first run of one side.
#[derive(Clone, Copy)]
pub struct ComparedSide<'a> {
    pub file: &'a str,
    pub recording: &'a Recording,
    pub measure: &'a Measure,
}

pub fn write_comparison(
    comparison: &Comparison<'_>,
    settings: &Settings,
    palette: Palette,
    out: impl Write,
) -> io::Result<()> {
    let Comparison { stacks, weights, before, after } = *comparison;
    // One scale serves both sides, so that the difference is still that of the periods.
    let time_scale = if settings.weight.is_period() && !settings.keeps_periods {
        let events = after.measure.weighted_events(after.recording).map(|(event, _)| event);
        Factor::to_cpu_time(after.recording, events.filter(|event| !event.stats.is_trace))
    } else {
        None
    };
    let unit = if time_scale.is_some() { Unit::Nanoseconds } else { after.measure.unit };
    let scaled = |weight| i128::from(time_scale.unwrap_or(Factor::ONE).of(weight));
    let names = FunctionNames::new(stacks, settings.short_names);
    let tables = RefCell::new(Tables::new(&names));
    let step = (LENGTH_NS / weights.len().max(1) as u64).max(1);
    let track = |name: &str, pid: i32, weigh: fn(i128, i128) -> i128| {
        let (mut samples, mut row_weights) = (Samples::new(unit), Vec::new());
        for &(stack, [old, new]) in weights {
            let weight = weigh(scaled(old), scaled(new));
            if weight != 0 {
                // The times are made up, so the rows claim no CPU time and the viewer draws no graph.
                samples.push(
                    row_weights.len() as u64 * step,
                    Some(tables.borrow_mut().stack(stack, None)),
                    0,
                );
                row_weights.push(weight);
            }
        }
        samples.set_weights(row_weights.into_iter());
        Thread::new(&Track::made_up(name, pid), samples, Markers::<[(); 0]>::default())
    };
    let mut threads = [
        track("before", 1, |old, _| old),
        track("after", 2, |_, new| new),
        track("difference", 3, |old, new| new - old),
    ];
    // This hides the tabs that would show a time.
    threads[2].process_type = "comparison";

    let axis = TimeAxis::of_length(after.recording.span.unwrap_or_default().0, LENGTH_NS, step);
    let common = CommonMeta::of(after.recording, &axis, title(before.file, after.file), palette);
    let mut meta = Meta::new(common, stacks, threads.len());
    meta.initial_selected_threads = [2];
    meta.extra = vec![
        info_panel::of_side("Before", before.recording, before.measure),
        info_panel::of_side("After", after.recording, after.measure),
    ];
    write_document(&meta, threads, &[], &tables, None, out)
}

/// `old.data vs new.data`. A title gets shared, so it has folders only if they are needed.
fn title(before: &str, after: &str) -> String {
    if file_name(before) == file_name(after) {
        format!("{before} vs {after}")
    } else {
        format!("{} vs {}", file_name(before), file_name(after))
    }
}
