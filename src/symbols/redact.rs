//! What `--redact` keeps of a path, and of a name with a path in it: only the file's own name.
//!
//! Folders can hold any character, spaces too. So where it is not certain where a path starts, more
//! is cut rather than less.

use std::borrow::Cow;

use super::category::Category;

/// What stands for a path that has no file's name, or none that can be told from the rest.
const NO_NAME: &str = "[redacted]";

/// What ends a folder's name: on Linux, on Windows, and both as a URL escapes them.
const SEPARATORS: [&str; 6] = ["/", "\\", "%2F", "%2f", "%5C", "%5c"];

/// The characters that can stand before a path in a longer name, besides a space.
const BEFORE_PATH: [char; 8] = [':', '(', '[', '<', '=', '@', '"', '\''];

/// The file's name in a path or URL: `app.js`, for `https://host/js/app.js?token=a/b`.
pub fn path(path: &str) -> &str {
    if path.starts_with("data:") {
        return NO_NAME;
    }
    let without_query = match path.split_once("://") {
        // What comes before the first slash is the host, perhaps with a password.
        Some((_, url)) => before(url, &['?', '#', ';']).split_once('/').map_or("", |(_, it)| it),
        None => match path.split_once(['?', '#']) {
            // This could be a query with a slash in it, or a folder with an odd name.
            Some((front, rest))
                if has_folder(rest)
                    && (rest.contains('=') || last_component(front).contains('.')) =>
            {
                return NO_NAME;
            }
            _ => path,
        },
    };
    match before(last_component(without_query), &['?', '#', ';']) {
        "" => NO_NAME,
        name => name,
    }
}

/// A library's name. That of a memory region can hold a path: `[anon:/x/y]` becomes `[anon:y]`.
pub fn library(name: &str) -> Cow<'_, str> {
    let Some(region) = name.strip_prefix('[') else { return path(name).into() };
    match region.split_once(':') {
        Some((kind, rest)) if !has_folder(kind) => format!("[{kind}:{}", path(rest)).into(),
        _ => format!("[{}", path(region)).into(),
    }
}

/// A JavaScript or Python function, as its runtime wrote it into the perf map:
/// `JS:*get total /srv/cart.js:6:13` or `py::Parser.feed:/srv/parse.py`.
pub fn script_function(symbol: &str) -> String {
    if let Some((function, file)) = symbol.strip_prefix("py::").and_then(|it| it.split_once(':')) {
        return format!("py::{}:{}", last_component(function), path(file));
    }
    let (first_word, rest) = symbol.split_once(' ').unwrap_or((symbol, ""));
    // SpiderMonkey has the place in parentheses: `Ion: total (/srv/cart.js:6:13)`.
    if first_word.ends_with(':')
        && let Some((function, file)) = rest.strip_suffix(')').and_then(|it| it.split_once(" ("))
    {
        return format!("{first_word} {} ({})", last_component(function), place(file));
    }
    // A bundler names the function that wraps a module after the module's path.
    let first_word = match first_word.split_once(':') {
        Some((kind, name)) if has_folder(name) => format!("{kind}:{}", place(name)),
        _ => first_word.into(),
    };
    if rest.is_empty() {
        return first_word;
    }
    // Further words belong to the function's name only if a path clearly starts after them.
    let start = match absolute_path_start(rest) {
        Some(start) if start == 0 || rest[..start].ends_with(' ') => start,
        _ if has_folder(rest) || rest.contains(['?', ',']) => 0,
        _ => rest.rfind(' ').map_or(0, |space| space + 1),
    };
    let (words, path) = rest.split_at(if has_folder(&rest[..start]) { 0 } else { start });
    format!("{first_word} {words}{}", place(path))
}

/// Any other function. Most slashes in such a name are no path: `net/http.Serve`, `operator/`.
pub fn function(name: &str, category: Category) -> String {
    // V8 names the code of a regular expression after its text, which may be a user's input.
    if category == Category::Jit && (name.starts_with("RegExp:") || name.starts_with("RegExp.")) {
        return "RegExp".into();
    }
    // Go names a package outside any module after its folder: `_/home/al/shop.Total`.
    if name.starts_with("_/") {
        return last_component(name).into();
    }
    let name = without_folders_of_closures(name);
    let absolute = absolute_path_start(&name);
    let start = match absolute {
        Some(start) if !has_folder(&name[..start]) => absolute,
        _ if category == Category::Jit => relative_path_start(&name),
        _ => absolute,
    };
    match start {
        Some(start) => format!("{}{}", &name[..start], place(&name[start..])),
        None => name,
    }
}

/// Compilers name what has no name by its place: `(lambda at /src/a.cc:3:9)` in clang, and
/// `{closure@src/a.rs:3:9}` in rustc. One name can hold several.
fn without_folders_of_closures(mut name: &str) -> String {
    let mut kept = String::new();
    loop {
        let starts = [" at ", "@"].into_iter().filter_map(|it| Some(name.find(it)? + it.len()));
        let Some(start) = starts.min() else { break };
        let is_line =
            |&(at, _): &(usize, &str)| name[start + at + 1..].starts_with(char::is_numeric);
        let Some((length, _)) = name[start..].match_indices(':').find(is_line) else { break };
        kept += &name[..start];
        kept += path(&name[start..start + length]);
        name = &name[start + length..];
    }
    kept + name
}

/// A path with its line and column, if it has them: `/a/b.js?v=1:6:13` becomes `b.js:6:13`.
fn place(place: &str) -> String {
    let mut file = place;
    for _ in 0..2 {
        if let Some((front, number)) = file.rsplit_once(':')
            && number.parse::<u32>().is_ok()
        {
            file = front;
        }
    }
    format!("{}{}", path(file), &place[file.len()..])
}

/// Where the first path or URL in `text` starts that is one beyond doubt.
fn absolute_path_start(text: &str) -> Option<usize> {
    let after_delimiters = text.match_indices(|c| c == ' ' || BEFORE_PATH.contains(&c));
    let mut starts = [0].into_iter().chain(after_delimiters.map(|(at, _)| at + 1));
    starts.find(|&start| is_absolute(&text[start..]))
}

fn is_absolute(text: &str) -> bool {
    let after_scheme = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
    match text.as_bytes() {
        // C++ has `operator /(int)` and `operator /=`.
        [b'/', next, ..] => !b" (=".contains(next),
        [drive, b':', b'\\' | b'/', ..] => drive.is_ascii_alphabetic(),
        _ => {
            ["./", "../", "~/", "\\\\"].iter().any(|start| text.starts_with(start))
                || after_scheme.starts_with("://")
        }
    }
}

/// Where a path may start in the name of JIT code: `src/a.lua:3` in `TRACE_1::src/a.lua:3`.
fn relative_path_start(name: &str) -> Option<usize> {
    // Erlang writes the number of arguments after a slash: `lists:map/2`.
    let first_separator = SEPARATORS.iter().filter_map(|it| name.find(it)).min()?;
    if name[first_separator + 1..].parse::<u8>().is_ok() {
        return None;
    }
    let front = &name[..first_separator];
    Some(front.rfind(BEFORE_PATH).or(front.find(' ')).map_or(0, |at| at + 1))
}

fn has_folder(text: &str) -> bool {
    last_component(text).len() < text.len()
}

fn last_component(path: &str) -> &str {
    SEPARATORS.iter().fold(path, |rest, it| rest.rsplit_once(it).map_or(rest, |(_, last)| last))
}

fn before<'a>(text: &'a str, ends: &[char]) -> &'a str {
    text.split_once(ends).map_or(text, |(front, _)| front)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_and_the_folder_of_a_go_package_are_cut() {
        assert_eq!(path("/js/app.js;jsessionid=1"), "app.js");
        assert_eq!(function("_/home/al/shop.(*Cart).Total", Category::User), "shop.(*Cart).Total");
    }
}
