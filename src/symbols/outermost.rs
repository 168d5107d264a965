//! The functions in which stacks begin, such as `_start` and `start_thread`. The reports leave them
//! out, and a stack that has none of them may have been cut.

use super::dso::file_name;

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
    matches!(name.strip_prefix("__GI_").unwrap_or(name).trim_start_matches('_'), "clone" | "clone3")
}

/// Whether a stack that has this function is whole: it is where a program or a thread starts, or
/// where a runtime moves to a stack of its own.
pub fn is_thread_start(name: &str) -> bool {
    const OTHER_STARTS: [&str; 16] = [
        // The dynamic loader, musl, and glibc's `makecontext` and signal stacks.
        "_dl_start",
        "_start_c",
        "libc_start_main_stage2",
        "__start_context",
        "__startcontext",
        "__restore_rt",
        "thread_start",
        "__pthread_start",
        // Go's scheduler and garbage collector run on each thread's system stack.
        "runtime.mcall",
        "runtime.systemstack",
        "runtime.morestack",
        "runtime.mstart",
        "runtime.mstart0",
        "runtime.rt0_go",
        "runtime.sigtramp",
        "runtime.asmcgocall",
    ];
    let name = name.strip_suffix(".abi0").unwrap_or(name);
    is_outermost(name) || OTHER_STARTS.contains(&name)
}

/// Whether a function's name suggests that a coroutine starts in it, as `make_fcontext`,
/// `coroutine_trampoline` and `fiber_entry` do. Each library has its own, so no list can be whole.
pub fn may_start_coroutine(name: &str) -> bool {
    const WORDS: [&str; 9] =
        ["coro", "fiber", "fibre", "greenlet", "context", "trampoline", "entry", "start", "main"];
    let name = name.to_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}

/// Whether code returns to the start of this function, because its address was put on the stack
/// without a call: for a signal's handler, a new thread or coroutine, or by a JIT's runtime.
pub fn is_trampoline(name: &str) -> bool {
    const WORDS: [&str; 9] = [
        "__restore",
        "sigreturn",
        "tramp",
        "Builtins_",
        "context",
        "_start_",
        "goexit",
        "coro",
        "fiber",
    ];
    WORDS.iter().any(|word| name.contains(word))
}

/// Whether a program runs its very first instruction in this function. The dynamic
/// loader's own `_start` does not count.
pub fn is_entry_point(name: &str, library: &str) -> bool {
    name == "_start" && !file_name(library).starts_with("ld-")
}
