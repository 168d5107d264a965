//! The flags that say what is read, and what of it counts.

use super::{Flag, Takes, add, set};
use crate::measure::Weight;

pub const PERF_DATA: &[Flag] = &[
    Flag {
        long: "no-inline",
        summary: "Give the frames of a perf.data only their symbols",
        detail: "Otherwise inlined functions and source lines are added from local debug \
                 information.",
        apply: |args, _| set(&mut args.perf.no_inline, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "force",
        short: Some('f'),
        summary: "Let perf read a perf.data that another user owns",
        apply: |args, _| set(&mut args.perf.force, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "symfs",
        takes: Takes::Path("DIR"),
        summary: "Look for programs and libraries beneath DIR",
        apply: |args, value| set(&mut args.perf.symfs, Some(value.folder()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "vmlinux",
        takes: Takes::Path("FILE"),
        summary: "The kernel image, for its symbols and lines",
        apply: |args, value| set(&mut args.perf.vmlinux, Some(value.path())),
        ..Flag::PLAIN
    },
    Flag {
        long: "kallsyms",
        takes: Takes::Path("FILE"),
        summary: "A copy of /proc/kallsyms from the recorded machine",
        apply: |args, value| set(&mut args.perf.kallsyms, Some(value.path())),
        ..Flag::PLAIN
    },
    Flag {
        long: "perf-arg",
        takes: Takes::Text("ARG"),
        summary: "Read through perf script, with ARG; may be repeated",
        apply: |args, value| add(&mut args.perf.extra, [value.raw.into()]),
        ..Flag::PLAIN
    },
];

pub const SELECTION: &[Flag] = &[
    Flag {
        long: "event",
        short: Some('e'),
        takes: Takes::Text("NAME"),
        summary: "Use the samples of this event, such as cycles",
        detail: "`cycles` also matches `cycles:u` and `cpu_core/cycles/`, unless an event has just \
                 that name. The default is an event that measures CPU time, or for `callers` a \
                 tracepoint or probe; else the most frequent.",
        apply: |args, value| set(&mut args.settings.event, Some(value.text())),
    },
    Flag {
        long: "weight",
        takes: Takes::Text("W"),
        summary: "Add up period, count, wait, wall, duration or a field",
        detail: "What a stack weighs: the periods of its samples (the default), their number, \
                 its waits, its CPU time and waits together, the time inside the calls that it \
                 entered, or a numeric field of the payload, such as `size`. A field with one of \
                 these names is `payload.NAME`.",
        apply: |args, value| set(&mut args.weight, Some(Weight::from_name(&value.text()))),
        ..Flag::PLAIN
    },
    Flag {
        long: "focus",
        takes: Takes::Text("PATTERN"),
        summary: "Only the stacks through this function or library",
        detail: "PATTERN can also name a library or a source file. `*` matches anything, and \
                 parameters may be left out. May be repeated. `report` adds the callers, the \
                 callees and the source of the hot lines.",
        apply: |args, value| add(&mut args.settings.filter.focus, [value.pattern()?]),
        ..Flag::PLAIN
    },
    Flag {
        long: "ignore",
        takes: Takes::Text("PATTERN"),
        summary: "Leave out the stacks through this function or library",
        apply: |args, value| add(&mut args.settings.filter.ignore, [value.pattern()?]),
        ..Flag::PLAIN
    },
    Flag {
        long: "hide",
        takes: Takes::Text("PATTERN"),
        summary: "Hide these frames, and give their cost to the caller",
        detail: "Unlike --ignore, this keeps every sample. May be repeated. --focus and --ignore \
                 still see the hidden frames.",
        apply: |args, value| add(&mut args.settings.filter.hide, [value.pattern()?]),
        ..Flag::PLAIN
    },
    Flag {
        long: "hide-system",
        summary: "Hide the kernel, system libraries and interpreters",
        detail: "Also the standard library of each language, even where it is inlined. What is \
                 left is your own code, with the cost of all that it calls.",
        apply: |args, _| set(&mut args.settings.filter.hide_system, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "collapse-recursion",
        summary: "Make a function that calls itself one frame",
        apply: |args, _| set(&mut args.settings.filter.collapse_recursion, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "pid",
        takes: Takes::Text("LIST"),
        summary: "Only these processes, such as 310,400-410",
        apply: |args, value| add(&mut args.settings.filter.pids.0, value.ranges()?),
        ..Flag::PLAIN
    },
    Flag {
        long: "tid",
        takes: Takes::Text("LIST"),
        summary: "Only these threads",
        apply: |args, value| add(&mut args.settings.filter.tids.0, value.ranges()?),
        ..Flag::PLAIN
    },
    Flag {
        long: "comms",
        short: Some('c'),
        takes: Takes::Text("LIST"),
        summary: "Only samples taken under these thread names",
        apply: |args, value| add(&mut args.settings.filter.comms, value.names()?),
        ..Flag::PLAIN
    },
    Flag {
        long: "cpu",
        short: Some('C'),
        takes: Takes::Text("LIST"),
        summary: "Only these CPUs, such as 0,2-3",
        apply: |args, value| add(&mut args.settings.filter.cpus.0, value.ranges()?),
        ..Flag::PLAIN
    },
    Flag {
        long: "time",
        takes: Takes::Text("START,END"),
        summary: "Only this span: 737.5,738 or, from the start, +1,+2",
        detail: "In seconds, as perf prints them or as the timeline counts them. Either side may \
                 be left out. Several spans are separated by spaces.",
        apply: |args, value| add(&mut args.settings.filter.times, value.spans()?),
        ..Flag::PLAIN
    },
];

pub const NAMES: &[Flag] = &[
    Flag {
        long: "no-demangle",
        summary: "Keep symbols exactly as printed",
        apply: |args, _| set(&mut args.settings.naming.demangle, false),
        ..Flag::PLAIN
    },
    Flag {
        long: "full-paths",
        summary: "Name libraries by their whole path",
        apply: |args, _| set(&mut args.settings.naming.full_paths, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "addresses",
        summary: "Tell unknown symbols apart by address",
        apply: |args, _| set(&mut args.settings.naming.addresses, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "redact",
        summary: "Leave out the host, folders and strings in payloads",
        detail: "For a result that is to be shared. `report` also leaves out the recorded \
                 arguments. The names of functions, files and threads stay.",
        apply: |args, _| set(&mut args.settings.naming.redact, true),
        ..Flag::PLAIN
    },
];
