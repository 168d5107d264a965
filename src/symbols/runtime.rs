//! The names that Node, Python and the JVM give to the code they compile.

use super::category::{Category, Subcategory};

/// A runtime's name for a piece of code, taken apart.
pub struct RuntimeName {
    pub name: String,
    /// Functions that were compiled into this one, outermost first.
    pub inlined: Vec<String>,
    pub category: Category,
    pub tier: Subcategory,
}

pub fn recognise(symbol: &str) -> Option<RuntimeName> {
    javascript(symbol).or_else(|| python(symbol)).or_else(|| java(symbol))
}

/// `JS:*fib /app.js:6:13`. The `*` marks the tier, and is cut so that all tiers are one function.
fn javascript(symbol: &str) -> Option<RuntimeName> {
    let (kind, rest) = symbol.split_once(':')?;
    if !["JS", "LazyCompile", "Function", "InterpretedFunction", "Script", "Eval"].contains(&kind)
        || rest.starts_with(':')
    {
        return None;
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
    let space = [" file://", " /"].iter().find_map(|start| rest.find(start)).or(rest.rfind(' '));
    let name = match space.filter(|_| has_place).map(|at| (&rest[..at], &rest[at + 1..])) {
        Some(("", place)) => format!("(anonymous) ({place})"),
        Some((function, place)) => format!("{function} ({place})"),
        None if rest.trim().is_empty() => "(anonymous)".into(),
        None => rest.trim().into(),
    };
    Some(RuntimeName { name, inlined: Vec::new(), category: Category::JavaScript, tier })
}

/// `py::Parser.feed:/app/parse.py`
fn python(symbol: &str) -> Option<RuntimeName> {
    let (function, file) = symbol.strip_prefix("py::")?.split_once(':')?;
    let name = format!("{function} ({file})");
    Some(RuntimeName {
        name,
        inlined: Vec::new(),
        category: Category::Python,
        tier: Subcategory::Other,
    })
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

/// `int a.Main.f(java.util.List)`, as the JVM's own map has it. The parameters tell overloads apart.
fn declared_method(text: &str) -> Option<String> {
    let (result, method) = text.split_once(' ')?;
    let (path, _) = method.strip_suffix(')')?.split_once('(')?;
    let is_method = path.contains('.') && !path.contains([' ', ':']) && !result.contains(':');
    is_method.then(|| method.into())
}

/// `Ljava/io/A;::f`, `Ljava/io/A;.f(I)V` or `java/io/A::f`, as agents write them.
fn internal_method(text: &str) -> Option<String> {
    let (class, method) = match text.strip_prefix('L').and_then(|text| text.split_once(';')) {
        Some(parts) => parts,
        None => {
            let path = text.split('(').next()?;
            let (class, _) =
                path.split_once("::").or(path.rsplit_once('.').filter(|_| path.contains('/')))?;
            let (package, name) = class.rsplit_once(['/', '.'])?;
            let is_class = name.starts_with(char::is_uppercase)
                && !package.contains(':')
                && package.starts_with(char::is_lowercase);
            is_class.then(|| text.split_at(class.len()))?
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

#[cfg(test)]
mod tests {
    use super::*;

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
            ("La/B;.put(Ljava/lang/Str", "a.B.put"),
            ("java.lang.String::hashCode", "java.lang.String.hashCode"),
            ("java/lang/String.hashCode", "java.lang.String.hashCode"),
            ("a/B::<init>", "a.B.<init>"),
        ] {
            assert_eq!(recognise(symbol).unwrap().name, expected);
        }
    }

    #[test]
    fn other_names_are_left_alone() {
        for symbol in
            ["StubRoutines (1)", "RegExp:a/b::c", "Function::call", "Builtin:Add", "a::operator->"]
        {
            assert!(recognise(symbol).is_none(), "{symbol}");
        }
    }
}
