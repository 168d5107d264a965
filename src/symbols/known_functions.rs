//! The functions outside the kernel that mean something to an analysis: those in which stacks begin,
//! those that only pass calls on, and those in which a thread waits for a lock.

use super::dso::{file_name, library_stem};
use super::kernel::is_listed;

/// The functions in which programs, threads and the kernel's entries begin. The reports leave them
/// out, and a stack that has none of them may have been cut.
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

/// The functions through which an interpreter calls any other, or reaches the C library.
const INTERPRETER_GLUE: &[&str] = &[
    // CPython
    "_PyEval_EvalFrame*",
    "_PyEval_Vector",
    "_PyFunction_Vectorcall",
    "_PyObject_Call*",
    "_PyObject_MakeTpCall",
    "_PyObject_Vectorcall*",
    "PyObject_Call*",
    "PyObject_Vectorcall*",
    "cfunction_*",
    "method_vectorcall*",
    "py_trampoline*",
    "PyCOND_*",
    // V8
    "Builtins_CEntry*",
    "Builtins_InterpreterEntry*",
    "Builtins_JSEntry*",
    "Builtins_CallApiCallback*",
    // HotSpot
    "Interpreter",
    "StubRoutines*",
    "call_stub",
    "JavaCalls::*",
    // The frame from which the kernel calls a signal's handler
    "__restore_rt",
];

/// Whether a function of a runtime only passes calls on. Ask this only of the system's functions.
pub fn is_interpreter_glue(function: &str) -> bool {
    is_listed(function, INTERPRETER_GLUE)
}

/// Whether a function of the system is the C library's. In a static program only its name tells.
pub fn is_c_library(function: &str, library: &str) -> bool {
    matches!(library_stem(library), "libc" | "libpthread")
        || library.starts_with("ld-musl")
        || (function.starts_with("__") && !function.contains("::"))
}

/// Parts of the names of the functions in which a thread waits for a lock. Condition variables,
/// semaphores and `join` are not listed, because an idle thread waits in those too.
const LOCK_FUNCTIONS: [&str; 17] = [
    // The C library, and the kernel's own mutexes.
    "lll_lock_wait",
    "mutex_lock",
    "mutex_timedlock",
    "mutex_clocklock",
    "pthread_rwlock_",
    // Locks on files, in the kernel.
    "sys_flock",
    "fcntl_setlk",
    // C++ and Rust.
    "mutex::lock",
    "Mutex::lock",
    "RwLock::read_contended",
    "RwLock::write_contended",
    // Java's `synchronized`.
    "ObjectMonitor::enter",
    "ObjectMonitor::EnterI",
    // CPython.
    "take_gil",
    // PostgreSQL.
    "LWLockAcquire",
    "ProcSleep",
    "XactLockTableWait",
];

pub fn takes_lock(function: &str) -> bool {
    let without_parameters = function.split('(').next().unwrap_or(function);
    LOCK_FUNCTIONS.iter().any(|part| without_parameters.contains(part))
}

/// Whether `function` runs one of the compilers that the JVM and V8 have on threads of their own.
#[cfg(feature = "cli")]
pub fn is_background_compiler(function: &str) -> bool {
    ["CompileBroker::", "v8::internal::maglev::", "v8::internal::compiler::"]
        .iter()
        .any(|start| function.starts_with(start))
}

/// Whether `function` is one in which a goroutine or one of Go's threads starts. Go has locks of its
/// own, and parks a goroutine that waits for one without blocking a thread.
pub fn is_go_runtime(function: &str) -> bool {
    let starts = ["runtime.goexit", "runtime.mcall", "runtime.mstart", "runtime.systemstack"];
    starts.iter().any(|start| function.starts_with(start))
}
