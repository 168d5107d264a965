//! From a dso as perf prints it to a library's name and category.

use std::borrow::Cow;

use super::category::Category;
use super::safe_name::without_controls;
use crate::record::Frame;

/// How the names of a process's own memory regions start. Other names in brackets are the kernel
/// or its modules.
const USER_REGIONS: [&str; 8] =
    ["[vdso", "[vvar", "[vsyscall", "[stack", "[heap", "[anon", "[uprobes", "[sigpage"];

pub struct Library<'a> {
    pub name: Cow<'a, str>,
    pub category: Category,
}

impl<'a> Library<'a> {
    pub fn of(dso: Option<&'a str>, frame: &Frame<'_>, full_paths: bool) -> Self {
        let by_address = if frame.address >> 63 == 1 { Category::Kernel } else { Category::User };
        let Some(path) = dso else {
            let name = if frame.inlined { "[inlined]" } else { "[unknown]" };
            return Self { name: name.into(), category: by_address };
        };
        let is_region = path.starts_with('[');
        let file = if is_region {
            path
        } else {
            path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
        };
        if is_jit_file(file) {
            return Self { name: "[jit]".into(), category: Category::Jit };
        }
        // With `-F +dsoff`, perf names the copy that it made.
        if file.starts_with("perf-vdso") {
            return Self { name: "[vdso]".into(), category: Category::User };
        }
        let category = match file {
            _ if file.starts_with("[JIT") || file.starts_with("[anon:dalvik-jit") => Category::Jit,
            _ if USER_REGIONS.iter().any(|region| file.starts_with(region)) => Category::User,
            // The name decides first, because some versions of perf print addresses as offsets.
            _ if is_kernel_file(file) || (is_region && !file.contains([' ', ':'])) => {
                Category::Kernel
            }
            _ => by_address,
        };
        let name = without_controls(if full_paths { path } else { file });
        // The viewer finds no library in a name that holds `)`.
        let name = match name.contains(['(', ')']) {
            true => name.replace('(', "[").replace(')', "]").into(),
            false => name,
        };
        Self { name, category }
    }
}

/// Whether `file` is a runtime's `perf-PID.map`, or a `jitted-PID-N.so` of `perf inject -j`.
fn is_jit_file(file: &str) -> bool {
    let numbers = |start, end| file.strip_prefix(start)?.strip_suffix(end);
    numbers("perf-", ".map").or(numbers("jitted-", ".so")).is_some_and(|numbers: &str| {
        !numbers.is_empty() && numbers.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    })
}

fn is_kernel_file(file: &str) -> bool {
    let starts = ["vmlinux.", "bpf_prog_", "bpf_trampoline_", "bpf_dispatcher_"];
    let ends = [".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"];
    let is_version = |rest: &str| {
        rest.is_empty() || rest.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
    };
    file.strip_prefix("vmlinux").is_some_and(is_version)
        || starts.iter().any(|start| file.starts_with(start))
        || ends.iter().any(|end| file.ends_with(end))
}
