//! What `report` says. This is also its JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::sort::heaviest_first;
use super::tree::Tree;
use crate::model::{ChosenEvents, FunctionId, Recording, StackId, ThreadId};
use crate::store::{Sum, Totals};
use crate::symbols::Category;

/// Weights are sums of periods, each 1 where none is printed. Lists have the heaviest first.
#[derive(Serialize)]
pub struct Summary<'a> {
    pub command: Option<&'a str>,
    pub host: Option<&'a str>,
    pub duration_ns: u64,
    pub lost_samples: u64,
    pub events: Vec<Event<'a>>,
    /// Of the chosen event, as are the lists down to the hottest path.
    pub samples: u64,
    pub weight: u64,
    pub processes: Vec<Task>,
    pub threads: Vec<Task>,
    pub categories: Vec<Share>,
    pub functions: Vec<Function<'a>>,
    pub hottest_path: Vec<Step<'a>>,
    pub waits: Vec<Waits<'a>>,
    pub syscalls: Vec<Syscall>,
}

#[derive(Serialize)]
pub struct Event<'a> {
    pub name: &'a str,
    pub samples: u64,
    pub weight: u64,
    pub chosen: bool,
}

#[derive(Serialize)]
pub struct Task {
    pub name: String,
    pub pid: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<i32>,
    pub samples: u64,
    pub weight: u64,
}

#[derive(Serialize)]
pub struct Share {
    pub name: &'static str,
    pub weight: u64,
}

#[derive(Serialize)]
pub struct Function<'a> {
    pub name: &'a str,
    pub library: &'a str,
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

#[derive(Serialize)]
pub struct Waits<'a> {
    pub count: u64,
    pub total_ns: u64,
    pub longest_ns: u64,
    /// How many of them have an end that the text does not give.
    pub estimated: u64,
    /// Root first.
    pub stack: Vec<&'a str>,
    /// How many frames at its end are the kernel's.
    #[serde(skip)]
    pub kernel_frames: usize,
}

#[derive(Serialize)]
pub struct Syscall {
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
    pub longest_ns: u64,
}

impl<'a> Summary<'a> {
    pub fn new(recording: &'a Recording, totals: &Totals, chosen: &ChosenEvents) -> Self {
        let stacks = &recording.stacks;
        let (mut all, mut categories) = (Sum::default(), BTreeMap::<_, Sum>::new());
        for (_, stack, sum) in totals.samples(chosen) {
            all.add(sum);
            categories.entry(stacks.leaf_frame(stack).category).or_default().add(sum);
        }
        let categories = categories
            .into_iter()
            .map(|(category, sum)| Share { name: category.name(), weight: sum.weight });

        let tree =
            Tree::new(stacks, totals.samples(chosen).map(|(_, stack, sum)| (stack, sum.weight)));
        let names = |function: FunctionId| (stacks.name(function), stacks.library(function));
        let sampled =
            tree.functions().into_iter().enumerate().filter(|(_, weights)| weights.is_sampled);
        let functions = sampled.map(|(index, weights)| {
            let (name, library) = names(index.into());
            Function { name, library, self_weight: weights.self_weight, total: weights.total }
        });
        let hottest_path = tree.hottest_path().into_iter().map(|(function, total)| {
            let (name, library) = names(function);
            Step { name, library, total }
        });
        let events = recording.events.counted().map(|(id, event)| Event {
            name: event.title(),
            samples: event.stats.samples.count,
            weight: event.stats.period_sum.try_into().unwrap_or(u64::MAX),
            chosen: chosen.has(id),
        });
        let (processes, threads) = tasks(recording, totals, chosen);
        Self {
            command: recording.header.command.as_deref(),
            host: recording.header.host.as_deref(),
            duration_ns: recording.span.map_or(0, |(first, last)| last - first),
            lost_samples: recording.counts.lost_samples.count,
            events: heaviest_first(events, |event| (event.chosen.into(), event.samples)),
            samples: all.count,
            weight: all.weight,
            processes,
            threads,
            categories: heaviest_first(categories, |share| (share.weight, 0)),
            functions: heaviest_first(functions, |function| (function.self_weight, function.total)),
            hottest_path: hottest_path.collect(),
            waits: waits(recording, totals),
            syscalls: syscalls(recording, totals),
        }
    }
}

/// The processes, and the threads.
fn tasks(recording: &Recording, totals: &Totals, chosen: &ChosenEvents) -> (Vec<Task>, Vec<Task>) {
    let known = &recording.threads;
    let mut threads = BTreeMap::<ThreadId, Sum>::new();
    for (&(_, thread), &sum) in totals.threads.iter().filter(|((event, _), _)| chosen.has(*event)) {
        threads.entry(thread).or_default().add(sum);
    }
    let mut processes = BTreeMap::new();
    for (&thread, &sum) in &threads {
        processes.entry(known.get(thread).process).or_insert((thread, Sum::default())).1.add(sum);
    }
    let task = |thread, name, tid, sum: Sum| Task {
        name,
        pid: known.process(thread).pid,
        tid,
        samples: sum.count,
        weight: sum.weight,
    };
    let processes =
        processes.into_values().map(|(id, sum)| task(id, known.process_name(id), None, sum));
    let threads = threads
        .into_iter()
        .map(|(id, sum)| task(id, known.get(id).name(), Some(known.get(id).tid()), sum));
    (
        heaviest_first(processes, |task| (task.weight, 0)),
        heaviest_first(threads, |task| (task.weight, 0)),
    )
}

fn waits<'a>(recording: &'a Recording, totals: &Totals) -> Vec<Waits<'a>> {
    let stacks = &recording.stacks;
    let shown = totals.waits.iter().filter(|((source, _), _)| *source == recording.wait_source());
    let by_stack: BTreeMap<StackId, _> = shown.map(|(&(_, stack), &sum)| (stack, sum)).collect();
    let waits = by_stack.into_iter().map(|(stack, (sum, estimated))| {
        let mut names: Vec<_> =
            stacks.walk(stack).map(|frame| stacks.name(frame.function)).collect();
        names.reverse();
        Waits {
            count: sum.count,
            total_ns: sum.weight,
            longest_ns: sum.greatest,
            estimated,
            stack: names,
            kernel_frames: stacks
                .walk(stack)
                .take_while(|frame| frame.category == Category::Kernel)
                .count(),
        }
    });
    heaviest_first(waits, |waits| (waits.total_ns, 0))
}

fn syscalls(recording: &Recording, totals: &Totals) -> Vec<Syscall> {
    let mut by_name = BTreeMap::<_, Sum>::new();
    for (&(event, number), &sum) in &totals.syscalls {
        // `raw_syscalls` and `syscalls` report the same calls, so they are not added.
        let kept = by_name.entry(recording.call_name(event, number)).or_default();
        *kept = std::cmp::max_by_key(*kept, sum, |sum| (sum.count, sum.weight, sum.greatest));
    }
    let calls = by_name.into_iter().map(|(name, sum)| Syscall {
        name: name.into(),
        count: sum.count,
        total_ns: sum.weight,
        longest_ns: sum.greatest,
    });
    heaviest_first(calls, |call| (call.total_ns, call.count))
}
