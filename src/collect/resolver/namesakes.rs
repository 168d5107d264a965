//! Keeps apart inlined functions that share a bare name.
//!
//! Where a program has line tables only, its inlined functions have no module or class: every
//! iterator's method is `next`. Their files tell them apart.

use crate::intern::Texts;
use crate::symbols::Symbol;

/// The file in which each bare name was first seen. That one stays the plain function of the name,
/// so that a C function is one whether it is inlined or not.
#[derive(Default)]
pub struct Namesakes {
    /// Each is a library and a name, with a line break between them.
    functions: Texts,
    first_files: Vec<String>,
}

impl Namesakes {
    /// Notes `symbol`, and tells whether its name is bare and was first seen in another file.
    pub fn is_in_other_file(&mut self, symbol: &Symbol<'_>) -> bool {
        let is_bare = !symbol.name.contains("::") && !symbol.name.starts_with("_Z");
        let Some(file) = symbol.file.filter(|_| is_bare) else { return false };
        let index = self.functions.intern([symbol.library, symbol.name].join("\n").as_bytes());
        if index == self.first_files.len() {
            self.first_files.push(file.into());
        }
        self.first_files[index] != file
    }
}
