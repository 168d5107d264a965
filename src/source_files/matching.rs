//! Matches recorded paths, which may be another machine's, with local files.
//!
//! A recorded path gets the file at that exact path, or else the one file whose path shares the
//! longest suffix with it. `/build/net/util.c` gets `src/net/util.c` rather than `src/disk/util.c`.
//! For `/build/util.c` those two are a tie, and it gets neither.
//!
//! Two recorded files never get the same local one, since one of them would show the wrong source.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::problem::SourceProblem;
use super::roots::AllowedFolders;

/// Toolchains and packages have files called `src/lib.rs` too. A recorded path beneath one of these
/// folders must share at least [`THIRD_PARTY_SUFFIX`] names with a local file.
const THIRD_PARTY: [&str; 7] = [
    "/rustc/",
    "/rust/deps/",
    "/registry/src/",
    "/usr/include/",
    "/node_modules/",
    "/site-packages/",
    "/pkg/mod/",
];
const THIRD_PARTY_SUFFIX: usize = 3;

/// The local file for a recorded path, or why there is none.
pub type FileMatch = Result<PathBuf, SourceProblem>;

/// Gives one match for each of the recorded `paths`.
pub fn find(roots: &AllowedFolders, paths: &[&Path]) -> Vec<FileMatch> {
    let mut matches: Vec<_> = paths.iter().map(|path| exact(roots, path)).collect();
    let is_missing = |found: &FileMatch| *found == Err(SourceProblem::NotFound);
    let missing = paths.iter().zip(&matches).filter(|(_, found)| is_missing(found));
    let names: HashSet<_> = missing.filter_map(|(path, _)| path.file_name()).collect();
    if names.is_empty() {
        return matches;
    }

    let candidates: Vec<_> = (roots.search(&names).into_iter())
        .filter_map(|path| Some(LocalFile { real_path: roots.admit(&path).ok()?, path }))
        .collect();
    let anywhere = SuffixIndex::new(candidates.iter());
    let in_named =
        SuffixIndex::new(candidates.iter().filter(|file| roots.is_in_named(&file.real_path)));
    let mut claims = HashMap::<PathBuf, Vec<Claim<'_>>>::default();
    for (index, (path, found)) in paths.iter().zip(&mut matches).enumerate() {
        let names = names_from_end(path);
        if !is_missing(found) {
            if let Ok(file) = found {
                claims.entry(file.clone()).or_default().push(Claim { index, names, shared: EXACT });
            }
            continue;
        }
        let shortest = shortest_convincing_suffix(path);
        let longest_match = (1..=names.len()).rev().find_map(|length| {
            // With `--source-dir` the user vouches for a folder, so any suffix will do there.
            let index = if length >= shortest { &anywhere } else { &in_named };
            Some((length, *index.0.get(&names[..length])?))
        });
        if let Some((shared, longest_match)) = longest_match {
            *found = longest_match.map(Path::to_owned);
            if let Ok(file) = found {
                claims.entry(file.clone()).or_default().push(Claim { index, names, shared });
            }
        }
    }
    for rivals in claims.into_values() {
        settle(rivals, &mut matches);
    }
    matches
}

/// A recorded path that leads to a certain local file.
struct Claim<'a> {
    /// The place of the path among the recorded ones.
    index: usize,
    /// The path, as [`names_from_end`] gives it.
    names: Vec<&'a OsStr>,
    /// How many names it shares with the end of the local file's path, or [`EXACT`].
    shared: usize,
}

const EXACT: usize = usize::MAX;

/// Of the recorded files that lead to one local file, only the best fit keeps it. If there is only
/// `net/util.c`, then `/build/net/util.c` keeps that, and `/build/disk/util.c` gets nothing.
fn settle(mut claims: Vec<Claim<'_>>, matches: &mut [FileMatch]) {
    claims.sort_by_key(|claim| Reverse(claim.shared));
    for claim in claims.iter().filter(|claim| claim.shared != EXACT) {
        // `app.c` and `/build/app.c` may well be one file.
        let is_another_file =
            |other: &&Claim<'_>| claim.names.iter().zip(&other.names).any(|(a, b)| a != b);
        let Some(best_rival) = claims.iter().find(is_another_file) else { continue };
        if best_rival.shared > claim.shared {
            matches[claim.index] = Err(SourceProblem::NotFound);
        } else if best_rival.shared == claim.shared {
            matches[claim.index] = Err(SourceProblem::Ambiguous);
        }
    }
}

/// The file at `path`, which is taken from each root if it is relative.
fn exact(roots: &AllowedFolders, path: &Path) -> FileMatch {
    // perf leaves out the folders unless it is given `--full-source-path`. So a file of that name
    // directly in a root is no more likely than one further down.
    let is_bare_name = path.components().count() == 1;
    let mut result = Err(SourceProblem::NotFound);
    for found in roots.all().map(|root| roots.admit(&root.join(path))) {
        match (&result, found) {
            (_, Ok(_)) if is_bare_name => return Err(SourceProblem::NotFound),
            (Ok(earlier), Ok(file)) if *earlier != file => return Err(SourceProblem::Ambiguous),
            (Ok(_), _) | (_, Err(SourceProblem::NotFound)) => {}
            (Err(_), found) => result = found,
        }
    }
    result
}

/// How many names a local file's path must share with the end of `path` to be taken for it.
fn shortest_convincing_suffix(path: &Path) -> usize {
    if path.is_absolute() && path.exists() {
        // The path is this machine's and merely off limits, so a file elsewhere is another file.
        usize::MAX
    } else if THIRD_PARTY.iter().any(|folder| path.to_string_lossy().contains(folder)) {
        THIRD_PARTY_SUFFIX
    } else {
        1
    }
}

/// A local file that may be read, and has the name of a recorded one.
struct LocalFile {
    /// Where the search found it.
    path: PathBuf,
    /// The same with symbolic links resolved.
    real_path: PathBuf,
}

/// The file for each suffix of the candidates' paths, as [`names_from_end`] gives it. A checkout
/// can have thousands of files called `index.js`, too many to compare with each recorded path.
struct SuffixIndex<'a>(HashMap<Vec<&'a OsStr>, Result<&'a Path, SourceProblem>>);

impl<'a> SuffixIndex<'a> {
    fn new(candidates: impl Iterator<Item = &'a LocalFile>) -> Self {
        let mut files = HashMap::default();
        for candidate in candidates {
            let (names, file) = (names_from_end(&candidate.path), candidate.real_path.as_path());
            for length in 1..=names.len() {
                let known = files.entry(names[..length].to_vec()).or_insert(Ok(file));
                if *known != Ok(file) {
                    *known = Err(SourceProblem::Ambiguous);
                }
            }
        }
        Self(files)
    }
}

/// The names in a path from the last one back to any `..`: `a.c` and `src` for `build/../src/a.c`.
fn names_from_end(path: &Path) -> Vec<&OsStr> {
    let names = path.components().rev().map_while(|component| match component {
        Component::Normal(name) => Some(name),
        _ => None,
    });
    names.collect()
}
