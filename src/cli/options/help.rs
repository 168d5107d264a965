//! `-h` and `--help`.
//!
//! Every help starts with one screen for a newcomer: the usage, examples and the common options.
//! `-h` stops there. A command's `--help` goes on with one line for each of its other options, and
//! that of `perf-gecko` itself describes all options in full.

use super::commands::{About, COMMANDS, Command};
use super::flags::{self, Flag, READERS, SECTIONS, Section, Takes};

const WIDTH: usize = 80;
const SUMMARY_COLUMN: usize = 26;

pub const PURPOSE: &str = env!("CARGO_PKG_DESCRIPTION");

pub const INPUT: &str = "FILE is `perf script` text or a perf.data, plain or gzipped. \
    Several FILEs make one result. Without FILE, or with `-`, standard input is read; \
    if that is a terminal, ./perf.data is.";

const DIFF_INPUT: &str = "OLD and NEW are `perf script` text or a perf.data, plain or gzipped. \
    One may be `-`, for standard input. In a terminal they default to \
    ./perf.data.old and ./perf.data.";

const RECORD_TARGET: &str = "TARGET is `-p PID`, `-a` or `-- COMMAND`. CPU time and waits are recorded, \
    with the options of perf that suit the program. COMMAND keeps its input, output and Ctrl-C, so \
    the report then goes to standard error. If COMMAND fails, the exit status is 1.";

pub const EXIT_STATUS: &str = "0: done, perhaps with warnings. 1: no samples, unreadable input, a \
    failed write, or anything skipped under --strict. 2: wrong usage. 3: diff --fail-over found a \
    regression.";

pub fn synopsis(about: &About) -> String {
    format!("perf-gecko {} [OPTIONS] {}", about.name, about.operands).replace("  ", " ")
}

/// A section's title, with the commands that take its flags unless all that read a recording do.
pub fn title(section: &Section) -> String {
    match section.commands {
        commands if commands.len() >= READERS.len() => section.title.into(),
        _ => format!("{} (for {})", section.title, section.command_names()),
    }
}

fn flag_line(flag: &Flag) -> String {
    let short = flag.short.map_or(String::new(), |short| format!("-{short},"));
    let spelling = format!("{short:<4}--{} {}", flag.long, flag.placeholder().unwrap_or_default());
    let summary = wrap(flag.summary, SUMMARY_COLUMN);
    format!("  {spelling:<23} {}", summary.trim_start())
}

/// What the full help and the man page say after the summary.
pub fn detail(flag: &Flag) -> String {
    match flag.takes {
        Takes::OneOf(name, choices) if flag.detail.is_empty() => {
            format!("{name} is one of {}.", choices().join(", "))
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

fn example_lines(&(command_line, purpose): &(&str, &str)) -> String {
    format!("  {command_line}\n      {purpose}\n")
}

/// Whether `section` is there for `command`, and not for profiles too. Such flags are few, and are
/// what the user of that command is looking for.
fn is_own(section: &Section, command: Command) -> bool {
    section.commands.contains(&command) && !section.commands.contains(&Command::Profile)
}

fn first_screen(command: Command) -> String {
    let about = command.about();
    let mut text = if command == Command::Profile {
        let line = |about: &About| format!("  {:<40}  {}\n", synopsis(about), about.purpose);
        let usage: String = COMMANDS.iter().map(line).collect();
        format!("{PURPOSE}.\n\nUsage:\n{usage}\nExample:\n  {}\n", about.examples[0].0)
    } else {
        let examples: String = about.examples.iter().map(example_lines).collect();
        format!("Usage: {}\n       {}\n\nExamples:\n{examples}", synopsis(about), about.purpose)
    };
    text += "\nCommon options:\n";
    let called = |&name: &&str| flags::of(command).find(|flag| flag.long == name);
    text.extend(about.common_flags.iter().filter_map(called).map(flag_line));
    text
}

pub fn short_help(command: Command) -> String {
    first_screen(command) + "\n`--help` goes on with the other options.\n"
}

pub fn long_help(command: Command) -> String {
    let input = match command {
        Command::Record => RECORD_TARGET,
        Command::Diff => DIFF_INPUT,
        _ => INPUT,
    };
    let mut text = format!("{}\n{}", first_screen(command), wrap(input, 0));
    text += &if command == Command::Profile { all_in_full() } else { rare_options(command) };
    text + "\nExit status:\n" + &wrap(EXIT_STATUS, 2)
}

fn rare_options(command: Command) -> String {
    let mut text = String::new();
    for (section, flag) in flags::all() {
        if is_own(section, command) && !flag.detail.is_empty() {
            text += &format!("\n{}", wrap(&format!("--{}: {}", flag.long, flag.detail), 0));
        }
    }
    text += "\nOther options (`perf-gecko --help` describes each in full):\n";
    let is_rare = |flag: &&Flag| !command.about().common_flags.contains(&flag.long);
    text.extend(flags::of(command).filter(is_rare).map(flag_line));
    text
}

fn all_in_full() -> String {
    let mut text = String::new();
    for section in SECTIONS {
        text += &format!("\n{}:\n", title(section));
        text.extend(
            section.flags.iter().map(|flag| flag_line(flag) + &wrap(&detail(flag), SUMMARY_COLUMN)),
        );
    }
    text += "\nExamples:\n";
    text.extend(COMMANDS.iter().flat_map(|about| about.examples).map(example_lines));
    text
}
