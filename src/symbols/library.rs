//! Gives a frame the library that is shown for it, and what follows from that library.

use super::category::Category;
use super::dso::{DELETED, DsoKind, dso_name};
use super::naming::Naming;
use super::owner::Owner;
use super::redact;
use super::safe_name::without_controls;
use crate::intern::TextCache;
use crate::record::Frame;
use crate::text::lossy;

/// All that a dso's path tells about the frames in it.
pub struct ShownLibrary {
    pub name: String,
    /// `None` if a frame's address has to decide between kernel and user code.
    category: Option<Category>,
    /// Whether Android's runtime keeps Java code in it.
    pub has_android_java: bool,
    /// `None` if perf printed no dso.
    pub owner: Option<Owner>,
}

/// Remembers the library of each dso. Thousands of functions share a few dozen of them.
pub struct ShownLibraries {
    naming: Naming,
    /// It has to be bounded, because `perf inject -j` writes a dso for each function.
    dsos: TextCache<ShownLibrary>,
    /// For the frames without a dso.
    unknown: ShownLibrary,
}

impl ShownLibraries {
    pub fn new(naming: Naming) -> Self {
        let unknown = ShownLibrary {
            name: "[unknown]".into(),
            category: None,
            has_android_java: false,
            owner: None,
        };
        Self { naming, dsos: TextCache::default(), unknown }
    }

    pub fn of(&mut self, frame: &Frame<'_>) -> &ShownLibrary {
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
    pub fn category(&self, address: u64) -> Category {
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

#[cfg(test)]
mod tests {
    use super::*;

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
