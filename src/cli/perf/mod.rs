//! Runs `perf script` on a perf.data, with the options that show all it holds.
//!
//! Start reading at [`script`]. A large file is divided into [`spans`] of time for several perfs,
//! and [`relay`] joins their texts again.

mod children;
mod config;
mod events;
mod file_form;
mod invocation;
mod messages;
mod pipe_form;
mod planning;
mod relay;
mod running;
mod script;
mod spans;

pub use invocation::{PerfData, PerfOptions};
pub use pipe_form::{HEADER_SIZE, is_pipe_form};
pub use running::RunningPerfs;
pub use script::{PerfRequest, Script};
