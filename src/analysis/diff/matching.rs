//! Which function of OLD is which of NEW.

use std::collections::{BTreeMap, BTreeSet};

use super::libraries::Libraries;
use crate::model::{FunctionId, Stacks};
use crate::symbols::{file_name, stable_function};

/// The functions of both sides, numbered together.
pub struct Matching<'a> {
    /// The name and the library of each.
    pub functions: Vec<(String, String)>,
    /// For each side, the number of each of its functions.
    numbers: [Vec<usize>; 2],
    pub libraries: Libraries<'a>,
}

/// One side's function. `position` tells it from others of its stable name: a line, or a lambda's number.
struct Member<'a> {
    side: usize,
    function: FunctionId,
    name: &'a str,
    position: Option<u64>,
}

impl<'a> Matching<'a> {
    pub fn new(sides: [&'a Stacks; 2]) -> Self {
        let libraries = Libraries::new(sides);
        let mut families = BTreeMap::<(&str, String), Vec<Member<'_>>>::new();
        for (side, stacks) in sides.into_iter().enumerate() {
            for function in (0..stacks.function_count()).map(FunctionId::from) {
                let (name, own_library) = (stacks.name(function), stacks.library(function));
                let library = libraries.shown_name(side, own_library);
                // A frame without a symbol is named after its library.
                let is_unknown = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'))
                    == Some(own_library);
                let (stable, position) =
                    if is_unknown { (format!("[{library}]"), None) } else { stable_function(name) };
                families.entry((library, stable)).or_default().push(Member {
                    side,
                    function,
                    name,
                    position,
                });
            }
        }
        let mut functions = Vec::new();
        let mut numbers = sides.map(|stacks| vec![0; stacks.function_count()]);
        for ((library, stable), members) in &families {
            let groups = split(members);
            for group in &groups {
                group.iter().for_each(|member| {
                    numbers[member.side][member.function.index()] = functions.len()
                });
                let newest = group[group.len() - 1].name;
                let is_fit = group.iter().all(|member| member.name == newest) || groups.len() > 1;
                functions
                    .push((if is_fit { newest } else { stable }.to_owned(), (*library).to_owned()));
            }
        }
        Self { functions, numbers, libraries }
    }

    pub fn number(&self, side: usize, function: FunctionId) -> usize {
        self.numbers[side][function.index()]
    }

    /// What a thread of OLD is called in NEW, if it is named after a program that was renamed.
    pub fn renamed_comm(&self, comm: &[u8]) -> Option<&[u8]> {
        /// The kernel keeps this much of a name.
        fn as_comm(program: &str) -> &[u8] {
            let name = file_name(program).as_bytes();
            &name[..name.len().min(15)]
        }
        self.libraries.of_old().find(|(old, _)| as_comm(old) == comm).map(|(_, new)| as_comm(new))
    }
}

/// Splits the functions of one stable name. Those at a position that both sides have match each
/// other. The others have moved: they match in order, or if that does not come out even, are one.
fn split<'m, 'a>(members: &'m [Member<'a>]) -> Vec<Vec<&'m Member<'a>>> {
    let positions = |side| {
        members.iter().filter(move |member| member.side == side).map(|member| member.position)
    };
    let [old, new] = [0, 1].map(|side| positions(side).collect::<BTreeSet<_>>());
    let moved: [Vec<_>; 2] = [old.difference(&new).collect(), new.difference(&old).collect()];
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for member in members {
        let key = match moved[member.side].binary_search(&&member.position) {
            Ok(rank) if moved[0].len() == moved[1].len() || moved[1 - member.side].is_empty() => {
                Err(rank)
            }
            Ok(_) => Err(0),
            Err(_) => Ok(member.position),
        };
        groups.entry(key).or_default().push(member);
    }
    groups.into_values().collect()
}
