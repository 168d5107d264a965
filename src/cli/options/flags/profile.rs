//! The flags that shape a profile, and show it.

use super::{Flag, Takes, add, set};
use crate::cli::options::value::{Color, names};
use crate::settings::{Format, Tracks};

pub const VIEWER: &[Flag] = &[
    Flag {
        long: "format",
        takes: Takes::OneOf("FORMAT", names::<Format>),
        summary: "gecko (default), or processed for weights and lines",
        detail: "`--source`, and any `--weight` but `count`, imply `processed`.",
        apply: |args, value| set(&mut args.format, Some(value.choice()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "open",
        summary: "Serve the profile on 127.0.0.1 and open the viewer",
        detail: "Starts $BROWSER or the system's opener, and serves until Ctrl-C. In an ssh login \
                 or without a display, prints the `ssh -L` line to run.",
        apply: |args, _| set(&mut args.open, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "port",
        takes: Takes::Text("N"),
        summary: "The port for --open; by default a free one",
        apply: |args, value| set(&mut args.port, Some(value.port()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "viewer",
        takes: Takes::Text("URL"),
        summary: "A self-hosted viewer for --open",
        apply: |args, value| set(&mut args.viewer, Some(value.text().parse()?)),
        ..Flag::PLAIN
    },
];

pub const TRACKS: &[Flag] = &[
    Flag {
        long: "tracks",
        takes: Takes::OneOf("BY", names::<Tracks>),
        summary: "Group by thread (default), name, process, cpu or all",
        detail: "`name` merges threads whose names are equal but for a trailing number. With \
                 `cpu`, the thread's name is the root frame. `view` groups hundreds of threads by \
                 name, unless this is given. `report` groups its threads alike.",
        apply: |args, value| {
            args.settings.keeps_tracks = true;
            set(&mut args.settings.tracks, value.choice()?)
        },
        ..Flag::PLAIN
    },
    Flag {
        long: "source-dir",
        takes: Takes::Path("DIR"),
        summary: "Read source from beneath DIR too; may be repeated",
        apply: |args, value| add(&mut args.source_dirs, [value.folder()?]),
        ..Flag::PLAIN
    },
];

pub const PROFILE: &[Flag] = &[
    Flag {
        long: "source",
        summary: "Embed the source files that hold samples",
        detail: "Only source files of at most 2 MiB beneath the current folder or a \
                 `--source-dir` are read, and none that are hidden.",
        apply: |args, _| set(&mut args.source, Some(true)),
        ..Flag::PLAIN
    },
    Flag {
        long: "no-source",
        summary: "Embed no source; view embeds it by default",
        apply: |args, _| set(&mut args.source, Some(false)),
        ..Flag::PLAIN
    },
    Flag {
        long: "include-args",
        summary: "Keep the command line, and the contents of buffers",
        detail: "Buffers are such as the bytes of a traced `write`. The viewer removes neither \
                 from an upload.",
        apply: |args, _| set(&mut args.settings.include_args, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "max-samples",
        takes: Takes::Text("N"),
        summary: "Thin evenly to at most N samples, in flat memory",
        detail: "Shares and CPU time stay true, and the interval grows. Each other event, and the \
                 waits, are thinned to N too.",
        apply: |args, value| set(&mut args.settings.max_samples, Some(value.count()?)),
        ..Flag::PLAIN
    },
    Flag {
        long: "plain",
        summary: "One row per sample, for Perfetto and scripts",
        detail: "No made-up rows or tracks, real thread names, and unsigned ids.",
        apply: |args, _| set(&mut args.settings.plain, true),
        ..Flag::PLAIN
    },
    Flag {
        long: "user-color",
        takes: Takes::OneOf("COLOR", names::<Color>),
        summary: "The colour of user code; yellow by default",
        apply: |args, value| set(&mut args.palette.user, value.choice::<Color>()?.0),
        ..Flag::PLAIN
    },
    Flag {
        long: "kernel-color",
        takes: Takes::OneOf("COLOR", names::<Color>),
        summary: "The colour of kernel code; orange by default",
        apply: |args, value| set(&mut args.palette.kernel, value.choice::<Color>()?.0),
        ..Flag::PLAIN
    },
];

pub const SHORT_NAMES: &[Flag] = &[
    Flag {
        long: "short-names",
        summary: "Shorten long C++ and Rust names, as report does",
        detail: "Parameters and type arguments go first. No two functions get the same name.",
        apply: |args, _| set(&mut args.short_names, Some(true)),
        ..Flag::PLAIN
    },
    Flag {
        long: "full-names",
        summary: "Keep whole names, which view otherwise shortens",
        apply: |args, _| set(&mut args.short_names, Some(false)),
        ..Flag::PLAIN
    },
];
