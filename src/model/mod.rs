//! The tables of a recording: its stacks, threads and events, and what its header says.

mod advice;
mod choice;
mod columns;
mod event_kind;
mod events;
mod fields;
mod header;
mod recording;
mod rejected;
mod stacks;
mod thread;
mod threads;
mod wait;

pub use advice::advice;
pub use choice::{ChosenEvents, no_samples};
pub use columns::Column;
pub use event_kind::{CallKind, EventKind};
pub use events::{Event, EventId};
pub use fields::Fields;
pub use header::Rate;
pub use recording::Recording;
pub use stacks::*;
pub use thread::{Identity, PerThread, ThreadId, without_trailing_number};
pub use wait::{State, Wait, WaitEnd, WaitFrame, WaitSource};
