//! Finds out when each thread is off the CPU, and why.

mod asleep;
mod stated;
mod thread_waits;
mod tracker;

pub use stated::{StatedWait, may_state_wait};
pub use tracker::WaitTracker;
