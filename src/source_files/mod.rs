//! Finds the source files that frames name.
//!
//! The input is not trusted to name files. Only small regular files are read, and only from beneath
//! the folders that the user allows.

mod matching;
mod roots;
mod wanted;

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::diagnostics::{SourceProblem, SourceWarning};
use matching::Match;
use roots::Roots;
pub use wanted::WantedFile;

const FILE_LIMIT: u64 = 2 << 20;
const TOTAL_LIMIT: usize = 16 << 20;

pub struct SourceFiles {
    roots: Roots,
    /// Whether the user asked for source in so many words, and so wants to know if there is none.
    is_explicit: bool,
    /// When the earliest perf.data was written, if any was read.
    recorded_at: Option<SystemTime>,
    pub warnings: Vec<SourceWarning>,
}

impl SourceFiles {
    /// `folders` are those of `--source-dir`. The current one is always allowed.
    pub fn new(folders: &[PathBuf], is_explicit: bool, recorded_at: Option<SystemTime>) -> Self {
        Self { roots: Roots::new(folders), is_explicit, recorded_at, warnings: Vec::new() }
    }

    /// The text of each file, if it is found. The heaviest are read first, up to a limit for all.
    pub fn read(&mut self, wanted: &[WantedFile<'_>]) -> Vec<Option<String>> {
        let matches = matching::find(&self.roots, wanted);
        let mut order: Vec<_> = (0..wanted.len()).collect();
        order.sort_by_key(|&index| Reverse(wanted[index].weight));
        let (mut texts, mut problems, mut room) =
            (vec![None; wanted.len()], Vec::new(), TOTAL_LIMIT);
        for index in order {
            let text = match &matches[index] {
                Match::Found(path) => read_text(path, &wanted[index]),
                Match::Ambiguous => Err(SourceProblem::Ambiguous),
                Match::None => Err(SourceProblem::NotFound),
            };
            match text {
                Ok(text) if text.len() <= room => room -= texts[index].insert(text).len(),
                Ok(_) => problems.push((SourceProblem::OverTotalLimit, &wanted[index])),
                Err(problem) => problems.push((problem, &wanted[index])),
            }
        }
        self.warn(wanted, problems);
        let shown = wanted.iter().zip(&texts).filter(|(_, text)| text.is_some());
        let edited: Vec<_> = shown
            .filter(|(file, _)| self.is_edited(file.path))
            .map(|(file, _)| file.path.into())
            .collect();
        self.warnings.extend((!edited.is_empty()).then_some(SourceWarning::Edited(edited)));
        texts
    }

    /// Only the date of the file at the recorded `path` tells. Another checkout may be of any age.
    fn is_edited(&self, path: &str) -> bool {
        let modified = Path::new(path).metadata().and_then(|file| file.modified()).ok();
        modified.zip(self.recorded_at).is_some_and(|(modified, recorded)| modified > recorded)
    }

    fn warn(
        &mut self,
        wanted: &[WantedFile<'_>],
        mut problems: Vec<(SourceProblem, &WantedFile<'_>)>,
    ) {
        // The sources of system libraries are nearly always missing, and seldom missed.
        let lacks_all = problems.len() == wanted.len();
        problems.retain(|(problem, file)| {
            *problem != SourceProblem::NotFound
                || (lacks_all && (self.is_explicit || file.weight > 0))
        });
        problems.sort_by_key(|(problem, _)| *problem);
        self.warnings.clear();
        for group in problems.chunk_by(|a, b| a.0 == b.0) {
            let files = group.iter().map(|(_, file)| file.path.into()).collect();
            self.warnings.push(SourceWarning::LeftOut { problem: group[0].0, files });
        }
        self.warnings
            .extend((wanted.is_empty() && self.is_explicit).then_some(SourceWarning::NoFiles));
    }
}

fn read_text(path: &Path, wanted: &WantedFile<'_>) -> Result<String, SourceProblem> {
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
    // Code for the end of a file can be given the line after its last.
    if text.lines().count() + 1 < wanted.last_line as usize {
        return Err(SourceProblem::TooShort);
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}
