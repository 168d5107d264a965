//! What a user types to pick functions, as in `--match 'xfs_*'`.

use super::abbreviate::abbreviations;
use super::signature::{Signature, replace_ranges, type_arguments};

/// A function's name, in which `*` stands for any text. So does the `…` of a shortened name, so
/// that one can be pasted from a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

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
        if self.matches_whole(name) {
            return true;
        }
        // Every shorter form is made of the name's own characters, so this rules most names out.
        let mut words = self.0.split(|character: char| !character.is_alphanumeric());
        if !words.all(|word| name.contains(word)) {
            return false;
        }
        let signature = Signature::of(name);
        let Signature { path, parameters, qualifiers, .. } = signature;
        let short = signature.without_parameters();
        self.matches_whole(&[path, parameters, qualifiers].concat())
            || self.matches_whole(&[path, parameters].concat())
            || self.matches_whole(&short)
            || self.matches_without_type_arguments(&short)
    }

    /// `A<int>::f<char>` answers to `A<int>::f` and to `A::f`.
    fn matches_without_type_arguments(&self, name: &str) -> bool {
        let outermost = type_arguments(name).into_iter().filter(|list| list.depth == 0);
        let with_brackets = outermost.map(|list| {
            // Rust writes `f::<T>`, and C++ `operator< <T>`.
            let front = name[..list.range.start - 1].trim_end_matches([':', ' ']);
            front.len()..list.range.end + 1
        });
        let lists: Vec<_> = with_brackets.collect();
        let Some(last) = lists.last() else { return false };
        (last.end == name.len() && self.matches_whole(&name[..last.start]))
            || self.matches_whole(&replace_ranges(name, lists.into_iter(), ""))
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
