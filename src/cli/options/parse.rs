//! From the words of the command line to what they ask for. Once all options are known, they are
//! looked at together: which conflict, and what they imply.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lexopt::Arg;

use super::args::{Args, Print, shell_word};
use super::commands::{Command, SUBCOMMANDS};
use super::flags::{self, Flag, Section, Takes};
use super::value::FlagValue;
use crate::cli::input::InputPath;
use crate::settings::{TimeBound, Tracks};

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

/// Finds the options that do not go together.
fn check_conflicts(args: &Args) -> Result<(), String> {
    let opens = args.open || args.command == Command::View;
    let is_diff = args.command == Command::Diff;
    let outputs = [args.json, args.folded, args.writes_profile()];
    let conflict = if has_overlapping_times(args) {
        "the spans of --time overlap"
    } else if args.record.all_cpus && !args.record.pids.is_empty() {
        "choose one of -a and -p"
    } else if args.record.file() == Path::new("-") {
        "record needs a file, which it then reads for its report"
    } else if !opens && (args.port.is_some() || args.viewer.is_some()) {
        "--port and --viewer need --open"
    } else if opens && args.output.as_ref().is_some_and(|path| path.as_os_str() == "-") {
        "--open prints its link on standard output, so it does not go with `-o -`"
    } else if args.inputs.iter().filter(|input| input.as_path().is_none()).count() > 1 {
        "standard input can be read only once"
    } else if args.command == Command::Report && args.settings.tracks == Tracks::Cpu {
        "report has no `--tracks cpu`. `--cpu N` selects one CPU, and `callers --by cpu` splits by them"
    } else if is_diff && outputs.iter().filter(|&&is_asked_for| is_asked_for).count() > 1 {
        "choose one of --json, --folded and a profile"
    } else if is_diff && args.format.is_some_and(|format| !format.has_differences()) {
        "a difference needs the `processed` format, which has weights"
    } else if opens && args.fail_over.is_some() {
        "--fail-over sets the exit status, so it does not go with --open"
    } else {
        return Ok(());
    };
    Err(conflict.into())
}

/// Whether `+1,+2` overlaps `737,738` is not known before the input is read. If it does, the
/// filter still counts no time twice.
fn has_overlapping_times(args: &Args) -> bool {
    let as_given = |(TimeBound::Printed(time) | TimeBound::Relative(time))| time;
    let spans = args.settings.filter.time_ranges(as_given).0;
    spans.windows(2).any(|pair| pair[0].end() > pair[1].start())
}

/// Fills in what the options imply.
fn fill_in_defaults(args: &mut Args, stdin_is_terminal: bool) -> Result<(), String> {
    args.open |= args.command == Command::View;
    args.settings.may_group_tracks = args.command == Command::View;
    let opens_short = args.command == Command::View || (args.command == Command::Diff && args.open);
    args.settings.short_names = args.short_names.unwrap_or(opens_short);
    match args.command {
        Command::Profile | Command::View => {
            let needs_processed = if args.command == Command::View {
                Some("view")
            } else if args.embeds_source() {
                Some("--source")
            } else {
                None
            };
            args.settings.choose_format(args.format, args.weight.clone(), needs_processed)?;
        }
        _ => args.settings.choose_weight(args.weight.clone()),
    }
    if args.command == Command::Record {
        if !args.record.has_target() {
            return Err("record needs `-p PID`, `-a`, or `-- COMMAND`".into());
        }
        args.inputs = vec![InputPath::new(args.record.file().into())];
    }
    // Without a FILE or a pipe, read what `perf report` or `perf diff` would.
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
    if args.command == Command::Diff {
        check_sides(args)?;
    }
    let files = args.inputs.iter().map(|input| match input.as_path() {
        Some(path) if path.as_os_str().as_bytes().starts_with(b"-") => {
            shell_word(Path::new(".").join(path))
        }
        Some(path) => shell_word(path),
        None => "-".into(),
    });
    args.repeatable_words.splice(..0, files.collect::<Vec<_>>());
    if args.inputs.is_empty() && !stdin_is_terminal {
        args.inputs.push(InputPath::new("-".into()));
    }
    Ok(())
}

/// Checks that `diff` has at least one run for each side.
fn check_sides(args: &Args) -> Result<(), String> {
    match (args.first_new_input, args.inputs.len()) {
        (None, 2) => Ok(()),
        (None, count) => Err(format!(
            "diff takes two FILEs, OLD and NEW, not {count}. For several runs a side, write \
             `diff OLD... --vs NEW...`"
        )),
        (Some(first_new), count) if first_new == 0 || first_new == count => {
            Err("--vs needs OLD's files before it, and NEW's after it".into())
        }
        (Some(_), _) => Ok(()),
    }
}
