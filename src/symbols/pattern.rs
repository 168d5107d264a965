//! What a user types to pick frames, as in `--focus 'xfs_*'` or `--hide libc.so.6`.

use super::abbreviate::abbreviations;
use super::dso::dso_name;
use super::label::{label_fits, split_label};
use super::run_names::without_run_numbers;
use super::signature::{Signature, replace_ranges, type_arguments};
use super::standard_library::is_compiler_suffix;

/// The name of a function, a library or a source file, in which `*` stands for any text. So does
/// the `…` of a shortened name, so that one can be pasted from a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

/// How a pattern matches a frame, from the closest match to the loosest. A pattern stands only for
/// its closest matches in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// It is the function's name as it stands: the `*` of `Matrix::operator*` is no wildcard.
    Exact,
    /// It is the function's name if its wildcards are filled in.
    Wildcard,
    /// It names the frame's library or source file.
    File,
    /// It is the function's name without its scope or suffix: `dedup` for `svc::dedup`,
    /// `dedup.isra.0` or `dedup@plt`.
    Unqualified,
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
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the pattern is `name`, with or without its return type, parameters and type
    /// arguments. For a script function, its place counts as its parameters.
    pub fn matches(&self, name: &str) -> bool {
        self.closeness(name, &[]).is_some_and(|closeness| closeness <= Closeness::Wildcard)
    }

    /// How the pattern matches a frame of the function `name`. `files` are the paths of the
    /// frame's library and source file.
    pub fn closeness(&self, name: &str, files: &[&str]) -> Option<Closeness> {
        // `flush` stands for all functions of that name, and `flush [at disk.c]` for one of them.
        let ((name, label), (unlabelled, typed)) = (split_label(name), split_label(&self.0));
        if !typed.is_empty() {
            let is_that_one = label_fits(typed, label);
            return if is_that_one { Self::new(unlabelled).closeness(name, &[]) } else { None };
        }
        // Every form is made of the name's own characters, so this rules most names out cheaply.
        let mut words = self.0.split(|character: char| !character.is_alphanumeric());
        let forms = if words.all(|word| name.contains(word)) { forms(name) } else { Vec::new() };
        let names_file = files.iter().any(|path| self.matches_file(path));

        if forms.contains(&self.0) || (names_file && self.looks_like_file()) {
            Some(self.closest_possible())
        } else if forms.iter().any(|form| self.matches_whole(form)) {
            Some(Closeness::Wildcard)
        } else if names_file {
            Some(Closeness::File)
        } else if forms.iter().any(|form| self.is_unqualified_form_of(form)) {
            Some(Closeness::Unqualified)
        } else {
            None
        }
    }

    /// No frame can match more closely than this. A `*` is part of a name only in an operator, a
    /// type or a Go method such as `main.(*Server).Run`.
    pub fn closest_possible(&self) -> Closeness {
        let may_be_literal = self.0.contains("operator*")
            || self.0.contains("operator->*")
            || self.0.contains(['(', '<']);
        if self.0.contains('…') || (self.0.contains('*') && !may_be_literal) {
            Closeness::Wildcard
        } else {
            Closeness::Exact
        }
    }

    /// Such a pattern names its files even if it also fits a function: `--hide '*libc*'` must not
    /// stop at `__libc_start_main`. Any other names files only if it fits no function, so that
    /// `--focus 'serve*'` does not select all of a program that is called `server`.
    fn looks_like_file(&self) -> bool {
        self.0.contains(['/', '.']) || self.0.trim_start_matches('*').starts_with("lib")
    }

    /// A pattern may leave out the folders at the start of a path, and the `.so.6` of a library.
    fn matches_file(&self, path: &str) -> bool {
        if self.0.contains('/') {
            let mut ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
            return self.matches_whole(path) || ends.any(|end| self.matches_whole(end));
        }
        let name = dso_name(path);
        self.matches_whole(name) || name.split_once(".so").is_some_and(|(stem, _)| stem == self.0)
    }

    fn is_unqualified_form_of(&self, form: &str) -> bool {
        let form = form.split('@').next().unwrap_or(form);
        let suffix = form.match_indices('.').find(|&(at, _)| is_compiler_suffix(&form[at + 1..]));
        let form = suffix.map_or(form, |(at, _)| &form[..at]);
        form.strip_suffix(&self.0).is_some_and(|scope| {
            scope.is_empty() || scope.ends_with("::") || scope.ends_with(['.', '/'])
        })
    }

    fn matches_whole(&self, name: &str) -> bool {
        let Some((start, rest)) = self.0.split_once(WILDCARDS) else { return self.0 == name };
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

/// The shortest form of `name` that is a pattern for it.
pub fn short_pattern(name: &str) -> String {
    let form = abbreviations(name).filter(|form| Pattern::new(form).matches(name)).last();
    form.unwrap_or_else(|| name.into()).replace('…', "*")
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
        ] {
            assert_eq!(Pattern::new(pattern).matches(name), expected, "{pattern}");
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
            assert_eq!(Pattern::new(pattern).matches(name), expected, "{pattern} on {name}");
        }
    }

    proptest! {
        #[test]
        fn no_name_is_too_odd(name in "(operator|impl | as |::|[<>() aAé./-]){0,16}") {
            prop_assert!(!Pattern::new("?").matches(&name));
            let lengths: Vec<_> = abbreviations(&name).map(|form| form.chars().count()).collect();
            prop_assert!(lengths.is_sorted_by(|longer, shorter| longer > shorter));
        }
    }
}
