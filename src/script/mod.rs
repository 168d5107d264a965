//! From blocks of `perf script` text to records.
//!
//! The [`lexer`] decides what each line is on its own, through the [`grammar`], and can run on
//! many cores. The [`assembler`] joins lines into records, in order. The [`reader`] drives both.

mod assembler;
mod entry;
mod grammar;
mod heads;
mod lexer;
mod line_cache;
mod problems;
mod reader;
mod workers;

pub use problems::Problems;
pub use reader::{LARGE_CACHE, Reader, SMALL_CACHE};
