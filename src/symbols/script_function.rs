//! Where a JavaScript, Python or Java function is defined, as far as its name tells.

use super::category::Category;
use super::runtime;
use super::signature::Signature;

#[derive(Debug, PartialEq)]
pub struct ScriptFunction {
    /// The name without the place: `fib` for `fib (/a.js:1:2)`.
    pub name: String,
    /// A path, or what the runtime has in place of one, such as `node:fs`.
    pub file: Option<String>,
    /// The line and the column of the definition, from 1.
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl ScriptFunction {
    /// Takes apart the name of a function of `category`; `None` if that is no script language.
    pub fn of(name: &str, category: Category) -> Option<Self> {
        if !category.is_script() {
            return None;
        }
        // Under `--no-demangle`, `name` is still as the runtime wrote it.
        match runtime::recognise(name).filter(|found| found.category == category) {
            Some(found) => {
                Some(Self { name: name.into(), ..Self::of_tidy_name(&found.name, category) })
            }
            None => Some(Self::of_tidy_name(name, category)),
        }
    }

    /// The same for a name that `runtime::recognise` has already tidied, and a script's `category`.
    pub(super) fn of_tidy_name(name: &str, category: Category) -> Self {
        let signature = Signature::of(name);
        let mut function = Self { name: name.into(), file: None, line: None, column: None };
        if category == Category::Java {
            function.file = java_file(signature.path);
        } else if let Some(place) = signature.place() {
            let (rest, last) = split_number(place);
            let (file, second_last) = split_number(rest);
            function.file = Some(path_of_url(file).unwrap_or_else(|| file.into()));
            function.line = second_last.or(last);
            function.column = second_last.and(last);
            function.name = signature.path.into();
        }
        function
    }
}

/// Splits `:12` off the end.
fn split_number(place: &str) -> (&str, Option<u32>) {
    let split = place.rsplit_once(':').and_then(|(rest, last)| Some((rest, last.parse().ok()?)));
    split.map_or((place, None), |(rest, number)| (rest, Some(number)))
}

/// `file:///my%20app/a.mjs` is `/my app/a.mjs`.
fn path_of_url(url: &str) -> Option<String> {
    let mut parts = url.strip_prefix("file://")?.split('%');
    let mut path = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        path.push(u8::from_str_radix(digits, 16).ok().filter(|byte| !byte.is_ascii_control())?);
        path.extend(rest.as_bytes());
    }
    String::from_utf8(path).ok()
}

/// The JVM names no file. Java's rule puts `a.B$C.f` in `a/B.java`, below some source folder.
fn java_file(method: &str) -> Option<String> {
    let (class, _) = method.rsplit_once('.')?;
    let outermost = class.split(['$', '/']).next()?;
    let is_named = outermost.rsplit('.').next()?.starts_with(char::is_uppercase);
    // Kotlin gathers the functions of `Main.kt` in a class `MainKt`.
    let (stem, extension) = outermost.strip_suffix("Kt").map_or((outermost, "java"), |s| (s, "kt"));
    is_named.then(|| format!("{}.{extension}", stem.replace('.', "/")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Category::{Java, JavaScript, Python};

    #[test]
    fn names_give_their_places() {
        for (text, category, name, file, line, column) in [
            ("fib (/a b/a.js:1:2)", JavaScript, "fib", Some("/a b/a.js"), Some(1), Some(2)),
            ("f (file:///a%20b.mjs:3:4)", JavaScript, "f", Some("/a b.mjs"), Some(3), Some(4)),
            ("(anonymous) (node:fs:7)", JavaScript, "(anonymous)", Some("node:fs"), Some(7), None),
            ("(anonymous)", JavaScript, "(anonymous)", None, None, None),
            ("A.<locals>.f (/a.py)", Python, "A.<locals>.f", Some("/a.py"), None, None),
            ("py::f:/a.py", Python, "py::f:/a.py", Some("/a.py"), None, None),
            ("a.B$C.f(a.D)", Java, "a.B$C.f(a.D)", Some("a/B.java"), None, None),
            ("a.B$$Lambda/0x1.f()", Java, "a.B$$Lambda/0x1.f()", Some("a/B.java"), None, None),
            ("jdk.proxy1.$Proxy0.f()", Java, "jdk.proxy1.$Proxy0.f()", None, None, None),
        ] {
            let (name, file) = (name.into(), file.map(String::from));
            let expected = ScriptFunction { name, file, line, column };
            assert_eq!(ScriptFunction::of(text, category), Some(expected));
        }
        assert_eq!(ScriptFunction::of("f (a.c:1)", Category::User), None);
    }
}
