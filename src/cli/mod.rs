//! The `perf-gecko` command.
//!
//! [`options`] parses the command line, and [`commands`] has a function for each command. Each
//! starts a [`run::Run`], which opens the inputs, runs [`perf`] on those that are a perf.data, and
//! writes the result.

mod browser;
mod commands;
mod console;
mod destination;
mod file_warnings;
mod input;
mod options;
mod perf_data;
mod perf_script;
mod progress;
mod record;
mod run;
mod server;
mod signals;
mod stoppable;
mod unfinished;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use console::{Console, print};
use options::{Args, Print};

use crate::{Error, scan};

/// The ways in which the command ends early, one for each exit status.
pub enum Failure {
    Usage(String),
    /// The reader of our output closed the pipe, as `head` does. That is no error.
    OutputClosed,
    /// `diff --fail-over` found a regression.
    Regression(String),
    Other(String),
}

impl Failure {
    /// Prints the message, and gives the exit status.
    fn report(self, console: &Console) -> u8 {
        let (message, exit_status) = match self {
            Self::OutputClosed => return 0,
            Self::Other(message) => (message, 1),
            Self::Usage(message) => (message, 2),
            Self::Regression(message) => (message, 3),
        };
        console.say(&message);
        exit_status
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Write(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Self::OutputClosed,
            other => Self::Other(other.to_string()),
        }
    }
}

/// The `main` of the binary. It is public only for that, and no part of the library's interface.
pub fn run_command_line() -> ExitCode {
    record::become_command_if_asked();
    unfinished::exit_on_panic();
    let args = options::parse(std::env::args_os().skip(1), io::stdin().is_terminal());
    let console = Arc::new(Console::new(args.as_ref().is_ok_and(|args| args.quiet)));
    let outcome = match args {
        Err(message) => Err(Failure::Usage(message)),
        Ok(Args { print: Some(what), command, .. }) => print(&match what {
            Print::ShortHelp => options::short_help(command),
            Print::LongHelp => options::long_help(command),
            Print::Version => format!("perf-gecko {}\n", env!("CARGO_PKG_VERSION")),
            Print::Generated(what) => options::generate(what),
        }),
        Ok(args) if args.inputs.is_empty() => {
            _ = io::stderr().write_all(options::short_help(args.command).as_bytes());
            return ExitCode::from(2);
        }
        Ok(args) => commands::run(&args, &console),
    };
    console.stop_progress();
    ExitCode::from(outcome.map_or_else(|failure| failure.report(&console), |()| 0))
}

/// Runs one command line in this process, and gives whether it succeeded. See `tests/fuzz`.
#[cfg(fuzzing)]
pub fn run_for_fuzzer(words: impl IntoIterator<Item = std::ffi::OsString>) -> bool {
    let args = options::parse(words, false).expect("the fuzzer's command lines are valid");
    commands::run(&args, &Arc::new(Console::new(args.quiet))).is_ok()
}

/// A time as `perf script --time` takes it, in nanoseconds.
fn parse_seconds(text: &str) -> Option<u64> {
    scan::whole(scan::seconds, text.as_bytes())
}
