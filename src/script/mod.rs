//! From blocks of `perf script` text to records.
//!
//! [`lex`] decides what each line is on its own, through the [`grammar`], and can run on many
//! cores. The [`assembler`] joins lines into records, in order, once [`repair`] has dealt with
//! broken lines. The [`reader`] drives them all.

mod assembler;
mod grammar;
mod lex;
mod line;
mod pending;
mod problems;
mod reader;
mod repair;
#[cfg(test)]
mod testdata;
mod unknown_lines;

pub use line::{Line, SampleLine, parse_line};
pub use reader::{LARGE_CACHE, Reader, SMALL_CACHE};
