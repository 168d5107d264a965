//! The parts of names that are new each time a program runs.
//!
//! A runtime makes up names for the code that it generates, from addresses and counters. Without
//! those parts, the same code has the same name in two recordings.

use std::borrow::Cow;

/// A run of hexadecimal digits in a name, and what stands around it.
pub(super) struct Hash {
    pub before: &'static str,
    pub least_digits: usize,
    pub after: &'static str,
    /// What takes the place of all three.
    pub replacement: &'static str,
}

impl Hash {
    pub const fn new(
        before: &'static str,
        least_digits: usize,
        after: &'static str,
        replacement: &'static str,
    ) -> Self {
        Self { before, least_digits, after, replacement }
    }
}

/// The addresses of the JVM's hidden classes, and the numbers of its generated ones.
const OF_THE_JVM: [Hash; 7] = [
    Hash::new("/0x", 8, "", ""),
    Hash::new(".0x", 8, "", ""),
    Hash::new("$Proxy", 1, ".", "$Proxy."),
    Hash::new("jdk.proxy", 1, ".", "jdk.proxy."),
    Hash::new("MethodAccessor", 1, ".", "MethodAccessor."),
    Hash::new("ConstructorAccessor", 1, ".", "ConstructorAccessor."),
    Hash::new("CGLIB$$", 1, ".", "CGLIB."),
];

pub(super) fn without_hashes<'a>(name: &'a str, hashes: &[Hash]) -> Cow<'a, str> {
    let mut name = Cow::from(name);
    for Hash { before, least_digits, after, replacement } in hashes {
        let mut from = 0;
        while let Some(start) = name[from..].find(before).map(|at| from + at) {
            from = start + before.len();
            let digits = name[from..].bytes().take_while(|byte| is_lower_hex(*byte)).count();
            if digits >= *least_digits && name[from + digits..].starts_with(after) {
                name.to_mut().replace_range(start..from + digits + after.len(), replacement);
                from = start + replacement.len();
            }
        }
    }
    name
}

fn is_lower_hex(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'f')
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

/// `Cart$$Lambda$7/0x00007f1c44000a08.run` is `Cart$$Lambda$7.run`. Java 8 to 11 have a decimal
/// number in the place of the address, also in `LambdaForm$MH/1804094807.invoke`.
fn without_addresses(name: &str) -> Cow<'_, str> {
    let name = without_hashes(name, &OF_THE_JVM);
    let Some(class) = name.find("$$Lambda").or(name.find("LambdaForm$")) else { return name };
    let Some(end) = name[class..].find(['/', '.']).map(|at| class + at) else { return name };
    match leading_digits(&name[end + 1..]).len() {
        0 => name,
        digits => [&name[..end], &name[end + 1 + digits..]].concat().into(),
    }
}

/// `name` with neither addresses, nor the number by which a runtime counts the functions that it
/// compiles: `Cart$$Lambda$7.run`, Julia's `julia_relax_1184` and LuaJIT's `TRACE_12::a.lua:3`.
pub fn without_run_numbers(name: &str) -> Cow<'_, str> {
    const JULIA: [&str; 5] = ["julia_", "japi1_", "japi3_", "jfptr_", "jlcapi_"];
    if JULIA.iter().any(|start| name.starts_with(start)) {
        return without_last_number(name).into();
    }
    let name = without_addresses(name);
    let is_trace = name.starts_with("TRACE_") && name.contains("::");
    let counter = if is_trace {
        Hash::new("TRACE_", 1, "", "TRACE")
    } else {
        Hash::new("$$Lambda$", 1, "", "$$Lambda")
    };
    if let Cow::Owned(shorter) = without_hashes(&name, &[counter]) { shorter.into() } else { name }
}

/// `relax_1184` is `relax`.
pub(super) fn without_last_number(name: &str) -> &str {
    let numbered = name.rsplit_once('_').filter(|(_, last)| last.parse::<u64>().is_ok());
    numbered.map_or(name, |(start, _)| start)
}

/// Java unpacks a native library from its jar under a name with a long random number or a UUID:
/// `librocksdbjni8172635445362718.so` is `librocksdbjni.so`.
pub fn without_random_part(library: &str) -> Cow<'_, str> {
    const UUID: &[u8] = b"-00000000-0000-0000-0000-000000000000";
    let is_uuid = |text: &[u8]| {
        text.iter()
            .zip(UUID)
            .all(|(&byte, &form)| byte == form || (form == b'0' && is_lower_hex(byte)))
    };
    if let Some(at) = library.as_bytes().windows(UUID.len()).position(is_uuid) {
        return [&library[..at], &library[at + UUID.len()..]].concat().into();
    }
    let Some(end) = [".so", ".tmp"].iter().find_map(|extension| library.rfind(extension)) else {
        return library.into();
    };
    let stem = library[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    // The hash in cargo's `libwork-fedcba9876543210.so` can happen to end in many digits.
    let is_hash = stem
        .rsplit_once('-')
        .is_some_and(|(_, last)| !last.is_empty() && last.bytes().all(is_lower_hex));
    if end - stem.len() >= 10 && !stem.is_empty() && !is_hash {
        [stem.trim_end_matches('-'), &library[end..]].concat().into()
    } else {
        library.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_and_counters_are_removed() {
        for (name, expected) in [
            ("Main$$Lambda$2/0x00007fcbb0000c28.apply(int)", "Main$$Lambda.apply(int)"),
            ("Main$$Lambda/0x00007fcbb0000c28.run()", "Main$$Lambda.run()"),
            ("Main$$Lambda$7/1804094807.run()", "Main$$Lambda.run()"),
            ("shop.Cart$$Lambda$73.101464973.apply", "shop.Cart$$Lambda.apply"),
            ("a.LambdaForm$MH/1804094807.invoke", "a.LambdaForm$MH.invoke"),
            ("jdk.proxy2.$Proxy12.find(int)", "jdk.proxy.$Proxy.find(int)"),
            ("a.GeneratedMethodAccessor15.invoke()", "a.GeneratedMethodAccessor.invoke()"),
            ("A$$EnhancerBySpringCGLIB$$9f3c01ab.f()", "A$$EnhancerBySpringCGLIB.f()"),
            ("julia_relax_1184", "julia_relax"),
            ("TRACE_12::a.lua:3", "TRACE::a.lua:3"),
            ("julia_init", "julia_init"),
            ("sha_256", "sha_256"),
        ] {
            assert_eq!(without_run_numbers(name), expected);
        }
    }

    #[test]
    fn only_random_parts_of_libraries_are_removed() {
        for (library, expected) in [
            ("librocksdbjni8172635445362718.so", "librocksdbjni.so"),
            ("jna4627381920384756123.tmp [deleted]", "jna.tmp [deleted]"),
            ("sqlite-3.4-0f8fad5b-d9cb-469f-a165-70867728950e-libjdbc.so", "sqlite-3.4-libjdbc.so"),
            ("libwork-fedcba9876543210.so", "libwork-fedcba9876543210.so"),
            ("libssl3.so", "libssl3.so"),
            ("libc-2.31.so", "libc-2.31.so"),
        ] {
            assert_eq!(without_random_part(library), expected);
        }
    }
}
