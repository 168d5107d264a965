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
    /// A file that was mapped into memory. The build id is in hex, and empty if none was printed.
    Mmap {
        path: &'a [u8],
        build_id: &'a [u8],
    },
    /// Records that say nothing that the samples do not.
    Other,
}
