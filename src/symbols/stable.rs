//! The part of a name that stays the same from one build or run to the next.

use super::redact::file_name;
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
    let name = without_hashes(without_symbol_version(name));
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

/// `memcpy@@GLIBC_2.14` is `memcpy`, but `memcpy@plt` is another function.
fn without_symbol_version(name: &str) -> &str {
    let is_version = |version: &str| {
        version.trim_start_matches('@').starts_with(|c: char| c.is_ascii_uppercase())
    };
    name.split_once('@')
        .filter(|(_, version)| is_version(version) && !version.contains(' '))
        .map_or(name, |(name, _)| name)
}

/// Removes Rust's `::h0123456789abcdef` and `std[e28293b1aa0f68bd]`, and Java's `/0x00007fcbb0000c28`.
fn without_hashes(name: &str) -> String {
    const MARKS: [(&str, usize, &str); 6] = [
        ("::h", 16, ""),
        ("17h", 16, ""),
        ("[", 12, "]"),
        ("/0x", 8, ""),
        (".0x", 8, ""),
        ("+0x", 16, ""),
    ];
    let (mut stable, mut rest) = (String::with_capacity(name.len()), name);
    while let Some(next) = rest.chars().next() {
        let after_hash = MARKS.iter().find_map(|(start, least_digits, end)| {
            let digits = rest.strip_prefix(start)?;
            let after = digits.trim_start_matches(|c: char| matches!(c, '0'..='9' | 'a'..='f'));
            after.strip_prefix(end).filter(|_| digits.len() - after.len() >= *least_digits)
        });
        stable.extend(after_hash.is_none().then_some(next));
        rest = after_hash.unwrap_or(&rest[next.len_utf8()..]);
    }
    stable
}

/// A library's file name without versions and hashes: `libc-2.31.so` and `libc.so.6` are `libc.so`.
pub fn stable_library(library: &str) -> String {
    if library.starts_with('[') {
        return library.into();
    }
    let name = file_name(library).trim_end_matches(" [deleted]");
    let (stem, extension) = name
        .split_once(".so")
        .filter(|(_, rest)| rest.is_empty() || rest.starts_with('.'))
        .map_or((name, ""), |(stem, _)| (stem, ".so"));
    let is_version = |word: &str| {
        word.trim_start_matches('v').bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    let is_hash = |word: &str| {
        word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'.')
    };
    let mut words = stem.split('-');
    // `python3.11` has a version, and `libssl3` is a name.
    let first = words.next().unwrap_or_default();
    let bare = first.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let first = if first[bare.len()..].contains('.') && !bare.is_empty() { bare } else { first };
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
            ("cc1", "cc1"),
            ("[kernel.kallsyms]", "[kernel.kallsyms]"),
        ] {
            assert_eq!(stable_library(name), stable);
        }
    }
}
