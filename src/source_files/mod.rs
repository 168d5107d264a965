//! Finds and reads the source files that frames name.
//!
//! The input is not trusted to name files: a profiled process writes its own perf map, and could
//! name `.env` in it. So only small files with a source language's ending are read, and only from
//! beneath the folders that the user allows.

mod file_kind;
mod matching;
mod problem;
mod roots;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::diagnostics::Warning;
#[cfg(feature = "cli")]
pub use file_kind::is_source;
use problem::SourceProblem;
use roots::AllowedFolders;

const FILE_LIMIT: u64 = 2 << 20;
const TOTAL_LIMIT: usize = 16 << 20;
const SYSTEM_HEADERS: &str = "/usr/include";

/// A file that frames name.
pub struct WantedFile<'a> {
    pub path: &'a str,
    /// The weight of the samples whose leaf frame is in this file.
    pub weight: u64,
    /// The greatest line that a frame names.
    pub last_line: u32,
}

pub struct SourceFiles {
    roots: AllowedFolders,
    /// Whether the user gave `--source`, and so wants to know if there is none.
    is_explicit: bool,
    /// When the earliest perf.data was written, if any was read.
    recorded_at: Option<SystemTime>,
    /// How many files [`Self::read`] has given the text of.
    pub read_count: usize,
    pub warnings: Vec<Warning>,
}

impl SourceFiles {
    /// `folders` come from `--source-dir`. The current folder is always allowed.
    pub fn new(folders: &[PathBuf], is_explicit: bool, recorded_at: Option<SystemTime>) -> Self {
        let roots = AllowedFolders::new(folders);
        Self { roots, is_explicit, recorded_at, read_count: 0, warnings: Vec::new() }
    }

    /// The text of each file, if it is found. The heaviest are read first, up to a limit for all.
    pub fn read(&mut self, wanted: &[WantedFile<'_>]) -> Vec<Option<String>> {
        let paths: Vec<_> = wanted.iter().map(|file| Path::new(file.path)).collect();
        let mut matches: Vec<_> =
            matching::find(&self.roots, &paths).into_iter().enumerate().collect();
        matches.sort_by_key(|&(index, _)| Reverse(wanted[index].weight));

        let (mut texts, mut room) = (vec![None; wanted.len()], TOTAL_LIMIT);
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        let mut edited = Vec::new();
        for (index, found) in matches {
            let file = &wanted[index];
            match found.and_then(|path| read_text(&path, file.last_line, room)) {
                Ok(text) => {
                    room -= text.len();
                    texts[index] = Some(text);
                    if self.is_edited(file.path) {
                        edited.push(file);
                    }
                }
                Err(problem) => left_out.entry(problem).or_default().push(file),
            }
        }

        self.read_count = texts.iter().flatten().count();
        self.warnings = self.explain(left_out);
        if !edited.is_empty() {
            self.warnings.push(problem::edited(&edited));
        }
        if wanted.is_empty() && self.is_explicit {
            self.warnings.push(problem::no_files());
        }
        texts
    }

    /// Only the date of the file at the recorded `path` tells. Another checkout may be of any age.
    fn is_edited(&self, path: &str) -> bool {
        let modified = Path::new(path).metadata().and_then(|file| file.modified()).ok();
        modified.zip(self.recorded_at).is_some_and(|(modified, recorded)| modified > recorded)
    }

    /// One warning for each reason why files that the user may miss were left out.
    fn explain(&self, mut left_out: BTreeMap<SourceProblem, Vec<&WantedFile<'_>>>) -> Vec<Warning> {
        let mut not_found = left_out.remove(&SourceProblem::NotFound).unwrap_or_default();
        left_out.insert(SourceProblem::SystemHeader, take_system_headers(&mut not_found));
        // The sources of system libraries are nearly always missing, and seldom missed. So files
        // that were not found are mentioned only if no file was.
        if self.read_count == 0 {
            not_found.retain(|file| self.is_explicit || file.weight > 0);
            left_out.insert(SourceProblem::NotFound, not_found);
        }
        left_out.retain(|_, files| !files.is_empty());
        left_out.iter().map(|(&why, files)| problem::left_out(why, files)).collect()
    }
}

/// Takes out the files that hold samples and that `--source-dir /usr/include` would find.
fn take_system_headers<'a, 'f>(not_found: &mut Vec<&'a WantedFile<'f>>) -> Vec<&'a WantedFile<'f>> {
    let may_be_header = |file: &mut &WantedFile<'_>| {
        file.weight > 0 && (file.path.contains("/include/") || !file.path.contains('/'))
    };
    let candidates: Vec<_> = not_found.extract_if(.., may_be_header).collect();
    let paths: Vec<_> = candidates.iter().map(|file| Path::new(file.path)).collect();
    let matches = matching::find(&AllowedFolders::only(&[SYSTEM_HEADERS.into()]), &paths);
    let mut headers = Vec::new();
    for (file, found) in candidates.into_iter().zip(matches) {
        if found.is_ok() { headers.push(file) } else { not_found.push(file) }
    }
    not_found.sort_by_key(|file| Reverse(file.weight));
    headers
}

/// Reads a file that should have `last_line` lines, if it fits into `room` bytes.
fn read_text(path: &Path, last_line: u32, room: usize) -> Result<String, SourceProblem> {
    let read = || -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().map_err(|_| SourceProblem::Unreadable)?;
    if bytes.len() as u64 > FILE_LIMIT {
        return Err(SourceProblem::TooLarge);
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    // A compiler can give the code for the end of a file the line after its last.
    if text.lines().count() + 1 < last_line as usize {
        return Err(SourceProblem::TooShort);
    }
    if text.len() > room {
        return Err(SourceProblem::OverTotalLimit);
    }
    Ok(text.into())
}
