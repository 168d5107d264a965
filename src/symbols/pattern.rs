//! What a user types to pick frames, as in `--focus 'xfs_*'` or `--hide libc.so.6`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::abbreviate::abbreviations;
use super::dso::{dso_name, path_ends};
use super::glibc::public_name;
use super::label::{label_fits, split_label};
use super::run_names::without_run_numbers;
use super::signature::{Signature, replace_ranges, type_arguments, without_compiler_suffix};

/// The name of a function, a library or a source file, in which `*` stands for any text. So does
/// the `…` of a shortened name, so that one can be pasted from a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    has_wildcards: bool,
}

/// Which options have a pattern that names a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    pub focus: bool,
    pub ignore: bool,
    pub hide: bool,
}

impl Marks {
    pub fn or(self, other: Self) -> Self {
        Self {
            focus: self.focus || other.focus,
            ignore: self.ignore || other.ignore,
            hide: self.hide || other.hide,
        }
    }
}

const WILDCARDS: [char; 2] = ['*', '…'];

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut stars = text.match_indices('*').map(|(at, _)| at);
        let has_wildcards = text.contains('…') || stars.any(|at| !is_part_of_name(text, at));
        Self { text: text.into(), has_wildcards }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the pattern fits a frame of the function `name`. `files` are the paths of the frame's
    /// library and source file.
    ///
    /// A function may be written without its return type, parameters and type arguments, and
    /// without its scope or suffix: `dedup` fits `svc::dedup`, `dedup.isra.0` and `dedup@plt`. For a
    /// script function, its place counts as its parameters. glibc's functions also go by their
    /// public names.
    pub fn fits(&self, name: &str, files: &[&str]) -> bool {
        self.fits_a_form(name, |pattern, form| {
            pattern.matches_whole(form) || pattern.is_unqualified_form_of(form)
        }) || public_name(split_label(name).0, files).is_some_and(|name| self.matches_whole(name))
            || files.iter().any(|path| self.fits_file(path))
    }

    /// Whether `test` holds for any way to write `name`. It gets the pattern without its label.
    fn fits_a_form(&self, name: &str, test: impl Fn(&Self, &str) -> bool) -> bool {
        // `flush` stands for all functions of that name, and `flush [at disk.c]` for one of them.
        let ((name, label), (unlabelled, typed)) = (split_label(name), split_label(&self.text));
        if !typed.is_empty() {
            return label_fits(typed, label) && Self::new(unlabelled).fits_a_form(name, test);
        }
        // Every form is made of the name's own characters, so this rules most names out cheaply.
        words(&self.text).all(|word| name.contains(word))
            && forms(name).iter().any(|form| test(self, form))
    }

    /// A pattern may leave out the folders at the start of a path, and the `.so.6` of a library.
    ///
    /// Only a pattern that looks like a file has wildcards here, so that `--focus 'serve*'` does not
    /// select all of a program that is called `server`.
    fn fits_file(&self, path: &str) -> bool {
        if self.text.contains('/') {
            return path_ends(path).any(|end| self.matches_whole(end));
        }
        let looks_like_file =
            self.text.contains('.') || self.text.trim_start_matches('*').starts_with("lib");
        let name = dso_name(path);
        let stem = name.split_once(".so").map_or(name, |(stem, _)| stem);
        stem == self.text || (looks_like_file && self.matches_whole(name))
    }

    fn is_unqualified_form_of(&self, form: &str) -> bool {
        let form = without_compiler_suffix(form.split('@').next().unwrap_or(form));
        form.strip_suffix(&self.text).is_some_and(|scope| {
            scope.is_empty() || scope.ends_with("::") || scope.ends_with(['.', '/'])
        })
    }

    fn matches_whole(&self, name: &str) -> bool {
        let parts = self.text.split_once(WILDCARDS).filter(|_| self.has_wildcards);
        let Some((start, rest)) = parts else { return self.text == name };
        let (middle, end) = rest.rsplit_once(WILDCARDS).unwrap_or(("", rest));
        let Some(inner) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else {
            return false;
        };
        middle
            .split(WILDCARDS)
            .try_fold(inner, |left, part| Some(left.split_once(part)?.1))
            .is_some()
    }
}

/// Whether the `*` at this offset is one that names have: that of `Matrix::operator*`, of a pointer
/// as in `parse(char*)`, or of a Go method such as `main.(*Server).Run`.
fn is_part_of_name(pattern: &str, at: usize) -> bool {
    let (before, after) = (&pattern[..at], &pattern[at + 1..]);
    let is_pointer = before.contains(['(', '<'])
        && before.ends_with(|last: char| last.is_alphanumeric() || ">*".contains(last))
        && after.starts_with([')', '>', ',', '*', '&', ' ']);
    let is_receiver = before.ends_with(".(") && after.starts_with(char::is_alphabetic);
    is_pointer || is_receiver || before.ends_with("operator") || before.ends_with("operator->")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Finds the patterns that fit a frame without trying each, since a script can give thousands.
///
/// Whatever a pattern fits contains each of the pattern's words. So a pattern is filed under one of
/// them, and is tried only on the frames that have this word somewhere.
#[derive(Debug, Default)]
pub struct PatternSet {
    patterns: Vec<Pattern>,
    /// Indices of `patterns`. One that has no word, such as `*`, is filed under the empty word.
    by_word: HashMap<String, Vec<usize>>,
    word_lengths: BTreeSet<usize>,
}

impl PatternSet {
    pub fn push(&mut self, pattern: Pattern) {
        // The word that has the fewest patterns so far, and among those the longest.
        let rank = |word: &&str| (self.by_word.get(*word).map_or(0, Vec::len), Reverse(word.len()));
        let word = words(&pattern.text).min_by_key(rank).unwrap_or_default();
        self.word_lengths.insert(word.len());
        self.by_word.entry(word.into()).or_default().push(self.patterns.len());
        self.patterns.push(pattern);
    }

    /// The patterns that [fit](Pattern::fits) a frame, each with its index, in the order given.
    pub fn fitting(&self, name: &str, files: &[&str]) -> impl Iterator<Item = (usize, &Pattern)> {
        let parts = [name].into_iter().chain(files.iter().copied()).flat_map(|text| {
            self.word_lengths.iter().flat_map(move |&length| {
                (0..=text.len()).filter_map(move |start| text.get(start..start + length))
            })
        });
        let candidates: BTreeSet<_> =
            parts.filter_map(|part| self.by_word.get(part)).flatten().collect();
        let candidates = candidates.into_iter().map(|&index| (index, &self.patterns[index]));
        candidates.filter(move |(_, pattern)| pattern.fits(name, files))
    }
}

/// The ways to write a function's name. Those of `void A<int>::f<char>(int) const` include
/// `A<int>::f<char>(int)`, `A<int>::f<char>`, `A<int>::f` and `A::f`.
fn forms(name: &str) -> Vec<String> {
    let mut forms = shorter_forms(name);
    // This is how merged recordings and `diff` show the name of a Java lambda.
    let without_numbers = without_run_numbers(name);
    if without_numbers != name {
        forms.extend(shorter_forms(&without_numbers));
    }
    forms
}

fn shorter_forms(name: &str) -> Vec<String> {
    let signature = Signature::of(name);
    let Signature { path, parameters, qualifiers, .. } = signature;
    let short = signature.without_parameters();
    let mut forms =
        vec![name.into(), [path, parameters, qualifiers].concat(), [path, parameters].concat()];

    let outermost = type_arguments(&short).into_iter().filter(|list| list.depth == 0);
    let with_brackets = outermost.map(|list| {
        // Rust writes `f::<T>`, and C++ `operator< <T>`.
        let front = short[..list.range.start - 1].trim_end_matches([':', ' ']);
        front.len()..list.range.end + 1
    });
    let lists: Vec<_> = with_brackets.collect();
    if let Some(last) = lists.last() {
        if last.end == short.len() {
            forms.push(short[..last.start].into());
        }
        forms.push(replace_ranges(&short, lists.into_iter(), ""));
    }
    forms.push(short);
    forms
}

/// The shortest form of `name` that is a pattern for it, and still has its scope.
pub fn short_pattern(name: &str) -> String {
    let patterns = abbreviations(name).map(|form| Pattern::new(&form.replace('…', "*")));
    let shortest = patterns.filter(|it| it.fits_a_form(name, Pattern::matches_whole)).last();
    shortest.map_or_else(|| name.into(), |pattern| pattern.text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::symbols::abbreviations;

    #[test]
    fn stars_match_any_text() {
        for (pattern, name, expected) in [
            ("xfs_*", "xfs_file_fsync", true),
            ("*sync", "xfs_file_fsync", true),
            ("x*file*sync", "xfs_file_fsync", true),
            ("std::sort<…>", "std::sort<int*>", true),
            ("ab*ba", "aba", false),
            ("x*sync*file*", "xfs_file_fsync", false),
            ("xfs", "xfs_file_fsync", false),
            ("*::operator*", "M::operator+", true),
            ("M::operator*", "M::operator+", false),
            ("parse(char*)", "parse(char, int)", false),
            ("parse(*)", "parse(char, int)", true),
            ("main.(*Cart).Add", "main.(*BigCart).Add", false),
        ] {
            assert_eq!(Pattern::new(pattern).fits(name, &[]), expected, "{pattern}");
        }
    }

    #[test]
    fn parameters_and_type_arguments_may_be_left_out() {
        for (pattern, name, expected) in [
            ("grind", "grind(int) const", true),
            ("grind", "grind(int) [clone .isra.0]", true),
            ("grind", "void grind<int>(int)", true),
            ("grind<int>", "void grind<int>(int)", true),
            ("grind(int)", "grind(int) const", true),
            ("*::grind", "(anonymous namespace)::grind(int)", true),
            ("A::operator()", "A::operator()(int) const", true),
            ("A<int>::f", "void A<int>::f<char>()", true),
            ("std::vector::at", "std::vector<A<int> >::at(unsigned long)", true),
            ("core::mem::swap", "core::mem::swap::<u8>", true),
            ("operator new@plt", "operator new(unsigned long)@plt", true),
            ("fib", "fib (/a.js:1:2)", true),
            ("a.B.f", "a.B.f(int)", true),
            ("grind(int)", "grind(double)", false),
            ("grind", "grind(int)::{lambda()#1}::operator()() const", false),
            ("A::operator", "A::operator()", false),
            ("void", "void grind<int>(int)", false),
        ] {
            assert_eq!(Pattern::new(pattern).fits(name, &[]), expected, "{pattern} on {name}");
        }
    }

    #[test]
    fn a_public_name_fits_a_function_of_glibc_that_has_a_declaration() {
        assert!(Pattern::new("random").fits("__random [at random.c:286]", &["libc.so.6"]));
        assert!(!Pattern::new("random").fits("__random", &["app"]));
    }

    proptest! {
        #[test]
        fn a_set_finds_what_trying_each_pattern_finds(
            patterns in proptest::collection::vec("(a|b|é|ab|::|_|/|[*]){0,3}", 0..20),
            name in "(a|b|é|::|_|<a>){0,4}",
            file in "(a|b|/|[.]so){0,4}",
        ) {
            let (mut set, files) = (PatternSet::default(), [file.as_str()]);
            patterns.iter().for_each(|text| set.push(Pattern::new(text)));
            let found: Vec<_> = set.fitting(&name, &files).map(|(index, _)| index).collect();
            let fits = |&index: &usize| Pattern::new(&patterns[index]).fits(&name, &files);
            prop_assert_eq!(found, (0..patterns.len()).filter(fits).collect::<Vec<_>>());
        }

        #[test]
        fn no_name_is_too_odd(name in "(operator|impl | as |::|[<>() aAé./-]){0,16}") {
            prop_assert!(!Pattern::new("?").fits(&name, &[]));
            let lengths: Vec<_> = abbreviations(&name).map(|form| form.chars().count()).collect();
            prop_assert!(lengths.is_sorted_by(|longer, shorter| longer > shorter));
        }
    }
}
