//! Gives a frame the library that is shown for it, and the category that follows from that.

use std::borrow::Cow;

use super::category::Category;
use super::dso::{DELETED, DsoKind, dso_name};
use super::safe_name::without_controls;
use crate::record::Frame;
use crate::text::lossy;

pub struct ShownLibrary<'a> {
    pub name: Cow<'a, str>,
    pub category: Category,
    /// Whether Android's runtime keeps Java code in it.
    pub has_android_java: bool,
}

impl<'a> ShownLibrary<'a> {
    /// If perf printed no `dso`, the frame's address decides between kernel and user code.
    pub fn of(dso: Option<&'a str>, frame: &Frame<'_>, full_paths: bool) -> Self {
        let by_address =
            if is_kernel_address(frame.address) { Category::Kernel } else { Category::User };
        let named =
            |name: &'a str, category| Self { name: name.into(), category, has_android_java: false };
        let Some(dso) = dso else {
            return named(if frame.inlined { "[inlined]" } else { "[unknown]" }, by_address);
        };
        let (path, deleted) = dso.strip_suffix(DELETED).map_or((dso, ""), |path| (path, DELETED));
        let (kind, file) = (DsoKind::of(path), dso_name(path));
        let category = match kind {
            DsoKind::PerfMap | DsoKind::Jitted => return named("[jit]", Category::Jit),
            DsoKind::Vdso if !file.starts_with('[') => return named("[vdso]", Category::User),
            DsoKind::AndroidJitCache => Category::Jit,
            // The name decides before the address, because some versions of perf print addresses
            // as offsets.
            DsoKind::Kernel | DsoKind::KernelModule | DsoKind::Bpf => Category::Kernel,
            DsoKind::Vdso | DsoKind::Anonymous | DsoKind::NoCode => Category::User,
            DsoKind::File => by_address,
        };
        let name = without_controls(if full_paths { path } else { file });
        // A Gecko profile writes `function (in library)`, and the viewer misreads that if the
        // library has a `)`. So parentheses become brackets.
        let name = if name.contains(['(', ')']) || !deleted.is_empty() {
            [&name, deleted].concat().replace('(', "[").replace(')', "]").into()
        } else {
            name
        };
        let has_android_java = kind == DsoKind::AndroidJitCache || is_android_java_file(file);
        Self { name, category, has_android_java }
    }
}

/// Whether `address` is in the upper half of a 64-bit address space.
pub fn is_kernel_address(address: u64) -> bool {
    address >> 63 == 1
}

pub fn is_kernel_code(frame: Frame<'_>) -> bool {
    let dso = frame.dso.map(lossy);
    ShownLibrary::of(dso.as_deref(), &frame, false).category == Category::Kernel
}

/// DEX code, in a file of its own, in an archive or in memory, and what was compiled from it.
fn is_android_java_file(file: &str) -> bool {
    let ends = [".dex", ".vdex", ".odex", ".oat", ".jar", ".apk"];
    ends.iter().any(|end| file.ends_with(end)) || file.starts_with("[anon:dalvik-")
}
