//! From a dso as perf prints it to a library's name and category.

use std::borrow::Cow;

use super::category::Category;
use super::safe_name::without_controls;
use crate::record::Frame;
use crate::text::lossy;

/// How the names of a process's own memory regions start. Other names in brackets are the kernel
/// or its modules.
const USER_REGIONS: [&str; 8] =
    ["[vdso", "[vvar", "[vsyscall", "[stack", "[heap", "[anon", "[uprobes", "[sigpage"];

/// What the kernel appends to the path of a file that was removed while it was mapped.
const DELETED: &str = " (deleted)";

pub struct Library<'a> {
    pub name: Cow<'a, str>,
    pub category: Category,
    /// Whether Android's runtime keeps Java code in it.
    pub has_android_java: bool,
}

impl<'a> Library<'a> {
    pub fn of(dso: Option<&'a str>, frame: &Frame<'_>, full_paths: bool) -> Self {
        let by_address =
            if is_kernel_address(frame.address) { Category::Kernel } else { Category::User };
        let named =
            |name: &'a str, category| Self { name: name.into(), category, has_android_java: false };
        let Some(dso) = dso else {
            return named(if frame.inlined { "[inlined]" } else { "[unknown]" }, by_address);
        };
        let (path, deleted) = dso.strip_suffix(DELETED).map_or((dso, ""), |path| (path, DELETED));
        let is_region = path.starts_with('[');
        let file = if is_region {
            path
        } else {
            path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
        };
        if is_jit_file(file) {
            return named("[jit]", Category::Jit);
        }
        // With `-F +dsoff`, perf names the copy that it made.
        if file.starts_with("perf-vdso") {
            return named("[vdso]", Category::User);
        }
        let category = match file {
            _ if is_android_jit_cache(file) => Category::Jit,
            _ if USER_REGIONS.iter().any(|region| file.starts_with(region)) => Category::User,
            // The name decides first, because some versions of perf print addresses as offsets.
            _ if is_kernel_file(file) || (is_region && !file.contains([' ', ':'])) => {
                Category::Kernel
            }
            _ => by_address,
        };
        let name = without_controls(if full_paths { path } else { file });
        // The viewer finds no library in a name that holds `)`.
        let name = match name.contains(['(', ')']) || !deleted.is_empty() {
            true => [&name, deleted].concat().replace('(', "[").replace(')', "]").into(),
            false => name,
        };
        let has_android_java = is_android_jit_cache(file) || is_android_java_file(file);
        Self { name, category, has_android_java }
    }
}

/// Whether `address` is in the upper half of a 64-bit address space.
pub fn is_kernel_address(address: u64) -> bool {
    address >> 63 == 1
}

pub fn is_kernel_code(frame: Frame<'_>) -> bool {
    let dso = frame.dso.map(lossy);
    Library::of(dso.as_deref(), &frame, false).category == Category::Kernel
}

fn is_android_jit_cache(file: &str) -> bool {
    let starts = ["[JIT", "[anon:dalvik-jit", "dalvik-jit", "memfd:jit-cache", "memfd:jit-zygote"];
    starts.iter().any(|start| file.starts_with(start))
}

/// DEX code, in a file of its own, in an archive or in memory, and what was compiled from it.
fn is_android_java_file(file: &str) -> bool {
    let ends = [".dex", ".vdex", ".odex", ".oat", ".jar", ".apk"];
    ends.iter().any(|end| file.ends_with(end)) || file.starts_with("[anon:dalvik-")
}

/// Whether `file` is a runtime's `perf-PID.map`, or a `jitted-PID-N.so` of `perf inject -j`.
fn is_jit_file(file: &str) -> bool {
    let numbers = |start, end| file.strip_prefix(start)?.strip_suffix(end);
    numbers("perf-", ".map").or(numbers("jitted-", ".so")).is_some_and(|numbers: &str| {
        !numbers.is_empty() && numbers.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    })
}

pub(super) fn is_kernel_file(file: &str) -> bool {
    let starts = ["vmlinux.", "bpf_prog_", "bpf_trampoline_", "bpf_dispatcher_"];
    let ends = [".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"];
    let is_version = |rest: &str| {
        rest.is_empty() || rest.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
    };
    file.strip_prefix("vmlinux").is_some_and(is_version)
        || starts.iter().any(|start| file.starts_with(start))
        || ends.iter().any(|end| file.ends_with(end))
}
