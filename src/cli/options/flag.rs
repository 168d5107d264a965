//! What is known about a flag.

use super::args::Args;
use super::commands::Command;
use super::value::Value;

pub enum Takes {
    Nothing,
    /// A value, by its placeholder.
    Text(&'static str),
    /// The name of a file or a folder, by its placeholder.
    Path(&'static str),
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
    pub apply: fn(&mut Args, Value<'_>) -> Result<(), String>,
}

pub struct Section {
    pub title: &'static str,
    pub commands: &'static [Command],
    /// Whether its flags change what a result holds, and not only where and how it is written.
    pub is_content: bool,
    pub flags: &'static [Flag],
}

impl Flag {
    /// What a flag is unless it says otherwise.
    pub const PLAIN: Self = Self {
        long: "",
        short: None,
        takes: Takes::Nothing,
        is_common: false,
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

pub fn set<T>(place: &mut T, value: T) -> Result<(), String> {
    *place = value;
    Ok(())
}

pub fn add<T>(list: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Result<(), String> {
    list.extend(values);
    Ok(())
}
