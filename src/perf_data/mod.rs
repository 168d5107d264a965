//! Reads a perf.data without perf, and gives the same records as the reader of its text.
//!
//! [`Header`] tells first whether all that the recording holds is known here. If so, two threads
//! share the work:
//!
//! 1. [`framing`] and [`order`] give the records by their times. [`decoder`] follows the
//!    [`processes`], spells each [`tracepoint`]'s payload, and has [`places`] turn addresses into
//!    offsets in files. That takes [`unwind`] for DWARF stacks, and [`jit`] for compiled code.
//! 2. [`reader`] has `debug_info` name each distinct place, and hands the records on.

mod decoder;
mod event;
mod expression;
mod framing;
mod header;
mod jit;
mod order;
mod places;
mod processes;
mod reader;
mod tracepoint;
mod unwind;

pub use event::Event;
pub use framing::{ANOTHER_APPENDED, read_record};
pub use header::{Header, PIPE_HEADER_SIZE, is_pipe_form};
pub use order::Input;
pub use reader::{CUT_PIPE, PerfDataReader, describe_error};
