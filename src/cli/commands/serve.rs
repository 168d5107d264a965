//! Delivers a profile: to its destination, and under `--open` to the viewer.

use std::fmt::Display;
use std::io::{Read, Write};

use serde::de::IgnoredAny;

use crate::Error;
use crate::cli::Failure;
use crate::cli::browser;
use crate::cli::console::print;
use crate::cli::options::Args;
use crate::cli::run::Run;
use crate::cli::server::Server;
use crate::cli::signals::Activity;
use crate::cli::writing::{Produce, encode};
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
            run.write_as_is(&mut |out| out.write_all(&self.profile))?;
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
            run.write(&mut |out| out.write_all(json))?;
        }
        self.profile = profile;
        Ok(())
    }

    /// Serves until a signal comes, if there is a server. `outcome` is that of the command.
    pub fn finish(self, run: &Run<'_>, outcome: Result<(), Failure>) -> Result<(), Failure> {
        let Some(server) = self.server else { return outcome };
        if run.signals.must_leave() {
            if run.args.output.is_none() {
                save_to_temp_file(run, &self.profile)?;
            }
            return outcome;
        }
        // What was read is shown all the same, and the exit status tells of the failure afterwards.
        let exit_status = outcome.map_or_else(|failure| failure.report(run.console), |()| 0);
        let viewer = run.args.viewer.clone().unwrap_or_default();
        let mut link = viewer.link(&server.url());
        if self.hides_idle_samples {
            link += "?hideIdleSamples";
        }
        run.signals.enter(Activity::Serving { exit_status });
        run.console.warn(&format!("serving {} until Ctrl-C", server.url()));
        print(&format!("{link}\n"))?;
        browser::show(&link, server.port, run.console);
        server.serve(self.profile, &viewer.origin)
    }
}

/// Keeps a profile that was to be served, when the program has to leave instead.
fn save_to_temp_file(run: &Run<'_>, profile: &[u8]) -> Result<(), Failure> {
    let file = tempfile::Builder::new()
        .prefix("perf-gecko-")
        .suffix(".json")
        .disable_cleanup(true)
        .tempfile();
    let file =
        file.and_then(|mut file| file.write_all(profile).map(|()| file)).map_err(Error::Write)?;
    run.console.say(&format!("not serving; the profile is in {}", file.path().display()));
    Ok(())
}
