//! The flags that say where a result goes, and how the command runs.

use super::{Flag, Takes, add, set};
use crate::cli::input::InputPath;
use crate::cli::options::args::Print;
use crate::cli::options::generate::Generated;
use crate::cli::options::value::names;

pub const FILES: &[Flag] = &[
    Flag {
        long: "input",
        short: Some('i'),
        takes: Takes::Path("FILE"),
        summary: "Read FILE, as perf spells it",
        apply: |args, value| add(&mut args.inputs, [InputPath::new(value.raw.into())]),
        ..Flag::PLAIN
    },
    Flag {
        long: "output",
        short: Some('o'),
        takes: Takes::Path("FILE"),
        summary: "Write to FILE; a name ending in .gz compresses",
        detail: "FILE is replaced only once the output is whole. `-o -` writes to standard \
                 output even if that is a terminal.",
        apply: |args, value| set(&mut args.output, Some(value.path())),
    },
    Flag {
        long: "gzip",
        short: Some('z'),
        summary: "Compress the output; the viewer opens it as it is",
        apply: |args, _| set(&mut args.gzip, true),
        ..Flag::PLAIN
    },
];

pub const SAVE_ONLY: &[Flag] = &[Flag {
    long: "save-only",
    takes: Takes::Path("FILE"),
    summary: "The same as --output, as gecko.py spells it",
    apply: |args, value| set(&mut args.output, Some(value.path())),
    ..Flag::PLAIN
}];

pub const GENERAL: &[Flag] = &[
    Flag {
        long: "jobs",
        short: Some('j'),
        takes: Takes::Text("N"),
        summary: "Cores to use; the output is the same for any N",
        detail: "By default the cores available, up to 4. More than 8 are never used.",
        apply: |args, value| set(&mut args.jobs, Some(value.count()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "strict",
        summary: "Fail if any of the input has to be skipped",
        apply: |args, _| set(&mut args.strict, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "quiet",
        short: Some('q'),
        summary: "Print nothing but errors on standard error",
        apply: |args, _| set(&mut args.quiet, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "generate",
        takes: Takes::OneOf("WHAT", names::<Generated>),
        summary: "Print the man page, or completions for a shell",
        apply: |args, value| set(&mut args.print, Some(Print::Generated(value.choice()?))),
        ..Flag::PLAIN
    },
    Flag {
        long: "version",
        short: Some('V'),
        summary: "Print the version",
        apply: |args, _| set(&mut args.print, Some(Print::Version)),
        ..Flag::PLAIN
    },
    Flag {
        long: "help",
        short: Some('h'),
        summary: "Print this help; -h prints only its first screen",
        apply: |args, value| {
            set(
                &mut args.print,
                Some(if value.is_short { Print::ShortHelp } else { Print::LongHelp }),
            )
        },
        ..Flag::PLAIN
    },
];
