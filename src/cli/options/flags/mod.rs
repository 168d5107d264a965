//! Every flag, described once. Parsing, help, the man page and completions read this.

mod general;
mod profile;
mod reading;
mod record;
mod reports;

use super::args::Args;
use super::commands::Command::{
    self, Callers, Diff, Folded, Latency, Profile, Record, Report, Tree, View,
};
use super::value::FlagValue;

/// The commands that are given a recording.
pub const READERS: &[Command] = &[Profile, View, Report, Tree, Latency, Callers, Folded, Diff];

pub const SECTIONS: &[Section] = &[
    changing_result("Selection", READERS, reading::SELECTION),
    changing_result("Names", READERS, reading::NAMES),
    changing_result("Reading a perf.data", READERS, reading::PERF_DATA),
    other("Files", READERS, general::FILES),
    other("Format and viewer", &[Profile, View, Diff], profile::VIEWER),
    changing_result("Threads and source", &[Profile, View, Report], profile::TRACKS),
    changing_result("Profiles", &[Profile, View], profile::PROFILE),
    changing_result("Names in the viewer", &[Profile, View, Diff], profile::SHORT_NAMES),
    other("From gecko.py", &[Profile], general::SAVE_ONLY),
    other("Tables", &[Report, Latency, Callers, Diff], reports::TABLES),
    other("For programs", &[Report, Tree, Latency, Callers, Diff], reports::JSON),
    other("The tree", &[Tree], reports::TREE),
    other("Callers", &[Callers], reports::CALLERS),
    other("Comparing", &[Diff], reports::DIFF),
    other("Recording", &[Record], record::RECORD),
    other(
        "General",
        &[Profile, Record, View, Report, Tree, Latency, Callers, Folded, Diff],
        general::GENERAL,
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
