//! Tells apart functions that have the same base name, and pairs those of OLD with those of NEW.
//!
//! Such namesakes are the overloads of a method, a `get` in `users/views.py` and in
//! `orders/views.py`, or the anonymous functions of one script. They are split by their file, then
//! by their parameters, and last by their line. Those that differ only in a number that a runtime
//! gave them, as Java's lambdas do, count as one function.

use std::collections::{BTreeMap, BTreeSet};

use super::runs::{RunId, Sighting};
use super::sides::{BySide, Side};
use crate::symbols::{LineAndColumn, StableName, Symbol, path_ends};

/// A function under one of its names. `parse.isra.0` of OLD and `parse` of NEW are two spellings.
pub struct Spelling<'a> {
    pub symbol: Symbol<'a>,
    /// Its index in the table of functions.
    pub function: usize,
    pub name: StableName,
    pub sightings: &'a [Sighting],
}

impl Spelling<'_> {
    pub fn is_in(&self, side: Side) -> bool {
        self.sightings.iter().any(|sighting| sighting.run.side == side)
    }

    /// A script function has its file in its name. A native one has it from debug information.
    fn path(&self) -> Option<&str> {
        self.name.path.as_deref().or(self.symbol.declaration.map(|declaration| declaration.file))
    }

    /// The same for its line and column.
    fn position(&self) -> Option<LineAndColumn> {
        let Some(declaration) = self.symbol.declaration else { return self.name.position };
        Some(LineAndColumn { line: declaration.line, column: Some(declaration.column) })
    }
}

/// Divides the spellings of one base name into functions.
pub fn tell_apart(spellings: Vec<Spelling<'_>>) -> Vec<Vec<Spelling<'_>>> {
    if spellings.len() == 1 {
        return vec![spellings];
    }
    let folders = folders_to_keep(&spellings);
    split(spellings, |spelling| Some(path_end(spelling.path()?, folders)))
        .into_iter()
        .flat_map(|group| split(group, |spelling| spelling.name.parameters.clone()))
        .flat_map(|group| split(group, Spelling::position))
        .collect()
}

/// The file's name with so many of the folders before it.
pub fn path_end(path: &str, folders: usize) -> String {
    path_ends(path).nth(folders).unwrap_or(path).into()
}

/// How many folders it takes to tell apart the files within each run. `users/views.py` and
/// `orders/views.py` need one. Further folders are left out, since they change with each deployment.
pub fn folders_to_keep(spellings: &[Spelling<'_>]) -> usize {
    let mut paths = BTreeMap::<RunId, BTreeSet<&str>>::new();
    for spelling in spellings {
        for sighting in spelling.sightings {
            paths.entry(sighting.run).or_default().extend(spelling.path());
        }
    }
    let is_enough = |&folders: &usize| {
        paths.values().all(|paths| {
            let ends: BTreeSet<_> = paths.iter().map(|path| path_end(path, folders)).collect();
            ends.len() == paths.len()
        })
    };
    // This ends, because whole paths differ.
    (0..).find(is_enough).unwrap_or(0)
}

/// Splits namesakes by one `detail`, such as their line.
///
/// Those with a value that both sides have match each other. The others have moved: if each side has
/// as many of them, they match in order, and otherwise they count as one function. Nothing is split
/// if some namesake lacks the detail, as an inlined function may lack its parameters.
fn split<'a, D: Ord>(
    spellings: Vec<Spelling<'a>>,
    detail: impl Fn(&Spelling<'a>) -> Option<D>,
) -> Vec<Vec<Spelling<'a>>> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Group<'d, D> {
        Unmoved(&'d D),
        Moved { rank: usize },
    }
    let Some(details) = spellings.iter().map(detail).collect::<Option<Vec<_>>>() else {
        return vec![spellings];
    };
    let values = BySide::from_fn(|side| {
        let on_side = spellings.iter().zip(&details).filter(|(spelling, _)| spelling.is_in(side));
        on_side.map(|(_, detail)| detail).collect::<BTreeSet<_>>()
    });
    let only_old: Vec<_> = values.old.difference(&values.new).copied().collect();
    let only_new: Vec<_> = values.new.difference(&values.old).copied().collect();

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (spelling, detail) in spellings.into_iter().zip(&details) {
        let group = match only_old.binary_search(&detail).or(only_new.binary_search(&detail)) {
            // With nothing on the other side to move to, the function is new or gone.
            Ok(_) if only_old.is_empty() || only_new.is_empty() => Group::Unmoved(detail),
            Ok(rank) if only_old.len() == only_new.len() => Group::Moved { rank },
            Ok(_) => Group::Moved { rank: 0 },
            Err(_) => Group::Unmoved(detail),
        };
        groups.entry(group).or_default().push(spelling);
    }
    groups.into_values().collect()
}
