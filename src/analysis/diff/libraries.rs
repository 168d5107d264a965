//! Which library of OLD is which of NEW.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Stacks;
use crate::symbols::{stable_function, stable_library};

/// For each library of each side, the name under which both are shown.
pub struct Libraries<'a>([BTreeMap<&'a str, String>; 2]);

/// The libraries that have one stable name, and their functions.
#[derive(Default)]
struct Family<'a> {
    names: BTreeSet<&'a str>,
    functions: Vec<&'a str>,
}

impl<'a> Libraries<'a> {
    pub fn new(sides: [&'a Stacks; 2]) -> Self {
        let [mut old, new] = sides.map(families);
        for (old_key, new_key) in renamed(&old, &new) {
            old.remove(&old_key).map(|family| old.insert(new_key, family));
        }
        // NEW's name is shown if it has only one.
        let shown = |key: &String| {
            let family = new.get(key).or(old.get(key));
            let only = family
                .filter(|family| family.names.len() == 1)
                .and_then(|family| family.names.first());
            only.map_or(key.clone(), |&name| name.into())
        };
        Self([&old, &new].map(|side| {
            side.iter()
                .flat_map(|(key, family)| family.names.iter().map(|&name| (name, shown(key))))
                .collect()
        }))
    }

    pub fn shown_name(&self, side: usize, library: &str) -> &str {
        &self.0[side][library]
    }

    /// Pairs of a library of OLD and the name under which it is shown.
    pub fn of_old(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0[0].iter().map(|(&name, shown)| (name, shown.as_str()))
    }
}

fn families(stacks: &Stacks) -> BTreeMap<String, Family<'_>> {
    let mut by_name = BTreeMap::<&str, Vec<&str>>::new();
    for function in (0..stacks.function_count()).map(Into::into) {
        by_name.entry(stacks.library(function)).or_default().push(stacks.name(function));
    }
    let mut families = BTreeMap::<String, Family<'_>>::new();
    for (library, functions) in by_name {
        let family = families.entry(stable_library(library)).or_default();
        family.names.insert(library);
        family.functions.extend(functions);
    }
    families
}

/// Pairs the files that only one side has: those that share most of their functions, and then the
/// two programs, if one is left on each side.
fn renamed(
    old: &BTreeMap<String, Family<'_>>,
    new: &BTreeMap<String, Family<'_>>,
) -> Vec<(String, String)> {
    let only_in = |ours: &BTreeMap<String, Family<'_>>, theirs: &BTreeMap<String, Family<'_>>| {
        let alone =
            ours.iter().filter(|(key, _)| !theirs.contains_key(*key) && !key.starts_with('['));
        let names = |family: &Family<'_>| {
            family.functions.iter().map(|name| stable_function(name).0).collect::<BTreeSet<_>>()
        };
        alone.map(|(key, family)| (key.clone(), names(family))).collect::<Vec<_>>()
    };
    let (mut old, mut new, mut pairs) = (only_in(old, new), only_in(new, old), Vec::new());
    let is_program = |key: &str| !key.contains(".so");
    old.retain(|(key, ours)| {
        let shared = |at: usize| ours.intersection(&new[at].1).count();
        // A shared object that replaces another, such as a new allocator, is a change to show.
        let candidates = (0..new.len()).filter(|&at| is_program(key) && is_program(&new[at].0));
        let best = candidates.max_by_key(|&at| shared(at));
        let best =
            best.filter(|&at| shared(at) > 0 && shared(at) * 2 >= ours.len().min(new[at].1.len()));
        pairs.extend(best.map(|at| (key.clone(), new.remove(at).0)));
        best.is_none()
    });
    [&mut old, &mut new].into_iter().for_each(|side| side.retain(|(key, _)| is_program(key)));
    if let ([(old_key, _)], [(new_key, _)]) = (&old[..], &new[..]) {
        pairs.push((old_key.clone(), new_key.clone()));
    }
    pairs
}
