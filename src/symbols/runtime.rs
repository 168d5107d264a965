//! Takes apart the names that V8, SpiderMonkey, Python, the JVM, Android and .NET give to
//! the code they compile.
//!
//! A runtime compiles a hot function again and again, each time with a better compiler: a *tier*.
//! The tier is cut from the name, so that all versions add up to one function.

use super::category::{Category, Subcategory};
use super::signature::{Signature, without_compiler_suffix};
use crate::scan::find;

/// A runtime's name for a piece of code, taken apart.
pub struct RuntimeName {
    pub name: String,
    /// Functions that were compiled into this one, outermost first.
    pub inlined: Vec<String>,
    pub category: Category,
    pub tier: Subcategory,
}

impl RuntimeName {
    fn new(name: String, category: Category, tier: Subcategory) -> Self {
        Self { name, inlined: Vec::new(), category, tier }
    }
}

/// Takes apart a name from a perf map or a jitdump.
pub fn recognise(symbol: &str) -> Option<RuntimeName> {
    [v8, spidermonkey, python, dotnet, java].into_iter().find_map(|language| language(symbol))
}

/// Android names a method `a.B.f`. A name in C or Go can look the same, so this is only for the
/// libraries that hold Java code.
pub fn recognise_android(symbol: &str) -> Option<RuntimeName> {
    // An APK can hold native code too, with names such as `f.part.0` and `f.cold`.
    let is_method = without_compiler_suffix(symbol)
        .rsplit_once('.')
        .is_some_and(|(class, _)| !class.starts_with("_Z") && !class.contains("::"));
    let as_printed = || RuntimeName::new(symbol.into(), Category::Java, Subcategory::Other);
    recognise(symbol).or_else(|| is_method.then(as_printed))
}

/// `JS:*fib /app.js:6:13`. The `*` marks the tier, and is cut so that all tiers are one function.
fn v8(symbol: &str) -> Option<RuntimeName> {
    let (kind, rest) = symbol.split_once(':')?;
    if !["JS", "LazyCompile", "Function", "InterpretedFunction", "Script", "Eval"].contains(&kind)
        || rest.starts_with(':')
    {
        return None;
    }
    if let Some(function) = web_assembly(rest) {
        return Some(function);
    }
    let (tier, rest) = match rest.split_at_checked(1) {
        Some(("~", rest)) => (Subcategory::Interpreted, rest),
        Some(("^", rest)) => (Subcategory::Baseline, rest),
        // A `'` marks code that was specialised to its context.
        Some(("+", rest)) => (Subcategory::Maglev, rest.strip_prefix('\'').unwrap_or(rest)),
        Some(("*", rest)) => (Subcategory::Optimized, rest.strip_prefix('\'').unwrap_or(rest)),
        _ => (Subcategory::Other, rest),
    };
    // Both the name (`get total`) and the path can hold spaces.
    let has_place = rest.ends_with(|c: char| c.is_ascii_digit()) && rest.contains(':');
    let space = [&b" file://"[..], b" /"].iter().find_map(|start| find(rest.as_bytes(), start));
    let space = space.or_else(|| rest.rfind(' '));
    let space = if has_place { space } else { None };
    let name = match space.map(|at| (&rest[..at], &rest[at + 1..])) {
        Some(("", place)) => ["(anonymous) (", place, ")"].concat(),
        Some((function, place)) => [function, " (", place, ")"].concat(),
        None if rest.trim().is_empty() => "(anonymous)".into(),
        None => rest.trim().into(),
    };
    Some(RuntimeName::new(name, Category::JavaScript, tier))
}

/// `Ion: layout (/ui.js:4:16)`. A function without a name has only its place: `Ion: /ui.js:9:2`.
fn spidermonkey(symbol: &str) -> Option<RuntimeName> {
    let (tier, function) = match symbol.split_once(": ")? {
        ("Interpreter", function) => (Subcategory::Interpreted, function),
        ("Baseline", function) => (Subcategory::Baseline, function),
        ("Ion", function) => (Subcategory::Optimized, function),
        _ => return None,
    };
    let is_place = function.contains(':') && function.ends_with(|c: char| c.is_ascii_digit());
    let name = if is_place { format!("(anonymous) ({function})") } else { function.into() };
    Some(RuntimeName::new(name, Category::JavaScript, tier))
}

/// `spin-0-liftoff`: the function, its index in the module, and the tier.
fn web_assembly(text: &str) -> Option<RuntimeName> {
    let (indexed, tier) = match text.rsplit_once('-')? {
        (indexed, "liftoff") => (indexed, Subcategory::Baseline),
        (indexed, "turbofan") => (indexed, Subcategory::Optimized),
        _ => return None,
    };
    let (name, index) = indexed.rsplit_once('-')?;
    let index: u32 = index.parse().ok()?;
    let name = match name {
        "" | "<unknown>" => format!("wasm-function[{index}]"),
        _ => name.into(),
    };
    Some(RuntimeName::new(name, Category::JavaScript, tier))
}

/// `void [App] App.Program::Main(string[])[QuickJitted]`, which ends in the tier.
fn dotnet(symbol: &str) -> Option<RuntimeName> {
    let (method, tier) = symbol.strip_suffix(']')?.rsplit_once('[')?;
    let tier = match tier {
        "QuickJitted" | "MinOptJitted" | "InstrumentedTier" => Subcategory::Baseline,
        "Optimized" | "OptimizedTier1" | "OptimizedTier1OSR" | "InstrumentedTierOptimized" => {
            Subcategory::Optimized
        }
        // Code that was compiled ahead of time, and the tiers of other versions.
        _ if tier.starts_with(char::is_uppercase) && method.contains("] ") => Subcategory::Other,
        _ => return None,
    };
    method.ends_with(')').then(|| RuntimeName::new(method.into(), Category::Jit, tier))
}

/// `py::Parser.feed:/app/parse.py`
fn python(symbol: &str) -> Option<RuntimeName> {
    let (function, file) = symbol.strip_prefix("py::")?.split_once(':')?;
    Some(RuntimeName::new(format!("{function} ({file})"), Category::Python, Subcategory::Other))
}

/// One method, or an agent's chain `outer->inlined->innermost`.
fn java(symbol: &str) -> Option<RuntimeName> {
    let mut methods = symbol.split("->");
    let name = methods
        .next()
        .and_then(|first| declared_method(first).or_else(|| internal_method(first)))?;
    let inlined = methods.map(|method| {
        declared_method(method)
            .or_else(|| internal_method(method))
            .unwrap_or(method.replace("::", "."))
    });
    let inlined = inlined.filter(|method| !method.is_empty()).collect();
    Some(RuntimeName { name, inlined, category: Category::Java, tier: Subcategory::Other })
}

/// `int a.Main.f(java.util.List)`, as the JVM's own map has it. perf's demangler leaves the result
/// out, and older ones put `class` before each class. The parameters tell overloads apart.
fn declared_method(text: &str) -> Option<String> {
    let (front, _) = text.strip_suffix(')')?.split_once('(')?;
    let path = front.split_once(' ').map_or(front, |(_result, path)| path);
    let (class, _) = path.rsplit_once('.')?;
    let is_plain_class = class.contains(char::is_uppercase) && !class.contains(['/', ';']);
    let is_method =
        (path != front || is_plain_class) && !path.contains(' ') && !front.contains(':');
    let method = &text[front.len() - path.len()..];
    is_method.then(|| method.replace("(class ", "(").replace(", class ", ", "))
}

/// `Ljava/io/A;::f`, `Ljava/io/A;.f(I)V` or `java/io/A::f`, as agents write them.
fn internal_method(text: &str) -> Option<String> {
    let (class, method) = match text.strip_prefix('L').and_then(|text| text.split_once(';')) {
        Some(parts) => parts,
        None => {
            let path = text.split('(').next()?;
            let dotted = path
                .rsplit_once('.')
                .filter(|&(class, method)| class.contains('/') && !is_go_function(class, method));
            let (class, _) = path.split_once("::").or(dotted)?;
            let (package, name) = class.rsplit_once(['/', '.'])?;
            let is_class = name.starts_with(char::is_uppercase)
                && !package.contains(':')
                && package.starts_with(char::is_lowercase);
            if !is_class {
                return None;
            }
            text.split_at(class.len())
        }
    };
    let method = method.trim_start_matches([':', '.']);
    let (method, descriptor) = method.split_once('(').unwrap_or((method, ""));
    if class.contains(' ') || method.is_empty() {
        return None;
    }
    // Agents cut long names off, and then the parameters are left out.
    let parameters = descriptor.split_once(')').and_then(|(types, _)| parameter_types(types));
    let parameters = parameters.map(|types| format!("({})", types.join(", "))).unwrap_or_default();
    Some(format!("{}.{method}{parameters}", class.replace('/', ".")))
}

/// Go's `net/http.Server.Serve` has slashes, as Java's `java/lang/String.hashCode` has. Two things
/// give Go away: a dot before the type, which Java has only in a generated class, and a function
/// that starts with a capital.
fn is_go_function(class: &str, method: &str) -> bool {
    (class.contains('.') && !class.contains('$')) || method.starts_with(char::is_uppercase)
}

/// `I[Ljava/lang/String;` is `int` and `java.lang.String[]`.
fn parameter_types(mut descriptor: &str) -> Option<Vec<String>> {
    let mut types = Vec::new();
    while !descriptor.is_empty() {
        let element = descriptor.trim_start_matches('[');
        let dimensions = descriptor.len() - element.len();
        let name;
        (name, descriptor) = match element.split_at_checked(1)? {
            ("L", rest) => rest.split_once(';')?,
            ("B", rest) => ("byte", rest),
            ("C", rest) => ("char", rest),
            ("D", rest) => ("double", rest),
            ("F", rest) => ("float", rest),
            ("I", rest) => ("int", rest),
            ("J", rest) => ("long", rest),
            ("S", rest) => ("short", rest),
            ("Z", rest) => ("boolean", rest),
            _ => return None,
        };
        types.push(name.replace('/', ".") + &"[]".repeat(dimensions));
    }
    Some(types)
}

/// Where a JavaScript, Python or Java function is defined, as far as its name tells.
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
        match recognise(name).filter(|found| found.category == category) {
            Some(found) => {
                Some(Self { name: name.into(), ..Self::of_tidy_name(&found.name, category) })
            }
            None => Some(Self::of_tidy_name(name, category)),
        }
    }

    /// The same for a name that [`recognise`] has already tidied, and a script's `category`.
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
    fn names_read_as_in_their_language() {
        for (symbol, expected) in [
            ("JS:^get total /opt/my app/a.js:3:12", "get total (/opt/my app/a.js:3:12)"),
            ("JS:~ node:internal/main:1:1", "(anonymous) (node:internal/main:1:1)"),
            ("JS:*'f file:///a.mjs:1:2", "f (file:///a.mjs:1:2)"),
            ("LazyCompile:_tick node.js:387", "_tick (node.js:387)"),
            ("py::A.<locals>.f:/a/b.py", "A.<locals>.f (/a/b.py)"),
            ("int Main.f(java.util.List, int[])", "Main.f(java.util.List, int[])"),
            ("La/B$C;.put(I[Ljava/lang/String;)V", "a.B$C.put(int, java.lang.String[])"),
            ("Ljava/lang/String;indexOf(II)I", "java.lang.String.indexOf(int, int)"),
            ("Lp/C;m(II)I", "p.C.m(int, int)"),
            ("p.C.m(int, int)", "p.C.m(int, int)"),
            ("class p.C.m(class p.D, class p.E)", "p.C.m(p.D, p.E)"),
            ("La/B;.put(Ljava/lang/Str", "a.B.put"),
            ("java.lang.String::hashCode", "java.lang.String.hashCode"),
            ("java/lang/String.hashCode", "java.lang.String.hashCode"),
            ("a/B::<init>", "a.B.<init>"),
        ] {
            assert_eq!(recognise(symbol).unwrap().name, expected);
        }
    }

    #[test]
    fn the_tier_is_no_part_of_the_name() {
        for (symbol, name, tier) in [
            ("JS:spin-0-liftoff", "spin", Subcategory::Baseline),
            ("Function:a-b-12-turbofan", "a-b", Subcategory::Optimized),
            ("Baseline: layout (/ui.js:4:16)", "layout (/ui.js:4:16)", Subcategory::Baseline),
            ("Ion: layout (/ui.js:4:16)", "layout (/ui.js:4:16)", Subcategory::Optimized),
            ("Interpreter: /ui.js:9:2", "(anonymous) (/ui.js:9:2)", Subcategory::Interpreted),
            ("JS:<unknown>-3-liftoff", "wasm-function[3]", Subcategory::Baseline),
            (
                "void [A] B::C(int32[])[QuickJitted]",
                "void [A] B::C(int32[])",
                Subcategory::Baseline,
            ),
            ("void [A] B::C()[OptimizedTier1OSR]", "void [A] B::C()", Subcategory::Optimized),
            ("void [A] B::C()[PreJIT]", "void [A] B::C()", Subcategory::Other),
        ] {
            let found = recognise(symbol).unwrap();
            assert_eq!((&*found.name, found.tier), (name, tier));
        }
    }

    #[test]
    fn other_names_are_left_alone() {
        for symbol in [
            "StubRoutines (1)",
            "RegExp:a/b::c",
            "Function::call",
            "Builtin:Add",
            "a::operator->",
            "net/http.HandlerFunc.ServeHTTP",
            "net/http.Header.get",
            "github.com/a/B.f",
            "app/Store.Open",
        ] {
            assert!(recognise(symbol).is_none(), "{symbol}");
        }
    }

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
