//! A frame as it is shown, with its names as text. The model stores it as a `Frame`, with ids in
//! place of the names.

use super::category::{Category, Subcategory};
use super::kernel::KernelEntry;
use super::owner::Owner;
use super::pattern::Marks;
use super::run_names::{without_random_part, without_run_numbers};
use crate::record::Declaration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub library: &'a str,
    pub category: Category,
    pub subcategory: Subcategory,
    pub kernel_entry: KernelEntry,
    pub owner: Owner,
    pub marks: Marks,
    /// Whether perf found no symbol, so that `name` is made from the library's.
    pub is_unknown: bool,
    /// The path of the source file.
    pub file: Option<&'a str>,
    /// The path before `--redact` cut it. It serves to find the file, and must never be shown.
    pub unredacted_file: Option<&'a str>,
    pub line: Option<u32>,
    /// What would tell this function from another of its name.
    pub declaration: Option<Declaration<'a>>,
}

impl<'a> Symbol<'a> {
    /// A symbol of which nothing else is known.
    pub fn new(name: &'a str, library: &'a str, category: Category) -> Self {
        Self {
            name,
            library,
            category,
            subcategory: Subcategory::Other,
            kernel_entry: KernelEntry::None,
            owner: Owner::Unknown,
            marks: Marks::default(),
            is_unknown: false,
            file: None,
            unredacted_file: None,
            line: None,
            declaration: None,
        }
    }

    /// Its name and library without what is new in each run of a program, if they have any of that.
    pub fn without_run_numbers(&self) -> Option<(String, String)> {
        let (name, library) = (without_run_numbers(self.name), without_random_part(self.library));
        let has_any = name != self.name || library != self.library;
        // A frame without a symbol is named after its library.
        has_any.then(|| (name.replace(self.library, &library), library.into()))
    }
}
