//! The tables of a recording: its stacks, threads and events, and what its header says.
//!
//! The model holds each name once, under a small id. The samples themselves are in a store, which
//! refers to these ids.

mod capture;
mod columns;
mod events;
mod gaps;
mod grouping;
mod header;
mod program;
mod recording;
mod rejected;
mod stacks;
mod stall;
mod threads;
mod wait;

pub use capture::CaptureId;
pub use columns::Column;
pub use events::{Event, EventId};
pub use grouping::{GroupKey, Tracks};
pub use header::{CallGraph, Header, Syscall};
pub use recording::Recording;
pub use stacks::*;
pub use stall::*;
pub use threads::{Identity, PerThread, ThreadId, without_trailing_number};
pub use wait::{Phase, State, Wait, WaitEnd, WaitSource, Wakeup};
