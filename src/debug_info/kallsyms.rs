//! The names of the kernel and its modules, from `/proc/kallsyms` or a copy of it.
//!
//! Each boot puts the code elsewhere, and a copy may be from another boot. So a function is looked
//! up by its distance from a known place, which stays the same: a symbol that the recording has the
//! address of, or the start of a module.

use std::ops::Range;
use std::path::Path;

use foldhash::HashMap;
use memchr::{memchr, memchr_iter};

use super::symtab::{FunctionSymbol, PAGE_OFFSET};
use crate::scan::hex;

#[derive(Default)]
pub struct Kallsyms {
    text: Vec<u8>,
    kernel: Functions,
    /// By their names in brackets, such as `[ext4]`.
    modules: HashMap<Vec<u8>, Functions>,
}

#[derive(Default)]
struct Functions {
    /// The address from which distances count.
    origin: u64,
    /// Each function's address, and where in the text its name is. They are sorted.
    starts: Vec<(u64, Range<u32>)>,
}

impl Kallsyms {
    /// Distances in the kernel count from the symbol `origin`, or else from address 0. The result
    /// is empty if the file cannot be read, or if `kptr_restrict` hides the addresses.
    pub fn read(path: &Path, origin: Option<&[u8]>) -> Self {
        let text = if path.is_dir() { None } else { std::fs::read(path).ok() };
        let mut all = Self { text: text.unwrap_or_default(), ..Self::default() };
        let mut line_start = 0;
        // `ffffffffc0a12340 t ext4_read_folio`, and for a module a tab and `[ext4]`.
        for line_end in memchr_iter(b'\n', &all.text) {
            let line = all.text[line_start..line_end].trim_ascii_end();
            let line_start = std::mem::replace(&mut line_start, line_end + 1);
            let Ok(([b' ', kind, b' ', rest @ ..], address @ 1..)) = hex(line) else { continue };
            let (name, module) = rest.split_at(memchr(b'\t', rest).unwrap_or(rest.len()));
            if module.is_empty() && Some(name) == origin {
                all.kernel.origin = address;
            }
            if !matches!(kind, b't' | b'T' | b'w' | b'W') || name.starts_with(b"$") {
                continue;
            }
            let functions = match module.trim_ascii_start() {
                [] => &mut all.kernel,
                module => all.modules.entry(module.into()).or_default(),
            };
            let name_start = (line_start + line.len() - rest.len()) as u32;
            functions.starts.push((address, name_start..name_start + name.len() as u32));
        }

        if origin.is_some() && all.kernel.origin == 0 {
            all.kernel.starts.clear();
        }
        all.kernel.starts.sort_by_key(|(address, _)| *address);
        for module in all.modules.values_mut() {
            module.starts.sort_by_key(|(address, _)| *address);
            module.origin = module.starts[0].0 & !PAGE_OFFSET;
        }
        all
    }

    /// Whether it has names for `module`, or with `None` for the kernel itself.
    pub fn knows(&self, module: Option<&[u8]>) -> bool {
        self.functions(module).is_some_and(|functions| !functions.starts.is_empty())
    }

    /// The function at `distance` from the origin. Its start is a distance too.
    pub fn function_at(&self, module: Option<&[u8]>, distance: u64) -> Option<FunctionSymbol<'_>> {
        let Functions { origin, starts } = self.functions(module)?;
        let address = origin.checked_add(distance)?;
        // No symbol has a size, so each reaches to the next. Of several names, perf takes the last.
        let started = starts.partition_point(|(start, _)| *start <= address);
        let (start, name) = starts[..started].last()?;
        // Nothing says where the last function ends. perf lets it fill one more page.
        if started == starts.len() && address - start > PAGE_OFFSET {
            return None;
        }
        let name = self.text.get(name.start as usize..name.end as usize)?;
        Some(FunctionSymbol { name, start: start.wrapping_sub(*origin) })
    }

    fn functions(&self, module: Option<&[u8]>) -> Option<&Functions> {
        module.map_or(Some(&self.kernel), |module| self.modules.get(module))
    }
}
