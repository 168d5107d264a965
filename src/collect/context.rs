//! What the collector knows about a sample when it hands it to the sink and the trackers.

use crate::model::ThreadId;
use crate::record::{Fields, Sample};
use crate::store::ResolvedSample;

/// One sample, with all that was worked out about it.
#[derive(Clone, Copy)]
pub struct SampleContext<'a> {
    pub printed: &'a Sample<'a>,
    pub resolved: ResolvedSample,
    /// The thread that was sampled. Under `--tracks cpu`, `resolved.thread` is its CPU instead.
    pub thread: ThreadId,
    /// Whether `resolved.time` is a real time, and not a stand-in that only keeps the order.
    pub has_time: bool,
    pub fields: Fields<'a>,
    pub selection: Selection,
}

/// What the filters on task, CPU and time say about a record. `--focus` and `--ignore`, which look
/// at the stack, come later. A record that is not selected can still end a wait or a call.
///
/// Ordered from `Selected` to `Rejected`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    Selected,
    /// Only `--time` leaves it out, so a wait that it starts may still reach into the result.
    OutsideTime,
    #[default]
    Rejected,
}
