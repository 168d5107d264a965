//! What a frame is called, which library it is in, and which category it belongs to.

mod category;
mod demangle;
mod idle;
mod library;
mod runtime;

use std::borrow::Cow;

pub use category::{Category, Subcategory};
pub use idle::KernelEntry;

use crate::record::Frame;
use crate::text::{is_control, lossy};
use library::Library;

/// How names are shown.
#[derive(Clone, Copy, Debug)]
pub struct Naming {
    /// Whether to tidy mangled and runtime names.
    pub demangle: bool,
    pub full_paths: bool,
    /// Whether to tell unknown symbols apart by address.
    pub addresses: bool,
}

impl Default for Naming {
    fn default() -> Self {
        Self { demangle: true, full_paths: false, addresses: false }
    }
}

#[derive(Debug, PartialEq)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub category: Category,
    pub subcategory: Subcategory,
    pub kernel_entry: KernelEntry,
    pub is_unknown: bool,
}

impl Naming {
    /// Emits the functions of `frame`, outermost first; only a Java inline chain has several.
    /// An inlined frame that names no dso is given that of the real frame at its address.
    pub fn describe(self, frame: Frame<'_>, mut emit: impl FnMut(Symbol<'_>)) {
        let dso = frame.dso.map(lossy);
        let library = Library::of(dso.as_deref(), &frame, self.full_paths);
        let printed = frame.symbol.map(lossy);
        let mut emit = |name: &str, category, subcategory| {
            let subcategory = if frame.inlined { Subcategory::Inlined } else { subcategory };
            let is_kernel = category == Category::Kernel;
            emit(Symbol {
                name: &safe_name(name, &library.name),
                library: &library.name,
                category,
                subcategory,
                kernel_entry: if is_kernel { KernelEntry::of(name) } else { KernelEntry::None },
                is_unknown: printed.is_none(),
            });
        };

        let Some(printed) = &printed else {
            let name = match &library.name {
                name if self.addresses => format!("{name}+{:#x}", frame.address),
                name if name.starts_with('[') => name.to_string(),
                name => format!("[{name}]"),
            };
            return emit(&name, library.category, Subcategory::Other);
        };
        let may_be_compiled_at_run_time = library.category == Category::Jit || dso.is_none();
        match may_be_compiled_at_run_time.then(|| runtime::recognise(printed)).flatten() {
            Some(found) if self.demangle => {
                emit(&found.name, found.category, found.tier);
                for inlined in &found.inlined {
                    emit(inlined, found.category, Subcategory::Inlined);
                }
            }
            Some(found) => emit(printed, found.category, found.tier),
            None if self.demangle => {
                emit(&demangle::tidy(printed), library.category, Subcategory::Other)
            }
            None => emit(printed, library.category, Subcategory::Other),
        }
    }
}

/// The viewer finds no library after a line break, and takes a leading `0x` for an address.
pub fn safe_name<'a>(name: &'a str, library: &str) -> Cow<'a, str> {
    let name = without_controls(name);
    if name.starts_with("0x") { format!("[{library}]+{name}").into() } else { name }
}

fn without_controls(text: &str) -> Cow<'_, str> {
    let is_plain_ascii =
        text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain_ascii { text.into() } else { text.replace(is_control, "\u{fffd}").into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(naming: Naming, address: u64, symbol: Option<&str>, dso: Option<&str>) -> String {
        let (symbol, dso) = (symbol.map(str::as_bytes), dso.map(str::as_bytes));
        let mut found = Vec::new();
        naming.describe(Frame { address, symbol, dso, inlined: false }, |symbol| {
            found.push(format!("{}|{}|{}", symbol.name, symbol.library, symbol.category.name()));
        });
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
        let naming = Naming { demangle: false, full_paths: true, addresses: true };
        assert_eq!(describe(naming, 0x12, None, Some("/a/b")), "/a/b+0x12|/a/b|User");
        assert_eq!(describe(naming, 1, Some("_Z1fv"), Some("/a/b")), "_Z1fv|/a/b|User");
        let python = describe(naming, 1, Some("py::f:/a.py"), Some("/tmp/perf-1.map"));
        assert_eq!(python, "py::f:/a.py|[jit]|Python");
    }
}
