//! The names that glibc has for its functions inside itself.
//!
//! With glibc's debug information, perf prints `__GI___libc_malloc (inlined)` for `malloc`: the
//! name differs from that of the symbol, so perf takes the function for an inlined one, and prints
//! no library.

use super::dso::library_stem;

/// The functions of libm, of which the inner names are variants: `__exp1`, `__sin_fma`.
const MATHS: &[&str] = &[
    "acos", "asin", "atan", "cbrt", "cos", "cosh", "erf", "exp", "expm", "fmod", "hypot", "ieee",
    "log", "pow", "sin", "sincos", "sinh", "sqrt", "tan", "tanh",
];

/// The stem of the library of a function that perf printed without one, if its name is glibc's.
pub fn glibc_library(function: &str) -> Option<&'static str> {
    let is_c = function.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // Cython and gfortran give such names to the user's functions.
    let is_users = function.starts_with("__pyx") || function.contains("_MOD_");
    if !(function.starts_with("__") || function.starts_with("_IO_")) || !is_c || is_users {
        return None;
    }
    let word = without_prefixes(function).split(|c: char| !c.is_alphabetic()).next()?;
    let is_maths = MATHS.iter().any(|name| matches!(word.strip_prefix(name), Some("" | "f" | "l")));
    Some(if is_maths { "libm" } else { "libc" })
}

/// The name by which a program calls a function of glibc: `malloc` for `__GI___libc_malloc`, and
/// `memmove` for `__memmove_avx_unaligned`. `files` are the frame's library and source file.
pub(super) fn public_name<'a>(function: &'a str, files: &[&str]) -> Option<&'a str> {
    let is_glibc = function.starts_with("__GI_")
        || function.starts_with("__libc_")
        || files.iter().any(|file| matches!(library_stem(file), "libc" | "libm" | "libpthread"));
    if !is_glibc || !function.starts_with('_') {
        return None;
    }
    // glibc has a copy of some functions for each kind of CPU, and for 64-bit offsets and times.
    let name = without_prefixes(function);
    let cpus = ["_avx", "_evex", "_sse", "_ssse", "_fma", "_sve", "_generic"];
    let end = cpus.iter().filter_map(|cpu| name.find(cpu)).min().unwrap_or(name.len());
    Some(name[..end].trim_end_matches("64"))
}

fn without_prefixes(function: &str) -> &str {
    ["GI_", "libc_", "IO_", "new_"].iter().fold(function, |name, prefix| {
        let name = name.trim_start_matches('_');
        name.strip_prefix(prefix).unwrap_or(name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_names_give_the_library_and_the_public_name() {
        for (name, library, public) in [
            ("__GI___libc_malloc", "libc", "malloc"),
            ("__GI_sched_yield", "libc", "sched_yield"),
            ("___pthread_cond_timedwait64", "libc", "pthread_cond_timedwait"),
            ("__new_sem_post", "libc", "sem_post"),
            ("__GI__IO_fwrite", "libc", "fwrite"),
            ("__memmove_avx512_unaligned_erms", "libc", "memmove"),
            ("__sin_fma", "libm", "sin"),
            ("__GI___expf", "libm", "expf"),
        ] {
            assert_eq!(glibc_library(name), Some(library), "{name}");
            assert_eq!(public_name(name, &["libc.so.6"]), Some(public));
        }
        for name in ["take_gil", "__insertion_sort<int*>", "__pyx_f_4fast_sum", "__mesh_MOD_step"] {
            assert_eq!(glibc_library(name), None, "{name}");
        }
        assert_eq!(public_name("__schedule", &["[kernel.kallsyms]"]), None);
    }
}
