//! Every flag, described once. Parsing, help, the man page and completions read this.

mod general;
mod profile;
mod reading;
mod reports;

use super::commands::Command::{self, Callers, Diff, Folded, Profile, Report, View};
use super::flag::{Flag, Section};

pub const EVERY_COMMAND: &[Command] = &[Profile, View, Report, Callers, Folded, Diff];

pub const SECTIONS: &[Section] = &[
    content("Selection", EVERY_COMMAND, reading::SELECTION),
    content("Names", EVERY_COMMAND, reading::NAMES),
    content("Input", EVERY_COMMAND, reading::INPUT),
    other("Output", EVERY_COMMAND, general::OUTPUT),
    other("Format and viewer", &[Profile, View, Diff], profile::VIEWER),
    content("Threads and source", &[Profile, View, Report], profile::TRACKS),
    content("Profiles", &[Profile, View], profile::PROFILE),
    other("From gecko.py", &[Profile], general::SAVE_ONLY),
    other("Tables", &[Report, Callers, Diff], reports::TABLES),
    other("Callers", &[Callers], reports::CALLERS),
    other("Comparing", &[Diff], reports::DIFF),
    other("General", EVERY_COMMAND, general::GENERAL),
];

const fn content(
    title: &'static str,
    commands: &'static [Command],
    flags: &'static [Flag],
) -> Section {
    Section { title, commands, is_content: true, flags }
}

const fn other(
    title: &'static str,
    commands: &'static [Command],
    flags: &'static [Flag],
) -> Section {
    Section { title, commands, is_content: false, flags }
}

pub fn all() -> impl Iterator<Item = (&'static Section, &'static Flag)> {
    SECTIONS.iter().flat_map(|section| section.flags.iter().map(move |flag| (section, flag)))
}

/// The flags that `command` takes.
pub fn of(command: Command) -> impl Iterator<Item = &'static Flag> {
    all().filter(move |(section, _)| section.commands.contains(&command)).map(|(_, flag)| flag)
}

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
