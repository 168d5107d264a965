//! Recognises each language's standard library by the names of its functions and source files.
//!
//! The library that a frame is in does not always tell: C++ templates, Rust's and Go's standard
//! libraries and a static libc are all compiled into the user's program.

use super::category::Category;
use super::runtime::ScriptFunction;
use super::signature::{Signature, without_compiler_suffix};

/// Whether the demangled `name` of a native function is one of C, C++, Rust or Go itself.
pub fn is_standard_function(name: &str) -> bool {
    let path = Signature::of(name).path;
    // A stub in the procedure linkage table only jumps into a shared library.
    name.ends_with("@plt") || is_c_or_cpp(path) || is_rust(path) || is_go(path)
}

/// How the names in the runtimes of C and C++ start. Not every name that starts with `__` is
/// theirs: Cython and gfortran give such names to the user's functions.
#[rustfmt::skip]
const C_AND_CPP_PREFIXES: &[&str] = &[
    "std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "__gxx_", "__gthread_", "_Unwind_", "__libc_",
    "__GI_", "__pthread_", "pthread_", "__lll_", "__futex_", "__mem", "__str", "__printf",
    "__vfprintf", "__ieee754_", "_IO_", "_dl_", "_int_malloc", "_int_free", "_int_realloc", "_mm_",
    "_mm256_", "_mm512_",
];

/// The functions of libc that a static program most often has samples in.
#[rustfmt::skip]
const C_FUNCTIONS: &[&str] = &[
    "_start", "_init", "start_thread", "clone", "clone3", "__clone", "__clone3", "malloc", "calloc",
    "realloc", "free", "cfree", "malloc_consolidate", "memcpy", "memmove", "memset", "memcmp",
    "memchr", "strlen", "strcmp",
];

fn is_c_or_cpp(path: &str) -> bool {
    C_AND_CPP_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || C_FUNCTIONS.contains(&path)
        || path.starts_with("operator new")
        || path.starts_with("operator delete")
}

/// The modules of Rust's `core` and `alloc`. The crate's name alone is not enough, because a C++
/// program may well have a namespace `core`.
#[rustfmt::skip]
const RUST_MODULES: &[&str] = &[
    "alloc", "any", "array", "ascii", "bool", "borrow", "boxed", "cell", "char", "clone", "cmp",
    "collections", "convert", "core_arch", "default", "error", "f32", "f64", "ffi", "fmt", "future",
    "hash", "hint", "intrinsics", "iter", "mem", "net", "num", "ops", "option", "panic",
    "panicking", "pin", "ptr", "raw_vec", "rc", "result", "slice", "str", "string", "sync", "task",
    "time", "tuple", "ub_checks", "unicode", "vec",
];

fn is_rust(path: &str) -> bool {
    let Some(implementation) = path.strip_prefix('<') else { return is_standard_rust_path(path) };
    // In `<Type as Trait>::f`, the user wrote `f` if either of the two is the user's. A type
    // without a path, such as `&T` or `[u8]`, is nobody's.
    let is_standard = |text: &str| {
        let text = text.trim_start_matches(['&', '*', '[', '(']);
        let text = ["mut ", "const ", "dyn "].iter().fold(text, |t, w| t.trim_start_matches(w));
        let head = text.split(['<', '>', ' ']).next().unwrap_or(text);
        !head.contains("::") || is_standard_rust_path(head)
    };
    is_standard(implementation) && trait_of(implementation).is_none_or(is_standard)
}

/// What follows the outermost ` as ` in `Type as Trait>::f`.
fn trait_of(implementation: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, character) in implementation.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if implementation[..at].ends_with('-') => {}
            '>' if depth == 0 => break,
            '>' => depth -= 1,
            ' ' if depth == 0 && implementation[at..].starts_with(" as ") => {
                return Some(&implementation[at + " as ".len()..]);
            }
            _ => {}
        }
    }
    None
}

fn is_standard_rust_path(path: &str) -> bool {
    let mut parts = path.split("::");
    match (parts.next(), parts.next()) {
        // `hashbrown` is the code behind `std::collections::HashMap`.
        (Some("std" | "hashbrown" | "compiler_builtins" | "__rustc"), Some(_)) => true,
        (Some("core" | "alloc"), Some(module)) => RUST_MODULES.contains(&module),
        _ => path.starts_with("__rust_") || path.starts_with("__rdl_"),
    }
}

/// The first parts of the import paths in Go's standard library.
#[rustfmt::skip]
const GO_PACKAGES: &[&str] = &[
    "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database",
    "encoding", "errors", "fmt", "hash", "html", "image", "index", "internal", "io", "iter", "log",
    "maps", "math", "mime", "net", "os", "path", "reflect", "regexp", "runtime", "slices", "sort",
    "strconv", "strings", "sync", "syscall", "text", "time", "unicode", "unique", "vendor",
];

/// The routines that Go's runtime has in assembly, without a package.
#[rustfmt::skip]
const GO_ROUTINES: &[&str] = &[
    "aeshashbody", "cmpbody", "countbody", "gcWriteBarrier", "gogo", "indexbody", "indexbytebody",
    "memeqbody",
];

fn is_go(path: &str) -> bool {
    let Some((package, _)) = path.split_once('.') else {
        return GO_ROUTINES.contains(&path);
    };
    let root = package.split('/').next().unwrap_or(package);
    GO_PACKAGES.contains(&root) && without_compiler_suffix(path) != package
}

/// Whether a source file came with the compiler or the system's packages.
pub fn is_toolchain_source(path: &str) -> bool {
    const STARTS: [&str; 3] = ["/usr/include/", "/rustc/", "/rust/deps/"];
    const PARTS: [&str; 5] =
        ["/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/include/", "/rustlib/src/"];
    if !path.contains('/') {
        return is_toolchain_header(path);
    }
    STARTS.iter().any(|start| path.starts_with(start))
        || PARTS.iter().any(|part| path.contains(part))
}

/// `-F +srcline` prints no folders, and some inlined functions without their `std::`. So the
/// headers are known by name too, as far as no project is likely to have one of the same name.
fn is_toolchain_header(name: &str) -> bool {
    #[rustfmt::skip]
    const HEADERS: &[&str] = &[
        "alloc_traits.h", "atomic_base.h", "basic_string.h", "basic_string.tcc", "char_traits.h",
        "functional_hash.h", "hashtable_policy.h", "invoke.h", "new_allocator.h",
        "predefined_ops.h", "ranges_algo.h", "ranges_algobase.h", "shared_ptr_base.h",
        "std_function.h", "std_mutex.h", "std_thread.h", "stdio2.h", "string_fortified.h",
        "unique_ptr.h", "vector.tcc",
    ];
    name.starts_with("stl_") && name.ends_with(".h")
        || name.ends_with("intrin.h")
        || HEADERS.contains(&name)
}

/// Whether a JavaScript, Python or Java function came with its runtime.
pub fn is_standard_script(function: &ScriptFunction, category: Category) -> bool {
    let file = function.file.as_deref().unwrap_or_default();
    match category {
        Category::JavaScript => {
            ["node:", "internal/", "self-hosted"].iter().any(|start| file.starts_with(start))
        }
        Category::Python => {
            let is_installed = file.contains("/lib/python3") || file.contains("/lib64/python3");
            let is_package = file.contains("/site-packages/") || file.contains("/dist-packages/");
            file.starts_with("<frozen ") || (is_installed && !is_package)
        }
        _ => {
            let packages = ["java.", "javax.", "jdk.", "sun.", "com.sun.", "kotlin.", "scala."];
            packages.iter().any(|package| function.name.starts_with(package))
        }
    }
}
