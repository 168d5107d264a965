//! The `perf-gecko` command.

fn main() -> std::process::ExitCode {
    perf_gecko::run_command_line()
}
