//! From the words of the command line to what they ask for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use lexopt::Arg;

use super::args::{Args, Print};
use super::commands::{Command, SUBCOMMANDS};
use super::flag::{Flag, Section, Takes};
use super::flags;
use super::value::Value;
use crate::cli::input::InputPath;
use crate::settings::{Format, Grouping, TimeBound};
use crate::text::is_control;

type Given = Vec<(&'static Section, &'static Flag)>;

/// An error is a whole message for the user.
pub fn parse(
    words: impl IntoIterator<Item = OsString>,
    stdin_is_terminal: bool,
) -> Result<Args, String> {
    let (mut args, mut given) = (Args::default(), Given::new());
    let outcome = read_words(words, &mut args, &mut given).and_then(|()| match args.print {
        Some(_) => Ok(()),
        None => check(&args, &given).and_then(|()| settle(&mut args, stdin_is_terminal)),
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
        let found = flags::all().find(|(_, flag)| match word {
            Arg::Short(short) => flag.short == Some(short),
            Arg::Long(long) => flag.long == long,
            Arg::Value(_) => false,
        });
        let is_short = matches!(word, Arg::Short(_));
        match (found, word) {
            (Some((section, flag)), _) => {
                let raw = flag
                    .placeholder()
                    .map(|_| parser.value())
                    .transpose()
                    .map_err(|error| error.to_string())?;
                apply(args, flag, raw.as_deref().unwrap_or_default(), is_short)?;
                if section.is_content && flag.long != "input" {
                    args.has_content_options = true;
                    args.selection.extend(
                        [format!("--{}", flag.long)].into_iter().chain(raw.map(shell_word)),
                    );
                }
                given.push((section, flag));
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
            let next = parser
                .next()
                .ok()
                .flatten()
                .filter(|_| matches!(print, Print::ShortHelp | Print::LongHelp));
            if let Some(Arg::Value(word)) = next.filter(|_| args.command == Command::Profile) {
                args.command = subcommand(&word).unwrap_or_default();
            }
            return Ok(());
        }
    }
    read_command_as_file(args);
    Ok(())
}

fn subcommand(word: &OsStr) -> Option<Command> {
    SUBCOMMANDS.iter().find(|about| word == about.name).map(|about| about.command)
}

/// Scripts that are older than `view` and `diff` may have an input of that name.
fn read_command_as_file(args: &mut Args) {
    let path = Path::new(args.command.about().name);
    let is_input = path.exists() && (!path.is_dir() || path.join("data").is_file());
    if matches!(args.command, Command::View | Command::Diff) && args.inputs.is_empty() && is_input {
        args.inputs.push(InputPath::new(path.into()));
        args.command = Command::Profile;
    }
}

fn apply(args: &mut Args, flag: &Flag, raw: &OsStr, is_short: bool) -> Result<(), String> {
    let wrong = |why: String| format!("--{} {}: {why}", flag.long, raw.display());
    let choice = match flag.takes {
        Takes::OneOf(_, choices) => {
            let found = choices.iter().find(|&&choice| raw == choice);
            found.ok_or_else(|| wrong(format!("expected one of {}", choices.join(", "))))?
        }
        _ => "",
    };
    (flag.apply)(args, Value { raw, choice, is_short }).map_err(wrong)
}

/// The one of `names` that `typed` is most likely a slip for.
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

/// Finds the options that do not go together.
fn check(args: &Args, given: &Given) -> Result<(), String> {
    let missing_first =
        args.inputs.first().and_then(InputPath::as_path).filter(|path| !path.exists());
    if let Some(word) =
        missing_first.filter(|_| args.command == Command::Profile).and_then(Path::to_str)
        && let Some(near) = nearest(word, SUBCOMMANDS.iter().map(|about| about.name))
    {
        return Err(format!("`{word}` is neither a command nor a file. Did you mean `{near}`?"));
    }
    if let Some((section, flag)) =
        given.iter().find(|(section, _)| !section.commands.contains(&args.command))
    {
        return Err(format!("--{} is only for {}", flag.long, section.command_names()));
    }
    let has = |long: &str| given.iter().any(|(_, flag)| flag.long == long);
    let (opens, is_diff) =
        (args.open || args.command == Command::View, args.command == Command::Diff);
    // Where relative spans overlap absolute ones is not known yet. No time counts twice there.
    let spans = args
        .settings
        .filter
        .time_ranges(|(TimeBound::Printed(time) | TimeBound::Relative(time))| time)
        .0;
    let outputs = [args.json, args.folded, args.writes_profile()];
    let faults = [
        (
            spans.windows(2).any(|pair| pair[0].end() > pair[1].start()),
            "the spans of --time overlap",
        ),
        (!opens && (has("port") || has("viewer")), "--port and --viewer need --open"),
        (
            opens && args.output.as_ref().is_some_and(|path| path.as_os_str() == "-"),
            "--open prints its link on standard output, so it does not go with `-o -`",
        ),
        (
            args.inputs.iter().filter(|input| input.as_path().is_none()).count() > 1,
            "standard input can be read only once",
        ),
        (
            args.command == Command::Report && args.settings.grouping == Grouping::Cpu,
            "report has no `--tracks cpu`. `--cpu N` selects one CPU, and `callers --by cpu` splits by them",
        ),
        (
            is_diff && outputs.iter().filter(|&&asked| asked).count() > 1,
            "choose one of --json, --folded and a profile",
        ),
        (
            is_diff && args.format == Some(Format::Gecko),
            "a difference needs the `processed` format, which has weights",
        ),
        (
            opens && args.fail_over.is_some(),
            "--fail-over sets the exit status, so it does not go with --open",
        ),
    ];
    faults
        .into_iter()
        .find(|(is_at_fault, _)| *is_at_fault)
        .map_or(Ok(()), |(_, message)| Err(message.into()))
}

/// Fills in what the options imply.
fn settle(args: &mut Args, stdin_is_terminal: bool) -> Result<(), String> {
    args.open |= args.command == Command::View;
    match args.command {
        Command::Profile | Command::View => {
            let other = if args.command == Command::View {
                Some("view")
            } else {
                args.embeds_source().then_some("--source")
            };
            args.settings.choose_format(args.format, args.weight.clone(), other)?;
        }
        _ => args.settings.weight = args.weight.clone().unwrap_or_default(),
    }
    // These are perf's own defaults.
    let defaults = if args.command == Command::Diff {
        &["perf.data.old", "perf.data"][..]
    } else {
        &["perf.data"]
    };
    if args.inputs.is_empty()
        && stdin_is_terminal
        && defaults.iter().all(|name| Path::new(name).exists())
    {
        args.inputs.extend(defaults.iter().map(|name| InputPath::new(name.into())));
    }
    if args.command == Command::Diff && args.inputs.len() != 2 {
        return Err(format!("diff takes two FILEs, OLD and NEW, not {}", args.inputs.len()));
    }
    let files = args.inputs.iter().map(|input| match input.as_path() {
        Some(path) if path.as_os_str().as_bytes().starts_with(b"-") => {
            shell_word(Path::new(".").join(path))
        }
        Some(path) => shell_word(path),
        None => "-".into(),
    });
    args.selection.splice(..0, files.collect::<Vec<_>>());
    if args.inputs.is_empty() && !stdin_is_terminal {
        args.inputs.push(InputPath::new("-".into()));
    }
    Ok(())
}

/// `text` as one word for a shell, and safe to show.
pub fn shell_word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+.,/:@%".contains(c);
    match text.to_str().filter(|text| !text.contains(is_control)) {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => format!("$'{}'", text.as_bytes().escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_takes_each_quoted_word_as_it_was() {
        for text in ["plain", "a b", "it's", "$(echo x)`y`;*", "", "\x1b[2J'\\", "f<T>"] {
            let script = format!("printf %s {}", shell_word(text));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, text.as_bytes(), "{script}");
            assert!(!script.contains('\x1b'));
        }
    }
}
