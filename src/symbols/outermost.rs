//! The functions at the root of nearly every stack.

/// The functions in which programs, threads and the kernel's entries begin.
const OUTERMOST: [&str; 19] = [
    "_start",
    "_dl_start_user",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "__libc_init",
    "main",
    "start_thread",
    "__start_thread",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "entry_SYSCALL_64_after_hwframe",
    "el0t_64_sync",
    "ret_from_fork",
    "ret_from_fork_asm",
    "common_startup_64",
    "secondary_startup_64",
    "secondary_startup_64_no_verify",
    "__secondary_switched",
];

pub fn is_outermost(name: &str) -> bool {
    OUTERMOST.contains(&name.split('@').next().unwrap_or(name)) || is_clone(name)
}

/// `clone` is the root of a new thread's stack, but the leaf of its parent's.
pub fn is_clone(name: &str) -> bool {
    matches!(name.trim_start_matches("__GI_").trim_start_matches('_'), "clone" | "clone3")
}
