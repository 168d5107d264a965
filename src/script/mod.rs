//! From blocks of `perf script` text to records.
//!
//! The [`lexer`] decides what each line is on its own, through the [`grammar`], and can run on
//! many cores. The [`assembler`] joins lines into records, in order. The [`reader`] drives both.

mod assembler;
mod entry;
mod fields;
mod grammar;
mod heads;
mod lexer;
mod line_cache;
mod problems;
mod reader;
mod record;
mod sites;
mod workers;

pub use fields::{Fields, LARGEST_EXACT, Prepacked};
pub use grammar::Stamp;
pub use grammar::event::EventName;
pub use grammar::header::Fact;
pub use grammar::number::parse_seconds;
pub use grammar::payload::{Layout, Value};
pub use grammar::side_band::SideBand;
pub use grammar::tail::{Branch, BranchKind};
pub use problems::Problems;
pub use reader::{LARGE_CACHE, Reader, SMALL_CACHE};
pub use record::{Content, Frame, Record, Sample};
pub use sites::{NameId, Names, Site};
