//! Every command, described once.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Command {
    #[default]
    Profile,
    Record,
    View,
    Report,
    Tree,
    Latency,
    Callers,
    Folded,
    Diff,
}

/// What the help and the man page say about a command.
pub struct About {
    pub command: Command,
    /// Empty for the profile.
    pub name: &'static str,
    pub operands: &'static str,
    pub purpose: &'static str,
    /// The long names of the few flags that most jobs need. The help leads with them.
    pub common_flags: &'static [&'static str],
    /// Command lines, each with what it does.
    pub examples: &'static [(&'static str, &'static str)],
}

impl Command {
    pub fn about(self) -> &'static About {
        &COMMANDS[self as usize]
    }
}

/// The commands that have a name.
pub const SUBCOMMANDS: &[About] = COMMANDS.split_at(1).1;

/// In the order of [`Command`].
pub const COMMANDS: &[About] = &[
    About {
        command: Command::Profile,
        name: "",
        operands: "[FILE...]",
        purpose: "write a profile, to load later",
        common_flags: &["event", "focus", "time", "output"],
        examples: &[
            (
                "perf script -F +pid | perf-gecko > out.json",
                "A profile to load at https://profiler.firefox.com",
            ),
            (
                "ssh host 'perf script -i perf.data -F +pid | perf-gecko -z' > out.json.gz",
                "Convert there, and send far less",
            ),
        ],
    },
    About {
        command: Command::Record,
        name: "record",
        operands: "TARGET",
        purpose: "run perf record, then report",
        common_flags: &["pid", "all-cpus", "duration", "no-waits", "output"],
        examples: &[
            ("perf-gecko record -- ./app --its-option", "A command, until it ends"),
            ("perf-gecko record -p PID --duration 10", "A server and its workers, for 10 seconds"),
        ],
    },
    About {
        command: Command::View,
        name: "view",
        operands: "[FILE...]",
        purpose: "open it in the Firefox Profiler",
        common_flags: &["weight", "focus", "hide-system", "time", "output"],
        examples: &[
            ("perf-gecko view perf.data", "All that a recording holds, down to the hot lines"),
            ("perf record -g -o - -p PID | perf-gecko view", "Record until Ctrl-C, and look"),
            ("perf-gecko view out.json.gz", "Show a finished profile again"),
        ],
    },
    About {
        command: Command::Report,
        name: "report",
        operands: "[FILE...]",
        purpose: "a summary for the terminal",
        common_flags: &["focus", "time", "weight", "hide-system", "top", "json"],
        examples: &[
            ("perf-gecko report perf.data", "Where the time goes, and when"),
            (
                "perf-gecko report perf.data --focus parse",
                "Who calls a function, what it calls, and its hot lines",
            ),
            ("perf-gecko report perf.data --time +0.8,+1.2", "Only the seconds 0.8 to 1.2"),
            ("perf-gecko report perf.data --weight wait", "Where threads wait, and who wakes them"),
        ],
    },
    About {
        command: Command::Tree,
        name: "tree",
        operands: "[FILE...]",
        purpose: "the call tree, top down or inverted",
        common_flags: &["focus", "invert", "hide-system", "depth", "weight"],
        examples: &[
            ("perf-gecko tree perf.data --hide-system", "Your own code, as a tree"),
            ("perf-gecko tree perf.data --focus malloc --invert", "All the ways to a function"),
        ],
    },
    About {
        command: Command::Latency,
        name: "latency",
        operands: "[FILE...]",
        purpose: "how long waits and calls take",
        common_flags: &["focus", "time", "top", "json"],
        examples: &[
            (
                "perf-gecko latency perf.data",
                "Percentiles, and the longest waits with their wakers",
            ),
            (
                "perf-gecko latency perf.data --focus fsync",
                "A histogram of the times spent in fsync",
            ),
        ],
    },
    About {
        command: Command::Callers,
        name: "callers",
        operands: "[FILE...]",
        purpose: "who causes an event",
        common_flags: &["event", "by", "weight", "match", "top"],
        examples: &[
            (
                "perf-gecko callers perf.data --by flags",
                "Who hits a probe, and with which argument",
            ),
            ("perf-gecko callers perf.data --weight size", "Who allocates the bytes"),
        ],
    },
    About {
        command: Command::Folded,
        name: "folded",
        operands: "[FILE...]",
        purpose: "folded stacks, for flame graphs",
        common_flags: &["weight", "focus", "hide-system"],
        examples: &[
            ("perf-gecko folded perf.data | flamegraph.pl > out.svg", "A flame graph"),
            (
                "perf-gecko folded perf.data --weight wait | flamegraph.pl > waits.svg",
                "A flame graph of where threads wait",
            ),
        ],
    },
    About {
        command: Command::Diff,
        name: "diff",
        operands: "OLD NEW",
        purpose: "what changed; or OLD... --vs NEW...",
        common_flags: &["vs", "fail-over", "normalize", "hide-system", "open"],
        examples: &[
            ("perf-gecko diff perf.data.old perf.data", "What got slower, and what is only noise"),
            (
                "perf-gecko diff old-*.data --vs new-*.data --fail-over 5",
                "Fail a CI job if the total or a function grew by 5% of the total",
            ),
        ],
    },
];
