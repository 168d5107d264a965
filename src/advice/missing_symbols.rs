//! Finds out why frames have no symbol, where that affects a large share of the samples.

use std::cmp::Reverse;

use super::cut_stacks::CutAdvice;
use super::runtime::Runtime;
use crate::diagnostics::{Warning, WarningKind};
use crate::model::{FrameStats, Stacks, UnknownFrames};
use crate::symbols::{Category, DsoKind};
use crate::text::{printable, some_of};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    /// The kernel hides its addresses.
    Kernel,
    /// The runtime was not asked to name the code that it compiles or interprets.
    Runtime(Runtime),
    /// perf knows the file, but found no symbol in it.
    Stripped,
    /// perf knows no file at the address.
    NoMapping,
}

/// The frames without a symbol that have one cause.
struct UnnamedFrames<'a> {
    cause: Cause,
    libraries: Vec<&'a UnknownFrames>,
}

/// One warning for each cause that matters, the largest first. A cause is left out if the warning
/// about `cut` stacks explains it.
pub fn warnings(stacks: &Stacks, cut: Option<&CutAdvice>) -> Vec<Warning> {
    let stats = &stacks.stats;
    // Every threshold below needs this many, so a healthy recording is spared the search.
    if stats.unknown.iter().map(|unknown| unknown.frames).sum::<u64>() * 4 < stats.samples {
        return Vec::new();
    }
    let mut groups = group_by_cause(stacks);
    let is_explained = |group: &UnnamedFrames<'_>| match (group.cause, cut) {
        (Cause::Runtime(runtime), Some(cut)) => cut.names_code_of == Some(runtime),
        // As callers, addresses in no mapping are how a cut stack ends.
        (Cause::NoMapping, Some(_)) => group.leaf_percent(stats) < 25,
        _ => false,
    };
    groups.retain(|group| group.matters(stacks) && !is_explained(group));
    groups.sort_by_key(|group| Reverse(group.leaf_percent(stats).max(group.frame_percent(stats))));
    groups.iter().map(|group| group.warning(stats)).collect()
}

fn group_by_cause(stacks: &Stacks) -> Vec<UnnamedFrames<'_>> {
    let runtime = Runtime::shown_by(stacks);
    let names_python = stacks.frames().any(|frame| frame.category == Category::Python);
    let mut groups: Vec<UnnamedFrames<'_>> = Vec::new();
    for unknown in stacks.stats.unknown.iter().filter(|unknown| unknown.frames > 0) {
        let library = unknown.library.as_str();
        let cause = match DsoKind::of(library) {
            _ if unknown.category == Category::Kernel => Cause::Kernel,
            _ if library.contains("memfd:doublemapper") || library.ends_with(".dll") => {
                Cause::Runtime(Runtime::DotNet)
            }
            // The user can do nothing about the kernel's own code in a process.
            DsoKind::Vdso => continue,
            DsoKind::NoCode => Cause::NoMapping,
            kind if kind.is_jit() || kind == DsoKind::Anonymous => Cause::Runtime(runtime),
            // The interpreter's own symbols would not tell which Python function runs.
            _ if Runtime::of_library(library) == Some(Runtime::Python) && !names_python => {
                Cause::Runtime(Runtime::Python)
            }
            _ => Cause::Stripped,
        };
        match groups.iter_mut().find(|group| group.cause == cause) {
            Some(group) => group.libraries.push(unknown),
            None => groups.push(UnnamedFrames { cause, libraries: vec![unknown] }),
        }
    }
    groups
}

impl UnnamedFrames<'_> {
    fn leaves(&self) -> u64 {
        self.libraries.iter().map(|library| library.leaves).sum()
    }

    fn frames(&self) -> u64 {
        self.libraries.iter().map(|library| library.frames).sum()
    }

    fn leaf_percent(&self, stats: &FrameStats) -> u64 {
        self.leaves() * 100 / stats.samples
    }

    fn frame_percent(&self, stats: &FrameStats) -> u64 {
        self.frames() * 100 / stats.frames
    }

    fn matters(&self, stacks: &Stacks) -> bool {
        let stats = &stacks.stats;
        // One sample alone says too little.
        let has_many_leaves = self.leaves() > 1 && self.leaf_percent(stats) >= 25;
        let has_many_frames = self.frames() * 3 > stats.frames;
        match self.cause {
            // Even a sound chain of frame pointers often ends in one such address.
            Cause::NoMapping => has_many_leaves || self.frames() * 2 > stats.frames,
            Cause::Kernel | Cause::Stripped => has_many_leaves || has_many_frames,
            // Python has few frames among the interpreter's many, and they are never the leaf. But
            // if none of them has a name, the user's whole program is missing.
            Cause::Runtime(_) => {
                let is_on_most_stacks = self.frames() > 1 && self.frames() * 2 > stats.samples;
                let names_any =
                    || stacks.frames().any(|frame| frame.category.is_jit() && !frame.is_unknown);
                has_many_leaves || has_many_frames || (is_on_most_stacks && !names_any())
            }
        }
    }

    fn warning(&self, stats: &FrameStats) -> Warning {
        let (leaves, frames) = (self.leaf_percent(stats), self.frame_percent(stats));
        let mut message = if leaves > frames {
            format!("{leaves}% of the samples end in a frame with no symbol")
        } else {
            format!("{frames}% of the frames have no symbol")
        };
        let libraries = self.main_libraries();
        if libraries != ["[unknown]"] {
            message += &format!(", in {}", some_of(libraries.into_iter().map(printable)));
        }
        let remedy = match self.cause {
            Cause::Kernel => {
                "The kernel hides its addresses: set `sysctl kernel.kptr_restrict=0` before \
                 recording, or run both `perf record` and `perf script` as root"
            }
            Cause::Runtime(runtime) => runtime.how_to_name_code(),
            Cause::Stripped => {
                "A file that is stripped, replaced or absent has none: install its debug symbols or \
                 build it unstripped, and run `perf script` on the recorded machine"
            }
            Cause::NoMapping => {
                "Run `perf script` on the recorded machine, as the user who recorded, with debug \
                 symbols installed. Code without frame pointers needs `--call-graph dwarf`, and a JIT \
                 runtime a perf map: `node --perf-basic-prof`, `python -X perf_jit`"
            }
        };
        let kind = match self.cause {
            Cause::Kernel => WarningKind::KernelSymbols,
            _ => WarningKind::MissingSymbols,
        };
        Warning::new(kind, format!("{message}. {remedy}"))
    }

    /// The libraries that hold over a twentieth of these frames, the largest first. Those with a
    /// few stray frames would bury the ones that matter.
    fn main_libraries(&self) -> Vec<&str> {
        let mut libraries = self.libraries.clone();
        libraries.sort_by_key(|one| (Reverse(one.frames + one.leaves), &one.library));
        let is_notable = |one: &&&UnknownFrames| {
            one.leaves * 20 > self.leaves() || one.frames * 20 > self.frames()
        };
        let count = libraries.iter().filter(is_notable).count().max(1);
        libraries[..count].iter().map(|one| one.library.as_str()).collect()
    }
}
