//! `-h` and `--help`.

use super::commands::{About, COMMANDS, Command};
use super::flags::{self, EVERY_COMMAND, Flag, SECTIONS, Section, Takes};

const WIDTH: usize = 80;

pub const PURPOSE: &str = env!("CARGO_PKG_DESCRIPTION");

pub const INPUT: &str = "FILE is `perf script` text, plain or gzipped, or a perf.data, on which perf \
    is then run. Several FILEs make one result. Without FILE, or with `-`, standard input is read; \
    if that is a terminal, ./perf.data is.";

const DIFF_INPUT: &str = "OLD and NEW are each `perf script` text, plain or gzipped, or a perf.data, \
    on which perf is then run. One may be `-`, for standard input. In a terminal they default to \
    ./perf.data.old and ./perf.data.";

pub const EXIT_STATUS: &str = "0: done, perhaps with warnings. 1: no samples, unreadable input, a \
    failed write, or anything skipped under --strict. 2: wrong usage. 3: diff --fail-over found a \
    regression.";

/// The commands that the help for `command` covers. That of the profile covers all.
fn covered(command: Command) -> impl Iterator<Item = &'static About> {
    COMMANDS.iter().filter(move |about| command == Command::Profile || about.command == command)
}

pub fn synopsis(about: &About) -> String {
    format!("perf-gecko {} [OPTIONS] {}", about.name, about.operands).replace("  ", " ")
}

fn usage(command: Command) -> String {
    let lines: String = covered(command)
        .map(|about| format!("  {:<41}{}\n", synopsis(about), about.purpose))
        .collect();
    format!("{PURPOSE}.\n\nUsage:\n{lines}")
}

/// A section's title, with the commands that take its flags unless all do.
pub fn title(section: &Section) -> String {
    match section.commands {
        commands if commands == EVERY_COMMAND => section.title.into(),
        _ => format!("{} (for {})", section.title, section.command_names()),
    }
}

fn flag_line(flag: &Flag) -> String {
    let short = flag.short.map_or(String::new(), |short| format!("-{short},"));
    let spelling = format!("{short:<4}--{} {}", flag.long, flag.placeholder().unwrap_or_default());
    format!("  {spelling:<23} {}\n", flag.summary)
}

/// What `--help` and the man page say after the summary.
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

pub fn short_help(command: Command) -> String {
    // A command's own flags are few, and are what its user is looking for.
    let is_own = |section: &Section| {
        command != Command::Profile && !section.commands.contains(&Command::Profile)
    };
    let listed = flags::all().filter(|(section, flag)| {
        section.commands.contains(&command) && (flag.is_common || is_own(section))
    });
    let listed: String = listed.map(|(_, flag)| flag_line(flag)).collect();
    format!("{}\n  {}\n\nOptions:\n{listed}", usage(command), command.about().examples[0].0)
}

pub fn long_help(command: Command) -> String {
    let input = if command == Command::Diff { DIFF_INPUT } else { INPUT };
    let mut text = format!("{}\n{}", usage(command), wrap(input, 0));
    for section in SECTIONS
        .iter()
        .filter(|section| command == Command::Profile || section.commands.contains(&command))
    {
        text += &format!(
            "\n{}:\n",
            if command == Command::Profile { title(section) } else { section.title.into() }
        );
        text.extend(section.flags.iter().map(|flag| flag_line(flag) + &wrap(&detail(flag), 26)));
    }
    text += "\nExamples:\n";
    let examples = covered(command).flat_map(|about| about.examples);
    text.extend(examples.map(|(line, purpose)| format!("  {line}\n      {purpose}\n")));
    text + "\nExit status:\n" + &wrap(EXIT_STATUS, 2)
}
