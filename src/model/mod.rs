//! The tables of a recording: its stacks, threads and events, and what its header says.

mod choice;
mod columns;
mod events;
mod fields;
mod gaps;
mod grouping;
mod header;
mod part;
mod program;
mod recording;
mod rejected;
mod stacks;
mod thread;
mod threads;
mod unit;
mod wait;

pub use choice::{ChosenEvents, Origin, matches_name, no_weight, privilege_levels};
pub use columns::Column;
pub use events::{Event, EventId};
pub use fields::Fields;
pub use grouping::GroupKey;
pub use header::{Header, Rate, Syscall};
pub use part::PartId;
pub use program::program_name;
pub use recording::Recording;
pub use stacks::*;
pub use thread::{Identity, PerThread, ThreadId};
pub use unit::Unit;
pub use wait::{State, Wait, WaitEnd, WaitSource, Wakeup};
