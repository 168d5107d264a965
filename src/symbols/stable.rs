//! The part of a name that stays the same from one build to the next, by which `diff` matches
//! functions and libraries. `run_names` removes what changes even from one run to the next.

use super::dso::{DsoKind, file_name, module_name};
use super::run_names::{
    Hash, without_hashes, without_last_number, without_random_part, without_run_numbers,
};
use super::signature::{Signature, without_compiler_suffix};

/// Rust's `::h0123456789abcdef` and `std[e28293b1aa0f68bd]`, the address of a frame without a
/// symbol, and the tag of a BPF program.
const OF_A_BUILD: [Hash; 5] = [
    Hash::new("::h", 16, "", ""),
    Hash::new("17h", 16, "", ""),
    Hash::new("[", 12, "]", ""),
    Hash::new("+0x", 16, "", ""),
    Hash::new("bpf_prog_", 16, "_", "bpf_prog_"),
];

/// A function's name, split into what stays and the details that may change. The details matter
/// only where they tell two functions with the same base apart.
#[derive(Debug, Default, PartialEq)]
pub struct StableName {
    /// `Cart::add`, or `fib (a.js)` for a script's function.
    pub base: String,
    /// `(int) const`
    pub parameters: Option<String>,
    /// The whole path of a script.
    pub path: Option<String>,
    /// The place in the script.
    pub position: Option<LineAndColumn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineAndColumn {
    pub line: u32,
    pub column: Option<u32>,
}

impl StableName {
    /// A name that has no details.
    pub fn plain(base: String) -> Self {
        Self { base, ..Self::default() }
    }

    pub fn of(name: &str) -> Self {
        // A parallel region of OpenMP is worth a row of its own.
        let name = if name.contains("._omp_fn") { name } else { without_compiler_suffix(name) };
        let signature = Signature::of(name);
        if let Some(place) = signature.place() {
            let (path, position) = split_position(place);
            let base = format!("{} ({})", signature.path, file_name(path));
            return Self { path: Some(path.into()), position, ..Self::plain(base) };
        }

        let name = without_run_numbers(without_symbol_version(name));
        let name = without_hashes(&name, &OF_A_BUILD);
        let signature = Signature::of(without_ocaml_stamp(&name));
        let parameters = match signature.parameters {
            "" => None,
            parameters => Some([parameters, signature.qualifiers].concat()),
        };
        Self { parameters, ..Self::plain(signature.without_parameters()) }
    }
}

/// OCaml's compiler numbers all names of a module, so an edit renumbers those after it:
/// `Stdlib.List.map_233`, which is `camlStdlib__List__map_233` before it is demangled.
fn without_ocaml_stamp(name: &str) -> &str {
    let module = name.strip_prefix("caml").or(name.split_once('.').map(|(module, _)| module));
    let is_ocaml = module.is_some_and(|module| module.starts_with(char::is_uppercase));
    if is_ocaml { without_last_number(name) } else { name }
}

/// Splits `/app/a.js:3:12` into the path and the position. Python has no position.
fn split_position(place: &str) -> (&str, Option<LineAndColumn>) {
    fn split_number(text: &str) -> Option<(&str, u32)> {
        let (rest, last) = text.rsplit_once(':')?;
        Some((rest, last.parse().ok()?))
    }
    let Some((rest, last)) = split_number(place) else { return (place, None) };
    match split_number(rest) {
        Some((path, line)) => (path, Some(LineAndColumn { line, column: Some(last) })),
        None => (rest, Some(LineAndColumn { line: last, column: None })),
    }
}

/// `memcpy@@GLIBC_2.14` is `memcpy`, but `memcpy@plt` is another function.
fn without_symbol_version(name: &str) -> &str {
    let is_version = |version: &str| {
        version.trim_start_matches('@').starts_with(|c: char| c.is_ascii_uppercase())
    };
    name.split_once('@')
        .filter(|(_, version)| is_version(version) && !version.contains(' '))
        .map_or(name, |(name, _)| name)
}

/// A library's file name without versions and hashes: `libc-2.31.so` and `libc.so.6` are `libc.so`.
pub fn stable_library(library: &str) -> String {
    if library.starts_with('[') {
        return without_hashes(library, &OF_A_BUILD).into();
    }
    let library = without_random_part(library);
    let name = file_name(&library).trim_end_matches(" [deleted]");
    // perf names the kernel's parts after their files where it has found those.
    match DsoKind::of(name) {
        DsoKind::Kernel => return "[kernel.kallsyms]".into(),
        DsoKind::KernelModule => return module_name(name),
        DsoKind::Bpf => return without_hashes(name, &OF_A_BUILD).into(),
        _ => {}
    }
    // Neither `v1.solver` nor `libfoo.sound` ends in `.so`.
    let is_extension = |&at: &usize| matches!(name.as_bytes().get(at + 3), None | Some(b'.'));
    let (stem, extension) = match name.match_indices(".so").map(|(at, _)| at).find(is_extension) {
        Some(at) => (&name[..at], ".so"),
        None => (name, ""),
    };
    without_versions(stem) + extension
}

/// Removes the words that are versions or hashes: `libfoo-1.2.3-rc1` is `libfoo`.
fn without_versions(stem: &str) -> String {
    // Such as `1.2.3`, `v2`, `r0` and `rc1`.
    let is_version = |word: &str| {
        let digits =
            ["v", "rc", "r"].iter().find_map(|start| word.strip_prefix(start)).unwrap_or(word);
        digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    let is_hash = |word: &str| {
        let digits = word.split('.').next().unwrap_or(word);
        digits.len() >= 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let mut words = stem.split('-');
    // The first word can end in a version too, as `python3.11` does, or in a time stamp. A short
    // number without a dot belongs to the name, as in `libssl3`.
    let first = words.next().unwrap_or_default();
    let bare = first.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let digits = &first[bare.len()..];
    let first =
        if (digits.contains('.') || digits.len() >= 10) && !bare.is_empty() { bare } else { first };
    let kept: Vec<_> = [first]
        .into_iter()
        .chain(words.filter(|word| !is_version(word) && !is_hash(word)))
        .collect();
    kept.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_build_adds_to_a_function_is_removed() {
        for (name, base) in [
            ("parse.isra.0", "parse"),
            ("parse.constprop.0.isra.3", "parse"),
            ("parse.cold", "parse"),
            ("a::b.llvm.8F3A90", "a::b"),
            ("f(int) [clone .part.0] [clone .cold]", "f"),
            ("f(int) (.llvm.123)", "f"),
            ("app::run::h0123456789abcdef", "app::run"),
            ("std[e28293b1aa0f68bd]::rt::start", "std::rt::start"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("step.123", "step"),
            ("camlStdlib__List.map_233", "camlStdlib__List.map"),
            ("Shop.total_275", "Shop.total"),
            ("main.step_2", "main.step_2"),
            ("caml_apply_2", "caml_apply_2"),
            ("bpf_prog_6deef7357e7b4530_ingress", "bpf_prog_ingress"),
            ("fib (/app/7/a.js:3:12)", "fib (a.js)"),
        ] {
            assert_eq!(StableName::of(name).base, base, "{name}");
        }
        for name in
            ["memcpy@plt", "java.lang.Object.clone", "mime.part", "main.f.func1.2", "a::hash"]
        {
            assert_eq!(StableName::of(name), StableName::plain(name.into()));
        }
    }

    #[test]
    fn the_details_are_kept_beside_the_base() {
        let method = StableName::of("A::f(int) const [clone .isra.0]");
        assert_eq!(method.parameters.as_deref(), Some("(int) const"));
        let script = StableName::of("fib (file:///app/a.js:3:12)");
        assert_eq!(script.path.as_deref(), Some("file:///app/a.js"));
        assert_eq!(script.position, Some(LineAndColumn { line: 3, column: Some(12) }));
    }

    #[test]
    fn versions_and_hashes_of_libraries_are_removed() {
        for (name, stable) in [
            ("libc-2.31.so", "libc.so"),
            ("/usr/lib/libstdc++.so.6.0.30", "libstdc++.so"),
            ("libstd-0123456789abcdef.so", "libstd.so"),
            ("my_bench-0123456789abcdef", "my_bench"),
            ("libpython3.11.so.1.0", "libpython.so"),
            ("libgtk-x11-2.0.so.0 [deleted]", "libgtk-x11.so"),
            ("libfoo-1.2.3-rc1.so", "libfoo.so"),
            ("libopenblas64_p-r0-0cf96a72.3.23.dev.so", "libopenblas64_p.so"),
            ("librocksdbjni8172635445362718.so", "librocksdbjni.so"),
            ("vmlinux-6.1.0-9-amd64", "[kernel.kallsyms]"),
            ("nf-nat.ko.xz", "[nf_nat]"),
            ("cc1", "cc1"),
            ("v1.solver", "v1.solver"),
            ("libmy.sound.so.2", "libmy.sound.so"),
            ("[kernel.kallsyms]", "[kernel.kallsyms]"),
        ] {
            assert_eq!(stable_library(name), stable);
        }
    }
}
