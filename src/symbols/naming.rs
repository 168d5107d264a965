//! Turns a frame as perf prints it into the functions that are shown for it, and their library.

use std::borrow::Cow;

use super::category::{Category, Subcategory};
use super::dso::{DELETED, DsoKind, dso_name};
use super::kernel::KernelEntry;
use super::owner::{Evidence, Owner};
use super::pattern::Marks;
use super::runtime::ScriptFunction;
use super::symbol::Symbol;
use super::{demangle, redact, runtime};
use crate::intern::TextCache;
use crate::record::{Frame, SourceLine};
use crate::text::{lossy, without_controls};

/// How the symbol starts that stands in for a stripped function's. Its address follows.
const STAND_IN: &str = "+0x";

/// How names are shown.
#[derive(Clone, Copy, Debug)]
pub struct Naming {
    /// Whether to tidy mangled names and those of runtimes.
    pub demangle: bool,
    /// Whether a library is named by its path, rather than by its file's name.
    pub full_paths: bool,
    /// Whether to tell unknown symbols apart by address.
    pub addresses: bool,
    /// Whether frames keep their source file and line. Each line then makes a frame of its own.
    pub lines: bool,
    /// Whether to remove the folders of every path. This overrides `full_paths`.
    pub redact: bool,
}

impl Default for Naming {
    fn default() -> Self {
        Self { demangle: true, full_paths: false, addresses: false, lines: false, redact: false }
    }
}

/// Names frames as a [`Naming`] asks.
pub struct Namer {
    pub naming: Naming,
    libraries: ShownLibraries,
}

impl Default for Namer {
    fn default() -> Self {
        Self::new(Naming::default())
    }
}

impl Namer {
    pub fn new(naming: Naming) -> Self {
        Self { naming, libraries: ShownLibraries::new(naming) }
    }

    /// Calls `emit` for each function of `frame`, outermost first. Nearly every frame is one
    /// function. Only a Java agent prints several in one, as in `a.B.f->a.C.inlined`.
    pub fn describe(
        &mut self,
        frame: Frame<'_>,
        source: Option<SourceLine<'_>>,
        mut emit: impl FnMut(Symbol<'_>),
    ) {
        let (naming, library) = (self.naming, self.libraries.of(&frame));
        let library_category = library.category(frame.address);
        let path = source.map(|source| lossy(source.file));
        let line = if naming.lines { source.and_then(|source| source.line) } else { None };
        let start = frame.symbol.filter(|symbol| symbol.starts_with(STAND_IN.as_bytes()));
        let printed = frame.symbol.filter(|_| start.is_none()).map(lossy);
        let mut emit = |tidy_name: &str, category, subcategory| {
            let owner = Owner::of(Evidence {
                name: printed.as_ref().map(|_| tidy_name),
                category,
                dso_owner: library.owner,
                source_file: path.as_deref(),
                is_inlined: frame.inlined,
            });
            let name = match &printed {
                Some(printed) if !naming.demangle => printed,
                _ => tidy_name,
            };
            let name: Cow<'_, str> = match &printed {
                Some(printed) if naming.redact => naming.redacted(name, printed, category).into(),
                _ => name.into(),
            };
            let is_kernel = category == Category::Kernel;
            let script_path = match &path {
                // A script's file is a part of its function's name, from which `--redact` cuts the folders.
                None if naming.lines && naming.redact => {
                    ScriptFunction::of(tidy_name, category).and_then(|it| it.file)
                }
                _ => None,
            };
            let path = if naming.lines { path.as_deref().or(script_path.as_deref()) } else { None };
            let shown_path = if naming.redact { path.map(redact::path) } else { path };
            emit(Symbol {
                name: &safe_name(&name, &library.name),
                library: &library.name,
                category,
                subcategory: if frame.inlined { Subcategory::Inlined } else { subcategory },
                kernel_entry: if is_kernel { KernelEntry::of(&name) } else { KernelEntry::None },
                owner,
                marks: Marks::default(),
                is_unknown: printed.is_none(),
                file: shown_path.map(without_controls).as_deref(),
                unredacted_file: if naming.redact { path } else { None },
                line,
                declaration: None,
            });
        };

        let Some(printed) = &printed else {
            let name = match start {
                Some(start) => format!("{}{}", library.name, lossy(start)).into(),
                None => naming.unknown_name(&library.name, frame.address),
            };
            return emit(&name, library_category, Subcategory::Other);
        };
        let runtime_name = match library_category {
            _ if library.has_android_java => runtime::recognise_android(printed),
            Category::Jit => runtime::recognise(printed),
            _ if frame.dso.is_none() => runtime::recognise(printed),
            _ => None,
        };
        let Some(found) = runtime_name else {
            return emit(&demangle::tidy(printed), library_category, Subcategory::Other);
        };
        emit(&found.name, found.category, found.tier);
        // Under `--no-demangle`, the printed name holds the whole chain.
        if naming.demangle {
            for inlined in &found.inlined {
                emit(inlined, found.category, Subcategory::Inlined);
            }
        }
    }
}

impl Naming {
    /// The symbol for a function of which only the `start` is known. It still counts as unknown, but
    /// is shown as `git+0x286710`, apart from the other functions of its file.
    #[cfg(feature = "cli")]
    pub fn stand_in(start: u64) -> String {
        format!("{STAND_IN}{start:x}")
    }

    /// What `--redact` leaves of `name`, which was made from the `printed` symbol.
    fn redacted(self, name: &str, printed: &str, category: Category) -> String {
        if !matches!(category, Category::JavaScript | Category::Python) {
            return redact::function(name, category);
        }
        // Tidying can mistake a folder with a space for a part of the function's name, so the path
        // is cut first.
        let redacted = redact::script_function(printed);
        match runtime::recognise(&redacted) {
            Some(tidied) if self.demangle => tidied.name,
            _ => redacted,
        }
    }

    /// A frame without a symbol is named after its library.
    fn unknown_name(self, library: &str, address: u64) -> Cow<'_, str> {
        match library {
            _ if self.addresses => format!("{library}+{address:#x}").into(),
            _ if library.starts_with('[') => library.into(),
            _ => format!("[{library}]").into(),
        }
    }
}

/// All that a dso's path tells about the frames in it.
struct ShownLibrary {
    name: String,
    /// `None` if a frame's address has to decide between kernel and user code.
    category: Option<Category>,
    /// Whether Android's runtime keeps Java code in it.
    has_android_java: bool,
    /// `None` if perf printed no dso.
    owner: Option<Owner>,
}

/// Remembers the library of each dso. Thousands of functions share a few dozen of them.
struct ShownLibraries {
    naming: Naming,
    /// It has to be bounded, because `perf inject -j` writes a dso for each function.
    dsos: TextCache<ShownLibrary>,
    /// For the frames without a dso.
    unknown: ShownLibrary,
}

impl ShownLibraries {
    fn new(naming: Naming) -> Self {
        let unknown = ShownLibrary {
            name: "[unknown]".into(),
            category: None,
            has_android_java: false,
            owner: None,
        };
        Self { naming, dsos: TextCache::default(), unknown }
    }

    fn of(&mut self, frame: &Frame<'_>) -> &ShownLibrary {
        let Some(dso) = frame.dso else { return &self.unknown };
        self.dsos.get(dso, || ShownLibrary::new(&lossy(dso), self.naming))
    }
}

impl ShownLibrary {
    fn new(dso: &str, naming: Naming) -> Self {
        let (path, deleted) = dso.strip_suffix(DELETED).map_or((dso, ""), |path| (path, DELETED));
        let (kind, file) = (DsoKind::of(path), dso_name(path));
        let name = match kind {
            DsoKind::PerfMap | DsoKind::Jitted => "[jit]".into(),
            DsoKind::Vdso if !file.starts_with('[') => "[vdso]".into(),
            _ => {
                let name = if naming.full_paths && !naming.redact { path } else { file };
                // A Gecko profile writes `function (in library)`, and the viewer misreads that if
                // the library has a `)`. So parentheses become brackets.
                [&without_controls(name), deleted].concat().replace('(', "[").replace(')', "]")
            }
        };
        Self {
            name: if naming.redact { redact::library(&name).into() } else { name },
            category: category_of(kind),
            has_android_java: kind == DsoKind::AndroidJitCache || is_android_java_file(file),
            owner: Some(Owner::of_dso(path, kind)),
        }
    }

    /// The category of a frame in this library.
    fn category(&self, address: u64) -> Category {
        self.category.unwrap_or(category_by_address(address))
    }
}

/// The dso decides before the address, because some versions of perf print addresses as offsets.
fn category_of(kind: DsoKind) -> Option<Category> {
    match kind {
        DsoKind::PerfMap | DsoKind::Jitted | DsoKind::AndroidJitCache => Some(Category::Jit),
        DsoKind::Kernel | DsoKind::KernelModule | DsoKind::Bpf => Some(Category::Kernel),
        DsoKind::Vdso | DsoKind::Anonymous | DsoKind::NoCode => Some(Category::User),
        DsoKind::File => None,
    }
}

fn category_by_address(address: u64) -> Category {
    if is_kernel_address(address) { Category::Kernel } else { Category::User }
}

/// Whether `address` is in the upper half of a 64-bit address space.
pub fn is_kernel_address(address: u64) -> bool {
    address >> 63 == 1
}

pub fn is_kernel_code(frame: Frame<'_>) -> bool {
    let category = frame.dso.and_then(|dso| category_of(DsoKind::of(&lossy(dso))));
    category.unwrap_or(category_by_address(frame.address)) == Category::Kernel
}

/// DEX code, in a file of its own, in an archive or in memory, and what was compiled from it.
fn is_android_java_file(file: &str) -> bool {
    let ends = [".dex", ".vdex", ".odex", ".oat", ".jar", ".apk"];
    ends.iter().any(|end| file.ends_with(end)) || file.starts_with("[anon:dalvik-")
}

/// `name` in a form that the viewer reads as a function's name. The viewer finds no library after
/// a line break, and takes a leading `0x` for an address.
pub fn safe_name<'a>(name: &'a str, library: &str) -> Cow<'a, str> {
    let name = without_controls(name);
    if name.starts_with("0x") { format!("[{library}]+{name}").into() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(naming: Naming, address: u64, symbol: Option<&str>, dso: Option<&str>) -> String {
        let (symbol, dso) = (symbol.map(str::as_bytes), dso.map(str::as_bytes));
        let mut found = Vec::new();
        Namer::new(naming).describe(
            Frame { address, symbol, dso, ..Frame::default() },
            None,
            |symbol| {
                found.push(format!(
                    "{}|{}|{}",
                    symbol.name,
                    symbol.library,
                    symbol.category.name()
                ));
            },
        );
        found.join(" > ")
    }

    #[test]
    fn libraries_and_categories() {
        const HIGH: u64 = 0xffff_ffff_8100_0000;
        for (address, symbol, dso, expected) in [
            (1, Some("f"), Some("/opt/app (deleted)"), "f|app [deleted]|User"),
            (1, None, Some("/usr/lib/libc.so.6"), "[libc.so.6]|libc.so.6|User"),
            (1, None, Some("[vdso]"), "[vdso]|[vdso]|User"),
            (1, Some("f"), Some("/tmp/perf-vdso.so-aDtVX6"), "f|[vdso]|User"),
            (1, None, None, "[unknown]|[unknown]|User"),
            (HIGH, None, None, "[unknown]|[unknown]|Kernel"),
            (1, Some("f"), Some("/boot/vmlinux-6.1"), "f|vmlinux-6.1|Kernel"),
            (1, Some("f"), Some("/lib/modules/xfs.ko.zst"), "f|xfs.ko.zst|Kernel"),
            (1, Some("f"), Some("[ext4]"), "f|[ext4]|Kernel"),
            (1, Some("f"), Some("[anon:v8]"), "f|[anon:v8]|User"),
            (0xffff_ffff_ff60_0000, Some("f"), Some("[vsyscall]"), "f|[vsyscall]|User"),
            (1, Some("Interpreter"), Some("/tmp/perf-12.map"), "Interpreter|[jit]|JIT"),
            (1, Some("f"), Some("/a/jitted-12-3.so"), "f|[jit]|JIT"),
            (1, Some("f"), Some("/a/jitted-12-3.so (deleted)"), "f|[jit]|JIT"),
            (1, None, Some("/ (deleted)"), "[/ [deleted]]|/ [deleted]|User"),
            (1, Some("a.b.c"), Some("/a/base.odex"), "a.b.c|base.odex|Java"),
            (1, Some("void a.B.f(int)"), Some("/a/boot.oat"), "a.B.f(int)|boot.oat|Java"),
            (
                1,
                Some("art_jni_trampoline"),
                Some("/a/boot.oat"),
                "art_jni_trampoline|boot.oat|User",
            ),
            (1, Some("inflate.part.0"), Some("/a/base.apk"), "inflate.part.0|base.apk|User"),
            (1, Some("0x12"), Some("/a/b"), "[b]+0x12|b|User"),
            (1, Some("a\rb"), Some("//anon"), "a\u{fffd}b|anon|User"),
            (
                1,
                Some("La/B;::f->La/C;::g"),
                Some("/tmp/perf-1.map"),
                "a.B.f|[jit]|Java > a.C.g|[jit]|Java",
            ),
        ] {
            assert_eq!(describe(Naming::default(), address, symbol, dso), expected);
        }
    }

    #[test]
    fn options_change_the_names() {
        let naming =
            Naming { demangle: false, full_paths: true, addresses: true, ..Naming::default() };
        assert_eq!(describe(naming, 0x12, None, Some("/a/b")), "/a/b+0x12|/a/b|User");
        assert_eq!(describe(naming, 1, Some("_Z1fv"), Some("/a/b")), "_Z1fv|/a/b|User");
        let python = describe(naming, 1, Some("py::f:/a.py"), Some("/tmp/perf-1.map"));
        assert_eq!(python, "py::f:/a.py|[jit]|Python");
    }

    #[test]
    fn redaction_leaves_no_folder() {
        const MAP: &str = "/tmp/perf-1.map";
        for (demangle, symbol, dso, expected) in [
            (true, None, "/home/al/app", "[app]|app|User"),
            (true, None, "[anon:/home/al/x]", "[anon:x]|[anon:x]|User"),
            (true, Some("JS:*f /home/a l/a.js:1:2"), MAP, "f (a.js:1:2)|[jit]|JavaScript"),
            (true, Some("JS:*f file:///al/a.js:1:2"), MAP, "f (a.js:1:2)|[jit]|JavaScript"),
            (false, Some("JS:*f /home/al/a.js:1:2"), MAP, "JS:*f a.js:1:2|[jit]|JavaScript"),
            (true, Some("JS:*get x /al/a.js:1:2"), MAP, "get x (a.js:1:2)|[jit]|JavaScript"),
            (true, Some("JS:*get x a.js:1:2"), MAP, "get x (a.js:1:2)|[jit]|JavaScript"),
            (true, Some("JS:*f C:\\a l\\a.js:1:2"), MAP, "f (a.js:1:2)|[jit]|JavaScript"),
            (true, Some("JS:*f https://h/a.js?t=a/l:1:2"), MAP, "f (a.js:1:2)|[jit]|JavaScript"),
            (true, Some("JS:*f node:fs:1:2"), MAP, "f (node:fs:1:2)|[jit]|JavaScript"),
            (true, Some("$lists:map/2"), MAP, "$lists:map/2|[jit]|JIT"),
            (true, Some("memcpy@GLIBC_2.2.5"), "/a/C#/b", "memcpy@GLIBC_2.2.5|b|User"),
            (true, Some("py::f:my dir/a.py"), MAP, "f (a.py)|[jit]|Python"),
            (false, Some("py::f:/home/al/a.py"), MAP, "py::f:a.py|[jit]|Python"),
            (true, Some("TRACE_1::/home/al/a.lua:3"), MAP, "TRACE_1::a.lua:3|[jit]|JIT"),
            (false, Some("La/B;::f"), MAP, "La/B;::f|[jit]|Java"),
            (true, Some("net/http.Serve"), "/a/b", "net/http.Serve|b|User"),
            (true, Some("V::operator/(V) const"), "/a/b", "V::operator/(V) const|b|User"),
            (
                true,
                Some("f<(lambda at /al/a.cc:1:2), (lambda at ../al/b.cc:3:4)>"),
                "/a/b",
                "f<(lambda at a.cc:1:2), (lambda at b.cc:3:4)>|b|User",
            ),
        ] {
            let naming = Naming { demangle, full_paths: true, redact: true, ..Naming::default() };
            assert_eq!(describe(naming, 1, symbol, Some(dso)), expected);
        }
    }

    #[test]
    fn long_paths_do_not_pile_up() {
        let mut libraries = ShownLibraries::new(Naming::default());
        for number in 0..100 {
            let dso = format!("/{}/lib{number}.so", "a".repeat(50_000));
            let frame = Frame { dso: Some(dso.as_bytes()), ..Frame::default() };
            assert_eq!(libraries.of(&frame).name, format!("lib{number}.so"));
            assert!(libraries.dsos.size() < TextCache::<ShownLibrary>::SIZE_LIMIT * 2);
        }
    }
}
