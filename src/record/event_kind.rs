//! What kind an event is. This is the only place that knows events by their names.

use super::EventName;

/// What the samples of an event mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// `cpu-clock` or `task-clock`, whose periods are nanoseconds of CPU time.
    Clock,
    /// A counter that ticks while a CPU works, such as `cycles`.
    Cycles,
    /// Any other counter, such as `page-faults`.
    Counter,
    /// The branches of a hardware trace, or the counter of the same name.
    Branches,
    /// `offcpu-time`, each sample of which is a wait as long as its period.
    OffCpuTime,
    /// `sched:sched_switch`
    Switch,
    /// `sched:sched_waking`, with which a wake-up starts, on the waker's CPU.
    Waking,
    /// `sched:sched_wakeup`, with which it ends, perhaps on the sleeper's.
    Wakeup,
    /// `sched:sched_stat_*`, whose periods are nanoseconds although every event is recorded.
    SchedStat,
    /// Any other tracepoint of the scheduler.
    Scheduler,
    /// The start of a call. Every probe is one, since its `__return` may be yet to come.
    Enter(CallKind),
    Exit(CallKind),
    /// Any other tracepoint.
    Tracepoint,
}

/// The kinds of call that have an event for their start and one for their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    /// `raw_syscalls:sys_enter`, which has the call's number in its payload.
    RawSyscall,
    /// `syscalls:sys_enter_read`
    Syscall,
    Probe,
}

const RAW_ENTER: &[u8] = b"raw_syscalls:sys_enter";
const RAW_EXIT: &[u8] = b"raw_syscalls:sys_exit";
const SYSCALL_ENTER: &[u8] = b"syscalls:sys_enter_";
const SYSCALL_EXIT: &[u8] = b"syscalls:sys_exit_";
const PROBE_RETURN: &[u8] = b"__return";

impl EventKind {
    /// The name alone is not enough: a probe can be in any group, and only its payload, which
    /// starts with `(ADDRESS)`, tells it from a tracepoint.
    ///
    /// A [`PayloadGrammar`](super::PayloadGrammar) is chosen by the name alone. So where the payload
    /// decides between two kinds, as between a probe and a tracepoint, both must be split alike.
    pub fn of(name: EventName<'_>, first_payload: &[u8]) -> Self {
        let base = name.base;
        match base {
            _ if name.is_clock() => Self::Clock,
            _ if name.is_cycles() => Self::Cycles,
            // Where `-F` left the name out, CPU time is by far the most likely.
            b"" if first_payload.is_empty() => Self::Cycles,
            b"branches" => Self::Branches,
            b"offcpu-time" => Self::OffCpuTime,
            _ if !name.is_tracepoint() => Self::Counter,
            b"sched:sched_switch" => Self::Switch,
            b"sched:sched_waking" => Self::Waking,
            b"sched:sched_wakeup" | b"sched:sched_wakeup_new" => Self::Wakeup,
            _ if base.starts_with(b"sched:sched_stat") => Self::SchedStat,
            _ if base.starts_with(b"sched:") => Self::Scheduler,
            RAW_ENTER => Self::Enter(CallKind::RawSyscall),
            RAW_EXIT => Self::Exit(CallKind::RawSyscall),
            _ if base.starts_with(SYSCALL_ENTER) => Self::Enter(CallKind::Syscall),
            _ if base.starts_with(SYSCALL_EXIT) => Self::Exit(CallKind::Syscall),
            _ if base.ends_with(PROBE_RETURN) => Self::Exit(CallKind::Probe),
            _ if base.starts_with(b"probe") || first_payload.starts_with(b"(") => {
                Self::Enter(CallKind::Probe)
            }
            _ => Self::Tracepoint,
        }
    }

    pub fn measures_cpu_time(self) -> bool {
        matches!(self, Self::Clock | Self::Cycles)
    }

    /// Whether it is a tracepoint or a probe.
    pub fn is_tracepoint(self) -> bool {
        self.is_scheduler() || matches!(self, Self::Enter(_) | Self::Exit(_) | Self::Tracepoint)
    }

    pub fn is_scheduler(self) -> bool {
        self.is_wakeup() || matches!(self, Self::Switch | Self::SchedStat | Self::Scheduler)
    }

    pub fn is_wakeup(self) -> bool {
        matches!(self, Self::Waking | Self::Wakeup)
    }

    /// The kind of call that it starts or ends.
    pub fn call(self) -> Option<CallKind> {
        match self {
            Self::Enter(call) | Self::Exit(call) => Some(call),
            _ => None,
        }
    }

    pub fn is_syscall(self) -> bool {
        matches!(self.call(), Some(CallKind::RawSyscall | CallKind::Syscall))
    }

    /// The base name of an enter's exit, or of an exit's enter. `base` is this event's.
    pub fn paired_name(self, base: &[u8]) -> Option<Vec<u8>> {
        Some(match self {
            Self::Enter(CallKind::RawSyscall) => RAW_EXIT.into(),
            Self::Exit(CallKind::RawSyscall) => RAW_ENTER.into(),
            Self::Enter(CallKind::Syscall) => [SYSCALL_EXIT, syscall_name(base)?].concat(),
            Self::Exit(CallKind::Syscall) => [SYSCALL_ENTER, syscall_name(base)?].concat(),
            Self::Enter(CallKind::Probe) => [base, PROBE_RETURN].concat(),
            Self::Exit(CallKind::Probe) => base.strip_suffix(PROBE_RETURN)?.into(),
            _ => return None,
        })
    }

    /// Whether the field `key` says enough about an event to stand in its marker's label.
    pub fn is_label_field(self, key: &str) -> bool {
        match self {
            Self::Enter(CallKind::RawSyscall) => !["NR", "arg3", "arg4", "arg5"].contains(&key),
            _ => !["address", "return_address"].contains(&key) && !key.ends_with("_ptr"),
        }
    }
}

/// `read`, for the base name `syscalls:sys_enter_read` or `syscalls:sys_exit_read`.
pub fn syscall_name(base: &[u8]) -> Option<&[u8]> {
    base.strip_prefix(SYSCALL_ENTER).or(base.strip_prefix(SYSCALL_EXIT))
}
