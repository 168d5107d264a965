//! The kernel functions at the leaf end of every wait's and every tracepoint's stack. They say how
//! the event was recorded, and nothing about what caused it.

use super::kernel::is_listed;

/// The scheduler, and the thin wrappers through which the rest of the kernel calls it.
const SCHEDULER: &[&str] = &[
    "schedule",
    "__schedule*",
    "schedule_timeout*",
    "schedule_hrtimeout*",
    "schedule_preempt_disabled",
    "schedule_idle",
    "io_schedule*",
    "preempt_schedule*",
    "__cond_resched",
    "_cond_resched",
    "context_switch",
    "finish_task_switch",
    "prepare_task_switch",
    "__switch_to*",
];

/// The code that records a tracepoint, a kprobe or a switch.
const TRACER: &[&str] = &[
    "perf_trace_*",
    "perf_tp_event",
    "perf_syscall_*",
    "perf_event_task_sched_out",
    "__perf_event_task_sched_out",
    "trace_*",
    "__traceiter_*",
    "syscall_trace_*",
    "syscall_exit_work",
    "syscall_slow_exit_work",
    "kprobe_*",
    "kretprobe_*",
    "__bpf_trace_*",
    "bpf_trace_run*",
];

/// The way into and out of a system call. The tracepoints of system calls fire here, before the
/// call's own code has started or after it has ended.
const SYSCALL_ENTRY: &[&str] = &[
    "entry_SYSCALL_*",
    "do_syscall_*",
    "syscall_enter_from_user_mode*",
    "syscall_exit_to_user_mode*",
    "el0t_64_sync*",
    "el0_sync*",
    "el0_svc*",
    "do_el0_svc",
    "do_trap_ecall_u",
    "system_call_*",
];

/// Whether a kernel function is part of the scheduler, the tracer or the entry of system calls.
pub fn is_scheduler_or_tracer(function: &str) -> bool {
    [SCHEDULER, TRACER, SYSCALL_ENTRY].iter().any(|list| is_listed(function, list))
}
