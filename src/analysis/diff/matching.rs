//! Decides which function of OLD is which of NEW, and gives the two one name.
//!
//! Functions can match if they are in the same library and have the same base name, which lacks
//! all that a rebuild may change: parameters, folders, lines and numbers. Mostly that leaves one
//! function on each side. If it leaves several namesakes, such as the overloads of a method, then
//! those details tell them apart again, one after the other.

use std::collections::{BTreeMap, BTreeSet};

use super::libraries::shown_names;
use super::runs::{RunId, Runs, Sighting};
use super::sides::{Pair, Side};
use crate::diagnostics::{Warning, WarningKind};
use crate::intern::Texts;
use crate::model::{FrameId, StackId, Stacks};
use crate::symbols::{StableName, Symbol, file_name};
use crate::text::{printable, some_of};

/// Inlined frames that are left out are worth a warning if they have this much of the weight.
const NOTICEABLE: f64 = 0.01;

/// A function as some of the runs call it.
struct Spelling<'a> {
    symbol: Symbol<'a>,
    /// Its index in the table of functions.
    function: usize,
    name: StableName,
    sightings: &'a [Sighting],
}

/// The spellings that are one function.
struct Match<'a> {
    name: String,
    library: &'a str,
    spellings: Vec<Spelling<'a>>,
}

impl Spelling<'_> {
    fn is_in(&self, side: Side) -> bool {
        self.sightings.iter().any(|sighting| sighting.run.side == side)
    }

    fn runs(&self) -> BTreeSet<RunId> {
        self.sightings.iter().map(|sighting| sighting.run).collect()
    }

    /// A script function has its file in its name. A native one has it from debug information.
    fn path(&self) -> Option<&str> {
        self.name.path.as_deref().or(Some(self.symbol.declaration?.file))
    }

    /// The same for its line and column.
    fn position(&self) -> Option<(u32, Option<u32>)> {
        match (self.name.position, self.symbol.declaration) {
            (Some(position), _) => Some((position.line, position.column)),
            (None, Some(declaration)) => Some((declaration.line, Some(declaration.column))),
            (None, None) => None,
        }
    }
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

fn find_matches<'a>(runs: &'a Runs, libraries: &'a BTreeMap<&str, String>) -> Vec<Match<'a>> {
    let stacks = &runs.stacks;
    let mut namesakes = BTreeMap::<&str, BTreeMap<String, Vec<Spelling<'_>>>>::new();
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
                // Where it is only ever inlined, it has no other name to be matched by.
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
            let groups = tell_apart(spellings, runs.count());
            let has_namesakes = groups.len() > 1;
            for spellings in groups {
                matches.push(Match {
                    name: shown_name(&spellings, has_namesakes),
                    library,
                    spellings,
                });
            }
        }
    }
    matches
}

/// Divides the spellings of one base name into functions.
fn tell_apart(spellings: Vec<Spelling<'_>>, run_count: usize) -> Vec<Vec<Spelling<'_>>> {
    if spellings.len() == 1 {
        return vec![spellings];
    }
    let folders = folders_to_keep(&spellings);
    split(spellings, |spelling| Some(path_end(spelling.path()?, folders)))
        .into_iter()
        .flat_map(|group| split(group, |spelling| spelling.name.parameters.clone()))
        .flat_map(|group| split(group, Spelling::position))
        .flat_map(|group| split_by_counter(group, run_count))
        .collect()
}

/// The file's name with so many of the folders before it.
fn path_end(path: &str, folders: usize) -> String {
    let start = path.rmatch_indices('/').nth(folders).map_or(0, |(at, _)| at + 1);
    path[start..].into()
}

/// How many folders it takes to tell apart the files within each run. `users/views.py` and
/// `orders/views.py` need one. Further folders are left out, since they change with each deployment.
fn folders_to_keep(spellings: &[Spelling<'_>]) -> usize {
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
    let values = Pair::from_fn(|side| {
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

/// Splits namesakes that a runtime has numbered, such as Java's lambdas.
///
/// Lambda 74 of one run can be lambda 75 of the next, so only the order means something. They match
/// in order if every run has as many of them, and otherwise they count as one function.
fn split_by_counter(mut spellings: Vec<Spelling<'_>>, run_count: usize) -> Vec<Vec<Spelling<'_>>> {
    if spellings.iter().any(|spelling| spelling.name.counter.is_none()) {
        return vec![spellings];
    }
    spellings.sort_by_key(|spelling| spelling.name.counter);
    let mut groups = Vec::<Vec<_>>::new();
    // Whether no number has stood for the first in one run and for the second in another.
    let mut is_regular = true;
    let mut ranks = BTreeMap::<RunId, usize>::new();
    for spelling in spellings {
        let mut own_ranks = BTreeSet::new();
        for run in spelling.runs() {
            let next_rank = ranks.entry(run).or_default();
            own_ranks.insert(*next_rank);
            *next_rank += 1;
        }
        is_regular &= own_ranks.len() == 1;
        let rank = own_ranks.first().copied().unwrap_or(0);
        groups.resize_with(groups.len().max(rank + 1), Vec::new);
        groups[rank].push(spelling);
    }
    if is_regular && ranks.len() == run_count && ranks.values().all(|&n| n == groups.len()) {
        groups
    } else {
        vec![groups.into_iter().flatten().collect()]
    }
}

/// The name as it was printed, unless the spellings differ and no namesake needs telling apart.
fn shown_name(spellings: &[Spelling<'_>], has_namesakes: bool) -> String {
    let Some(newest) = spellings.iter().max_by_key(|spelling| spelling.is_in(Side::New)) else {
        return String::new();
    };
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

/// Removes the inlined functions that some runs could not have shown, and returns them. Their weight
/// goes to the functions that they were inlined into.
///
/// A run that has no inlined frame at all in a library most likely lacks its debug information, as
/// a baseline that was kept as text does. A function that such a run does have is kept: it was
/// inlined in one build and is called in the other.
fn remove_one_sided_inlines<'a>(matches: &mut Vec<Match<'a>>) -> Vec<Match<'a>> {
    let sightings = |found: &Match<'a>| -> Vec<Sighting> {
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
    let is_one_sided = |found: &mut Match<'a>| {
        let sightings = sightings(found);
        !sightings.is_empty()
            && sightings.iter().all(|sighting| sighting.is_inlined)
            && has_inlines[found.library].values().any(|has_any| !has_any)
    };
    matches.extract_if(.., is_one_sided).collect()
}

fn warn_of_inlines(runs: &Runs, left_out: &[Match<'_>]) -> Option<Warning> {
    let mut library_of = BTreeMap::new();
    for found in left_out {
        library_of
            .extend(found.spellings.iter().map(|spelling| (spelling.function, found.library)));
    }
    let mut libraries = BTreeSet::new();
    for run in runs.sides.old.iter().chain(&runs.sides.new) {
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
