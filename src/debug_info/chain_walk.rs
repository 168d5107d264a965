//! Decides what each address in a call chain points at.
//!
//! A return address is the one after the call, so it can belong to the next line or to another
//! inlined function. For such a frame the address before it is looked up.

use crate::record::{CallKind, EventKind};

/// How the user part of a call chain was found. The kernel's part always has return addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unwinder {
    /// The callers are return addresses.
    #[default]
    FramePointers,
    /// perf has already subtracted 1 from the callers' addresses.
    Dwarf,
    /// The CPU's last branch record has the address of each call instruction.
    Lbr,
}

/// What the address of a frame points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressKind {
    /// An instruction that was running.
    Instruction,
    ReturnAddress,
    /// Only the function is known, and not the place in it.
    Function,
}

/// What a frame's function tells about the frames below it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodeKind {
    User,
    Kernel,
    /// The kernel's entry for an interrupt or a fault. The next frame is the interrupted instruction.
    InterruptEntry,
    /// A function that only system calls pass through. The first user frame is then the address
    /// after the `syscall` instruction.
    SyscallEntry,
}

impl CodeKind {
    pub fn of_kernel_function(symbol: &[u8]) -> Self {
        const INTERRUPTS: [&str; 4] =
            ["asm_sysvec_", "asm_exc_", "asm_common_interrupt", "el1h_64_"];
        const SYSCALLS: [&str; 12] = [
            // x86
            "entry_SYSCALL",
            "entry_SYSENTER",
            "entry_INT80",
            "asm_int80_emulation",
            "do_syscall_",
            // arm64 and arm
            "el0_svc",
            "ret_fast_syscall",
            // RISC-V, POWER and s390
            "do_trap_ecall_u",
            "system_call",
            "__do_syscall",
            // A new thread starts by returning from `clone`.
            "ret_from_fork",
            "ret_from_syscall",
        ];
        let is_among = |starts: &[&str]| starts.iter().any(|s| symbol.starts_with(s.as_bytes()));
        // On arm64, `el1h_64_irq` is the entry, and `el1h_64_irq_handler` is called by it.
        if is_among(&INTERRUPTS) && !symbol.ends_with(b"_handler") {
            Self::InterruptEntry
        } else if is_among(&SYSCALLS) {
            Self::SyscallEntry
        } else {
            Self::Kernel
        }
    }
}

/// Follows one call chain from its leaf to its root.
pub struct ChainWalk {
    unwinder: Unwinder,
    /// The code of the frame before the next one; `None` at the leaf.
    callee: Option<CodeKind>,
    is_in_syscall: bool,
    /// A probe on a function's return fires at the return address, in the caller.
    is_return_probe: bool,
    /// Whether the event is that of a thread leaving the CPU.
    is_switch: bool,
}

impl ChainWalk {
    pub fn new(event: EventKind, unwinder: Unwinder) -> Self {
        Self {
            unwinder,
            callee: None,
            // The event tells this even if the chain has no kernel frames, or no names for them.
            is_in_syscall: event.is_syscall(),
            is_return_probe: event == EventKind::Exit(CallKind::Probe),
            is_switch: matches!(event, EventKind::Switch | EventKind::OffCpuTime),
        }
    }

    /// What the next frame's address points at.
    #[inline]
    pub fn next(
        &mut self,
        code: CodeKind,
        is_function_start: impl FnOnce() -> bool,
    ) -> AddressKind {
        let callee = self.callee.replace(code);
        self.is_in_syscall |= code == CodeKind::SyscallEntry;
        let is_user = code == CodeKind::User;
        let is_first_user_frame = is_user && callee != Some(CodeKind::User);
        let is_entry = is_first_user_frame && is_function_start();
        // In place of the instruction that ran, perf 6.1 and 6.12 print the target of the last call.
        if is_entry && self.unwinder == Unwinder::Lbr {
            return AddressKind::Function;
        }
        let is_return = match callee {
            None if self.is_return_probe => true,
            // No call returns to the start of a function, but `execve` leads to that of `_start`.
            _ if is_entry => false,
            // `--user-callchains` and `--off-cpu` give no kernel frames that would tell. Nearly all
            // waits are in system calls.
            None if self.is_switch && is_user => true,
            _ if is_first_user_frame => self.is_in_syscall,
            _ if is_user => self.unwinder == Unwinder::FramePointers,
            None | Some(CodeKind::InterruptEntry) => false,
            Some(_) => true,
        };
        if is_return { AddressKind::ReturnAddress } else { AddressKind::Instruction }
    }
}

#[cfg(test)]
mod tests {
    use super::Unwinder::*;
    use super::*;
    use crate::record::EventName;

    /// Names that start with `u` are user code, and `u0` is at the start of its function. In the
    /// result, `i` is an instruction, `r` a return address, and `f` only a function.
    fn kinds(event: &str, unwinder: Unwinder, leaf_first: &str) -> String {
        let mut walk =
            ChainWalk::new(EventKind::of(EventName::parse(event.as_bytes()), b""), unwinder);
        let letter = |name: &str| {
            let kernel = CodeKind::of_kernel_function(name.as_bytes());
            let code = if name.starts_with('u') { CodeKind::User } else { kernel };
            match walk.next(code, || name == "u0") {
                AddressKind::Instruction => 'i',
                AddressKind::ReturnAddress => 'r',
                AddressKind::Function => 'f',
            }
        };
        leaf_first.split(' ').map(letter).collect()
    }

    #[test]
    fn the_first_user_frame_is_a_return_address_only_under_a_system_call() {
        for (event, unwinder, chain, expected) in [
            ("cycles", FramePointers, "u u", "ir"),
            ("cycles", Dwarf, "u u", "ii"),
            ("cycles", FramePointers, "k entry_SYSCALL_64_after_hwframe u u", "irrr"),
            ("cycles", Dwarf, "k entry_SYSCALL_64_after_hwframe u u", "irri"),
            ("cycles", FramePointers, "k asm_exc_page_fault u u", "irir"),
            ("cycles", FramePointers, "k asm_exc_page_fault k do_syscall_64 u", "irirr"),
            ("cycles", FramePointers, "el0_svc el0t_64_sync u", "irr"),
            ("cycles", FramePointers, "el0_da el0t_64_sync u", "iri"),
            ("syscalls:sys_enter_read", Dwarf, "u u", "ri"),
            ("sched:sched_switch", FramePointers, "u u", "rr"),
            ("sched:sched_switch", FramePointers, "u0 u", "ir"),
            ("sched:sched_switch", FramePointers, "k asm_exc_page_fault u", "iri"),
            ("raw_syscalls:sys_exit", FramePointers, "u0", "i"),
            ("offcpu-time", FramePointers, "u u", "rr"),
            ("probe_app:parse__return", Dwarf, "u u", "ri"),
            ("probe_app:parse", FramePointers, "u0 u", "ir"),
        ] {
            assert_eq!(kinds(event, unwinder, chain), expected, "{event}: {chain}");
        }
    }

    #[test]
    fn an_lbr_leaf_at_the_start_of_its_function_is_no_instruction() {
        assert_eq!(kinds("cycles", Lbr, "u0 u0"), "fi");
        assert_eq!(kinds("cycles", Lbr, "do_syscall_64 u0 u"), "ifi");
        assert_eq!(kinds("cycles", Lbr, "u u"), "ii");
    }
}
