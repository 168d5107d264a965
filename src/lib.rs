//! Parses the text of Linux `perf script`, and turns it into a
//! [Firefox Profiler](https://profiler.firefox.com) profile.
//!
//! That text has no specification and no quoting, its fields depend on perf's version and flags,
//! and the names in it can hold anything. This crate reads it at three levels:
//!
//! | To | Use |
//! |---|---|
//! | Split one line, without copying or allocating | [`parse_line`] |
//! | Get whole samples with their stacks, even from gzipped or damaged text | [`Reader`] |
//! | Make a profile | [`convert`], or a [`Builder`] |
//!
//! Depend on it with `default-features = false` to leave out the `perf-gecko` command.
//!
//! # Count something
//!
//! ```
//! use perf_gecko::{Line, Value, parse_line};
//!
//! let text = "cat 310/310 7.000001: syscalls:sys_enter_read: fd: 0x3, count: 0x340\n\
//!             cat 310/310 7.000009: syscalls:sys_enter_read: fd: 0x3, count: 0x1000\n";
//! let mut bytes_asked_for = 0;
//! for line in text.lines() {
//!     if let Line::Sample(sample) = parse_line(line.as_bytes())
//!         && let Some(Value::Hex(count)) = sample.field("count")
//!     {
//!         bytes_asked_for += count;
//!     }
//! }
//! assert_eq!(bytes_asked_for, 0x1340);
//! ```
//!
//! # Filter between a reader and a builder
//!
//! ```
//! use perf_gecko::{Builder, Options, Reader};
//!
//! let text = "web 310/310 7.000001: 1000 cpu-clock:\n\t401136 parse+0x16 (/opt/web)\n\n\
//!             web 310/310 7.001001: 1000 cpu-clock:\n\t52a0f0 inflate+0x30 (/lib/libz.so)\n";
//! let mut reader = Reader::new(text.as_bytes())?;
//! let mut builder = Builder::new(&Options::default());
//! while let Some(record) = reader.next_record()? {
//!     let leaf = record.sample().and_then(|sample| sample.frames().next());
//!     if leaf.is_none_or(|frame| frame.dso != Some(b"/lib/libz.so")) {
//!         builder.push(&record);
//!     }
//! }
//! let mut json = Vec::new();
//! builder.write(&mut json)?;
//! let json = String::from_utf8(json)?;
//! assert!(json.contains("parse") && !json.contains("inflate"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Convert with options
//!
//! ```
//! use perf_gecko::{Format, Options, Tracks};
//!
//! let text = "web 310/312 7.000001: 1000 cpu-clock:\n\t401136 parse+0x16 (/home/me/web)\n";
//! let options = Options::default().format(Format::Processed).tracks(Tracks::Process).redact(true);
//! let mut json = Vec::new();
//! for warning in perf_gecko::convert(text.as_bytes(), &mut json, &options)? {
//!     eprintln!("{warning}");
//! }
//! assert!(!String::from_utf8(json)?.contains("/home/me"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
#[cfg(feature = "cli")]
mod analysis;
#[cfg(feature = "cli")]
mod cli;
mod collect;
#[cfg(feature = "cli")]
mod debug_info;
mod diagnostics;
mod error;
mod filter;
mod input;
mod intern;
mod measure;
mod model;
mod output;
#[cfg(feature = "cli")]
mod perf_data;
mod pipeline;
mod record;
mod scan;
mod script;
mod settings;
mod source_files;
mod store;
mod symbols;
mod text;
mod timeline;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_command_line;
#[cfg(fuzzing)]
pub use cli::run_for_fuzzer;
pub use diagnostics::{Warning, WarningKind};
pub use error::{Error, ErrorKind};
pub use measure::Weight;
pub use pipeline::{Builder, Options, convert};
pub use record::{
    Branch, BranchKind, Frame, HeaderField, MemoryMap, Record, RecordKind, Sample, SampleId,
    SideBand, Value,
};
pub use script::{Line, Reader, SampleLine, parse_line};
pub use settings::{Format, Tracks};
