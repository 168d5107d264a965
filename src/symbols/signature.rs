//! Finds the parts of a function's name, such as `void geo::area<int>(int) const`.

use std::ops::Range;

use crate::scan::{find, rfind};

/// A name in parts. Joined in this order they give the name again; any but `path` may be empty.
#[derive(Debug, PartialEq)]
pub struct Signature<'a> {
    /// `void `, which demanglers print only for C++ templates. .NET's has the assembly too.
    pub return_type: &'a str,
    /// `geo::area<int>`
    pub path: &'a str,
    /// `(int)`, or a script function's place: ` (/a.js:1:2)`.
    pub parameters: &'a str,
    /// ` const [clone .isra.0]`
    pub qualifiers: &'a str,
    /// `@plt` or `@@GLIBCXX_3.4`
    pub version: &'a str,
}

impl<'a> Signature<'a> {
    pub fn of(name: &'a str) -> Self {
        Self::with_parameters(name).unwrap_or(Self {
            return_type: "",
            path: name,
            parameters: "",
            qualifiers: "",
            version: "",
        })
    }

    fn with_parameters(name: &'a str) -> Option<Self> {
        let (call, rest) = name.split_at(name.rfind(')')? + 1);
        let (qualifiers, version) = rest.split_at(rest.find('@').unwrap_or(rest.len()));
        let keywords =
            find(qualifiers.as_bytes(), b" [clone ").map_or(qualifiers, |at| &qualifiers[..at]);
        let is_qualifier = |word| matches!(word, "const" | "volatile" | "noexcept" | "&" | "&&");
        if !keywords.split_whitespace().all(is_qualifier) {
            return None;
        }
        let front = call[..opening_parenthesis(call)?].trim_end();
        let parameters = &call[front.len()..];
        // These parentheses are the name: `(anonymous)`, `a::(anonymous namespace)`, `operator()`.
        if front.is_empty() || front.ends_with("::") || (parameters == "()" && is_operator(front)) {
            return None;
        }
        let is_template = front.ends_with('>') && parameters.starts_with('(');
        let start = if is_template { path_start(front) } else { dotnet_path_start(front) };
        let (return_type, path) = front.split_at(start);
        Some(Self { return_type, path, parameters, qualifiers, version })
    }

    /// The name as perf's own demangler prints it.
    pub fn without_parameters(&self) -> String {
        [self.path, self.version].concat()
    }

    /// What a script function has in place of parameters: `/a.js:1:2`.
    pub fn place(&self) -> Option<&'a str> {
        self.parameters.strip_prefix(" (")?.strip_suffix(')')
    }
}

/// What compilers append to a copy or a piece of a function, each with an optional number.
#[rustfmt::skip]
const COMPILER_SUFFIXES: &[&str] = &[
    "__uniq", "_omp_fn", "clone", "cold", "constprop", "isra", "llvm", "localalias", "lto_priv", "part",
    "specialized",
];

/// The function that the compiler made this one from. `f.isra.0` and the local `f.123` are `f`, and
/// `f() [clone .cold]` and `f() (.llvm.123)` are `f()`.
pub fn without_compiler_suffix(name: &str) -> &str {
    // Whether the dot at `at` starts a tail that has nothing but suffixes and their numbers.
    let starts_suffix = |&at: &usize| {
        let word = name[at + 1..].split(['.', ']', ')']).next().unwrap_or_default();
        let is_tail = |part: &str| {
            part.bytes().all(|byte| byte.is_ascii_hexdigit()) || COMPILER_SUFFIXES.contains(&part)
        };
        let mut parts = name[at..].split(['.', ' ', '[', ']', '(', ')']);
        // Go's `big.part` and Java's `Object.clone` are names of their own. A compiler's suffix is
        // followed by a number, except for these two.
        let is_from_compiler = word == "cold"
            || name[at + 1 + word.len()..].starts_with(['.', ']'])
            || word == "localalias";
        at > 0 && COMPILER_SUFFIXES.contains(&word) && is_from_compiler && parts.all(is_tail)
    };
    let name = match name.match_indices('.').map(|(at, _)| at).find(starts_suffix) {
        Some(at) => name[..at].trim_end_matches(" [clone ").trim_end_matches(" ("),
        None => name,
    };
    // Only a number after the first dot counts, since Go's `a.f.func1.2` is a name.
    let numbered = name.split_once('.').filter(|(_, number)| number.parse::<u64>().is_ok());
    numbered.map_or(name, |(name, _)| name)
}

/// The offset of the `(` that matches the `)` at the end of `text`.
fn opening_parenthesis(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    })
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether `text` ends in the keyword `operator`.
fn is_operator(text: &str) -> bool {
    text.strip_suffix("operator").is_some_and(|front| !front.ends_with(is_word_character))
}

/// Whether the `<` or `>` at `at` is a bracket, and no part of `operator<<` or `->`.
fn is_angle_bracket(text: &str, at: usize) -> bool {
    const OPERATORS: [&str; 6] = ["<", "<<", "<=>", ">", ">>", "->"];
    let (front, _) = text.split_at(at + 1);
    let ends_operator = |symbol| front.strip_suffix(symbol).is_some_and(is_operator);
    !front.ends_with("->") && !OPERATORS.into_iter().any(ends_operator)
}

/// The offset after the return type, which ends at the last space outside all brackets.
fn path_start(front: &str) -> usize {
    let (mut start, mut depth) = (0, 0);
    for (at, character) in front.char_indices() {
        match character {
            // The spaces of `operator new` and `operator<< <int>` are part of the path.
            _ if depth == 0 && is_operator(&front[..at]) && !is_word_character(character) => break,
            '<' | '>' if !is_angle_bracket(front, at) => {}
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth -= 1,
            // The space in `f() const::{lambda()#1}` is part of the path too.
            ' ' if depth == 0 && !front[at..].starts_with(" const::") => start = at + 1,
            _ => {}
        }
    }
    start
}

/// The offset after .NET's return type and assembly, as in `void [App] App.Program::Main`.
fn dotnet_path_start(front: &str) -> usize {
    let start = rfind(front.as_bytes(), b"] ").map_or(0, |at| at + "] ".len());
    if front[start..].contains([' ', '>']) { 0 } else { start }
}

/// The text between the angle brackets of one template or generic.
pub struct TypeArguments {
    pub range: Range<usize>,
    /// How many other lists of type arguments this one lies in.
    pub depth: usize,
}

/// All lists of type arguments in `name`, in the order in which they end. The brackets of
/// `<T as Trait>::f`, `<impl T>`, `<lambda()>` and `A.<init>` are no such lists.
pub fn type_arguments(name: &str) -> Vec<TypeArguments> {
    let (mut lists, mut open_brackets, mut depth) = (Vec::new(), Vec::new(), 0);
    for (at, bracket) in name.match_indices(['<', '>']) {
        if !is_angle_bracket(name, at) {
            continue;
        }
        if bracket == "<" {
            let is_list = starts_type_arguments(&name[..at], &name[at + 1..]);
            open_brackets.push(if is_list { Some(at + 1) } else { None });
            depth += usize::from(is_list);
        } else if let Some(Some(start)) = open_brackets.pop() {
            depth -= 1;
            lists.push(TypeArguments { range: start..at, depth });
        }
    }
    lists
}

fn starts_type_arguments(before: &str, after: &str) -> bool {
    if before.ends_with("::") {
        return !["impl ", "lambda", "unnamed"].iter().any(|word| after.starts_with(word));
    }
    before.ends_with(is_word_character)
        || before.ends_with([')', ']'])
        || is_operator(before.trim_end_matches(|character| "<>=!+-*/%&|^~ ".contains(character)))
}

/// `name` with `filler` in place of each of the `ranges`, which are in order and do not overlap.
pub fn replace_ranges(
    name: &str,
    ranges: impl Iterator<Item = Range<usize>>,
    filler: &str,
) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for range in ranges {
        result.extend([&name[copied..range.start], filler]);
        copied = range.end;
    }
    result + &name[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_path_is_found() {
        for (name, path) in [
            ("grind(int) const &", "grind"),
            ("grind(int (*)(int)) [clone .isra.0] [clone .cold]", "grind"),
            ("std::pair<int, int> const& a::grind<int, char>(int)", "a::grind<int, char>"),
            ("A::operator()", "A::operator()"),
            ("A::operator()(int) const", "A::operator()"),
            ("cooperator()", "cooperator"),
            ("bool operator< <int>(A<int>)", "operator< <int>"),
            ("A::operator std::vector<int>() const", "A::operator std::vector<int>"),
            ("(anonymous namespace)::f", "(anonymous namespace)::f"),
            ("void (anonymous namespace)::f<int>()", "(anonymous namespace)::f<int>"),
            ("auto f() const::{lambda()#1}::g<int>()", "f() const::{lambda()#1}::g<int>"),
            ("<fn(u8) -> u8 as a::T>::f", "<fn(u8) -> u8 as a::T>::f"),
            ("instance int32[] [App] App.Shelf::Count(int32)", "App.Shelf::Count"),
            ("main.(*Server).run", "main.(*Server).run"),
            ("get total (/a (old)/a.js:1:2)", "get total"),
            ("(anonymous)", "(anonymous)"),
        ] {
            assert_eq!(Signature::of(name).path, path);
        }
    }

    proptest! {
        #[test]
        fn the_parts_make_up_any_name(name in "(operator|const|::|[<>() @é-]){0,14}") {
            let Signature { return_type, path, parameters, qualifiers, version } =
                Signature::of(&name);
            prop_assert_eq!(&[return_type, path, parameters, qualifiers, version].concat(), &name);
        }
    }
}
