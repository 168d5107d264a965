//! Makes the names of Rust, C++ and OCaml functions readable. Depending on its version and on how
//! it was built, perf prints them mangled, demangled, or with the work half done.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions};

/// The readable form of `symbol`, without Rust's hashes. Any other name is returned as it is.
pub fn tidy(symbol: &str) -> Cow<'_, str> {
    let symbol = without_cfi_hash(symbol);
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return ocaml(symbol).map_or_else(|| finish_rust(symbol), Cow::Owned);
    }
    // `@plt` and `@@GLIBC_2.17` are no part of the mangling.
    let (mangled, version) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    match rust(mangled).or_else(|| cpp(mangled)) {
        Some(name) => (name + version).into(),
        None => symbol.into(),
    }
}

/// Cuts the `$` and 32 hex digits that clang's control-flow integrity adds to a local function,
/// as in Android's libraries and kernels.
fn without_cfi_hash(symbol: &str) -> &str {
    let Some((name, suffix)) = symbol.rsplit_once('$') else { return symbol };
    let hash = suffix.split_once(".cfi").map_or(suffix, |(hash, _)| hash);
    if hash.len() == 32 && is_hex(hash) && !name.is_empty() { name } else { symbol }
}

/// A string that refuses to grow past a limit. Back-references let a short mangled name stand for
/// gigabytes. Nested containers of the STL reach 55 times their mangled length.
struct Bounded {
    text: String,
    limit: usize,
}

impl Bounded {
    fn for_name(mangled: &str) -> Self {
        Self { text: String::new(), limit: (mangled.len() * 64).clamp(512, 32 << 10) }
    }
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if self.text.len() > self.limit { Err(fmt::Error) } else { Ok(()) }
    }
}

fn rust(mangled: &str) -> Option<String> {
    let mut name = Bounded::for_name(mangled);
    write!(name, "{:#}", rustc_demangle::try_demangle(mangled).ok()?).ok()?;
    Some(name.text)
}

/// A member of a class or namespace whose signature is too long, or cannot be read, gets its name
/// alone. perf's own demangler never prints more than that.
fn cpp(mangled: &str) -> Option<String> {
    // The crate's default is too low for the STL's nested templates.
    const DEEPEST: u32 = 256;
    let parsing = ParseOptions::default().recursion_limit(DEEPEST);
    let (symbol, unread) =
        cpp_demangle::Symbol::with_tail_and_options(mangled.as_bytes(), &parsing).ok()?;
    let print = |options: DemangleOptions| {
        let mut name = Bounded::for_name(mangled);
        symbol.structured_demangle(&mut name, &options.recursion_limit(DEEPEST)).ok()?;
        Some(name.text)
    };
    if unread.is_empty()
        && let Some(whole) = print(DemangleOptions::new())
    {
        return Some(whole);
    }
    let is_member = mangled.starts_with("_ZN") || mangled.starts_with("_ZSt");
    if is_member { print(DemangleOptions::new().no_params().no_return_type()) } else { None }
}

/// `camlStdlib__List__map_123` is `Stdlib.List.map_123`, and `$2b` in it is `+`.
fn ocaml(symbol: &str) -> Option<String> {
    let path = symbol.strip_prefix("caml").filter(|path| path.starts_with(char::is_uppercase))?;
    let path = path.replace("__", ".");
    let mut parts = path.split('$');
    let mut name = String::from(parts.next()?);
    for part in parts {
        let code = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        match code.filter(u8::is_ascii_punctuation) {
            Some(code) => _ = write!(name, "{}{}", char::from(code), &part[2..]),
            None => name.extend(["$", part]),
        }
    }
    Some(name)
}

/// Completes what perf's own Rust demanglers leave undone.
fn finish_rust(symbol: &str) -> Cow<'_, str> {
    let path = without_hash(symbol);
    let is_escaped = path.contains('$') && (path.len() < symbol.len() || path.contains("$LT$"));
    if is_escaped && let Some(name) = rust(&mangled_again(path)) {
        return name.replace(".>", "->").into();
    }
    let name = without_crate_hashes(path);
    // The legacy mangling spells `-` as `.`.
    if name.contains(" .> ") { name.replace(" .> ", " -> ").into() } else { name }
}

/// Cuts `::h0123456789abcdef`, and the `.llvm.123` that may follow it.
fn without_hash(symbol: &str) -> &str {
    let numbered = symbol.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix(".llvm.");
    let name = numbered.filter(|name| name.contains("::")).unwrap_or(symbol);
    match name.split_at_checked(name.len().saturating_sub(16)) {
        Some((front, hash)) if is_hex(hash) => front.strip_suffix("::h").unwrap_or(name),
        _ => name,
    }
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Restores the legacy mangling of a half-demangled path, so that the demangler decodes its escapes.
fn mangled_again(path: &str) -> String {
    let parts = path.split("::").map(|part| format!("{}{part}", part.len()));
    format!("_ZN{}E", parts.collect::<String>())
}

/// Cuts the hash from `core[a1b2c3d4e5f60718]::fmt`, which is how binutils prints v0 names.
fn without_crate_hashes(name: &str) -> Cow<'_, str> {
    let Some((first, rest)) = name.split_once('[') else { return name.into() };
    let mut kept = String::from(first);
    for part in rest.split('[') {
        match part.split_once("]::") {
            Some((hash, _)) if hash.len() >= 12 && is_hex(hash) => kept += &part[hash.len() + 1..],
            _ => kept.extend(["[", part]),
        }
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_out_clean() {
        for (symbol, expected) in [
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.3035", "core::fmt::write"),
            ("_RNvCsbAMGNdGAV0r_5words4main", "words::main"),
            (
                "_$LT$u8$u20$as$u20$core..clone..Clone$GT$::clone::h7bfab8630dda96cf",
                "<u8 as core::clone::Clone>::clone",
            ),
            ("words::main::h7bfab8630dda96cf", "words::main"),
            ("words[a1b2c3d4e5f60718]::f::<[u8; 3]>", "words::f::<[u8; 3]>"),
            ("<fn(u32) .> u32 as words::Score>::score", "<fn(u32) -> u32 as words::Score>::score"),
            ("_ZN3geo4areaERKNS_3VecEi", "geo::area(geo::Vec const&, int)"),
            ("_Znwm@plt", "operator new(unsigned long)@plt"),
            ("_ZN1a1fEv$0f1e2d3c4b5a69788796a5b4c3d2e1f0", "a::f()"),
            ("pipe_read$0f1e2d3c4b5a69788796a5b4c3d2e1f0.cfi_jt", "pipe_read"),
            ("_Z1fi.isra.0.cold", "f(int) [clone .isra.0] [clone .cold]"),
            ("_ZN1a1fEi.constprop.0.cold.1", "a::f(int) [clone .constprop.0] [clone .cold.1]"),
            ("camlStdlib__List__map_123", "Stdlib.List.map_123"),
            ("camlOps__$2b$2b_7", "Ops.++_7"),
            ("caml_alloc", "caml_alloc"),
            ("_Zebra", "_Zebra"),
            ("Outer$Inner.run", "Outer$Inner.run"),
        ] {
            assert_eq!(tidy(symbol), expected);
        }
    }

    #[test]
    fn the_longest_names_of_the_stl_are_demangled() {
        let name = tidy(
            "_ZN9__gnu_cxx17__normal_iteratorIPSt4pairINSt7__cxx1112basic_stringIcSt11char_traitsIc\
             ESaIcEEESt3mapIS7_St3setIS7_St4lessIS7_ESaIS7_EESB_SaIS1_IKS7_SD_EEEESt6vectorISI_SaIS\
             I_EEEC1ERKSJ_",
        );
        assert!(name.starts_with("__gnu_cxx::__normal_iterator<std::pair<"), "{name}");
        assert!(name.len() > 3000 && name.ends_with("const&)"), "{name}");
    }

    #[test]
    fn a_member_with_an_unreadable_signature_keeps_its_name() {
        assert_eq!(tidy("_ZN3geo4areaIiEEDQ?"), "geo::area<int>");
        assert_eq!(tidy("_ZSt4swapIiEDQ?"), "std::swap<int>");
    }

    #[test]
    fn a_name_that_blows_up_stays_mangled() {
        let doublings = (0..30).map(|level| {
            let previous = char::from_digit(level, 36).unwrap().to_ascii_uppercase();
            format!("S_IS{previous}_S{previous}_E")
        });
        let symbol = format!("_Z1f1AIiiE{}", doublings.collect::<String>());
        assert_eq!(tidy(&symbol), symbol);
        assert!(tidy(&symbol[..40]).starts_with("f(A<int, int>, A<A<int, int>"));
    }
}
