//! Removes the folders from the paths in names, for a profile that is to be shared.

use std::borrow::Cow;

use super::category::Category;
use super::dso::file_name;

/// The characters that can stand before a path in a longer name.
const BEFORE_PATH: &[char] = &[' ', ':', '(', '[', '<', '=', '@', '"', '\''];

/// A memory region's name can hold a path: `[anon:/x/y]` becomes `[anon:y]`.
pub fn library(name: &str) -> Cow<'_, str> {
    without_folders(name, &[':', '['])
}

pub fn function(name: &str, category: Category) -> Cow<'_, str> {
    match category {
        // A space in a Python function's name is always part of its path.
        Category::Python => without_folders(name, &[':', '(']),
        Category::JavaScript | Category::Jit => without_folders(name, BEFORE_PATH),
        // Other slashes belong to the name: `net/http.Serve`, `La/B;::f`, `operator/`.
        _ => without_folders_of_closures(name),
    }
}

/// Cuts from the start of the first path to the last slash. Folders can hold any character, so
/// cutting less could leave a part of one.
fn without_folders<'a>(text: &'a str, before_path: &[char]) -> Cow<'a, str> {
    let Some((front, rest)) = text.split_once('/') else { return text.into() };
    // A URL's scheme goes too.
    let front = front.strip_suffix(':').filter(|_| rest.starts_with('/')).unwrap_or(front);
    let kept = front.trim_end_matches(|character| !before_path.contains(&character));
    format!("{kept}{}", file_name(rest)).into()
}

/// Compilers name what has no name by its place: `(lambda at /src/a.cc:3:9)` in clang, and
/// `{closure@src/a.rs:3:9}` in rustc.
fn without_folders_of_closures(name: &str) -> Cow<'_, str> {
    let mut name = Cow::from(name);
    for marker in [" at ", "closure@"] {
        let Some((front, rest)) = name.split_once(marker) else { continue };
        let places = rest.split(marker).map(|place| {
            let (path, after) = place.split_at(place.find(':').unwrap_or(place.len()));
            format!("{marker}{}{after}", file_name(path))
        });
        name = format!("{front}{}", places.collect::<String>()).into();
    }
    name
}
