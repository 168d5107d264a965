//! The table of functions, which decides whether two frames are in the same function.
//!
//! A function is its name and its library. Where a library has several of one name, such as static
//! functions in two files, their declarations tell them apart, and each is shown with a label.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::frame::FunctionId;
use crate::intern::{Strings, index_type};
use crate::record::Declaration;
use crate::symbols::{file_name, is_same_place, with_label};

index_type!(TextId);

/// Each new function is compared with all others of its name, so their number has a limit. Further
/// ones count as the first.
const MOST_NAMESAKES: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NameAndLibrary {
    name: TextId,
    library: TextId,
}

struct Function {
    key: NameAndLibrary,
    /// The name, with a label if other functions have it too.
    shown_name: TextId,
}

/// A [`Declaration`] whose texts are in [`Functions::texts`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct StoredDeclaration {
    file: TextId,
    line: u32,
    column: u32,
    inlined_name: TextId,
}

#[derive(Default)]
pub struct Functions {
    texts: Strings,
    functions: Vec<Function>,
    /// Hashed by their keys. Namesakes have an entry each.
    by_key: HashTable<FunctionId>,
    hasher: RandomState,
    declarations: HashMap<FunctionId, StoredDeclaration>,
    /// The functions that have a [`Declaration::inlined_name`], by that name.
    by_inlined_name: HashMap<NameAndLibrary, Vec<FunctionId>>,
}

impl Functions {
    pub fn intern(
        &mut self,
        name: &str,
        library: &str,
        declaration: Option<Declaration<'_>>,
    ) -> FunctionId {
        let key = NameAndLibrary { name: self.text(name), library: self.text(library) };
        // Nothing says which of several namesakes such a frame is in, so it goes to the first.
        let Some(declaration) = declaration else {
            return self.namesakes(key).min().unwrap_or_else(|| self.add(key));
        };
        let is_declared_there = |functions: &Self, id: FunctionId| {
            functions.declaration(id).is_some_and(|known| is_same_place(known, declaration))
        };
        if let Some(known) = self.namesakes(key).filter(|&id| is_declared_there(self, id)).min() {
            return known;
        }

        let inlined_name = self.text(declaration.inlined_name);
        let inlined_key = NameAndLibrary { name: inlined_name, ..key };
        let mut same_source = self.by_inlined_name.get(&inlined_key).into_iter().flatten().copied();
        if let Some(known) = same_source.find(|&id| is_declared_there(self, id)) {
            if key == inlined_key {
                return known;
            }
            // It was first seen inlined. The name that it is called by says more.
            if self.functions[known.index()].key == inlined_key {
                self.rename(known, key);
                return known;
            }
        }

        let id = match self.namesakes(key).min() {
            Some(first) if self.namesakes(key).count() >= MOST_NAMESAKES => return first,
            Some(first) if !self.declarations.contains_key(&first) => first,
            _ => self.add(key),
        };
        let Declaration { file, line, column, .. } = declaration;
        let stored = StoredDeclaration { file: self.text(file), line, column, inlined_name };
        self.declarations.insert(id, stored);
        if !declaration.inlined_name.is_empty() {
            self.by_inlined_name.entry(inlined_key).or_default().push(id);
        }
        self.update_labels(key, id);
        id
    }

    /// The function with this name and library that is declared where `like` is.
    pub fn intern_like(&mut self, like: FunctionId, name: &str, library: &str) -> FunctionId {
        let Some(declaration) = self.declaration(like) else {
            return self.intern(name, library, None);
        };
        let Declaration { line, column, .. } = declaration;
        let (file, inlined_name) =
            (&declaration.file.to_owned(), &declaration.inlined_name.to_owned());
        self.intern(name, library, Some(Declaration { file, line, column, inlined_name }))
    }

    fn text(&mut self, text: &str) -> TextId {
        self.texts.intern(text).into()
    }

    /// All functions with `key`, in no fixed order.
    fn namesakes(&self, key: NameAndLibrary) -> impl Iterator<Item = FunctionId> {
        let same_hash = self.by_key.iter_hash(self.hasher.hash_one(key)).copied();
        same_hash.filter(move |id| self.functions[id.index()].key == key)
    }

    fn add(&mut self, key: NameAndLibrary) -> FunctionId {
        self.functions.push(Function { key, shown_name: key.name });
        let id = FunctionId::from(self.functions.len() - 1);
        self.index(id);
        id
    }

    fn index(&mut self, id: FunctionId) {
        let hash = |id: &FunctionId| self.hasher.hash_one(self.functions[id.index()].key);
        self.by_key.insert_unique(hash(&id), id, hash);
    }

    fn rename(&mut self, id: FunctionId, key: NameAndLibrary) {
        let old_key = self.functions[id.index()].key;
        if let Ok(entry) = self.by_key.find_entry(self.hasher.hash_one(old_key), |&one| one == id) {
            entry.remove();
        }
        self.functions[id.index()] = Function { key, shown_name: key.name };
        self.index(id);
        self.update_labels(old_key, id);
        self.update_labels(key, id);
    }

    /// Labels the functions with `key`, after `changed` has joined or left them.
    fn update_labels(&mut self, key: NameAndLibrary, changed: FunctionId) {
        let group: Vec<_> = self.namesakes(key).collect();
        for &id in &group {
            let own = self.declaration(id).unwrap_or_default();
            let has_label = self.functions[id.index()].shown_name != key.name;
            // A label depends only on the others whose files have the same name.
            let changed_file = self.declaration(changed).unwrap_or_default().file;
            let is_affected = file_name(own.file) == file_name(changed_file);
            let shown_name = if group.len() == 1 {
                key.name
            } else if is_affected || !has_label {
                let others = group.iter().filter(|&&other| other != id);
                let others: Vec<_> =
                    others.map(|&other| self.declaration(other).unwrap_or_default()).collect();
                self.text(&with_label(self.plain_name(id), own, &others))
            } else {
                continue;
            };
            self.functions[id.index()].shown_name = shown_name;
        }
    }

    pub fn shown_name(&self, id: FunctionId) -> &str {
        self.texts.get(self.functions[id.index()].shown_name.index())
    }

    /// The name without a label.
    pub fn plain_name(&self, id: FunctionId) -> &str {
        self.texts.get(self.functions[id.index()].key.name.index())
    }

    pub fn library(&self, id: FunctionId) -> &str {
        self.texts.get(self.functions[id.index()].key.library.index())
    }

    pub fn declaration(&self, id: FunctionId) -> Option<Declaration<'_>> {
        let &StoredDeclaration { file, line, column, inlined_name } = self.declarations.get(&id)?;
        let text = |id: TextId| self.texts.get(id.index());
        Some(Declaration { file: text(file), line, column, inlined_name: text(inlined_name) })
    }

    pub fn len(&self) -> usize {
        self.functions.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What each of `frames` is shown as in the end. One is a name, a file, a line and an inlined name.
    fn shown(frames: &[(&str, Option<&str>, u32, &str)]) -> Vec<String> {
        let mut functions = Functions::default();
        let intern = |&(name, file, line, inlined_name): &(&str, Option<&str>, u32, &str)| {
            let declaration = file.map(|file| Declaration { file, line, column: 0, inlined_name });
            functions.intern(name, "app", declaration)
        };
        let ids: Vec<_> = frames.iter().map(intern).collect();
        ids.into_iter().map(|id| functions.shown_name(id).into()).collect()
    }

    #[test]
    fn only_functions_that_share_a_name_get_a_label() {
        let in_file = |file| ("flush", file, 0, "");
        assert_eq!(shown(&[None, Some("/a/disk.c"), Some("disk.c")].map(in_file)), ["flush"; 3]);
        assert_eq!(shown(&[Some("/a/io.h"), Some("/b/io.h")].map(in_file)), ["flush"; 2]);
        assert_eq!(
            shown(&[Some("/a/io.c"), Some("/a/net.c"), Some(""), Some("/b/io.c")].map(in_file)),
            ["flush [at a/io.c]", "flush [at net.c]", "flush", "flush [at b/io.c]"]
        );
    }

    #[test]
    fn an_inlined_function_is_the_one_that_is_called_in_whichever_order_they_come() {
        let inlined = ("weigh", Some("a.cc"), 3, "weigh");
        let called = ("weigh(int)", Some("a.cc"), 3, "weigh");
        let overload = ("weigh", Some("a.cc"), 9, "weigh");
        assert_eq!(shown(&[inlined, overload, called]), ["weigh(int)", "weigh", "weigh(int)"]);
        assert_eq!(shown(&[called, overload, inlined]), ["weigh(int)", "weigh", "weigh(int)"]);
    }
}
