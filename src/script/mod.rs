//! From blocks of `perf script` text to records.
//!
//! [`lex`] decides what each line is on its own, through the [`grammar`], and can run on many
//! cores. The [`assembler`] joins lines into records, in order, once [`repair`] has dealt with
//! broken lines. The [`reader`] drives them all.

mod assembler;
mod grammar;
mod lex;
mod line;
mod pending;
mod problems;
mod reader;
mod repair;

pub use line::{Line, SampleLine, parse_line};
pub use reader::{LARGE_CACHE, Reader, SMALL_CACHE};

/// The inputs on which the shortcuts are held against the plain path.
#[cfg(test)]
mod testdata {
    use std::fs;
    use std::path::Path;

    /// All `.txt` files under `testdata/`, one after the other.
    pub fn all_texts() -> Vec<u8> {
        let entries = |folder: &Path| {
            let entries = fs::read_dir(folder).into_iter().flatten();
            entries.map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
        };
        let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata"));
        let mut files: Vec<_> = folders.iter().flat_map(|folder| entries(folder)).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "txt"));
        files.sort();
        assert!(files.len() >= 45);
        files.iter().flat_map(|file| fs::read(file).unwrap().into_iter().chain([b'\n'])).collect()
    }
}
