//! Decides which library or program of OLD is which of NEW.
//!
//! Most match by their file names without versions. A program may also have been renamed, as from
//! `bench-main` to `bench-branch`, and is then recognised by its functions.

use std::collections::{BTreeMap, BTreeSet};

use super::runs::Runs;
use super::sides::{BySide, Side};
use crate::symbols::{StableName, stable_library};

/// The files that have one name, apart from their versions.
#[derive(Default)]
struct LibraryVersions<'a> {
    files: BySide<BTreeSet<&'a str>>,
    functions: Vec<&'a str>,
}

/// A program that only one side has.
struct Program<'a> {
    stable_name: &'a str,
    functions: BTreeSet<String>,
}

/// For each file, the name under which it is shown together with those that it matches.
pub fn shown_names(runs: &Runs) -> BTreeMap<&str, String> {
    let stacks = &runs.stacks;
    let (mut stable_names, mut libraries) =
        (BTreeMap::new(), BTreeMap::<_, LibraryVersions<'_>>::new());
    let functions = (0..stacks.function_count()).map(Into::into);
    for function in functions.filter(|&function| !runs.sightings(function).is_empty()) {
        let file = stacks.library(function);
        let stable_name = stable_names.entry(file).or_insert_with(|| stable_library(file));
        let library = libraries.entry(stable_name.clone()).or_default();
        library.functions.push(stacks.name(function));
        for sighting in runs.sightings(function) {
            library.files[sighting.run.side].insert(file);
        }
    }

    let renamed = renamed_programs(BySide {
        old: programs_missing_from(Side::New, &libraries),
        new: programs_missing_from(Side::Old, &libraries),
    });
    let shown = |stable_name: &str| {
        let stable_name = renamed.get(stable_name).copied().unwrap_or(stable_name);
        let BySide { old, new } = &libraries[stable_name].files;
        match Vec::from_iter(if new.is_empty() { old } else { new })[..] {
            [only_file] => only_file.to_string(),
            _ => stable_name.to_string(),
        }
    };
    stable_names.into_iter().map(|(file, stable_name)| (file, shown(&stable_name))).collect()
}

/// Shared objects are left out: one that replaces another, such as a new allocator, is a change.
fn programs_missing_from<'a>(
    side: Side,
    libraries: &'a BTreeMap<String, LibraryVersions<'_>>,
) -> Vec<Program<'a>> {
    let missing = libraries.iter().filter(|(stable_name, library)| {
        let is_program = !stable_name.starts_with('[') && !stable_name.ends_with(".so");
        is_program && library.files[side].is_empty()
    });
    let program = |(stable_name, library): (&'a String, &LibraryVersions<'_>)| Program {
        stable_name,
        functions: library.functions.iter().map(|name| StableName::of(name).base).collect(),
    };
    missing.map(program).collect()
}

/// NEW's name for each program of OLD that was renamed. Two programs match if the smaller shares
/// half of its functions with the larger, or if they are the only two that are left.
fn renamed_programs<'a>(programs: BySide<Vec<Program<'a>>>) -> BTreeMap<&'a str, &'a str> {
    let BySide { old, new } = &programs;
    // Only a function that no other program of NEW has can point to a match. That also spares a
    // test suite of 10,000 programs from comparing all with all.
    let mut owners = BTreeMap::<&str, Option<usize>>::new();
    for (index, program) in new.iter().enumerate() {
        for function in &program.functions {
            owners.entry(function).and_modify(|owner| *owner = None).or_insert(Some(index));
        }
    }

    let (mut renamed, mut unmatched) = (BTreeMap::new(), Vec::new());
    let mut is_taken = vec![false; new.len()];
    for program in old {
        let owners = program.functions.iter().filter_map(|function| *owners.get(&**function)?);
        let candidates: BTreeSet<_> = owners.filter(|&index| !is_taken[index]).collect();
        let shared = |index: usize| program.functions.intersection(&new[index].functions).count();
        match candidates.into_iter().rev().max_by_key(|&index| shared(index)) {
            Some(best)
                if shared(best) * 2 >= program.functions.len().min(new[best].functions.len()) =>
            {
                is_taken[best] = true;
                renamed.insert(program.stable_name, new[best].stable_name);
            }
            _ => unmatched.push(program),
        }
    }

    let left: Vec<_> = new.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken).collect();
    if let ([old], [(new, _)]) = (&unmatched[..], &left[..]) {
        renamed.insert(old.stable_name, new.stable_name);
    }
    renamed
}
