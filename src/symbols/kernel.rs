//! The kernel functions at which an idle CPU starts to rest, and to work again.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KernelEntry {
    None,
    /// This and what it calls is the idle loop.
    IdleLoop,
    /// This and what it calls is work, such as an interrupt.
    Interrupt,
    /// A 32-bit program's system call to a 64-bit kernel.
    CompatSyscall,
}

const RESTING_STARTS: [&str; 16] = [
    "do_idle",
    "cpu_idle",
    "cpu_do_idle",
    "cpu_startup_entry",
    "cpuidle_",
    "default_idle",
    "arch_cpu_idle",
    "intel_idle",
    "mwait_idle",
    "poll_idle",
    "acpi_idle_",
    "acpi_processor_ffh_cstate_enter",
    "io_idle",
    "xen_hypercall_sched_op",
    "psci_cpu_suspend",
    "snooze_loop",
];

const WORKING_STARTS: [&str; 16] = [
    "asm_sysvec_",
    "sysvec_",
    "asm_exc_",
    "asm_fred_",
    "ret_from_intr",
    "do_IRQ",
    "irq_exit",
    "__irq_exit",
    "el1_irq",
    "el1h_64_",
    "gic_handle_irq",
    "do_irq",
    "xen_hvm_callback_vector",
    "xen_do_hypervisor_callback",
    "xen_evtchn_do_upcall",
    "flush_smp_call_function",
];

const COMPAT_SYSCALL_STARTS: [&str; 14] = [
    "entry_INT80_compat",
    "entry_SYSENTER_compat",
    "entry_SYSCALL_compat",
    "asm_int80_emulation",
    "do_int80_",
    "fred_int80_emulation",
    "do_SYSENTER_32",
    "do_fast_syscall_32",
    "__do_fast_syscall_32",
    "do_syscall_32_irqs_on",
    "ia32_sys_call",
    "el0t_32_sync",
    "el0_svc_compat",
    "do_el0_svc_compat",
];

impl KernelEntry {
    pub fn of(function: &str) -> Self {
        let starts = |list: &[&str]| list.iter().any(|start| function.starts_with(start));
        if starts(&RESTING_STARTS) || function.ends_with("safe_halt") {
            Self::IdleLoop
        } else if starts(&WORKING_STARTS)
            || ["_interrupt", "softirq", "softirqs"].iter().any(|end| function.ends_with(end))
        {
            Self::Interrupt
        } else if starts(&COMPAT_SYSCALL_STARTS) {
            Self::CompatSyscall
        } else {
            Self::None
        }
    }
}
