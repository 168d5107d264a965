//! Every flag, described once. Parsing, help, the man page and completions read this.

use super::args::{Args, Generated, Print};
use super::commands::Command::{
    self, Callers, Diff, Folded, Latency, Profile, Record, Report, Tree, View,
};
use super::value::{Color, FlagValue, names};
use crate::cli::input::InputPath;
use crate::measure::Weight;
use crate::model::CallGraph;
use crate::settings::{Format, Tracks};

/// The commands that are given a recording.
pub const READERS: &[Command] = &[Profile, View, Report, Tree, Latency, Callers, Folded, Diff];

pub const SECTIONS: &[Section] = &[
    changing_result("Selection", READERS, SELECTION),
    changing_result("Names", READERS, NAMES),
    changing_result("Reading a perf.data", READERS, PERF_DATA),
    other("Files", READERS, FILES),
    other("Format and viewer", &[Profile, View, Diff], VIEWER),
    changing_result("Threads and source", &[Profile, View, Report], TRACKS),
    changing_result("Profiles", &[Profile, View], PROFILE),
    changing_result("Names in the viewer", &[Profile, View, Diff], SHORT_NAMES),
    other("From gecko.py", &[Profile], SAVE_ONLY),
    other("Tables", &[Report, Latency, Callers, Diff], TABLES),
    other("For programs", &[Report, Tree, Latency, Callers, Diff], JSON),
    other("The tree", &[Tree], TREE),
    other("Callers", &[Callers], CALLERS),
    other("Comparing", &[Diff], DIFF),
    other("Recording", &[Record], RECORD),
    other(
        "General",
        &[Profile, Record, View, Report, Tree, Latency, Callers, Folded, Diff],
        GENERAL,
    ),
];

/// What follows a flag. A placeholder is what the help calls the value, such as `FILE`.
pub enum Takes {
    Nothing,
    /// A value, by its placeholder.
    Text(&'static str),
    /// The name of a file or a folder, by its placeholder.
    Path(&'static str),
    /// A [`Choice`](super::value::Choice), by its placeholder and the function that lists its names.
    OneOf(&'static str, fn() -> Vec<&'static str>),
}

pub struct Flag {
    pub long: &'static str,
    pub short: Option<char>,
    pub takes: Takes,
    /// One line, without a full stop.
    pub summary: &'static str,
    /// Further sentences, for the full help and the man page.
    pub detail: &'static str,
    /// Stores the value in `Args`, or says what is wrong with it.
    pub apply: fn(&mut Args, FlagValue<'_>) -> Result<(), String>,
}

/// Flags that belong together, and that the same commands take.
pub struct Section {
    pub title: &'static str,
    pub commands: &'static [Command],
    /// Whether its flags change what a result holds, and not only where and how it is written.
    pub changes_result: bool,
    pub flags: &'static [Flag],
}

impl Flag {
    /// What a flag is unless it says otherwise.
    pub const PLAIN: Self = Self {
        long: "",
        short: None,
        takes: Takes::Nothing,
        summary: "",
        detail: "",
        apply: |_, _| Ok(()),
    };

    pub fn placeholder(&self) -> Option<&'static str> {
        match self.takes {
            Takes::Nothing => None,
            Takes::Text(name) | Takes::Path(name) | Takes::OneOf(name, _) => Some(name),
        }
    }
}

impl Section {
    /// `the profile, view and report`
    pub fn command_names(&self) -> String {
        let name = |command: &Command| {
            Some(command.about().name).filter(|name| !name.is_empty()).unwrap_or("the profile")
        };
        match &self.commands.iter().map(name).collect::<Vec<_>>()[..] {
            [others @ .., last] if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            one => one.concat(),
        }
    }
}

fn set<T>(place: &mut T, value: T) -> Result<(), String> {
    *place = value;
    Ok(())
}

fn add<T>(list: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Result<(), String> {
    list.extend(values);
    Ok(())
}

const fn changing_result(
    title: &'static str,
    commands: &'static [Command],
    flags: &'static [Flag],
) -> Section {
    Section { title, commands, changes_result: true, flags }
}

const fn other(
    title: &'static str,
    commands: &'static [Command],
    flags: &'static [Flag],
) -> Section {
    Section { title, commands, changes_result: false, flags }
}

pub fn all() -> impl Iterator<Item = (&'static Section, &'static Flag)> {
    SECTIONS.iter().flat_map(|section| section.flags.iter().map(move |flag| (section, flag)))
}

/// The flags that `command` takes.
pub fn of(command: Command) -> impl Iterator<Item = &'static Flag> {
    all().filter(move |(section, _)| section.commands.contains(&command)).map(|(_, flag)| flag)
}

const PERF_DATA: &[Flag] = &[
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

const SELECTION: &[Flag] = &[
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

const NAMES: &[Flag] = &[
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

const FILES: &[Flag] = &[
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

const SAVE_ONLY: &[Flag] = &[Flag {
    long: "save-only",
    takes: Takes::Path("FILE"),
    summary: "The same as --output, as gecko.py spells it",
    apply: |args, value| set(&mut args.output, Some(value.path())),
    ..Flag::PLAIN
}];

const GENERAL: &[Flag] = &[
    Flag {
        long: "jobs",
        short: Some('j'),
        takes: Takes::Text("N"),
        summary: "Cores to use; the output is the same for any N",
        detail: "By default the cores available, up to 4. More than 8 are never used.",
        apply: |args, value| set(&mut args.jobs, Some(value.count()?)),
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

const VIEWER: &[Flag] = &[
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

const TRACKS: &[Flag] = &[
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

const PROFILE: &[Flag] = &[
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
        detail: "A traced `write` has such a buffer. The viewer removes neither from an upload.",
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

const SHORT_NAMES: &[Flag] = &[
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

const TABLES: &[Flag] = &[Flag {
    long: "top",
    takes: Takes::Text("N"),
    summary: "Show N rows in each table",
    apply: |args, value| set(&mut args.top, Some(value.count()?)),
    ..Flag::PLAIN
}];

const JSON: &[Flag] = &[Flag {
    long: "json",
    summary: "Write everything, uncut, as JSON",
    apply: |args, _| set(&mut args.json, true),
    ..Flag::PLAIN
}];

const TREE: &[Flag] = &[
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

const CALLERS: &[Flag] = &[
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

const DIFF: &[Flag] = &[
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

const RECORD: &[Flag] = &[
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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::cli::options::commands::COMMANDS;

    #[test]
    fn flags_are_distinct_and_described() {
        for about in COMMANDS {
            let mut spellings = HashSet::new();
            for flag in of(about.command) {
                let short = flag.short.map(String::from);
                assert!(spellings.insert(flag.long.to_owned()), "{}", flag.long);
                assert!(short.is_none_or(|short| spellings.insert(short)), "{}", flag.long);
            }
            assert!(about.common_flags.iter().all(|&name| spellings.contains(name)));
        }
        for (_, flag) in all() {
            // The completions put it between single quotes and square brackets.
            assert!(
                !flag.summary.is_empty() && !flag.summary.contains(['\'', '[', ']']),
                "{}",
                flag.long
            );
        }
    }
}
