//! The runtimes that compile code while they run, and what each needs to be profiled with perf.

use crate::model::Stacks;
use crate::symbols::{Category, library_stem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    Node,
    Java,
    Python,
    DotNet,
    /// Some other runtime, or one of several that the recording shows.
    Unidentified,
}

impl Runtime {
    /// The first writes a perf map. The second puts the functions in it that are not compiled yet.
    pub const NODE_OPTIONS: &str = "--perf-basic-prof --interpreted-frames-native-stack";

    /// The runtime whose program, library or functions are on the stacks, if there is exactly one.
    /// A thread's name is no evidence, since any program can call a thread `node`.
    pub fn shown_by(stacks: &Stacks) -> Self {
        let mut shown = stacks.frames().filter_map(|frame| match frame.category {
            Category::JavaScript => Some(Self::Node),
            Category::Java => Some(Self::Java),
            Category::Python => Some(Self::Python),
            _ => Self::of_library(stacks.library(frame.function)),
        });
        match shown.next() {
            Some(first) if shown.all(|other| other == first) => first,
            _ => Self::Unidentified,
        }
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

    /// How to make perf name the code that this runtime compiles.
    pub fn how_to_name_code(self) -> &'static str {
        match self {
            Self::Node => {
                "Node names its code only if started with `--perf-basic-prof`; add \
                 `--interpreted-frames-native-stack` for functions that are not compiled yet"
            }
            Self::Java => {
                "Start Java with `-XX:+PreserveFramePointer`, and run `jcmd PID Compiler.perfmap` \
                 between `perf record` and `perf script`; for a program that ends, add \
                 `-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit`"
            }
            Self::Python => {
                "For Python's functions, run 3.13 or later with `-X perf_jit`, record with \
                 `-k 1 --call-graph dwarf,32768`, and run `perf inject -j`. With a build that has \
                 frame pointers, `-X perf` and `-g` are enough"
            }
            Self::DotNet => {
                "Run .NET with `DOTNET_PerfMapEnabled=1` and `DOTNET_EnableWriteXorExecute=0`; \
                 `DOTNET_ReadyToRun=0` names the code in precompiled `.dll` files too"
            }
            Self::Unidentified => {
                "Code that is compiled at run time needs a perf map, `/tmp/perf-PID.map`, when \
                 `perf script` runs. Node writes one with `--perf-basic-prof`, and Java with \
                 `jcmd PID Compiler.perfmap`. A jitdump file needs `perf inject -j`"
            }
        }
    }

    /// How to make perf find the callers of the code that this runtime compiles.
    pub fn how_to_unwind_code(self) -> &'static str {
        match self {
            Self::Python => self.how_to_name_code(),
            Self::Java => {
                "Start Java with `-XX:+PreserveFramePointer`, and record with `-g`, not with \
                 `--call-graph dwarf`"
            }
            Self::Node | Self::DotNet | Self::Unidentified => {
                "perf can follow such code only by its frame pointers: record with `-g`, not with \
                 `--call-graph dwarf`. Java keeps them only with `-XX:+PreserveFramePointer`"
            }
        }
    }
}
