//! Runs `perf script` on a perf.data, with the options that show all it holds.

mod config;
mod events;
mod file_form;
mod invocation;
mod pipe_form;
mod read_ahead;
mod script;

pub use invocation::{PerfOptions, Recording};
pub use pipe_form::{HEADER_SIZE, is_pipe_form};
pub use read_ahead::ReadAhead;
pub use script::{Perf, Script};
