//! Decides which function of OLD is which of NEW, and gives the two one name.
//!
//! Functions can match if they are in the same library and have the same base name, which lacks
//! all that a rebuild may change: parameters, folders, lines and numbers. Mostly that leaves one
//! function on each side. If it leaves several namesakes, such as the overloads of a method, then
//! `namesakes` uses those details to tell them apart again.

use std::collections::{BTreeMap, BTreeSet};

use super::inlines::{remove_one_sided_inlines, warn_of_inlines};
use super::libraries::shown_names;
use super::namesakes::{Spelling, folders_to_keep, path_end, tell_apart};
use super::runs::Runs;
use super::sides::Side;
use crate::diagnostics::Warning;
use crate::intern::Texts;
use crate::model::{FrameId, StackId, Stacks};
use crate::symbols::{StableName, Symbol, file_name};

/// The spellings that are one function.
pub struct MatchedFunction<'a> {
    name: String,
    pub library: &'a str,
    pub spellings: Vec<Spelling<'a>>,
}

/// Replaces the stacks of `runs` by ones in which functions that match are the same function.
pub fn match_functions(runs: &mut Runs) -> Vec<Warning> {
    let libraries = shown_names(runs);
    let mut matches = find_matches(runs, &libraries);
    let left_out = remove_one_sided_inlines(&mut matches);
    let warning = warn_of_inlines(runs, &left_out);

    let source = &runs.stacks;
    let mut match_of = vec![None; source.function_count()];
    for found in &matches {
        for spelling in &found.spellings {
            match_of[spelling.function] = Some(found);
        }
    }
    let mut stacks = Stacks::default();
    let new_frames: Vec<_> = (0..source.frame_count())
        .map(FrameId::from)
        .map(|frame| {
            let found = match_of[source.frame(frame).function.index()]?;
            let Symbol { file, declaration, .. } = found.spellings.last()?.symbol;
            let (name, library, line) = (found.name.as_str(), found.library, None);
            let symbol = Symbol { name, library, file, line, declaration, ..source.symbol(frame) };
            Some(stacks.intern_frame(&symbol))
        })
        .collect();
    // A caller's stack comes before those of its callees.
    let mut new_ids = vec![StackId::EMPTY; source.stack_count()];
    for stack in (1..source.stack_count()).map(StackId::from) {
        let caller = new_ids[source.caller(stack).index()];
        new_ids[stack.index()] = match new_frames[source.leaf(stack).index()] {
            Some(frame) => stacks.push(caller, frame),
            None => caller,
        };
    }

    let new_comms = renamed_comms(&runs.comms, &libraries);
    for entry in runs.sides.old.iter_mut().flat_map(|run| &mut run.stacks) {
        entry.comm = new_comms[entry.comm as usize];
    }
    runs.replace_stacks(stacks, &new_ids);
    Vec::from_iter(warning)
}

fn find_matches<'a>(
    runs: &'a Runs,
    libraries: &'a BTreeMap<&str, String>,
) -> Vec<MatchedFunction<'a>> {
    let stacks = &runs.stacks;
    let mut namesakes = BTreeMap::<&str, BTreeMap<String, Vec<Spelling<'_>>>>::new();
    // A function of internal linkage that gcc has only ever inlined is known by a bare name, such
    // as `weigh`. If another build calls it, the two have to meet under that name.
    let only_inlined: BTreeSet<_> = (0..stacks.frame_count())
        .map(|frame| stacks.symbol(frame.into()))
        .filter(|symbol| symbol.declaration.is_some_and(|it| it.inlined_name == symbol.name))
        .map(|symbol| symbol.name)
        .collect();
    let mut is_listed = vec![false; stacks.function_count()];
    for frame in (0..stacks.frame_count()).map(FrameId::from) {
        let (symbol, function) = (stacks.symbol(frame), stacks.frame(frame).function);
        if std::mem::replace(&mut is_listed[function.index()], true) {
            continue;
        }
        let library = &libraries[symbol.library];
        // A frame without a symbol is named after its library.
        let name = if symbol.name == format!("[{}]", symbol.library) {
            StableName::plain(format!("[{library}]"))
        } else {
            let name = StableName::of(symbol.name);
            match symbol.declaration {
                Some(it) if only_inlined.contains(it.inlined_name) => {
                    StableName { base: StableName::of(it.inlined_name).base, ..name }
                }
                _ => name,
            }
        };
        let (sightings, function) = (runs.sightings(function), function.index());
        let list = namesakes.entry(library).or_default().entry(name.base.clone()).or_default();
        list.push(Spelling { symbol, function, name, sightings });
    }

    let mut matches = Vec::new();
    for (library, bases) in namesakes {
        for spellings in bases.into_values() {
            let folders = folders_to_keep(&spellings);
            let groups = tell_apart(spellings);
            let has_namesakes = groups.len() > 1;
            for spellings in groups {
                matches.push(MatchedFunction {
                    name: shown_name(&spellings, has_namesakes, folders),
                    library,
                    spellings,
                });
            }
        }
    }
    matches
}

/// The name as it was printed, unless the spellings differ and no namesake needs telling apart.
/// `folders` is how many of those it takes to tell the namesakes' files apart.
fn shown_name(spellings: &[Spelling<'_>], has_namesakes: bool, folders: usize) -> String {
    let Some(newest) = spellings.iter().max_by_key(|spelling| spelling.is_in(Side::New)) else {
        return String::new();
    };
    // A table drops all folders of a path that is too long, and with them what tells the files apart.
    if folders > 0
        && let Some(path) = &newest.name.path
    {
        return newest.symbol.name.replace(path, &path_end(path, folders));
    }
    let is_alike = spellings.iter().all(|spelling| spelling.symbol.name == newest.symbol.name);
    if has_namesakes || (is_alike && newest.symbol.name != format!("[{}]", newest.symbol.library)) {
        return newest.symbol.name.into();
    }
    let parameters: BTreeSet<_> =
        spellings.iter().filter_map(|spelling| spelling.name.parameters.as_deref()).collect();
    match Vec::from_iter(parameters)[..] {
        [parameters] => [&newest.name.base, parameters].concat(),
        _ => newest.name.base.clone(),
    }
}

/// For each thread name, the one that it has in NEW. A thread is named after its program, so the
/// two differ if the program was renamed.
fn renamed_comms(comms: &Texts, libraries: &BTreeMap<&str, String>) -> Vec<u32> {
    /// The kernel keeps this much of a name.
    fn as_comm(program: &str) -> &[u8] {
        let name = file_name(program).as_bytes();
        &name[..name.len().min(15)]
    }
    let mut new_comms: Vec<_> = (0..comms.len() as u32).collect();
    for (old, new) in libraries {
        if let (Some(old), Some(new)) = (comms.find(as_comm(old)), comms.find(as_comm(new))) {
            new_comms[old] = new as u32;
        }
    }
    new_comms
}
