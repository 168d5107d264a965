//! Finds and reads the source files that frames name.
//!
//! The input is not trusted to name files: a profiled process writes its own perf map, and could
//! name `.env` in it. So only small files with a source language's ending are read, and only from
//! beneath the folders that the user allows. A file that may not be the one that was built is left out.

mod problem;
mod roots;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use crate::diagnostics::Warning;
use crate::model::Stacks;
use problem::SourceProblem;
#[cfg(feature = "cli")]
pub use roots::is_source;
use roots::{AllowedFolders, FoundFile, names_from_end};

const FILE_LIMIT: u64 = 2 << 20;
const TOTAL_LIMIT: usize = 16 << 20;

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
    /// The recorded paths in which all code is the system's or a standard library's.
    system_files: HashSet<String>,
    /// For a recorded path, the programs and libraries that were built from it.
    programs: HashMap<String, Vec<PathBuf>>,
    /// How many files [`Self::read`] has given the text of.
    pub read_count: usize,
    pub warnings: Vec<Warning>,
}

impl SourceFiles {
    /// `folders` come from `--source-dir`. The current folder is always allowed.
    pub fn new(
        folders: &[PathBuf],
        is_explicit: bool,
        recorded_at: Option<SystemTime>,
        stacks: &Stacks,
    ) -> Self {
        let path = |file| stacks.unredacted_file(file).unwrap_or(stacks.file(file)).to_owned();
        let files_of = |is_system: bool| -> HashSet<_> {
            let frames = stacks.frames().filter(|frame| frame.owner.is_system() == is_system);
            frames.filter_map(|frame| frame.file).collect()
        };
        let system_files = files_of(true).difference(&files_of(false)).copied().map(path).collect();
        let mut programs = HashMap::<_, Vec<_>>::default();
        for (file, program) in stacks.programs_of_files() {
            programs.entry(path(file)).or_default().push(program.into());
        }
        let (roots, warnings) = (AllowedFolders::new(folders), Vec::new());
        Self { roots, is_explicit, recorded_at, system_files, programs, read_count: 0, warnings }
    }

    /// The text of each file, if it is found. The heaviest are read first, up to a limit for all.
    pub fn read(&mut self, wanted: &[WantedFile<'_>]) -> Vec<Option<String>> {
        let find = |file: &WantedFile<'_>| {
            self.roots.find(Path::new(file.path), self.system_files.contains(file.path))
        };
        let mut matches: Vec<_> = wanted.iter().map(find).enumerate().collect();
        // Where several recorded paths lead to one file, the one that shares most with it has it.
        let mut claims = HashMap::<PathBuf, Vec<(usize, &Path)>>::default();
        for (found, file) in
            matches.iter().filter_map(|(at, it)| Some((it.as_ref().ok()?, &wanted[*at])))
        {
            let claim = (found.shared_names, Path::new(file.path));
            claims.entry(found.path.clone()).or_default().push(claim);
        }
        matches.sort_by_key(|&(index, _)| Reverse(wanted[index].weight));

        let (mut texts, mut room) = (vec![None; wanted.len()], TOTAL_LIMIT);
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        for (index, found) in matches {
            let file = &wanted[index];
            let text = found.and_then(|found| {
                if has_rival(Path::new(file.path), &found, &claims[&found.path]) {
                    Err(SourceProblem::Ambiguous)
                } else if self.is_edited(file.path, &found) {
                    Err(SourceProblem::Edited)
                } else {
                    read_text(&found.path, file.last_line, room)
                }
            });
            match text {
                Ok(text) => room -= texts[index].insert(text).len(),
                Err(SourceProblem::NotFound) if is_system_header(file) => {
                    left_out.entry(SourceProblem::SystemHeader).or_default().push(file);
                }
                Err(problem) => left_out.entry(problem).or_default().push(file),
            }
        }

        self.read_count = texts.iter().flatten().count();
        // The sources of system libraries are nearly always missing, and seldom missed.
        let is_missed = |file: &&WantedFile<'_>| {
            !self.system_files.contains(file.path) && file.weight > 0
                || self.is_explicit && self.read_count == 0
        };
        left_out.entry(SourceProblem::NotFound).or_default().retain(is_missed);
        left_out.retain(|_, files| !files.is_empty());
        self.warnings =
            left_out.iter().map(|(&why, files)| problem::left_out(why, files)).collect();
        if wanted.is_empty() && self.is_explicit {
            self.warnings.push(problem::no_files());
        }
        texts
    }

    /// Whether the file was changed after one of its programs was built, or after the recording.
    ///
    /// Another checkout may be of any age. So the recording's date counts only for the file at the
    /// `recorded` path, and no date counts for another checkout that the user has named.
    fn is_edited(&self, recorded: &str, found: &FoundFile) -> bool {
        let is_original = Path::new(recorded).canonicalize().is_ok_and(|path| path == found.path);
        if !is_original && self.roots.is_in_named(&found.path) {
            return false;
        }
        let modified = |path: &PathBuf| path.metadata().ok()?.modified().ok();
        let built = self.programs.get(recorded).into_iter().flatten().filter_map(modified);
        let limit = built.chain(self.recorded_at.filter(|_| is_original)).min();
        limit.is_some() && modified(&found.path) > limit
    }
}

/// Whether another recorded file has as good a claim on the file `found` for `recorded`. `app.c` and
/// `/build/app.c` may well be one file, but `/build/net/util.c` and `/build/disk/util.c` are two.
fn has_rival(recorded: &Path, found: &FoundFile, claims: &[(usize, &Path)]) -> bool {
    let differs = |other| names_from_end(recorded).zip(names_from_end(other)).any(|(a, b)| a != b);
    found.shared_names != usize::MAX
        && claims.iter().any(|&(shared, other)| shared >= found.shared_names && differs(other))
}

/// Whether `file` holds samples, and `--source-dir /usr/include` would allow it.
fn is_system_header(file: &WantedFile<'_>) -> bool {
    let path = Path::new("/usr/include").join(file.path).canonicalize();
    file.weight > 0 && path.is_ok_and(|path| path.starts_with("/usr/include"))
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
