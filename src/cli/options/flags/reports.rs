//! The flags of `report`, `tree`, `callers` and `diff`.

use super::{Flag, Takes, set};

pub const TABLES: &[Flag] = &[Flag {
    long: "top",
    takes: Takes::Text("N"),
    summary: "Show N rows in each table",
    apply: |args, value| set(&mut args.top, Some(value.count()?)),
    ..Flag::PLAIN
}];

pub const JSON: &[Flag] = &[Flag {
    long: "json",
    summary: "Write everything, uncut, as JSON",
    apply: |args, _| set(&mut args.json, true),
    ..Flag::PLAIN
}];

pub const TREE: &[Flag] = &[
    Flag {
        long: "invert",
        summary: "Start from the leaves, and show their callers",
        detail: "With --focus, start from that function.",
        apply: |args, _| set(&mut args.invert, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "min",
        takes: Takes::Text("PERCENT"),
        summary: "Sum the calls below this share into one row",
        detail: "The default is 0.5, or more if the tree would not fit two screens.",
        apply: |args, value| set(&mut args.tree_limits.min_percent, Some(value.percent()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "depth",
        takes: Takes::Text("N"),
        summary: "Show only N levels of calls",
        apply: |args, value| set(&mut args.tree_limits.depth, Some(value.count()?)),
        ..Flag::PLAIN
    },
];

pub const CALLERS: &[Flag] = &[
    Flag {
        long: "rules",
        takes: Takes::Path("FILE"),
        summary: "The functions of interest, one on each line",
        detail: "A line is `NAME` or `PRIORITY NAME DESCRIPTION`; `*` matches anything and `#` \
                 starts a comment. The match of the highest priority wins, and among equals the \
                 one nearest the root.",
        apply: |args, value| args.rules.add_file(&value.file()?),
        ..Flag::PLAIN
    },
    Flag {
        long: "match",
        takes: Takes::Text("NAME"),
        summary: "A function of interest; may be repeated",
        apply: |args, value| {
            args.rules.add_name(&value.text());
            Ok(())
        },
        ..Flag::PLAIN
    },
    Flag {
        long: "by",
        takes: Takes::Text("FIELD"),
        summary: "Split rows by a payload field, comm, pid, tid or cpu",
        detail: "May be repeated. A payload's own field of one of these names is `payload.NAME`.",
        apply: |args, value| args.split_by(value.text()),
        ..Flag::PLAIN
    },
];

pub const DIFF: &[Flag] = &[
    Flag {
        long: "vs",
        summary: "Separate several runs of OLD from those of NEW",
        detail: "Each FILE is one run. Five or more a side, recorded in turns, show how noisy the \
                 machine is.",
        apply: |args, _| match args.first_new_input.replace(args.inputs.len()) {
            Some(_) => Err("there are only two sides".into()),
            None => Ok(()),
        },
        ..Flag::PLAIN
    },
    Flag {
        long: "normalize",
        summary: "Scale OLD to the same total, for runs of unlike length",
        detail: "This compares shares alone, so it hides a slowdown of everything.",
        apply: |args, _| set(&mut args.normalize, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "fail-over",
        takes: Takes::Text("PERCENT"),
        summary: "Exit 3 if the total or a function grew by over PERCENT",
        detail: "PERCENT is a share of OLD's total. Growth within the noise never fails.",
        apply: |args, value| set(&mut args.fail_over, Some(value.percent()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "folded",
        summary: "Write STACK OLD NEW, for a differential flame graph",
        apply: |args, _| set(&mut args.folded, true),
        ..Flag::PLAIN
    },
];
