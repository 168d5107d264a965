//! The command: flags, the terminal, signals, exit codes and the loopback server.

mod args;
mod commands;
mod console;
mod flags;
mod generate;
mod help;
mod output;
mod perf;
mod run;
mod server;
mod signals;
mod source;
mod viewer;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use crate::Error;
use args::Args;
use console::Console;

enum Failure {
    Usage(String),
    /// Whoever reads the output has seen enough.
    OutputClosed,
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Write(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Self::OutputClosed,
            other => Self::Other(other.to_string()),
        }
    }
}

/// The whole of the binary. No part of the library's interface.
pub fn run_command_line() -> ExitCode {
    let args = Args::parse(std::env::args_os().skip(1));
    let console = Arc::new(Console::new(args.as_ref().is_ok_and(|args| args.quiet)));
    let outcome = match args {
        Err(message) => {
            Err(Failure::Usage(format!("{message}\n`perf-gecko --help` lists the options")))
        }
        Ok(Args { print: Some(text), .. }) => print(&text),
        Ok(args) if !args.has_input && io::stdin().is_terminal() => {
            _ = io::stderr().write_all(help::short().as_bytes());
            return ExitCode::from(2);
        }
        Ok(args) => commands::run(&args, &console),
    };
    console.stop_progress();
    let (message, code) = match outcome {
        Ok(()) | Err(Failure::OutputClosed) => return ExitCode::SUCCESS,
        Err(Failure::Other(message)) => (message, 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    console.say(&message);
    ExitCode::from(code)
}

fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(Error::Write)?)
}
