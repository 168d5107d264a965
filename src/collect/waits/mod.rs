//! Finds out when each thread is off the CPU, and why.
//!
//! A [`Wait`](crate::model::Wait) is put together from up to three moments:
//!
//! ```text
//! switch-out ──── blocked ────▶ wake-up ──── runnable ────▶ switch-in
//! ```
//!
//! | Moment | Known from |
//! |---|---|
//! | Switch-out | `sched_switch`, which has the state and the stack, or a `PERF_RECORD_SWITCH OUT` |
//! | Wake-up | `sched_waking` or `sched_wakeup`, which is a sample of the *waker* |
//! | Switch-in | `PERF_RECORD_SWITCH IN`, or the `next_pid` of another thread's `sched_switch` |
//!
//! The `PERF_RECORD_SWITCH` records are called *switch records* here, and `sched_switch` is *the
//! tracepoint*. Without it, a sample of `context-switches` gives a switch record its stack.
//! If no switch-in was recorded, the thread's next sample ends the wait, and that end is
//! marked as an estimate. A preempted thread needs no wake-up, and is runnable throughout.
//!
//! `tracker` hands each record to the thread that it concerns, and `thread_waits` joins them into
//! waits, which then go to the sink. `asleep` covers the waits that began before the recording did.
//! `stated` covers recordings whose samples give a wait's length outright. Both sorts of waits are
//! stored, and `Capture::wait_source` says in the end which sort counts.

mod asleep;
mod stated;
mod thread_waits;
mod tracker;

pub use stated::{StatedWait, may_state_wait};
pub use tracker::WaitTracker;
