//! From the words of the command line to what they ask for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use lexopt::Arg;

use super::args::{Args, Print, shell_word};
use super::check::{check_conflicts, fill_in_defaults};
use super::commands::{Command, SUBCOMMANDS};
use super::flags::{self, Flag, Section, Takes};
use super::value::FlagValue;
use crate::cli::input::InputPath;

/// The flags that were on the command line.
type Given = Vec<(&'static Section, &'static Flag)>;

/// `words` are the arguments without the program's name. An error is a whole message for the user.
pub fn parse(
    words: impl IntoIterator<Item = OsString>,
    stdin_is_terminal: bool,
) -> Result<Args, String> {
    let (mut args, mut given) = (Args::default(), Given::new());
    let outcome = read_words(words, &mut args, &mut given).and_then(|()| match args.print {
        Some(_) => Ok(()),
        None => {
            check_command(&args, &given)?;
            check_conflicts(&args)?;
            fill_in_defaults(&mut args, stdin_is_terminal)
        }
    });
    let command = ["perf-gecko", args.command.about().name].join(" ");
    outcome
        .map(|()| args)
        .map_err(|message| format!("{message}\n`{} --help` lists the options", command.trim_end()))
}

fn read_words(
    words: impl IntoIterator<Item = OsString>,
    args: &mut Args,
    given: &mut Given,
) -> Result<(), String> {
    let mut parser = lexopt::Parser::from_args(words);
    while let Some(word) = parser.next().map_err(|error| error.to_string())? {
        let spelled_so = flags::all().filter(|(_, flag)| match word {
            Arg::Short(short) => flag.short == Some(short),
            Arg::Long(long) => flag.long == long,
            Arg::Value(_) => false,
        });
        // `record` has its own `--pid` and `--output`.
        let found = spelled_so.min_by_key(|(section, _)| !section.commands.contains(&args.command));
        let is_short = matches!(word, Arg::Short(_));
        match (found, word) {
            (Some((section, flag)), _) => {
                let raw = flag
                    .placeholder()
                    .map(|_| parser.value())
                    .transpose()
                    .map_err(|error| error.to_string())?;
                apply(args, flag, raw.as_deref().unwrap_or_default(), is_short)?;
                args.option_files.extend(raw.iter().flat_map(|raw| files_read(flag, raw)));
                if section.changes_result {
                    args.has_options_that_change_result = true;
                    let value = raw.map_or(String::new(), |raw| format!(" {}", shell_word(raw)));
                    args.repeatable_words.push(format!("--{}{value}", flag.long));
                }
                given.push((section, flag));
            }
            (None, Arg::Value(program)) if args.command == Command::Record => {
                let arguments = parser.raw_args().map_err(|error| error.to_string())?;
                args.record.command = [program].into_iter().chain(arguments).collect();
            }
            (None, Arg::Value(word)) => match subcommand(&word) {
                Some(command) if args.command == Command::Profile && args.inputs.is_empty() => {
                    args.command = command
                }
                _ => args.inputs.push(InputPath::new(word)),
            },
            (None, Arg::Long(long)) => {
                let near = nearest(long, flags::all().map(|(_, flag)| flag.long));
                return Err(format!(
                    "invalid option '--{long}'{}",
                    near.map_or(String::new(), |near| format!(". Did you mean --{near}?"))
                ));
            }
            (None, unknown) => return Err(unknown.unexpected().to_string()),
        }
        if let Some(print) = args.print {
            // `--help report` is `report --help`.
            if matches!(print, Print::ShortHelp | Print::LongHelp)
                && args.command == Command::Profile
                && let Ok(Some(Arg::Value(word))) = parser.next()
            {
                args.command = subcommand(&word).unwrap_or_default();
            }
            return Ok(());
        }
    }
    Ok(())
}

/// The FILEs and the options of `args` that change a result, as far as the subcommand `name` takes
/// them, quoted for a shell.
pub fn words_to_repeat<'a>(args: &'a Args, name: &str) -> impl Iterator<Item = &'a String> {
    let command = subcommand(name.as_ref()).unwrap_or_default();
    args.repeatable_words.iter().filter(move |words| match words.strip_prefix("--") {
        Some(option) => flags::of(command).any(|flag| option.split(' ').next() == Some(flag.long)),
        None => true,
    })
}

fn subcommand(word: &OsStr) -> Option<Command> {
    SUBCOMMANDS.iter().find(|about| word == about.name).map(|about| about.command)
}

/// The files that `flag` reads if its value is `raw`: that path, or each `file://PATH` of a list.
fn files_read(flag: &Flag, raw: &OsStr) -> Vec<PathBuf> {
    if matches!(flag.takes, Takes::Path(_)) && !["output", "save-only"].contains(&flag.long) {
        return vec![raw.into()];
    }
    let items = raw.as_bytes().split(|&byte| byte == b',');
    items
        .filter_map(|item| Some(OsStr::from_bytes(item.strip_prefix(b"file://")?).into()))
        .collect()
}

fn apply(args: &mut Args, flag: &Flag, raw: &OsStr, is_short: bool) -> Result<(), String> {
    let given = format!("--{} {}", flag.long, raw.display());
    let wrong = |why: String| format!("{}: {why}", given.trim_end());
    (flag.apply)(args, FlagValue { raw, is_short }).map_err(wrong)
}

/// The name that the user most likely meant by `typed`, if any is close enough.
fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |name: &str| {
        if typed.len() > 2 && name.starts_with(typed) {
            1
        } else {
            strsim::damerau_levenshtein(typed, name)
        }
    };
    names.filter(|name| distance(name) <= name.len().div_ceil(4)).min_by_key(|name| distance(name))
}

/// Finds a mistyped command, and a flag that belongs to another command.
fn check_command(args: &Args, given: &Given) -> Result<(), String> {
    if args.command == Command::Profile
        && let Some(path) = args.inputs.first().and_then(InputPath::as_path)
        && !path.exists()
        && let Some(word) = path.to_str()
        && let Some(near) = nearest(word, SUBCOMMANDS.iter().map(|about| about.name))
    {
        return Err(format!("`{word}` is neither a command nor a file. Did you mean `{near}`?"));
    }
    if let Some((section, flag)) =
        given.iter().find(|(section, _)| !section.commands.contains(&args.command))
    {
        return Err(format!("--{} is only for {}", flag.long, section.command_names()));
    }
    Ok(())
}
