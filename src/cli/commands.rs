//! The four commands.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use super::args::Args;
use super::console::{Console, columns};
use super::flags::Command;
use super::output::{encode, random};
use super::run::Run;
use super::server::Server;
use super::signals::Phase;
use super::viewer::{self, Viewer};
use super::{Failure, print};
use crate::diagnostics::{Fate, Warning};
use crate::error::Error;
use crate::model::{ChosenEvents, advice, no_samples};
use crate::output::json;
use crate::output::report::{Summary, Terminal, callers, folded, write_screen};
use crate::pipeline::{Collector, Profile};
use crate::store::{Split, Totals};
use crate::text::{duration, plural};

/// Past this much JSON the viewer takes many seconds and gigabytes.
const HEAVY_PROFILE: u64 = 150_000_000;

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    match args.command {
        Command::Profile => profile(args, console),
        Command::Report => run_report(args, console, Split::Nothing),
        Command::Callers => run_report(args, console, Split::Fields(args.by.clone())),
        Command::Folded => run_report(args, console, Split::Comm),
    }
}

fn profile(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    let port = args.port.unwrap_or(0);
    let server = args.open.then(|| Server::bind(port)).transpose().map_err(|error| {
        Failure::Other(format!(
            "cannot listen on 127.0.0.1:{port}: {error}. Choose another --port, or none"
        ))
    })?;
    let mut collector = Profile::collector(&args.settings);
    let run = Run::read(args, console, &mut collector)?;
    let profile = Profile::new(&collector).map_err(|error| run.explain(error))?;

    let (mut served, mut size) = (Vec::new(), 0);
    let mut produce = |out: &mut dyn Write| {
        size = encode(out, run.gzip, &mut |out| profile.write(args.palette, run.jobs, out))?;
        Ok(())
    };
    if server.is_none() {
        run.write(&mut produce)?;
    } else {
        produce(&mut served).map_err(Error::Write)?;
        if args.output.is_some() {
            run.write(&mut |out| out.write_all(&served))?;
        }
    }

    let mut warnings = profile.warnings();
    if size > HEAVY_PROFILE {
        warnings.push(Warning::HeavyProfile { bytes: size, limit: HEAVY_PROFILE });
    }
    let concluded = run.conclude(&warnings);
    console.remark(&format!(
        "{} over {} on {}, {:.1} MB of JSON",
        plural(collector.recording().counts.samples, "sample"),
        duration(profile.timeline.axis.end),
        plural(profile.timeline.tracks.len() as u64, "track"),
        size as f64 / 1e6
    ));
    let Some(server) = server else {
        // Exiting frees it faster.
        std::mem::forget(collector);
        return concluded;
    };
    if let Err(Failure::Other(message)) = concluded {
        console.say(&message);
    }
    if run.watch.state().must_leave {
        return if args.output.is_some() { Ok(()) } else { rescue(&served, console) };
    }
    drop(collector);
    serve(&run, server, served)
}

/// Keeps a profile that was to be served, when the program has to leave instead.
fn rescue(profile: &[u8], console: &Console) -> Result<(), Failure> {
    let path =
        env::temp_dir().join(format!("perf-gecko-{:016x}.json", random().map_err(Error::Write)?));
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
    file.and_then(|mut file| file.write_all(profile)).map_err(Error::Write)?;
    console.say(&format!("not serving; the profile is in {}", path.display()));
    Ok(())
}

fn serve(run: &Run<'_>, server: Server, profile: Vec<u8>) -> Result<(), Failure> {
    let default = Viewer::default();
    let viewer = run.args.viewer.as_ref().unwrap_or(&default);
    let link = viewer.link(&server.url());
    run.watch.state().phase = Phase::Serving;
    run.console.warn(&format!("serving {} until Ctrl-C", server.url()));
    print(&format!("{link}\n"))?;
    viewer::show(&link, server.port, run.console);
    server.serve(profile, &viewer.origin)
}

/// `report`, `callers` and `folded`.
fn run_report(args: &Args, console: &Arc<Console>, split: Split) -> Result<(), Failure> {
    let mut collector = Collector::new(args.settings.clone(), Totals::new(split));
    let run = Run::read(args, console, &mut collector)?;
    let (recording, settings, totals) =
        (collector.recording(), collector.settings(), collector.store());
    let choose = if args.command == Command::Callers {
        ChosenEvents::for_callers
    } else {
        ChosenEvents::for_cost
    };
    let chosen = choose(recording, settings).map_err(|error| run.explain(error))?;
    if chosen.events.is_empty() && args.command != Command::Report {
        return Err(run.explain(no_samples(recording, settings)));
    }
    let terminal = terminal(run.is_on_terminal());
    let write = |produce: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>| {
        run.write(&mut |out| encode(out, run.gzip, produce).map(drop))
    };

    let mut warnings = advice(recording, settings, &chosen);
    if args.command == Command::Report {
        let summary = Summary::new(recording, totals, &chosen);
        write(&mut |mut out| match args.json {
            true => json::write_line(&summary, &mut out),
            false => write_screen(&summary, args.top, terminal, out),
        })?;
        return run.conclude(&warnings);
    }
    if args.command == Command::Callers {
        let rows = callers::rows(recording, totals, &chosen, &args.rules)?;
        let top = &rows[..args.top.map_or(rows.len(), |top| top.min(rows.len()))];
        // Unlike the report, this is often piped on, and then names must be whole.
        let terminal = if run.is_on_terminal() {
            terminal
        } else {
            Terminal { width: usize::MAX, ..terminal }
        };
        write(&mut |mut out| match args.json {
            true => json::write_line(&rows, &mut out),
            false => callers::write_table(top, terminal, out),
        })?;
    } else {
        write(&mut |out| folded::write(recording, totals, &chosen, out))?;
    }
    warnings.extend(chosen.warn_of_others(recording, Fate::LeftOut, |_| true));
    run.conclude(&warnings)
}

fn terminal(is_terminal: bool) -> Terminal {
    let stated = || env::var("COLUMNS").ok()?.parse().ok().filter(|&width| width > 0);
    let width = is_terminal.then(|| columns(io::stdout())).flatten().or_else(stated);
    let refuses_color = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    Terminal { width: width.unwrap_or(100), has_color: is_terminal && !refuses_color }
}
