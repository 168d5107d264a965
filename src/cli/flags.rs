//! Every command and flag, described once. Parsing, help, the man page and completions read this.

use super::args::{self, Args};
use crate::output::viewer::COLORS;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Command {
    #[default]
    Profile,
    Report,
    Callers,
    Folded,
}

/// Each subcommand with its name and purpose.
pub const SUBCOMMANDS: [(Command, &str, &str); 3] = [
    (Command::Report, "report", "a summary for the terminal"),
    (Command::Callers, "callers", "who causes an event"),
    (Command::Folded, "folded", "folded stacks, for flame graph tools"),
];

pub enum Takes {
    Nothing,
    /// A value, by its placeholder.
    Text(&'static str),
    Path,
    OneOf(&'static str, &'static [&'static str]),
}

pub struct Flag {
    pub long: &'static str,
    pub short: Option<char>,
    pub takes: Takes,
    /// Whether `-h`, which has to fit a screen, lists it.
    pub is_common: bool,
    pub summary: &'static str,
    pub detail: &'static str,
    pub apply: fn(&mut Args, args::Value<'_>) -> Result<(), String>,
}

pub struct Section {
    pub title: &'static str,
    pub commands: &'static [Command],
    pub flags: &'static [Flag],
}

impl Flag {
    pub fn placeholder(&self) -> Option<&'static str> {
        match self.takes {
            Takes::Nothing => None,
            Takes::Path => Some("FILE"),
            Takes::Text(name) | Takes::OneOf(name, _) => Some(name),
        }
    }
}

pub fn all() -> impl Iterator<Item = (&'static Section, &'static Flag)> {
    SECTIONS.iter().flat_map(|section| section.flags.iter().map(move |flag| (section, flag)))
}

const EVERY_COMMAND: &[Command] =
    &[Command::Profile, Command::Report, Command::Callers, Command::Folded];

/// What a flag is unless it says otherwise.
const FLAG: Flag = Flag {
    long: "",
    short: None,
    takes: Takes::Nothing,
    is_common: false,
    summary: "",
    detail: "",
    apply: |_, _| Ok(()),
};

fn set<T>(place: &mut T, value: T) -> Result<(), String> {
    *place = value;
    Ok(())
}

fn add<T>(list: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Result<(), String> {
    list.extend(values);
    Ok(())
}

pub const SECTIONS: [Section; 7] = [
    Section { title: "Output", commands: EVERY_COMMAND, flags: OUTPUT },
    Section { title: "Selection", commands: EVERY_COMMAND, flags: SELECTION },
    Section { title: "Names", commands: EVERY_COMMAND, flags: NAMES },
    Section { title: "The profile", commands: &[Command::Profile], flags: PROFILE },
    Section {
        title: "report and callers",
        commands: &[Command::Report, Command::Callers],
        flags: TABLES,
    },
    Section { title: "callers", commands: &[Command::Callers], flags: CALLERS },
    Section { title: "General", commands: EVERY_COMMAND, flags: GENERAL },
];

const OUTPUT: &[Flag] = &[
    Flag {
        long: "output",
        short: Some('o'),
        takes: Takes::Path,
        is_common: true,
        summary: "Write to FILE; a name ending in .gz compresses",
        detail: "FILE is replaced only once the output is whole. `-o -` writes to standard \
                 output even if that is a terminal.",
        apply: |args, value| set(&mut args.output, Some(value.path())),
    },
    Flag {
        long: "gzip",
        short: Some('z'),
        is_common: true,
        summary: "Compress the output; the viewer opens it as it is",
        apply: |args, _| set(&mut args.gzip, true),
        ..FLAG
    },
];

const SELECTION: &[Flag] = &[
    Flag {
        long: "event",
        short: Some('e'),
        takes: Takes::Text("NAME"),
        is_common: true,
        summary: "The event that supplies the samples",
        detail: "NAME is the name as printed; failing that, it matches without modifiers, terms \
                 and PMU. The default is an event that measures CPU time, or for `callers` a \
                 tracepoint or probe; else the most frequent.",
        apply: |args, value| set(&mut args.settings.event, Some(value.text())),
    },
    Flag {
        long: "pid",
        takes: Takes::Text("LIST"),
        is_common: true,
        summary: "Only these processes, such as 310,400-410",
        apply: |args, value| add(&mut args.settings.filter.pids.0, value.ranges()?),
        ..FLAG
    },
    Flag {
        long: "tid",
        takes: Takes::Text("LIST"),
        summary: "Only these threads",
        apply: |args, value| add(&mut args.settings.filter.tids.0, value.ranges()?),
        ..FLAG
    },
    Flag {
        long: "comms",
        short: Some('c'),
        takes: Takes::Text("LIST"),
        summary: "Only samples taken under these thread names",
        apply: |args, value| add(&mut args.settings.filter.comms, value.names()?),
        ..FLAG
    },
    Flag {
        long: "cpu",
        short: Some('C'),
        takes: Takes::Text("LIST"),
        summary: "Only these CPUs, such as 0,2-3",
        apply: |args, value| add(&mut args.settings.filter.cpus.0, value.ranges()?),
        ..FLAG
    },
    Flag {
        long: "time",
        takes: Takes::Text("START,END"),
        is_common: true,
        summary: "Only this span, in seconds as perf prints them",
        detail: "Either side may be left out. Several spans are separated by spaces.",
        apply: |args, value| add(&mut args.settings.filter.times.0, value.spans()?),
        ..FLAG
    },
];

const NAMES: &[Flag] = &[
    Flag {
        long: "no-demangle",
        summary: "Keep symbols exactly as printed",
        apply: |args, _| set(&mut args.settings.naming.demangle, false),
        ..FLAG
    },
    Flag {
        long: "full-paths",
        summary: "Name libraries by their whole path",
        apply: |args, _| set(&mut args.settings.naming.full_paths, true),
        ..FLAG
    },
    Flag {
        long: "addresses",
        summary: "Tell unknown symbols apart by address",
        apply: |args, _| set(&mut args.settings.naming.addresses, true),
        ..FLAG
    },
];

const PROFILE: &[Flag] = &[
    Flag {
        long: "open",
        is_common: true,
        summary: "Serve the profile on 127.0.0.1 and open the viewer",
        detail: "Starts $BROWSER or the system's opener, and serves until Ctrl-C. In an ssh login \
                 or without a display, prints the `ssh -L` line to run instead.",
        apply: |args, _| set(&mut args.open, true),
        ..FLAG
    },
    Flag {
        long: "port",
        takes: Takes::Text("N"),
        summary: "The port for --open; by default a free one",
        apply: |args, value| set(&mut args.port, Some(value.port()?)),
        ..FLAG
    },
    Flag {
        long: "viewer",
        takes: Takes::Text("URL"),
        summary: "A self-hosted viewer for --open",
        apply: |args, value| set(&mut args.viewer, Some(value.text().parse()?)),
        ..FLAG
    },
    Flag {
        long: "tracks",
        takes: Takes::OneOf("BY", &["thread", "name", "process", "cpu"]),
        is_common: true,
        summary: "A track per thread (default), name, process or cpu",
        detail: "`name` merges threads whose names are equal but for a trailing number. With \
                 `cpu`, the thread's name is the root frame.",
        apply: |args, value| set(&mut args.settings.grouping, value.grouping()),
        ..FLAG
    },
    Flag {
        long: "max-samples",
        takes: Takes::Text("N"),
        is_common: true,
        summary: "Thin evenly to at most N samples, in flat memory",
        detail: "Proportions, CPU time and the interval stay true. Each other event, and the \
                 waits, are held to N likewise.",
        apply: |args, value| set(&mut args.settings.max_samples, Some(value.count()?)),
        ..FLAG
    },
    Flag {
        long: "plain",
        summary: "One row per sample, for Perfetto and scripts",
        detail: "No made-up rows or tracks, real thread names, and unsigned ids.",
        apply: |args, _| set(&mut args.settings.plain, true),
        ..FLAG
    },
    Flag {
        long: "user-color",
        takes: Takes::OneOf("COLOR", &COLORS),
        summary: "The colour of user code; yellow by default",
        apply: |args, value| set(&mut args.palette.user, value.choice),
        ..FLAG
    },
    Flag {
        long: "kernel-color",
        takes: Takes::OneOf("COLOR", &COLORS),
        summary: "The colour of kernel code; orange by default",
        apply: |args, value| set(&mut args.palette.kernel, value.choice),
        ..FLAG
    },
    Flag {
        long: "save-only",
        takes: Takes::Path,
        summary: "The same as --output, as gecko.py spells it",
        apply: |args, value| set(&mut args.output, Some(value.path())),
        ..FLAG
    },
];

const TABLES: &[Flag] = &[
    Flag {
        long: "top",
        takes: Takes::Text("N"),
        summary: "Show N rows in each table",
        apply: |args, value| set(&mut args.top, Some(value.count()?)),
        ..FLAG
    },
    Flag {
        long: "json",
        summary: "Write everything, uncut, as JSON",
        apply: |args, _| set(&mut args.json, true),
        ..FLAG
    },
];

const CALLERS: &[Flag] = &[
    Flag {
        long: "rules",
        takes: Takes::Path,
        summary: "The functions of interest, one on each line",
        detail: "A line is `NAME` or `PRIORITY NAME DESCRIPTION`; `*` matches anything and `#` \
                 starts a comment. The match of the highest priority wins, and among equals the \
                 one nearest the root.",
        apply: |args, value| args.rules.add_file(&value.file()?),
        ..FLAG
    },
    Flag {
        long: "match",
        takes: Takes::Text("NAME"),
        summary: "A function of interest; may be repeated",
        apply: |args, value| {
            args.rules.add_name(&value.text());
            Ok(())
        },
        ..FLAG
    },
    Flag {
        long: "by",
        takes: Takes::Text("FIELD"),
        summary: "Split rows by a payload field, comm, pid, tid or cpu",
        detail: "May be repeated. A payload's own field of one of these names is `payload.NAME`.",
        apply: |args, value| args.split_by(value.text()),
        ..FLAG
    },
];

const GENERAL: &[Flag] = &[
    Flag {
        long: "jobs",
        short: Some('j'),
        takes: Takes::Text("N"),
        summary: "Threads to use; the output is the same for any N",
        detail: "By default the cores available, up to 4. More than 8 are never used.",
        apply: |args, value| set(&mut args.jobs, Some(value.count()?)),
        ..FLAG
    },
    Flag {
        long: "strict",
        summary: "Fail if any of the input has to be skipped",
        apply: |args, _| set(&mut args.strict, true),
        ..FLAG
    },
    Flag {
        long: "quiet",
        short: Some('q'),
        is_common: true,
        summary: "Print nothing but errors on standard error",
        apply: |args, _| set(&mut args.quiet, true),
        ..FLAG
    },
    Flag {
        long: "generate",
        takes: Takes::OneOf("WHAT", &["man", "bash", "zsh", "fish"]),
        summary: "Print the man page, or completions for a shell",
        apply: |args, value| set(&mut args.print, Some(super::generate::generate(value.choice))),
        ..FLAG
    },
    Flag {
        long: "version",
        short: Some('V'),
        summary: "Print the version",
        apply: |args, _| {
            set(&mut args.print, Some(format!("perf-gecko {}\n", env!("CARGO_PKG_VERSION"))))
        },
        ..FLAG
    },
    Flag {
        long: "help",
        short: Some('h'),
        is_common: true,
        summary: "The common options; --help has all, and examples",
        apply: |args, value| {
            set(
                &mut args.print,
                Some(if value.is_short { super::help::short() } else { super::help::long() }),
            )
        },
        ..FLAG
    },
];

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn flags_are_distinct_and_described() {
        let mut spellings = HashSet::new();
        for (_, flag) in all() {
            assert!(spellings.insert(flag.long.to_owned()), "{}", flag.long);
            assert!(
                flag.short.is_none_or(|short| spellings.insert(short.to_string())),
                "{}",
                flag.long
            );
            // The completions put it between single quotes and square brackets.
            assert!(
                !flag.summary.is_empty() && !flag.summary.contains(['\'', '[', ']']),
                "{}",
                flag.long
            );
        }
    }
}
