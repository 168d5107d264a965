//! Shortens long names for tables, dropping first what tells least.

use super::dso::file_name;
use super::label::split_label;
use super::signature::{Signature, replace_ranges, type_arguments};

/// `name` itself, and then ever shorter forms of it. A table takes the first that fits.
///
/// | Language | Goes first | Then | Last |
/// |---|---|---|---|
/// | C++ | parameters and return type | template arguments, innermost first | |
/// | Rust | | type arguments, innermost first | the modules in `<a::T as b::Trait>::f` |
/// | Java | parameters | | the package |
/// | JavaScript, Python | the file's folders | the file | |
pub fn abbreviations(name: &str) -> impl Iterator<Item = String> {
    let mut previous_length = usize::MAX;
    let shorter_forms = std::iter::once_with(move || shorter_forms(name)).flatten();
    std::iter::once(name.to_string()).chain(shorter_forms).filter(move |form| {
        let length = form.chars().count();
        let is_shorter = length < previous_length;
        previous_length = previous_length.min(length);
        is_shorter
    })
}

/// Type arguments nested deeper than this go in one step, which bounds the work on a huge name.
const MAX_DEPTH: usize = 8;

fn shorter_forms(name: &str) -> Vec<String> {
    // A label is all that tells two functions of one name apart, so it always stays.
    let (name, label) = split_label(name);
    unlabelled_forms(name).into_iter().map(|form| form + label).collect()
}

fn unlabelled_forms(name: &str) -> Vec<String> {
    let signature = Signature::of(name);
    if let Some(place) = signature.place() {
        return vec![format!("{} ({})", signature.path, file_name(place)), signature.path.into()];
    }
    let name = signature.without_parameters();
    let lists = type_arguments(&name);
    let elided_at = |depth| {
        let lists = lists.iter().filter(|list| list.depth == depth && !list.range.is_empty());
        replace_ranges(&name, lists.map(|list| list.range.clone()), "…")
    };
    let deepest = lists.iter().map(|list| list.depth).max().unwrap_or(0).min(MAX_DEPTH);
    let mut forms = vec![name.clone()];
    forms.extend((0..=deepest).rev().map(elided_at));
    forms.extend(without_modules(&elided_at(0)));
    forms.extend(without_package(&name).map(String::from));
    forms
}

/// `<a::T as b::Trait>::f` becomes `<T as Trait>::f`.
fn without_modules(name: &str) -> Option<String> {
    if !name.starts_with('<') {
        return None;
    }
    let (types, method) = name.split_at(name.rfind(">::")?);
    let mut short = String::new();
    for part in types.split("::") {
        // What came before this `::` was a module's name.
        short.truncate(short.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len());
        short += part;
    }
    Some(short + method)
}

/// `java.util.HashMap.put` becomes `HashMap.put`.
fn without_package(name: &str) -> Option<&str> {
    let (class, _method) = name.rsplit_once('.')?;
    let (package, _) = class.rsplit_once('.')?;
    let short = &name[package.len() + 1..];
    let is_java = short.starts_with(char::is_uppercase) && !name.contains("::");
    if is_java { Some(short) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_shorter_than_the_one_before() {
        for forms in [
            &["main"][..],
            &["tcp_ack.isra.0.cold"],
            &["a::f(int) const [clone .cold]", "a::f"],
            &[
                "void std::sort<It<Order*>, Less>(It<Order*>)",
                "std::sort<It<Order*>, Less>",
                "std::sort<It<…>, Less>",
                "std::sort<…>",
            ],
            &["Out<char>::operator<<(int)", "Out<char>::operator<<", "Out<…>::operator<<"],
            &["Ptr<int>::operator->", "Ptr<…>::operator->"],
            &[
                "<alloc::vec::Vec<fn() -> u8> as core::ops::Drop>::drop",
                "<alloc::vec::Vec<…> as core::ops::Drop>::drop",
                "<Vec<…> as Drop>::drop",
            ],
            &["core::str::<impl str>::parse::<u64>", "core::str::<impl str>::parse::<…>"],
            &["java.util.HashMap.<init>(int)", "java.util.HashMap.<init>", "HashMap.<init>"],
            &["fib (/opt/a.js:1:2)", "fib (a.js:1:2)", "fib"],
        ] {
            assert_eq!(abbreviations(forms[0]).collect::<Vec<_>>(), forms);
        }
    }
}
