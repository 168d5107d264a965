//! How a warning ends: with the way to a better recording, which depends on the runtime.

use crate::model::{Recording, Stacks};
use crate::symbols::{Category, library_stem};

/// The runtimes that need more from a recording than C does.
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

/// `perf-gecko record`, and beside it at most one `other` way, such as "record with `-g`". That must
/// be something which the recording is known to lack. Nothing is named that was done already.
pub fn remedy(recording: &Recording, other: Option<&str>) -> String {
    match (is_by_record(recording), other) {
        (false, None) => "Use `perf-gecko record`".into(),
        (false, Some(other)) => format!("Use `perf-gecko record`, or {other}"),
        (true, Some(other)) => format!("Next time, {other}"),
        (true, None) => "No option of perf's is known to mend that".into(),
    }
}

pub fn is_by_record(recording: &Recording) -> bool {
    recording.common(|header| Some(header.perf_record.as_ref()?.is_ours())) == Some(true)
}

/// `perf-gecko record` does all else that Python needs. By hand it takes four options and a step.
pub const PYTHON_REMEDY: &str =
    "For Python's functions, run 3.13 or later under `perf-gecko record -- COMMAND`";
