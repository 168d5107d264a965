//! Tells the user's code from the system's. This is the rule behind `--hide-system`.
//!
//! The system is the kernel, the distribution's shared libraries, and each language's standard
//! library and runtime. Everything else is the user's, including a server that was installed from a
//! package and the packages that a program depends on. Hiding the user's code by mistake is worse
//! than showing too much, so a frame is the user's unless its library, name or file says otherwise.

use super::category::Category;
use super::dso::{DsoKind, file_name, library_stem};
use super::runtime::ScriptFunction;
use super::standard_library::{is_standard_function, is_standard_script, is_toolchain_source};

/// Whose code a frame runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    User,
    System,
    /// The native code of Python or Node. On a stack with script frames it is the system's. On a
    /// stack without any, it is all that there is to see of the program.
    Interpreter,
    /// An address in no mapping, or a label such as `[blocked]`.
    Unknown,
}

/// What is known of a frame, before `--redact` removes the folders.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    /// The demangled name, if perf found a symbol.
    pub name: Option<&'a str>,
    pub category: Category,
    /// What [`Owner::of_dso`] says, if perf printed a dso.
    pub dso_owner: Option<Owner>,
    pub source_file: Option<&'a str>,
    pub is_inlined: bool,
}

impl Owner {
    pub(super) fn of(frame: Evidence<'_>) -> Self {
        let system_if = |is_system| if is_system { Self::System } else { Self::User };
        if frame.category.is_kernel() {
            return Self::System;
        }
        if let Some(name) = frame.name
            && frame.category.is_script()
        {
            let script = ScriptFunction::of_tidy_name(name, frame.category);
            return system_if(is_standard_script(&script, frame.category));
        }
        if frame.category == Category::Jit {
            return system_if(frame.name.is_some_and(is_runtime_stub));
        }
        match frame.dso_owner {
            // V8 is to Node what the JVM is to Java. Its own threads collect garbage and compile,
            // and never have a script frame.
            Some(Self::Interpreter) if frame.name.is_some_and(|it| it.starts_with("v8::")) => {
                return Self::System;
            }
            None | Some(Self::User) => {}
            Some(owner) => return owner,
        }
        match (frame.name, frame.dso_owner) {
            (None, None) => Self::Unknown,
            (None, Some(_)) => Self::User,
            (Some(name), _) if is_standard_function(name) => Self::System,
            // The file of a plain function that is not inlined proves nothing: under `--no-inline`,
            // perf gives `main` the line of whichever header was inlined into it.
            (Some(name), _) => {
                let may_be_from_header = frame.is_inlined || name.contains('<');
                system_if(may_be_from_header && frame.source_file.is_some_and(is_toolchain_source))
            }
        }
    }

    /// Whose the code in a dso is, unless a function's own name says more.
    pub(super) fn of_dso(path: &str, kind: DsoKind) -> Self {
        match kind {
            DsoKind::Vdso => Self::System,
            DsoKind::NoCode => Self::Unknown,
            DsoKind::File => Self::of_file(path),
            _ => Self::User,
        }
    }

    /// Whose the program or library at `path` is, as far as its path tells.
    pub fn of_file(path: &str) -> Self {
        if is_interpreter(file_name(path)) {
            Self::Interpreter
        } else if is_system_library(path) {
            Self::System
        } else {
            Self::User
        }
    }

    /// Whether `--hide-system` hides such a frame, at least on a stack with script frames.
    pub fn is_system(self) -> bool {
        matches!(self, Self::System | Self::Interpreter)
    }
}

fn is_interpreter(file: &str) -> bool {
    matches!(library_stem(file), "python" | "libpython" | "node" | "nodejs" | "libnode")
}

/// The runtimes of C, C++, Java and .NET. Containers, conda and Nix have copies in other folders.
#[rustfmt::skip]
const RUNTIME_LIBRARIES: &[&str] = &[
    "ld", "libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libc++",
    "libc++abi", "libunwind", "libgomp", "libgfortran", "java", "libjvm", "libjli", "libjava",
    "libjimage", "libnio", "dotnet", "libcoreclr", "libclrjit", "libhostfxr", "libhostpolicy",
];

/// Folders in which every shared library is the system's, however deep it lies.
const SYSTEM_FOLDERS: [&str; 8] = [
    // Debian's `/usr/lib/x86_64-linux-gnu`, and the same for other architectures.
    "-linux-gnu/",
    "-linux-gnueabihf/",
    "/usr/lib/jvm/",
    // The modules of Python's standard library that are written in C.
    "/lib-dynload/",
    "/glibc-hwcaps/",
    // Android
    "/system/lib/",
    "/system/lib64/",
    "/apex/com.android.",
];

/// Only shared libraries count, so `/usr/lib/postgresql/15/bin/postgres` is the user's. So are the
/// plug-ins that a package keeps in a folder of its own, such as `/usr/lib/postgresql/15/lib`.
fn is_system_library(path: &str) -> bool {
    let file = file_name(path);
    let stem = library_stem(file);
    let is_runtime = RUNTIME_LIBRARIES.contains(&stem)
        || ["ld-linux", "ld-musl", "libstd-"].iter().any(|start| file.starts_with(start));
    let is_shared = file.ends_with(".so") || file.contains(".so.");
    if is_runtime {
        // `ld` is also the linker, which is a program like any other.
        return is_shared || file != "ld";
    }
    if !is_shared {
        // .NET runs its own assemblies as they were compiled ahead of time. A program that is
        // published with its runtime has copies of them in its own folder.
        return file.ends_with(".dll") && is_dotnet_assembly(file);
    }
    let folder = path.strip_suffix(file).unwrap_or(path);
    // A container's files can have a prefix, as in `/proc/12/root/usr/lib/`.
    let is_library_folder = matches!(folder, "/lib/" | "/lib64/")
        || ["/usr/lib/", "/usr/lib32/", "/usr/lib64/"].iter().any(|end| folder.ends_with(end));
    // Cargo builds into `target/x86_64-unknown-linux-gnu/`.
    let is_below_system_folder =
        folder.contains("/lib") && SYSTEM_FOLDERS.iter().any(|part| folder.contains(part));
    is_library_folder || (is_below_system_folder && !folder.contains("/target/"))
}

fn is_dotnet_assembly(name: &str) -> bool {
    name.starts_with("System.") || name.starts_with("Microsoft.")
}

/// Whether a name from a perf map is the runtime's own code, and no function of the program.
fn is_runtime_stub(name: &str) -> bool {
    const V8: [&str; 6] =
        ["Builtin:", "BytecodeHandler:", "Handler:", "Stub:", "RegExp:", "RegExp."];
    const SPIDERMONKEY: [&str; 6] =
        ["BaselineIC", "BaselineInterpreter", "IonIC", "IC: ", "Trampoline: ", "VMWrapper: "];
    const JVM_STARTS: [&str; 3] = ["StubRoutines", "I2C/C2I", "MethodHandles"];
    const JVM_ENDS: [&str; 6] = [" stub", "_stub", " chunks", "Blob", "_blob", "_Java"];
    name == "Interpreter"
        || V8.iter().chain(&SPIDERMONKEY).chain(&JVM_STARTS).any(|start| name.starts_with(start))
        || JVM_ENDS.iter().any(|end| name.ends_with(end))
        // In `void [System.Linq] System.Linq.Enumerable::Sum()`, the assembly stands before the
        // method's name. The return type and the parameters can name other assemblies.
        || name.rsplit_once("] ").is_some_and(|(front, _)| {
            is_dotnet_assembly(front.rsplit('[').next().unwrap_or(front))
        })
        || name.starts_with("stub<")
}

#[cfg(test)]
mod tests {
    use super::Owner::*;
    use super::*;
    use crate::record::{Frame, SourceLine};
    use crate::symbols::{Namer, Naming};

    /// The owner of a printed frame. One with a `file` is inlined.
    fn owner(symbol: &str, dso: &str, file: Option<&str>) -> Owner {
        let bytes = |text: &'_ str| (!text.is_empty()).then(|| text.as_bytes().to_vec());
        let (symbol, dso) = (bytes(symbol), bytes(dso));
        let (symbol, dso) = (symbol.as_deref(), dso.as_deref());
        let frame = Frame { address: 1, symbol, dso, inlined: file.is_some(), ..Frame::default() };
        let source = file.map(|file| SourceLine { file: file.as_bytes(), line: Some(1) });
        let owner_under = |naming: Naming| {
            let mut owner = None;
            Namer::new(naming).describe(frame, source, |symbol| owner = Some(symbol.owner));
            owner.unwrap()
        };
        let owner = owner_under(Naming::default());
        let other_names = Naming { demangle: false, redact: true, ..Naming::default() };
        assert_eq!(owner_under(other_names), owner, "options changed the owner");
        owner
    }

    #[test]
    fn libraries_are_the_systems_and_programs_the_users() {
        for (dso, expected) in [
            ("[kernel.kallsyms]", System),
            ("[vdso]", System),
            ("/usr/lib/x86_64-linux-gnu/libssl.so.3", System),
            ("/usr/lib64/libz.so.1.2.11 (deleted)", System),
            ("/proc/12/root/usr/lib/libz.so.1", System),
            ("/opt/env/lib/libc-2.31.so", System),
            ("/lib/ld-musl-x86_64.so.1", System),
            ("/opt/jdk/lib/server/libjvm.so", System),
            ("/opt/env/lib/python3.13/lib-dynload/_json.cpython-313-x86_64-linux-gnu.so", System),
            ("/opt/env/bin/python3.13", Interpreter),
            ("/usr/lib64/libpython3.12.so.1.0", Interpreter),
            ("/usr/bin/node", Interpreter),
            ("/usr/bin/redis-server", User),
            ("/usr/bin/ld", User),
            ("/usr/share/dotnet/shared/Microsoft.NETCore.App/8.0.8/System.Linq.dll", System),
            ("/srv/shop/System.Private.CoreLib.dll", System),
            ("/srv/shop/Shop.dll", User),
            ("/usr/lib/postgresql/15/bin/postgres", User),
            ("/usr/lib/postgresql/15/lib/plpgsql.so", User),
            ("/usr/lib/gcc/x86_64-linux-gnu/12/cc1", User),
            ("/usr/local/lib/libmine.so", User),
            ("/src/libs/target/x86_64-unknown-linux-gnu/release/libmine.so", User),
            ("/opt/env/lib/python3.13/site-packages/a/_b.cpython-313-x86_64-linux-gnu.so", User),
            ("[stack]", Unknown),
        ] {
            assert_eq!(owner("f", dso, None), expected, "{dso}");
            assert_eq!(owner("", dso, None), expected, "{dso}");
        }
        assert_eq!(owner("", "", None), Unknown);
        assert_eq!(owner("v8::internal::Scavenger::Process", "/usr/bin/node", None), System);
    }

    #[test]
    fn standard_libraries_are_known_inside_a_program() {
        for name in [
            "std::vector<Order>::push_back",
            "void std::sort<Order*>(Order*, Order*)",
            "_ZNSt6vectorIiSaIiEE9push_backERKi",
            "__gnu_cxx::__ops::_Iter_less_iter::operator()<int*, int*>",
            "operator new",
            "memcpy@plt",
            "__memmove_avx_unaligned_erms",
            "_start",
            "core::ptr::drop_in_place<app::Order>",
            "<alloc::vec::Vec<app::Order> as core::ops::drop::Drop>::drop",
            "<&T as core::fmt::Display>::fmt",
            "<alloc::vec::Vec<u8>>::push",
            "<[u8]>::to_vec",
            "runtime.mallocgc",
            "net/http.(*conn).serve",
            "slices.Sort[go.shape.[]main.Order]",
        ] {
            assert_eq!(owner(name, "/opt/app", None), System, "{name}");
        }
        for name in [
            "main",
            "std::vector<int> sorted<int>(std::vector<int>)",
            "core::Engine::run",
            "<app::Order as core::fmt::Display>::fmt",
            "<alloc::vec::Vec<u8> as app::Encode>::encode",
            "__pyx_pf_4fast_sum",
            "sort.part.0",
            "hash.cold",
            "main.work",
            "shop/store.(*Cart).Add",
            "go.uber.org/zap.New",
        ] {
            assert_eq!(owner(name, "/opt/app", None), User, "{name}");
        }
    }

    #[test]
    fn an_inlined_function_is_known_by_its_file() {
        for (file, expected) in [
            ("/usr/include/c++/12/bits/stl_algo.h", System),
            ("/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/tuple", System),
            ("/usr/lib/llvm-14/lib/clang/14.0.6/include/emmintrin.h", System),
            ("/rustc/0123abcd/library/core/src/iter/range.rs", System),
            ("/src/shop/include/order.h", User),
            ("/src/library/core/src/order.rs", User),
        ] {
            assert_eq!(owner("next", "/opt/app", Some(file)), expected, "{file}");
        }
    }

    #[test]
    fn scripts_are_known_by_their_files_and_packages() {
        for (symbol, expected) in [
            ("JS:*fib /opt/app.js:1:2", User),
            ("JS:~load node:internal/modules/cjs/loader:1:2", System),
            ("Builtin:ArrayMap", System),
            ("Ion: layout (/srv/ui.js:4:16)", User),
            ("Ion: map (self-hosted:163:17)", System),
            ("BaselineIC: GetProp", System),
            ("py::Orders.add:/opt/shop.py", User),
            ("py::get:/usr/lib/python3/dist-packages/requests/api.py", User),
            ("py::get:/opt/env/lib/python3.13/site-packages/requests/api.py", User),
            ("py::loads:/opt/env/lib/python3.13/json/__init__.py", System),
            ("py::_find_and_load:<frozen importlib._bootstrap>", System),
            ("java.lang.String shop.Main.name(int)", User),
            ("int java.util.HashMap.hash(java.lang.Object)", System),
            ("Interpreter", System),
            ("StubRoutines (1)", System),
            ("int32 [System.Linq] System.Linq.Enumerable::Sum()[Optimized]", System),
            ("class [System.Runtime]System.Uri [App] App.Program::Home()[Optimized]", User),
            ("TRACE_1::/opt/a.lua:3", User),
            ("", User),
        ] {
            assert_eq!(owner(symbol, "/tmp/perf-1.map", None), expected, "{symbol}");
        }
    }
}
