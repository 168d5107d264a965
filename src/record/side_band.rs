//! Records that are not samples.

/// A `PERF_RECORD_…` line, or an error of a hardware trace's decoder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SideBand<'a> {
    Comm {
        pid: i32,
        tid: i32,
        name: &'a [u8],
    },
    Fork {
        pid: i32,
        tid: i32,
        parent_tid: i32,
    },
    Exit {
        pid: i32,
        tid: i32,
    },
    SwitchIn,
    SwitchOut {
        preempted: bool,
    },
    Lost {
        count: u64,
    },
    TraceError {
        message: &'a [u8],
    },
    /// Memory maps and others that say nothing the samples do not.
    Other,
}
