//! The runtimes of languages that need more from a recording than C does.

use crate::model::Stacks;
use crate::symbols::{Category, library_stem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    Node,
    Java,
    Python,
    DotNet,
    Go,
}

impl Runtime {
    /// The runtimes whose program, library or functions are on the stacks. A thread's name is no
    /// evidence, since any program can call a thread `node`.
    pub fn shown_by(stacks: &Stacks) -> Vec<Self> {
        let shown = stacks.frames().filter_map(|frame| match frame.category {
            Category::JavaScript => Some(Self::Node),
            Category::Java => Some(Self::Java),
            Category::Python => Some(Self::Python),
            _ if stacks.name(frame.function).starts_with("runtime.") => Some(Self::Go),
            _ => Self::of_library(stacks.library(frame.function)),
        });
        Vec::from_iter(std::collections::BTreeSet::from_iter(shown))
    }

    /// The runtime of which `library` is the native code.
    pub fn of_library(library: &str) -> Option<Self> {
        match library_stem(library) {
            "node" | "nodejs" | "libnode" => Some(Self::Node),
            "java" | "libjvm" => Some(Self::Java),
            "python" | "libpython" => Some(Self::Python),
            "dotnet" | "libcoreclr" => Some(Self::DotNet),
            _ => None,
        }
    }
}
