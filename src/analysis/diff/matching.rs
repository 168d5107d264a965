//! Decides which function of OLD is which of NEW, and gives the two one name.
//!
//! Functions can match if they are in the same library and have the same base name, which lacks
//! all that a rebuild may change: parameters, folders, lines and numbers. Mostly that leaves one
//! function on each side. If it leaves several namesakes, such as the overloads of a method, then
//! `namesakes` uses those details to tell them apart again.

use std::collections::{BTreeMap, BTreeSet};

use super::libraries::shown_names;
use super::namesakes::{Spelling, folders_to_keep, path_end, tell_apart};
use super::runs::{RunId, Runs, Sighting};
use super::sides::Side;
use crate::diagnostics::{Warning, WarningKind};
use crate::intern::Texts;
use crate::model::{FrameId, Stacks};
use crate::symbols::{StableName, Symbol, file_name};
use crate::text::{printable, some_of};

/// Inlined frames that are left out are worth a warning if they have this much of the weight.
const NOTICEABLE: f64 = 0.01;

/// The spellings that are one function.
struct MatchedFunction<'a> {
    name: String,
    library: &'a str,
    spellings: Vec<Spelling<'a>>,
}

/// Gives the functions of `runs` that match one id. Stacks that become alike stay apart, as those of
/// a function's tiers do.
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
    let new_comms = renamed_comms(&runs.comms, &libraries);

    let source = std::mem::replace(&mut runs.stacks, stacks);
    let new_ids = runs.stacks.take_stacks(source, &new_frames);
    for side in Side::BOTH {
        for entry in runs.sides[side].iter_mut().flat_map(|run| &mut run.stacks) {
            entry.stack = new_ids[entry.stack.index()];
            if side == Side::Old {
                entry.comm = new_comms[entry.comm as usize];
            }
        }
    }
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
        // The table also has the functions of other events, and those that `--focus` left out.
        if runs.sightings(function).is_empty()
            || std::mem::replace(&mut is_listed[function.index()], true)
        {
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

/// Removes the inlined functions that some runs could not have shown, and returns them. Their weight
/// goes to the functions that they were inlined into.
///
/// With debug information, the samples of an inlined `stir` have the stack `knead;stir`. Without it
/// they have `knead`. Comparing the two would show `stir` as gone, and `knead` as much slower.
///
/// A run that has no inlined frame at all in a library most likely lacks its debug information, as
/// a baseline that was kept as text does. A function that such a run does have is kept: it was
/// inlined in one build and is called in the other.
fn remove_one_sided_inlines<'a>(
    matches: &mut Vec<MatchedFunction<'a>>,
) -> Vec<MatchedFunction<'a>> {
    let sightings = |found: &MatchedFunction<'a>| -> Vec<Sighting> {
        found.spellings.iter().flat_map(|spelling| spelling.sightings).copied().collect()
    };
    // For each library, whether each run that has it has inlined frames in it.
    let mut has_inlines = BTreeMap::<&str, BTreeMap<RunId, bool>>::new();
    for found in matches.iter() {
        let runs = has_inlines.entry(found.library).or_default();
        for sighting in sightings(found) {
            *runs.entry(sighting.run).or_default() |= sighting.is_inlined;
        }
    }
    let is_one_sided = |found: &mut MatchedFunction<'a>| {
        let sightings = sightings(found);
        sightings.iter().all(|sighting| sighting.is_inlined)
            && has_inlines[found.library].values().any(|has_any| !has_any)
    };
    matches.extract_if(.., is_one_sided).collect()
}

/// Names the libraries in which the functions that were `left_out` have a noticeable weight.
fn warn_of_inlines(runs: &Runs, left_out: &[MatchedFunction<'_>]) -> Option<Warning> {
    let mut library_of = BTreeMap::new();
    for found in left_out {
        library_of
            .extend(found.spellings.iter().map(|spelling| (spelling.function, found.library)));
    }
    let mut libraries = BTreeSet::new();
    for (_, run) in runs.all() {
        let mut weights = BTreeMap::<&str, f64>::new();
        for entry in &run.stacks {
            let leaf = runs.stacks.leaf_frame(entry.stack).function;
            if let Some(library) = library_of.get(&leaf.index()) {
                *weights.entry(library).or_default() += entry.weight as f64;
            }
        }
        weights.retain(|_, weight| *weight > run.weight as f64 * NOTICEABLE);
        libraries.extend(weights.into_keys());
    }
    if libraries.is_empty() {
        return None;
    }
    let message = format!(
        "only some of the recordings have inlined frames in {}, so inlined functions count as part \
         of their callers there. To compare them too, build both sides with -g and give each as a \
         perf.data",
        some_of(libraries.into_iter().map(printable))
    );
    Some(Warning::new(WarningKind::UnlikeRecordings, message))
}
