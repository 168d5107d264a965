//! The flags of `record`.

use super::{Flag, Takes, add, set};
use crate::model::CallGraph;

pub const RECORD: &[Flag] = &[
    Flag {
        long: "pid",
        short: Some('p'),
        takes: Takes::Text("LIST"),
        summary: "Record these running processes, and their children",
        apply: |args, value| add(&mut args.record.pids, value.pids()?),
        ..Flag::PLAIN
    },
    Flag {
        long: "all-cpus",
        short: Some('a'),
        summary: "Record the whole machine",
        apply: |args, _| set(&mut args.record.all_cpus, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "duration",
        takes: Takes::Text("SECONDS"),
        summary: "Stop after this long, if not at Ctrl-C",
        detail: "A COMMAND that still runs then gets SIGTERM.",
        apply: |args, value| set(&mut args.record.duration, Some(value.seconds()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "no-waits",
        summary: "Only CPU time, for a busy server or a benchmark",
        apply: |args, _| set(&mut args.record.no_waits, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "freq",
        short: Some('F'),
        takes: Takes::Text("N"),
        summary: "Take N samples in each second of CPU time",
        apply: |args, value| set(&mut args.record.freq, Some(value.count()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "call-graph",
        takes: Takes::Text("HOW"),
        summary: "Unwind by fp, dwarf or dwarf,BYTES, whatever the program",
        apply: |args, value| match CallGraph::parse(&value.text()) {
            how @ Some(
                CallGraph::FramePointers
                | CallGraph::Dwarf { size: None | Some(16..=CallGraph::LARGEST_STACK_COPY) },
            ) => set(&mut args.record.call_graph, how),
            _ => Err("expected fp, dwarf, or dwarf,BYTES with at most 65528".into()),
        },
        ..Flag::PLAIN
    },
    Flag {
        long: "output",
        short: Some('o'),
        takes: Takes::Path("FILE"),
        summary: "Record into FILE, in place of perf.data",
        detail: "As with perf, an earlier FILE becomes FILE.old.",
        apply: |args, value| set(&mut args.record.output, Some(value.raw.into())),
        ..Flag::PLAIN
    },
    Flag {
        long: "dry-run",
        summary: "Only print the perf command",
        apply: |args, _| set(&mut args.record.dry_run, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "perf-arg",
        takes: Takes::Text("ARG"),
        summary: "Pass ARG on to perf record; may be repeated",
        apply: |args, value| add(&mut args.record.perf_args, [value.raw.into()]),
        ..Flag::PLAIN
    },
];
