//! Looks at the options together, once all are known: which conflict, and what they imply.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::args::{Args, shell_word};
use super::commands::Command;
use crate::cli::input::InputPath;
use crate::settings::{Format, TimeBound, Tracks};

/// Finds the options that do not go together.
pub fn check_conflicts(args: &Args) -> Result<(), String> {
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
        (
            !opens && (args.port.is_some() || args.viewer.is_some()),
            "--port and --viewer need --open",
        ),
        (
            opens && args.output.as_ref().is_some_and(|path| path.as_os_str() == "-"),
            "--open prints its link on standard output, so it does not go with `-o -`",
        ),
        (
            args.inputs.iter().filter(|input| input.as_path().is_none()).count() > 1,
            "standard input can be read only once",
        ),
        (
            args.command == Command::Report && args.settings.tracks == Tracks::Cpu,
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
pub fn fill_in_defaults(args: &mut Args, stdin_is_terminal: bool) -> Result<(), String> {
    args.open |= args.command == Command::View;
    let opens_short = args.command == Command::View || (args.command == Command::Diff && args.open);
    args.settings.short_names = args.short_names.unwrap_or(opens_short);
    match args.command {
        Command::Profile | Command::View => {
            let other = if args.command == Command::View {
                Some("view")
            } else {
                args.embeds_source().then_some("--source")
            };
            args.settings.choose_format(args.format, args.weight.clone(), other)?;
        }
        _ => args.settings.choose_weight(args.weight.clone()),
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
    args.selection.splice(..0, files.collect::<Vec<_>>());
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
