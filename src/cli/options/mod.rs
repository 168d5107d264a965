//! The command line: what can be asked for, how it is parsed, and how it is described.

mod args;
mod commands;
mod flags;
mod generate;
mod help;
mod parse;
mod value;

pub use args::{Args, Print, RecordOptions, shell_word};
pub use commands::Command;
pub use generate::generate;
pub use help::{long_help, short_help};
pub use parse::{parse, words_to_repeat};
