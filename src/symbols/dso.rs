//! Tells what kind of thing a dso is. "dso" is perf's word for whatever holds a frame's code: a
//! program, a library, a part of the kernel, or memory that belongs to no file.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DsoKind {
    /// A program or a shared library.
    File,
    /// `[kernel.kallsyms]`, or a `vmlinux` file.
    Kernel,
    /// `[ext4]`, or `ext4.ko.xz`.
    KernelModule,
    /// A BPF program or trampoline, which runs in the kernel.
    Bpf,
    /// Code that the kernel maps into every process, such as `[vdso]`.
    Vdso,
    /// `/tmp/perf-PID.map`, in which a runtime lists the code that it has compiled.
    PerfMap,
    /// `jitted-PID-N.so`, one compiled function that `perf inject -j` wrote to a file.
    Jitted,
    /// The memory into which Android's runtime compiles.
    AndroidJitCache,
    /// Other memory that has no file on disk. Code in it was generated at run time.
    Anonymous,
    /// Memory that holds no code, such as `[stack]`, or `[unknown]` for an address in no mapping.
    /// A frame in it is most likely a mistake of the unwinder.
    NoCode,
}

/// What the kernel appends to the path of a file that was removed while it was mapped.
pub(super) const DELETED: &str = " (deleted)";

const MODULE_EXTENSIONS: [&str; 5] = [".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"];

impl DsoKind {
    /// `dso` is the path that perf printed, or the name of a library as it is shown.
    pub fn of(dso: &str) -> Self {
        let path = dso.strip_suffix(DELETED).or(dso.strip_suffix(" [deleted]")).unwrap_or(dso);
        let name = dso_name(path);
        let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let is_numbered = |start, end| {
            let numbers = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
            numbers.is_some_and(|numbers: &str| {
                !numbers.is_empty() && numbers.chars().all(|c| c.is_ascii_digit() || c == '-')
            })
        };

        if name == "[jit]" || is_numbered("perf-", ".map") {
            Self::PerfMap
        } else if is_numbered("jitted-", ".so") {
            Self::Jitted
        } else if starts_with(&["[JIT", "[anon:dalvik-jit", "dalvik-jit"])
            || starts_with(&["memfd:jit-cache", "memfd:jit-zygote"])
        {
            Self::AndroidJitCache
        // `perf-vdso.so-XXXXXX` is perf's copy of the vDSO, which it names under `-F +dsoff`.
        } else if starts_with(&["[vdso", "perf-vdso", "[vsyscall", "[sigpage", "[vectors"])
            || starts_with(&["[uprobes"])
        {
            Self::Vdso
        } else if starts_with(&["[stack", "[heap", "[vvar", "[unknown]"]) {
            Self::NoCode
        } else if starts_with(&["[anon", "anon_hugepage", "memfd:", "SYSV"])
            || matches!(path, "//anon" | "anon" | "/dev/zero")
        {
            Self::Anonymous
        } else if starts_with(&["[kernel.", "[kernel]", "vmlinux."]) || is_vmlinux(name) {
            Self::Kernel
        } else if starts_with(&["bpf_prog_", "bpf_trampoline_", "bpf_dispatcher_"]) {
            Self::Bpf
        } else if MODULE_EXTENSIONS.iter().any(|extension| name.ends_with(extension)) {
            Self::KernelModule
        } else if !name.starts_with('[') {
            Self::File
        } else if name.contains([' ', ':']) {
            // A module's name has neither of these, but a name that a program gave its memory can.
            Self::Anonymous
        } else {
            Self::KernelModule
        }
    }

    #[cfg(feature = "cli")]
    pub fn is_in_kernel(self) -> bool {
        matches!(self, Self::Kernel | Self::KernelModule | Self::Bpf)
    }

    /// Whether its symbols and debug information can be in an ELF file.
    #[cfg(feature = "cli")]
    pub fn has_elf_file(self) -> bool {
        matches!(self, Self::File | Self::Kernel | Self::KernelModule | Self::Jitted)
    }

    /// Whether a runtime is known to have compiled the code in it.
    pub fn is_jit(self) -> bool {
        matches!(self, Self::PerfMap | Self::Jitted | Self::AndroidJitCache)
    }
}

/// Whether `name` is `vmlinux`, with or without a version: `vmlinux-6.1.0`.
fn is_vmlinux(name: &str) -> bool {
    name.strip_prefix("vmlinux").is_some_and(|rest| {
        rest.is_empty() || rest.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
    })
}

/// The name that the kernel has for a module: `[nf_nat]` for `/lib/modules/…/nf-nat.ko.xz`.
/// perf prints either, depending on whether it found the file.
#[cfg(feature = "cli")]
pub fn module_name(dso: &str) -> String {
    let name = file_name(dso);
    let stem = name.split_once(".ko").map_or(name.trim_matches(['[', ']']), |(stem, _)| stem);
    format!("[{}]", stem.replace('-', "_"))
}

/// What follows the last slash of a path.
pub fn file_name(path: &str) -> &str {
    memchr::memrchr(b'/', path.as_bytes()).map_or(path, |slash| &path[slash + 1..])
}

/// `path` without its first folders, from its file's name alone to the whole: `c`, `b/c`, `a/b/c`.
pub fn path_ends(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]).chain([path])
}

/// The shortest end of `path` that none of the `others` has.
pub fn unique_end<'a>(path: &'a str, others: impl Iterator<Item = &'a str> + Clone) -> &'a str {
    let is_unique = |end: &&str| others.clone().all(|other| path_ends(other).all(|it| it != *end));
    path_ends(path).find(is_unique).unwrap_or(path)
}

/// A dso without its folders. A name in brackets, such as `[anon:/x/y]`, is no path and stays whole.
pub fn dso_name(dso: &str) -> &str {
    if dso.starts_with('[') || dso.ends_with('/') { dso } else { file_name(dso) }
}

/// A file's name without folders, versions or extensions: `libpython3.11.so.1.0` is `libpython`, and
/// `libc-2.31.so` is `libc`.
pub fn library_stem(dso: &str) -> &str {
    let file = file_name(dso);
    let name = file.split(['.', ' ']).next().unwrap_or(file);
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
}

#[cfg(test)]
mod tests {
    use super::DsoKind::*;
    use super::*;

    #[test]
    fn each_kind_is_known_by_all_its_spellings() {
        for (kind, dsos) in [
            (File, &["/opt/app", "app [deleted]", "/bin/vmlinux-tool", "/dev/shm/a.so"][..]),
            (Kernel, &["[kernel.kallsyms]", "[kernel.kallsyms]_text", "/boot/vmlinux-6.1"]),
            (KernelModule, &["[ext4]", "/lib/modules/6.1/nf-nat.ko.xz"]),
            (Bpf, &["bpf_prog_6deef7357e7b4530_sd_fw_egress"]),
            (Vdso, &["[vdso]", "[vsyscall]", "[sigpage]", "/tmp/perf-vdso.so-aDtVX6"]),
            (PerfMap, &["/tmp/perf-12.map", "[jit]"]),
            (Jitted, &["/a/jitted-12-3.so", "/a/jitted-12-3.so (deleted)"]),
            (AndroidJitCache, &["[JIT app cache]", "/memfd:jit-cache (deleted)"]),
            (Anonymous, &["//anon", "[anon:/x/y]", "/memfd:x (deleted)", "/dev/zero (deleted)"]),
            (NoCode, &["[stack]", "[heap]", "[vvar]", "[unknown]"]),
        ] {
            for dso in dsos {
                assert_eq!(DsoKind::of(dso), kind, "{dso}");
            }
        }
    }

    #[test]
    #[cfg(feature = "cli")]
    fn a_module_has_one_name() {
        assert_eq!(module_name("/lib/modules/6.1/nf-nat.ko.xz"), "[nf_nat]");
        assert_eq!(module_name("[nf_nat]"), "[nf_nat]");
    }
}
