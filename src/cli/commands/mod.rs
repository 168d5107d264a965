//! The commands.

mod diff;
mod profile;
mod report;
mod serve;

use std::sync::Arc;

use super::Failure;
use super::console::Console;
use super::options::{Args, Command};

pub fn run(args: &Args, console: &Arc<Console>) -> Result<(), Failure> {
    match args.command {
        Command::Profile | Command::View => profile::run(args, console),
        Command::Report | Command::Callers | Command::Folded => report::run(args, console),
        Command::Diff => diff::run(args, console),
    }
}
