//! `-h` and `--help`.

use super::flags::{self, Flag, SECTIONS, SUBCOMMANDS, Takes};

const WIDTH: usize = 80;

pub const PURPOSE: &str = env!("CARGO_PKG_DESCRIPTION");

pub const INPUT: &str = "FILE is `perf script` text, plain or gzipped, or a perf.data, on which perf is \
                         then run. Without FILE, or with `-`, standard input is read.";

pub const EXIT_STATUS: &str = "0: done, perhaps with warnings. 1: no samples, unreadable input, a failed \
                               write, or anything skipped under --strict. 2: wrong usage.";

/// Each with what it does.
pub const EXAMPLES: [(&str, &str); 7] = [
    (
        "perf script -F +pid | perf-gecko > out.json",
        "A profile to load at https://profiler.firefox.com",
    ),
    ("perf-gecko perf.data --open", "All that a recording holds, straight into the viewer"),
    ("ssh host 'perf script -F +pid' | perf-gecko --open", "The same from another machine"),
    (
        "ssh host 'perf script -F +pid | perf-gecko -z' > out.json.gz",
        "Convert there, and send far less",
    ),
    ("perf-gecko report perf.data", "Where the time goes, without a browser"),
    ("perf-gecko callers perf.data --by flags", "Who hits a probe, and with which argument"),
    ("perf-gecko folded perf.data | flamegraph.pl > out.svg", "A flame graph"),
];

fn usage() -> String {
    let line = |name: &str, purpose: &str| {
        format!("  {:<37}{purpose}\n", format!("perf-gecko {name}[OPTIONS] [FILE]"))
    };
    let others = SUBCOMMANDS.map(|(_, name, purpose)| line(&format!("{name} "), purpose));
    format!("{PURPOSE}.\n\nUsage:\n{}{}", line("", "the profile"), others.concat())
}

fn flag_line(flag: &Flag) -> String {
    let short = flag.short.map_or(String::new(), |short| format!("-{short},"));
    let spelling = format!("{short:<4}--{} {}", flag.long, flag.placeholder().unwrap_or_default());
    format!("  {spelling:<24} {}\n", flag.summary)
}

/// What `--help` and the man page say after the summary.
pub fn detail(flag: &Flag) -> String {
    match flag.takes {
        Takes::OneOf(name, choices) if flag.detail.is_empty() => {
            format!("{name} is one of {}.", choices.join(", "))
        }
        _ => flag.detail.into(),
    }
}

fn wrap(text: &str, indent: usize) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(" ".repeat(indent) + word),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn short() -> String {
    let common: String =
        flags::all().filter(|(_, flag)| flag.is_common).map(|(_, flag)| flag_line(flag)).collect();
    format!("{}\n  {}\n\nOptions:\n{common}", usage(), EXAMPLES[0].0)
}

pub fn long() -> String {
    let mut text = format!("{}\n{}", usage(), wrap(INPUT, 0));
    for section in &SECTIONS {
        text += &format!("\n{}:\n", section.title);
        text.extend(section.flags.iter().map(|flag| flag_line(flag) + &wrap(&detail(flag), 27)));
    }
    text += "\nExamples:\n";
    text.extend(EXAMPLES.map(|(command, purpose)| format!("  {command}\n      {purpose}\n")));
    text + "\nExit status:\n" + &wrap(EXIT_STATUS, 2)
}
