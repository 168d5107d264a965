//! Delivers a profile: to its destination, and under `--open` to the viewer.
//!
//! What came through a pipe exists nowhere else. So it is saved to a file before it is served, and
//! that file is removed only once a viewer has the profile. However the program ends, one has it.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Once};

use serde::de::IgnoredAny;

use crate::Error;
use crate::cli::Failure;
use crate::cli::browser;
use crate::cli::console::print;
use crate::cli::destination::{Produce, encode};
use crate::cli::options::Args;
use crate::cli::run::Run;
use crate::cli::server::{Request, Server};
use crate::cli::signals::Activity;
use crate::input::Gzip;

/// The server of `--open`, if there is to be one, and the profile once it is made.
pub struct Delivery {
    server: Option<Server>,
    profile: Vec<u8>,
    /// Whether the link unticks the viewer's "Include idle samples".
    pub hides_idle_samples: bool,
}

impl Delivery {
    /// Takes the port now, so that a busy one does not fail after hours of input.
    pub fn prepare(args: &Args) -> Result<Self, Failure> {
        let port = args.port.unwrap_or(0);
        let mut server = None;
        if args.open {
            server = Some(Server::bind(port).map_err(|error| {
                Failure::Other(format!(
                    "cannot listen on 127.0.0.1:{port}: {error}. Choose another --port, or none"
                ))
            })?);
        }
        Ok(Self { server, profile: Vec::new(), hides_idle_samples: false })
    }

    /// Writes the profile, or keeps it to be served. Gives the size of its JSON.
    pub fn write(&mut self, run: &Run<'_>, produce: Produce<'_>) -> Result<u64, Failure> {
        if self.server.is_none() {
            return run.write(produce);
        }
        run.signals.enter(Activity::Writing);
        let mut profile = Vec::new();
        let size = encode(&mut profile, run.gzip, produce).map_err(Error::Write)?;
        self.profile = profile;
        if run.args.output.is_some() {
            run.write_as_is(&mut |out| out.write_all(&self.profile))
                .inspect_err(|_| say_where(run, save_if_piped(run, &self.profile)))?;
        }
        Ok(size)
    }

    /// Keeps a profile that was given as FILE, to be served as it is. If there is a `-o`, it is also
    /// written there, compressed or not as that name says.
    pub fn keep_finished(&mut self, run: &Run<'_>, profile: Vec<u8>) -> Result<(), Failure> {
        let damaged = |why: &dyn Display| {
            let file = &run.args.inputs[0];
            Failure::Other(format!("{file} is a profile, but damaged or cut short: {why}"))
        };
        let mut unpacked = Vec::new();
        let json = if profile.starts_with(b"\x1f\x8b") {
            Gzip::new(&profile[..]).read_to_end(&mut unpacked).map_err(|error| damaged(&error))?;
            &unpacked
        } else {
            &profile
        };
        let text = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        serde_json::from_slice::<IgnoredAny>(text).map_err(|error| damaged(&error))?;
        if run.args.output.is_some() {
            run.write(&mut |out| out.write_all(json))
                .inspect_err(|_| say_where(run, save_if_piped(run, &profile)))?;
        }
        self.profile = profile;
        Ok(())
    }

    /// Serves until a signal comes, if there is a server. `outcome` is that of the command.
    pub fn finish(self, run: &Run<'_>, outcome: Result<(), Failure>) -> Result<(), Failure> {
        let Some(server) = self.server else { return outcome };
        let saved =
            if run.args.output.is_none() { save_if_piped(run, &self.profile) } else { None };
        run.copies.take();
        if run.signals.must_leave() {
            say_where(run, saved);
            return outcome;
        }
        // What was read is shown all the same, and the exit status tells of the failure afterwards.
        let exit_status = outcome.map_or_else(|failure| failure.report(run.console), |()| 0);
        let viewer = run.args.viewer.clone().unwrap_or_default();
        let mut link = viewer.link(&server.url());
        if self.hides_idle_samples {
            link += "?hideIdleSamples";
        }
        run.signals.enter(Activity::Serving);
        let kept = saved.as_ref().map_or(String::new(), |path| {
            format!("\nUntil the viewer has fetched it, it is also in {}", path.display())
        });
        run.console.warn(&format!("serving {} until Ctrl-C{kept}", server.url()));

        let (port, console, spare) = (server.port, Arc::clone(run.console), saved.clone());
        let first_refusal = Once::new();
        let tell = move |request| match request {
            Request::Fetched => _ = spare.as_ref().map(std::fs::remove_file),
            Request::Refused => first_refusal.call_once(|| {
                console.warn(
                    "refused a request that did not come from your user. If it was your browser's, \
                     save the profile with `-o FILE`, and load that",
                );
            }),
        };
        let served = print(&format!("{link}\n")).and_then(|()| {
            browser::show(&link, port, run.console);
            let serve = move || server.serve(self.profile, viewer.origin, tell);
            std::thread::Builder::new().spawn(serve).map_err(Error::Write)?;
            run.signals.wait_until_told_to_leave();
            Ok(())
        });
        say_where(run, saved.filter(|path| path.exists()));
        served.map(|()| std::process::exit(exit_status.into()))
    }
}

/// Writes `profile` to a new file that only this user can read, if it cannot be made again.
fn save_if_piped(run: &Run<'_>, profile: &[u8]) -> Option<PathBuf> {
    if !run.signals.has_read_pipe() {
        return None;
    }
    let suffix = if profile.starts_with(b"\x1f\x8b") { ".json.gz" } else { ".json" };
    let save_in = |folder: PathBuf| -> io::Result<PathBuf> {
        let mut file =
            tempfile::Builder::new().prefix("perf-gecko-").suffix(suffix).tempfile_in(folder)?;
        file.write_all(profile)?;
        Ok(file.keep()?.1)
    };
    // On a server in trouble, /tmp is often full.
    let saved = save_in(std::env::temp_dir()).or_else(|_| save_in(".".into()));
    let warn = |error| run.console.say(&format!("cannot save a copy of the profile: {error}"));
    saved.map_err(warn).ok()
}

fn say_where(run: &Run<'_>, saved: Option<PathBuf>) {
    if let Some(path) = saved {
        run.console
            .say(&format!("no viewer has fetched it, so the profile is in {}", path.display()));
    }
}
