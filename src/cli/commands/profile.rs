//! The default command and `view`: makes a profile of the input, and writes or serves it.

use std::io::{Cursor, Read};
use std::sync::Arc;

use super::serve::Delivery;
use crate::Error;
use crate::cli::Failure;
use crate::cli::console::Console;
use crate::cli::input::{Content, Stream};
use crate::cli::options::{Args, Command};
use crate::cli::run::Run;
use crate::diagnostics::{Warning, WarningKind};
use crate::input::{Gzip, starts_profile};
use crate::measure::Unit;
use crate::pipeline::Profile;
use crate::symbols::Category;
use crate::text::{duration, plural};

/// Past this much JSON the viewer takes many seconds and gigabytes.
const HEAVY_PROFILE: u64 = 150_000_000;

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let mut delivery = Delivery::prepare(args)?;
    let mut run = Run::start(args, console)?;
    let mut first = run.open(&args.inputs[0])?;
    if args.command == Command::View
        && args.inputs.len() == 1
        && let Some(profile) = finished_profile(&mut first).map_err(Error::Read)?
    {
        console.stop_progress();
        if args.has_options_that_change_result {
            return Err(Failure::Usage(format!(
                "{} is a finished profile, which options cannot change. Leave them out, or give the recording",
                args.inputs[0]
            )));
        }
        delivery.keep_finished(&run, profile)?;
        return delivery.finish(&run, Ok(()));
    }

    let collector = run.collect(Profile::collector, Some(first))?;
    let mut profile = Profile::new(&collector).map_err(|error| run.explain(error))?;
    profile.reading_warnings = run.warnings.all();
    // The viewer would otherwise add the waits to the CPU time, and call both "Running Time".
    let data = &profile.timeline.data;
    let has_idle_samples = || {
        data.wait_time() > 0
            || data.recording.stacks.frames().any(|frame| frame.category == Category::Idle)
    };
    delivery.hides_idle_samples = args.open && !data.weighs_waits() && has_idle_samples();
    profile.palette = args.palette;
    if args.embeds_source() {
        let stacks = &collector.recording().stacks;
        profile.source_files = Some(run.source_files(args.source == Some(true), stacks));
    }
    let bytes = delivery.write(&run, &mut |out| profile.write(run.jobs, out))?;

    let mut warnings = profile.warnings();
    if bytes > HEAVY_PROFILE {
        let message = format!(
            "the profile is {} MB of JSON, and the viewer struggles past {} MB. \
             `--max-samples N` thins it",
            bytes / 1_000_000,
            HEAVY_PROFILE / 1_000_000
        );
        warnings.push(Warning::new(WarningKind::LargeProfile, message));
    }
    let outcome = run.print_warnings(&warnings);
    if let Some(files) = &profile.source_files
        && files.read_count > 0
    {
        // Whoever gets the profile gets these files too, so a log should show it as well.
        let count = plural(files.read_count as u64, "source file");
        console.warn(&format!("embedded {count}. `--no-source` leaves source out"));
    }
    let events = collector.recording().events.counted();
    console.remark(&format!(
        "{} over {} on {}, {} of JSON",
        plural(events.map(|(_, event)| event.stats.focused.0).sum(), "sample"),
        duration(profile.timeline.axis.end),
        plural(profile.timeline.tracks.len() as u64, "track"),
        Unit::Bytes.format(bytes)
    ));
    // A server lives on, so it should not keep the tables.
    if args.open {
        drop(collector)
    } else {
        super::leave_to_exit(collector)
    }
    delivery.finish(&run, outcome)
}

/// All of `stream`, if it is a profile. Otherwise nothing is taken from it.
fn finished_profile(stream: &mut Stream) -> std::io::Result<Option<Vec<u8>>> {
    let Content::Text(text) = &mut stream.content else { return Ok(None) };
    let mut start = Vec::new();
    text.by_ref().take(2048).read_to_end(&mut start)?;
    if is_profile(&start) {
        return text.read_to_end(&mut start).map(|_| Some(start));
    }
    let rest = std::mem::replace(text, Box::new(std::io::empty()));
    *text = Box::new(Cursor::new(start).chain(rest));
    Ok(None)
}

/// Whether a file that starts with these bytes is a finished profile, gzipped or not.
fn is_profile(start: &[u8]) -> bool {
    let mut unpacked = Vec::new();
    // This ends in an error either way, because `start` is not the whole file.
    _ = Gzip::new(start).take(512).read_to_end(&mut unpacked);
    starts_profile(start) || starts_profile(&unpacked)
}
