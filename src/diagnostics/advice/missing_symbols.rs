//! Why frames have no symbol, and how to get one.

use std::fmt;

use crate::text::{printable, some_of};

#[derive(Clone, Debug)]
pub struct MissingSymbols {
    pub cause: SymbolCause,
    pub share: Share,
    /// Where most of the frames are, largest first.
    pub libraries: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SymbolCause {
    Kernel,
    Node,
    Java,
    Python,
    DotNet,
    /// Code that some other runtime compiled.
    Jit,
    /// perf knows the file, but found no symbol in it.
    Stripped,
    /// perf knows no file at the address.
    NoMapping,
}

/// A percentage of the samples' leaves, or of all frames.
#[derive(Clone, Copy, Debug)]
pub enum Share {
    Leaves(u64),
    Frames(u64),
}

impl Share {
    pub fn percent(self) -> u64 {
        let (Self::Leaves(percent) | Self::Frames(percent)) = self;
        percent
    }
}

impl fmt::Display for MissingSymbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.share {
            Share::Leaves(percent) => {
                write!(f, "{percent}% of the samples end in a frame with no symbol")
            }
            Share::Frames(percent) => write!(f, "{percent}% of the frames have no symbol"),
        }?;
        if self.libraries != ["[unknown]"] {
            write!(f, ", in {}", some_of(self.libraries.iter().map(printable)))?;
        }
        write!(f, ". {}", self.cause.remedy())
    }
}

impl SymbolCause {
    fn remedy(self) -> &'static str {
        match self {
            Self::Kernel => {
                "The kernel hides its addresses: set `sysctl kernel.kptr_restrict=0` before \
                 recording, or run both `perf record` and `perf script` as root"
            }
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
            Self::Jit => {
                "Code that is compiled at run time needs a perf map, `/tmp/perf-PID.map`, when \
                 `perf script` runs. Node writes one with `--perf-basic-prof`, and Java with \
                 `jcmd PID Compiler.perfmap`"
            }
            Self::Stripped => {
                "A file that is stripped, replaced or absent has none: install its debug symbols or \
                 build it unstripped, and run `perf script` on the recorded machine"
            }
            Self::NoMapping => {
                "Run `perf script` on the recorded machine, as the user who recorded, with debug \
                 symbols installed; JIT runtimes need a perf map, and code without frame pointers \
                 `--call-graph dwarf`"
            }
        }
    }
}
