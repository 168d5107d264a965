//! The temporary file of an output that is not whole yet. A signal or a panic must not leave it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

static PATH: Mutex<Option<PathBuf>> = Mutex::new(None);

/// The path of that file. A signal waits for this lock before it ends the program.
pub fn path() -> MutexGuard<'static, Option<PathBuf>> {
    PATH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the file, and ends the program with `exit` before another can be made.
pub fn abandon(exit: impl FnOnce()) {
    let mut path = path();
    path.take().map(std::fs::remove_file);
    exit();
}

/// Makes a panic on any thread end the program. Otherwise the other threads would see its channel
/// close, take that for the end of the input, and write a partial result as if it were whole.
pub fn exit_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        let message = crate::text::printable(panic.to_string().replace('\n', " "));
        _ = writeln!(
            io::stderr(),
            "perf-gecko: internal error, so there is no result: {message}\n  Please report it, with the input if you can"
        );
        // The thread that panicked may be the one that holds the lock.
        PATH.try_lock().ok().and_then(|mut path| path.take()).map(std::fs::remove_file);
        std::process::exit(1);
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs itself again, as the program whose worker panics.
    #[test]
    fn a_panic_in_a_worker_ends_the_program_and_removes_the_file() {
        if let Some(file) = std::env::var_os("UNFINISHED_FILE") {
            exit_on_panic();
            *path() = Some(file.into());
            _ = std::thread::spawn(|| panic!("a worker's fault")).join();
            return;
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        // The test harness names each thread after its test.
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("UNFINISHED_FILE", file.path())
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("internal error") && said.contains("a worker's fault"), "{said}");
        assert_eq!((output.status.code(), file.path().exists()), (Some(1), false));
    }
}
