//! Looks at the options together, once all are known: which conflict, and what they imply.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::args::{Args, shell_word};
use super::commands::Command;
use crate::cli::input::InputPath;
use crate::settings::{TimeBound, Tracks};

/// Finds the options that do not go together.
pub fn check_conflicts(args: &Args) -> Result<(), String> {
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
pub fn fill_in_defaults(args: &mut Args, stdin_is_terminal: bool) -> Result<(), String> {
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
