//! What is known of a source file before it is found.

/// A file that frames name.
pub struct WantedFile<'a> {
    pub path: &'a str,
    /// The weight of the samples that end in it.
    pub weight: u64,
    /// The greatest line that a frame names.
    pub last_line: u32,
}
