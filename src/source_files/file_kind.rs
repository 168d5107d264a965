//! Tells source files from other files by their names.

use std::ffi::OsStr;
use std::path::Path;

/// The endings of the languages whose files can appear in debug information or in a perf map.
/// Shell scripts and formats for data, such as `.json` and `.yml`, are left out on purpose.
const SOURCE_ENDINGS: &str = "\
    c h cc cp cpp cxx c++ hh hpp hxx h++ tcc tpp ipp inl inc ixx cppm cu cuh m mm s asm y l \
    rs go zig d nim swift odin v cr adb ads pas pp f for f77 f90 f95 f03 f08 hs ml mli \
    java kt kts scala groovy clj cljc cs fs vb dart jl erl ex exs lisp scm rkt \
    js mjs cjs jsx ts mts cts tsx vue svelte py pyx pxd pxi rb php lua pl pm r";

/// Whether `path` names a source file. Hidden files, such as `.secrets.py`, never count.
pub fn is_source(path: &Path) -> bool {
    if path.file_name().is_none_or(is_hidden) {
        return false;
    }
    match path.extension() {
        Some(ending) => SOURCE_ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)),
        // The headers of the C++ standard library, such as `vector`, have no ending.
        None => path.to_string_lossy().contains("/include/c++/"),
    }
}

/// Whether the name of a file or folder starts with a dot.
pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
