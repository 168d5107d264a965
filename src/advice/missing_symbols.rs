//! Finds out why frames have no symbol, where that affects a large share of the samples.

use std::cmp::Reverse;

use crate::diagnostics::{Warning, WarningKind};
use crate::model::{FrameId, FrameStats, Recording, UnknownFrames};
use crate::symbols::{Category, DsoKind, dso_name};
use crate::text::{printable, some_of};

#[derive(Clone, Copy, Debug, PartialEq)]
enum SymbolCause {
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

/// A runtime that must be asked to name the code that it compiles.
struct Runtime {
    cause: SymbolCause,
    /// The names of its program, threads and libraries, without versions or extensions.
    names: &'static [&'static str],
    /// The category that only its functions have, once they are named.
    category: Option<Category>,
}

const RUNTIMES: [Runtime; 4] = [
    Runtime {
        cause: SymbolCause::Node,
        names: &["node", "nodejs", "libnode"],
        category: Some(Category::JavaScript),
    },
    Runtime {
        cause: SymbolCause::Java,
        names: &["java", "libjvm"],
        category: Some(Category::Java),
    },
    Runtime { cause: SymbolCause::DotNet, names: &["dotnet", "libcoreclr"], category: None },
    Runtime { cause: SymbolCause::Python, names: PYTHON, category: Some(Category::Python) },
];

const PYTHON: &[&str] = &["python", "libpython"];

/// The unknown frames that have one cause.
struct Group<'a> {
    cause: SymbolCause,
    libraries: Vec<&'a UnknownFrames>,
}

/// One warning for each cause that matters, the largest first.
pub fn warnings(recording: &Recording) -> Vec<Warning> {
    let stats = &recording.stacks.stats;
    let all = Group { cause: SymbolCause::NoMapping, libraries: stats.unknown.iter().collect() };
    // This spares a healthy recording the search for runtimes.
    if !all.has_many_leaves(stats) && !all.has_frames_over(stats, 3) {
        return Vec::new();
    }
    let mut groups = group_by_cause(recording);
    groups.sort_by_key(|group| Reverse(group.leaf_percent(stats).max(group.frame_percent(stats))));
    let is_mostly_unknown = all.has_frames_over(stats, 2);
    let matters = |&(rank, group): &(usize, &Group<'_>)| {
        // Code without frame pointers ends even a short stack with a junk address or two.
        let is_large = group.cause != SymbolCause::NoMapping && group.has_frames_over(stats, 3);
        is_large || group.has_many_leaves(stats) || (rank == 0 && is_mostly_unknown)
    };
    groups.iter().enumerate().filter(matters).map(|(_, group)| group.warning(stats)).collect()
}

fn group_by_cause(recording: &Recording) -> Vec<Group<'_>> {
    let runtimes = Runtimes::of(recording);
    let mut groups: Vec<Group<'_>> = Vec::new();
    for unknown in recording.stacks.stats.unknown.iter().filter(|unknown| unknown.frames > 0) {
        let Some(cause) = cause(unknown, &runtimes) else { continue };
        match groups.iter_mut().find(|group| group.cause == cause) {
            Some(group) => group.libraries.push(unknown),
            None => groups.push(Group { cause, libraries: vec![unknown] }),
        }
    }
    groups
}

/// `None` if the user can do nothing about it.
fn cause(unknown: &UnknownFrames, runtimes: &Runtimes) -> Option<SymbolCause> {
    let (file, kind) = (dso_name(&unknown.library), DsoKind::of(&unknown.library));
    let unnamed_runtime = runtimes.unnamed.first().copied();
    Some(match unknown.category {
        Category::Kernel => SymbolCause::Kernel,
        _ if kind == DsoKind::Vdso => return None,
        _ if file.starts_with("memfd:doublemapper") || file.ends_with(".dll") => {
            SymbolCause::DotNet
        }
        _ if unknown.category == Category::Jit || kind == DsoKind::Anonymous => {
            unnamed_runtime.or(runtimes.named.first().copied()).unwrap_or(SymbolCause::Jit)
        }
        // Python's named functions lose their callers in an interpreter without frame pointers.
        _ if kind == DsoKind::NoCode && runtimes.named == [SymbolCause::Python] => {
            SymbolCause::Python
        }
        _ if kind == DsoKind::NoCode => unnamed_runtime.unwrap_or(SymbolCause::NoMapping),
        // The interpreter's own symbols would not tell which Python function runs.
        _ if PYTHON.contains(&stem(file)) && runtimes.unnamed.contains(&SymbolCause::Python) => {
            SymbolCause::Python
        }
        _ => SymbolCause::Stripped,
    })
}

/// The runtimes that ran, by whether any of their functions has a name.
#[derive(Default)]
struct Runtimes {
    named: Vec<SymbolCause>,
    unnamed: Vec<SymbolCause>,
}

impl Runtimes {
    fn of(recording: &Recording) -> Self {
        let Recording { stacks, threads, .. } = recording;
        let frames = || (0..stacks.frame_count()).map(|index| stacks.frame(FrameId::from(index)));
        let mut runtimes = Self::default();
        for runtime in &RUNTIMES {
            let is_its_name = |name: &str| runtime.names.contains(&stem(dso_name(name)));
            let mut thread_names = (0..threads.len()).map(|index| threads.get(index.into()).name());
            if frames().any(|frame| Some(frame.category) == runtime.category) {
                runtimes.named.push(runtime.cause);
            } else if frames().any(|frame| is_its_name(stacks.library(frame.function)))
                || thread_names.any(|name| is_its_name(&name))
            {
                runtimes.unnamed.push(runtime.cause);
            }
        }
        runtimes
    }
}

/// `libpython3.11.so.1.0` is `libpython`.
fn stem(name: &str) -> &str {
    let name = name.split(['.', ' ']).next().unwrap_or(name);
    name.trim_end_matches(|character: char| character.is_ascii_digit())
}

impl Group<'_> {
    fn leaves(&self) -> u64 {
        self.libraries.iter().map(|library| library.leaves).sum()
    }

    fn frames(&self) -> u64 {
        self.libraries.iter().map(|library| library.frames).sum()
    }

    /// Whether a quarter of the samples end in these frames. One sample alone says too little.
    fn has_many_leaves(&self, stats: &FrameStats) -> bool {
        self.leaves() > 1 && self.leaves() * 4 >= stats.samples
    }

    /// Whether these are more than one in `parts` of all frames.
    fn has_frames_over(&self, stats: &FrameStats, parts: u64) -> bool {
        self.frames() * parts > stats.frames
    }

    fn leaf_percent(&self, stats: &FrameStats) -> u64 {
        self.leaves() * 100 / stats.samples
    }

    fn frame_percent(&self, stats: &FrameStats) -> u64 {
        self.frames() * 100 / stats.frames
    }

    fn warning(&self, stats: &FrameStats) -> Warning {
        // Libraries with a few stray frames would bury those that matter.
        let is_notable = |library: &&UnknownFrames| {
            library.leaves * 20 > self.leaves() || library.frames * 20 > self.frames()
        };
        let mut libraries = self.libraries.clone();
        libraries
            .sort_by_key(|unknown| (Reverse(unknown.frames + unknown.leaves), &unknown.library));
        let notable = libraries.iter().copied().filter(is_notable).count().max(1);
        let names: Vec<_> =
            libraries[..notable].iter().map(|one| printable(&one.library)).collect();
        let (leaves, frames) = (self.leaf_percent(stats), self.frame_percent(stats));
        let mut message = if leaves > frames {
            format!("{leaves}% of the samples end in a frame with no symbol")
        } else {
            format!("{frames}% of the frames have no symbol")
        };
        if names != ["[unknown]"] {
            message += &format!(", in {}", some_of(names.into_iter()));
        }
        Warning::new(WarningKind::MissingSymbols, format!("{message}. {}", self.cause.remedy()))
    }
}
