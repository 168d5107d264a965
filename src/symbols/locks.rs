//! Recognises the functions in which a thread waits for a lock.

/// Parts of their names. Condition variables, semaphores and `join` are not listed, because an
/// idle thread waits in those too.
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

/// Whether `function` is one in which a goroutine or one of Go's threads starts. Go has locks of its
/// own, and parks a goroutine that waits for one without blocking a thread.
pub fn is_go_runtime(function: &str) -> bool {
    let starts = ["runtime.goexit", "runtime.mcall", "runtime.mstart", "runtime.systemstack"];
    starts.iter().any(|start| function.starts_with(start))
}
