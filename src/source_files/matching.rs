//! Matches recorded paths, which may be another machine's, with local files.

use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use super::roots::Roots;
use super::wanted::WantedFile;

/// Toolchains and packages have files called `src/lib.rs` too. Beneath these folders, a path must
/// agree in more than a folder and a name.
const THIRD_PARTY: [&str; 7] = [
    "/rustc/",
    "/rust/deps/",
    "/registry/src/",
    "/usr/include/",
    "/node_modules/",
    "/site-packages/",
    "/pkg/mod/",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Match {
    Found(PathBuf),
    Ambiguous,
    None,
}

/// One for each of `wanted`.
pub fn find(roots: &Roots, wanted: &[WantedFile<'_>]) -> Vec<Match> {
    let paths: Vec<_> = wanted.iter().map(|file| Path::new(file.path)).collect();
    let exact: Vec<_> = paths.iter().map(|path| exact(roots, path)).collect();
    let sought = paths.iter().zip(&exact).filter(|(_, exact)| exact.is_none());
    let names: foldhash::HashSet<_> = sought.filter_map(|(path, _)| path.file_name()).collect();
    let mut by_name = HashMap::<_, Vec<_>>::default();
    for file in if names.is_empty() { Vec::new() } else { roots.search(&names) } {
        by_name.entry(file.file_name().map(ToOwned::to_owned)).or_default().push(file);
    }
    let best = |(path, exact): (&&Path, Option<PathBuf>)| match exact {
        Some(file) => (usize::MAX, Match::Found(file)),
        None => {
            let namesakes = by_name.get(&path.file_name().map(ToOwned::to_owned));
            by_suffix(roots, path, namesakes.map_or(&[], Vec::as_slice))
        }
    };
    settle_claims(&paths, paths.iter().zip(exact).map(best).collect())
}

/// A bare name is no exact path: perf leaves out the folders unless it is given `--full-source-path`.
fn exact(roots: &Roots, path: &Path) -> Option<PathBuf> {
    let mut found = roots.all().filter_map(|root| roots.admit(&root.join(path)));
    let first = found.next().filter(|_| path.components().count() > 1)?;
    found.all(|other| other == first).then_some(first)
}

/// The file among `namesakes` whose path ends most like `path`, with the number of names that agree.
fn by_suffix(roots: &Roots, path: &Path, namesakes: &[PathBuf]) -> (usize, Match) {
    let is_third_party = THIRD_PARTY.iter().any(|folder| path.to_string_lossy().contains(folder));
    // A path that exists here is this machine's, and the file is merely off limits.
    let exists = path.is_absolute() && path.exists();
    let mut best = (0, Match::None);
    for namesake in namesakes {
        let length = common_suffix(path, namesake);
        let is_likely = !exists && (!is_third_party || length > 2);
        let Some(file) = roots.admit(namesake).filter(|file| is_likely || roots.is_in_named(file))
        else {
            continue;
        };
        let found = Match::Found(file);
        if length > best.0 {
            best = (length, found);
        } else if length == best.0 && best.1 != found {
            best.1 = Match::Ambiguous;
        }
    }
    best
}

/// Where several recorded paths lead to one file, only the best fit gets it.
fn settle_claims(paths: &[&Path], mut matches: Vec<(usize, Match)>) -> Vec<Match> {
    let mut claims = HashMap::<PathBuf, Vec<(usize, &Path)>>::default();
    for ((length, found), path) in matches.iter().zip(paths) {
        if let Match::Found(file) = found {
            claims.entry(file.clone()).or_default().push((*length, path));
        }
    }
    for ((length, found), path) in
        matches.iter_mut().zip(paths).filter(|((length, _), _)| *length < usize::MAX)
    {
        let Match::Found(file) = &*found else { continue };
        // `app.c` and `/build/app.c` may well be one file.
        let differs = |other: &Path| {
            common_suffix(path, other) < names(path).count().min(names(other).count())
        };
        let best_rival =
            claims[file].iter().filter(|(_, other)| differs(other)).map(|claim| claim.0).max();
        match best_rival {
            Some(rival) if rival > *length => *found = Match::None,
            Some(rival) if rival == *length => *found = Match::Ambiguous,
            _ => {}
        }
    }
    matches.into_iter().map(|(_, found)| found).collect()
}

/// The names at the end of a path, from the last one back to any `..`.
fn names(path: &Path) -> impl Iterator<Item = Component<'_>> {
    path.components().rev().take_while(|name| matches!(name, Component::Normal(_)))
}

fn common_suffix(one: &Path, other: &Path) -> usize {
    names(one).zip(names(other)).take_while(|(ours, theirs)| ours == theirs).count()
}
