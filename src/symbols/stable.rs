//! The part of a name that stays the same from one build or run to the next.

use super::dso::{DsoKind, file_name, module_name};
use super::signature::Signature;

/// What compilers append to a copy or a piece of a function, each with an optional number.
const CLONE_SUFFIXES: [&str; 10] = [
    "llvm",
    "isra",
    "constprop",
    "part",
    "cold",
    "lto_priv",
    "localalias",
    "__uniq",
    "specialized",
    "clone",
];

/// A function's stable name, and the number that tells it from others with that name: the place of
/// a script function, or the number of a Java lambda.
pub fn stable_function(name: &str) -> (String, Option<u64>) {
    let name = without_clone_suffixes(name);
    if name.ends_with(')')
        && let Some((stable, position)) = without_place(name)
    {
        return (stable, position);
    }
    let name = without_hashes(without_symbol_version(without_local_number(name)));
    let Some((class, rest)) = name.split_once("$$Lambda") else { return (name, None) };
    // `$$Lambda$2/1804094807.apply` in Java 8. Later ones have an address, which is gone by now.
    let (serial, method) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit() && !"$/".contains(c)).unwrap_or(rest.len()),
    );
    let number = serial.strip_prefix('$').and_then(|serial| serial.split('/').next()?.parse().ok());
    (format!("{class}$$Lambda{method}"), number)
}

/// `fib (/releases/7/a.js:3:12)` is `fib (a.js)`. Folders change with each deployment.
fn without_place(name: &str) -> Option<(String, Option<u64>)> {
    let signature = Signature::of(name);
    let (mut file, mut numbers) = (signature.place()?, Vec::new());
    while let Some((rest, number)) =
        file.rsplit_once(':').and_then(|(rest, last)| Some((rest, last.parse::<u32>().ok()?)))
    {
        numbers.push(u64::from(number));
        file = rest;
    }
    let position = numbers.into_iter().rev().take(2).reduce(|line, column| line << 32 | column);
    // Many packages have an `index.js` or an `__init__.py`, so those keep their folder.
    let is_common = ["index.", "__init__."].iter().any(|start| file_name(file).starts_with(start));
    let start = file.rmatch_indices('/').nth(is_common.into()).map_or(0, |(at, _)| at + 1);
    Some((format!("{} ({})", signature.path, &file[start..]), position))
}

/// `f.isra.0`, `f() [clone .cold]` and `f() (.llvm.123)` are `f` and `f()`.
fn without_clone_suffixes(name: &str) -> &str {
    let starts_suffix = |&at: &usize| {
        let word = name[at + 1..].split(['.', ']', ')']).next().unwrap_or_default();
        let is_tail = |part: &str| {
            part.bytes().all(|byte| byte.is_ascii_hexdigit()) || CLONE_SUFFIXES.contains(&part)
        };
        let mut parts = name[at..].split(['.', ' ', '[', ']', '(', ')']);
        // Go's `big.part` and Java's `Object.clone` are names of their own.
        let is_sure = word == "cold"
            || name[at + 1 + word.len()..].starts_with(['.', ']'])
            || word == "localalias";
        at > 0 && CLONE_SUFFIXES.contains(&word) && is_sure && parts.all(is_tail)
    };
    match name.match_indices('.').map(|(at, _)| at).find(starts_suffix) {
        Some(at) => name[..at].trim_end_matches(" [clone ").trim_end_matches(" ("),
        None => name,
    }
}

/// `f.123` is `f`, a local function that the compiler has numbered. Go's `a.f.func1.2` is a name.
fn without_local_number(name: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    name.split_once('.').filter(|(_, number)| is_number(number)).map_or(name, |(name, _)| name)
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

/// Removes Rust's `::h0123456789abcdef` and `std[e28293b1aa0f68bd]`, Java's `/0x00007fcbb0000c28`
/// and the numbers of its generated classes, and the tag of a BPF program.
fn without_hashes(name: &str) -> String {
    // What stands before the digits, their least number, what follows them, and what replaces it all.
    const MARKS: [(&str, usize, &str, &str); 12] = [
        ("::h", 16, "", ""),
        ("17h", 16, "", ""),
        ("[", 12, "]", ""),
        ("/0x", 8, "", ""),
        (".0x", 8, "", ""),
        ("+0x", 16, "", ""),
        ("$Proxy", 1, ".", "$Proxy."),
        ("jdk.proxy", 1, ".", "jdk.proxy."),
        ("MethodAccessor", 1, ".", "MethodAccessor."),
        ("ConstructorAccessor", 1, ".", "ConstructorAccessor."),
        ("CGLIB$$", 1, ".", "CGLIB."),
        ("bpf_prog_", 16, "_", "bpf_prog_"),
    ];
    let (mut stable, mut rest) = (String::with_capacity(name.len()), name);
    while let Some(next) = rest.chars().next() {
        let after_hash = MARKS.iter().find_map(|(start, least_digits, end, replacement)| {
            let digits = rest.strip_prefix(start)?;
            let after = digits.trim_start_matches(|c: char| matches!(c, '0'..='9' | 'a'..='f'));
            let is_long = digits.len() - after.len() >= *least_digits;
            after.strip_prefix(end).filter(|_| is_long).map(|after| (*replacement, after))
        });
        let (kept, after) = after_hash.unwrap_or(rest.split_at(next.len_utf8()));
        stable += kept;
        rest = after;
    }
    stable
}

/// A library's file name without versions and hashes: `libc-2.31.so` and `libc.so.6` are `libc.so`.
pub fn stable_library(library: &str) -> String {
    if library.starts_with('[') {
        return without_hashes(library);
    }
    let name = file_name(library).trim_end_matches(" [deleted]");
    // perf names the kernel's parts after their files where it has found those.
    match DsoKind::of(name) {
        DsoKind::Kernel => return "[kernel.kallsyms]".into(),
        DsoKind::KernelModule => return module_name(name),
        DsoKind::Bpf => return without_hashes(name),
        _ => {}
    }
    let (stem, extension) = name
        .split_once(".so")
        .filter(|(_, rest)| rest.is_empty() || rest.starts_with('.'))
        .map_or((name, ""), |(stem, _)| (stem, ".so"));
    // `1.2.3`, `v2`, `r0`, `rc1`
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
    // `python3.11` has a version, and `libssl3` is a name. Java unpacks a library under its name and
    // a long random number.
    let first = words.next().unwrap_or_default();
    let bare = first.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let digits = &first[bare.len()..];
    let first =
        if (digits.contains('.') || digits.len() >= 10) && !bare.is_empty() { bare } else { first };
    let kept: Vec<_> = [first]
        .into_iter()
        .chain(words.filter(|word| !is_version(word) && !is_hash(word)))
        .collect();
    kept.join("-") + extension
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_build_or_a_run_adds_to_a_function_is_removed() {
        for (name, stable, position) in [
            ("parse.isra.0", "parse", None),
            ("parse.constprop.0.isra.3", "parse", None),
            ("parse.cold", "parse", None),
            ("a::b.llvm.8F3A90", "a::b", None),
            ("f(int) [clone .part.0] [clone .cold]", "f(int)", None),
            ("f(int) (.llvm.123)", "f(int)", None),
            ("app::run::h0123456789abcdef", "app::run", None),
            ("std[e28293b1aa0f68bd]::rt::start", "std::rt::start", None),
            ("memcpy@@GLIBC_2.14", "memcpy", None),
            ("Main$$Lambda$2/0x00007fcbb0000c28.apply(int)", "Main$$Lambda.apply(int)", Some(2)),
            ("Main$$Lambda/0x00007fcbb0000c28.run()", "Main$$Lambda.run()", None),
            ("Main$$Lambda$7/1804094807.run()", "Main$$Lambda.run()", Some(7)),
            ("step.123", "step", None),
            ("jdk.proxy2.$Proxy12.find(int)", "jdk.proxy.$Proxy.find(int)", None),
            ("a.GeneratedMethodAccessor15.invoke()", "a.GeneratedMethodAccessor.invoke()", None),
            (
                "Shop$$EnhancerBySpringCGLIB$$9f3c01ab.buy()",
                "Shop$$EnhancerBySpringCGLIB.buy()",
                None,
            ),
            ("bpf_prog_6deef7357e7b4530_ingress", "bpf_prog_ingress", None),
            ("fib (/app/7/a.js:3:12)", "fib (a.js)", Some(3 << 32 | 12)),
            ("get (/lib/http/index.js:3)", "get (http/index.js)", Some(3)),
        ] {
            assert_eq!(stable_function(name), (stable.into(), position), "{name}");
        }
        for name in
            ["memcpy@plt", "java.lang.Object.clone()", "mime.part", "main.run.func1.2", "a::hash"]
        {
            assert_eq!(stable_function(name).0, name);
        }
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
            ("[kernel.kallsyms]", "[kernel.kallsyms]"),
        ] {
            assert_eq!(stable_library(name), stable);
        }
    }
}
