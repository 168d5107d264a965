//! What `perf script --header` says about a recording.

/// The fact that one `# key : value` line of `perf script --header` states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeaderField<'a> {
    /// `cmdline`: the `perf record` command, with the arguments of the recorded program.
    Command(&'a [u8]),
    /// `hostname`
    Host(&'a [u8]),
    /// `os release`: the kernel's version.
    Kernel(&'a [u8]),
    /// `arch`, such as `x86_64`.
    Architecture(&'a [u8]),
    /// `cpudesc`: the model of the CPU.
    CpuName(&'a [u8]),
    /// `nrcpus online`
    CpuCount(u32),
    /// `captured on`, in seconds since 1970. The text gives no time zone, so UTC is assumed.
    CapturedOn(u64),
    /// `reference time`: one instant on two clocks. perf prints it after `perf record -k`.
    Reference {
        /// Nanoseconds since 1970.
        unix: u64,
        /// Nanoseconds on the clock of the samples.
        clock: u64,
    },
    /// simpleperf recorded with `--trace-offcpu`, so a sample in the scheduler stands for a sleep.
    TraceOffCpu,
    /// An `event` that was sampled at a frequency, as with `perf record -F`.
    Frequency {
        /// The event's name.
        event: &'a [u8],
        /// Samples per second.
        hertz: u64,
        /// Whether each sample records its own period. After `--no-period` it does not, and perf
        /// prints `hertz` in its place.
        has_periods: bool,
    },
    /// An `event` that was sampled with a fixed period, as with `perf record -c`.
    Period {
        /// The event's name.
        event: &'a [u8],
        /// The period that was asked for.
        period: u64,
        /// Whether each sample records its own period. If so, the kernel ignores `period` for a
        /// tracepoint, and records every event.
        has_periods: bool,
    },
    /// How an `event` that has call chains found them. The record follows that of the event's
    /// frequency or period. If neither field is set, it was by frame pointers.
    #[non_exhaustive]
    Unwinder {
        /// Under `--call-graph dwarf`, the bytes of the stack that each sample copies.
        stack_copy: Option<u32>,
        /// Whether the CPU's last branches give the callers, as under `--call-graph lbr`.
        uses_branches: bool,
    },
}
