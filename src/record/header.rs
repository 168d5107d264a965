//! What `perf script --header` says about a recording.

/// One `# key : value` line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderField<'a> {
    Command(&'a [u8]),
    Host(&'a [u8]),
    Kernel(&'a [u8]),
    Architecture(&'a [u8]),
    CpuName(&'a [u8]),
    CpuCount(u32),
    /// Seconds since 1970 if the recording machine keeps UTC; the text gives no zone.
    CapturedOn(u64),
    /// One instant on both clocks, in nanoseconds.
    Reference {
        unix: u64,
        clock: u64,
    },
    /// simpleperf's `--trace-offcpu`: a sample in the scheduler stands for a sleep.
    TraceOffCpu,
    Frequency {
        event: &'a [u8],
        hertz: u64,
    },
    Period {
        event: &'a [u8],
        period: u64,
    },
}
