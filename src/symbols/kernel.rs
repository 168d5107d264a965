//! The kernel functions that tell on whose behalf the functions that they call run.
//!
//! An interrupt runs on the stack of whichever thread it finds. So a wake-up in an interrupt is not
//! that thread's doing, and an interrupt on an idle CPU is not idle time. Nothing but the names on
//! the stack shows where an interrupt begins.
//!
//! In the lists, a name that ends in `*` stands for all that start so.

/// The kind of work that begins in a kernel function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KernelEntry {
    None,
    /// A hardware interrupt, which runs on whichever thread it finds.
    Interrupt,
    /// Soft interrupts, which run after a hardware interrupt, in `ksoftirqd`, or for a thread.
    SoftInterrupt,
    /// The way into and out of a system call.
    Syscall,
    /// The point at which a thread runs the soft interrupts that its system call raised.
    ThreadRunsSoftInterrupts,
    /// The thread's own business after an interrupt has ended: signals, exiting, being preempted.
    ReturnToThread,
    /// A 32-bit program's system call to a 64-bit kernel.
    CompatSyscall,
    /// Any other code that an idle loop does not call: exceptions, and interrupts' handlers.
    OtherWork,
}

/// The entry points of FRED (Intel's newer way into the kernel) and arm64's `el1h_64_sync` are not
/// listed, because system calls or exceptions pass through them too. Nor is `*_interrupt` as a
/// whole: threads call many functions with such names.
const INTERRUPT: &[&str] = &[
    // Every architecture
    "irq_enter*",
    "irq_exit*",
    "__irq_exit*",
    "handle_irq_event*",
    "__handle_irq_event*",
    "hrtimer_interrupt",
    "flush_smp_call_function*",
    "__flush_smp_call_function*",
    // x86, with and without FRED
    "asm_sysvec_*",
    "sysvec_*",
    "__sysvec_*",
    "fred_sysvec_*",
    "fred_extint",
    "asm_common_interrupt",
    "common_interrupt",
    "__common_interrupt",
    "asm_spurious_interrupt",
    "asm_exc_nmi",
    "exc_nmi",
    "fred_exc_nmi",
    // x86 before Linux 5.8
    "ret_from_intr",
    "do_IRQ",
    "do_nmi",
    "apic_timer_interrupt",
    "smp_apic_timer_interrupt",
    "reschedule_interrupt",
    "call_function_interrupt",
    "call_function_single_interrupt",
    "irq_work_interrupt",
    // Xen
    "xen_hvm_callback_vector",
    "xen_do_hypervisor_callback",
    "exc_xen_hypervisor_callback",
    "xen_evtchn_do_upcall",
    "xen_pv_evtchn_do_upcall",
    "__xen_pv_evtchn_do_upcall",
    // arm64 and arm
    "el0_interrupt",
    "el1_interrupt",
    "el0_irq*",
    "el1_irq*",
    "el0t_64_irq*",
    "el0t_64_fiq*",
    "el0t_32_irq*",
    "el1h_64_irq*",
    "el1h_64_fiq*",
    "do_interrupt_handler",
    "gic_handle_irq",
    "__irq_svc",
    "__irq_usr",
    // RISC-V and LoongArch
    "do_irq",
    "handle_riscv_irq",
    "riscv_intc_irq",
    "do_vint",
    // POWER, which also has `do_IRQ`
    "__do_irq",
    "__do_IRQ",
    "timer_interrupt",
    "doorbell_exception",
    "decrementer_common*",
    "hardware_interrupt_common*",
    "h_virt_irq_common*",
    "replay_soft_interrupts",
    // s390
    "ext_int_handler",
    "io_int_handler",
    "do_ext_irq",
    "do_io_irq",
    "do_irq_async",
];

const SOFT_INTERRUPT: &[&str] = &[
    "handle_softirqs",
    "do_softirq*",
    "__do_softirq",
    "call_softirq",
    "__softirqentry_text_start",
    "run_ksoftirqd",
];

const THREAD_RUNS_SOFT_INTERRUPTS: &[&str] =
    &["__local_bh_enable_ip", "local_bh_enable*", "netif_rx_ni"];

const RETURN_TO_THREAD: &[&str] = &[
    "irqentry_exit*",
    "exit_to_user_mode*",
    "exit_to_usermode_loop",
    "prepare_exit_to_usermode",
    "do_notify_resume",
    "interrupt_exit_user_prepare*",
    "arch_do_signal*",
    "preempt_schedule_irq",
];

const COMPAT_SYSCALL: &[&str] = &[
    // x86-64
    "entry_INT80_compat",
    "entry_SYSENTER_compat*",
    "entry_SYSCALL_compat*",
    "asm_int80_emulation",
    "do_int80_*",
    "fred_int80_emulation",
    "do_SYSENTER_32",
    "do_fast_syscall_32",
    "__do_fast_syscall_32",
    "do_syscall_32_irqs_on",
    "ia32_sys_call",
    // arm64
    "el0t_32_sync*",
    "el0_sync_compat*",
    "el0_svc_compat*",
    "do_el0_svc_compat",
];

/// The tracepoints of system calls fire here, before the call's own code has started or after it has
/// ended.
const SYSCALL: &[&str] = &[
    "entry_SYSCALL_*",
    "do_syscall_*",
    "syscall_*",
    "el0_svc*",
    "do_el0_svc",
    "invoke_syscall",
    "do_trap_ecall_u",
    "system_call_*",
];

const OTHER_WORK: &[&str] = &[
    // Entries that exceptions take
    "asm_exc_*",
    "asm_fred_*",
    "el1h_64_*",
    "handle_exception",
    // What interrupts spend their time on, for samples that have no call chain to show the entry
    "net_*",
    "netif_*",
    "__netif_*",
    "napi_*",
    "__napi_*",
    "skb_*",
    "__skb_*",
    "ip_*",
    "ip6_*",
    "tcp_*",
    "udp_*",
    "nf_*",
    "nft_*",
    "blk_*",
    "bio_*",
    "nvme_*",
    "scsi_*",
    "bpf_prog_*",
    "rcu_core*",
    "rcu_do_batch",
    "call_timer_fn",
    "__run_timers",
    "__hrtimer_run_queues",
    "try_to_wake_up",
    "ttwu_*",
];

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
    "kprobe_*",
    "kretprobe_*",
    "__bpf_trace_*",
    "bpf_trace_run*",
];

/// Whether a kernel function is part of the scheduler, the tracer or the entry of system calls. Those
/// are at the leaf end of every wait's and every tracepoint's stack. They say how the event was
/// recorded, and nothing about what caused it.
pub fn is_scheduler_or_tracer(function: &str) -> bool {
    // On arm64, exceptions enter through the last two as well.
    [SCHEDULER, TRACER, SYSCALL, &["el0t_64_sync*", "el0_sync*"]]
        .iter()
        .any(|list| is_listed(function, list))
}

impl KernelEntry {
    pub fn of(function: &str) -> Self {
        let lists = [
            (INTERRUPT, Self::Interrupt),
            (SOFT_INTERRUPT, Self::SoftInterrupt),
            (THREAD_RUNS_SOFT_INTERRUPTS, Self::ThreadRunsSoftInterrupts),
            (RETURN_TO_THREAD, Self::ReturnToThread),
            (COMPAT_SYSCALL, Self::CompatSyscall),
            (SYSCALL, Self::Syscall),
            (OTHER_WORK, Self::OtherWork),
        ];
        match lists.into_iter().find(|(names, _)| is_listed(function, names)) {
            Some((_, entry)) => entry,
            None if is_named_like_a_handler(base_name(function)) => Self::OtherWork,
            None => Self::None,
        }
    }

    /// Whether the leaf runs in an interrupt that merely landed on the thread. `entries` are those
    /// of the stack's kernel frames, leaf first.
    pub fn is_in_interrupt(entries: impl Iterator<Item = Self>) -> bool {
        // A soft interrupt is the thread's own doing if its system call ran it, as in a send over
        // loopback. After a hardware interrupt or in `ksoftirqd`, it is not.
        let mut is_in_soft_interrupt = false;
        for entry in entries {
            match entry {
                Self::Interrupt => return true,
                Self::ReturnToThread => return false,
                Self::SoftInterrupt => is_in_soft_interrupt = true,
                Self::ThreadRunsSoftInterrupts | Self::Syscall | Self::CompatSyscall => {
                    is_in_soft_interrupt = false
                }
                Self::OtherWork | Self::None => {}
            }
        }
        is_in_soft_interrupt
    }
}

/// Whether `function` is in `list`, where a name that ends in `*` stands for all that start so.
pub(super) fn is_listed(function: &str, list: &[&str]) -> bool {
    let function = base_name(function);
    list.iter().any(|name| match name.strip_suffix('*') {
        Some(start) => function.starts_with(start),
        None => function == *name,
    })
}

/// The compiler adds suffixes such as `.isra.0`, and old POWER kernels a leading dot.
fn base_name(function: &str) -> &str {
    function.split('.').find(|part| !part.is_empty()).unwrap_or(function)
}

/// `*next_timer_interrupt` is no handler: the idle loop calls it to learn how long it may sleep.
fn is_named_like_a_handler(function: &str) -> bool {
    ["_interrupt", "_softirq", "_irq_handler"].iter().any(|end| function.ends_with(end))
        && !function.ends_with("next_timer_interrupt")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_in_interrupt(root_first: &str) -> bool {
        KernelEntry::is_in_interrupt(root_first.rsplit(';').map(KernelEntry::of))
    }

    #[test]
    fn interrupts_are_known_on_each_architecture() {
        for stack in [
            "asm_sysvec_apic_timer_interrupt;hrtimer_wakeup",
            "asm_fred_entrypoint_user;fred_entry_from_user;fred_extint;hrtimer_wakeup",
            "asm_fred_entrypoint_kernel;fred_entry_from_kernel;common_interrupt;complete",
            "do_syscall_64;__local_bh_enable_ip;do_softirq;asm_common_interrupt;complete",
            "asm_exc_page_fault;irqentry_exit;asm_sysvec_call_function;complete",
            "do_syscall_64;irq_exit_rcu;handle_softirqs;__local_bh_enable_ip;complete",
            "kthread;run_ksoftirqd;__do_softirq;complete",
            "el0t_64_irq;el0t_64_irq_handler;complete",
            "handle_exception;do_irq;complete",
            "decrementer_common_virt;.timer_interrupt;complete",
            "ext_int_handler;do_ext_irq;complete",
            "exc_xen_hypervisor_callback;xen_pv_evtchn_do_upcall;complete",
        ] {
            assert!(is_in_interrupt(stack), "{stack}");
        }
    }

    #[test]
    fn what_a_thread_causes_is_no_interrupt() {
        for stack in [
            "asm_fred_entrypoint_user;fred_entry_from_user;do_syscall_64;pipe_write",
            "asm_fred_entrypoint_user;fred_entry_from_user;exc_page_fault;handle_userfault",
            "asm_exc_page_fault;exc_page_fault;folio_unlock",
            "el1h_64_sync;el1_abort;folio_unlock",
            "tcp_sendmsg;__local_bh_enable_ip;do_softirq.part.0;handle_softirqs;tcp_v4_rcv",
            "do_syscall_64;kvm_set_msi;vmx_deliver_interrupt;kvm_vcpu_kick",
            "asm_sysvec_reschedule_ipi;irqentry_exit_to_user_mode;get_signal;do_exit",
        ] {
            assert!(!is_in_interrupt(stack), "{stack}");
        }
    }
}
