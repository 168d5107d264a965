//! Finds out why frames have no symbol, where that affects a large share of the samples.

use std::cmp::Reverse;

use super::runtime::Runtime;
use super::{PYTHON_REMEDY, is_by_record, remedy};
use crate::diagnostics::{Warning, WarningKind};
use crate::model::{FrameStats, Recording, Stacks, UnknownFrames};
use crate::symbols::{Category, DsoKind};
use crate::text::{printable, some_of};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    /// The kernel hides its addresses.
    Kernel,
    /// The runtime was not asked to name the code that it compiles or interprets. `None` if the
    /// recording shows no runtime that we know, or several.
    Runtime(Option<Runtime>),
    /// perf knows the file, but found no symbol in it.
    Stripped,
    /// perf knows no file at the address.
    NoMapping,
}

/// The frames without a symbol that have one cause.
struct UnnamedFrames<'a> {
    cause: Cause,
    libraries: Vec<&'a UnknownFrames>,
    /// How many samples could have ended in such a frame.
    samples: u64,
}

/// One warning for each cause that matters, the largest first.
pub fn warnings(recording: &Recording, has_cut_stacks: bool) -> Vec<Warning> {
    let (stacks, stats) = (&recording.stacks, &recording.stacks.stats);
    // Every threshold below needs this many, so a healthy recording is spared the search.
    if stats.unknown.iter().map(|unknown| unknown.frames).sum::<u64>() * 4
        < samples_of_work(recording)
    {
        return Vec::new();
    }
    let mut groups = group_by_cause(stacks, samples_of_work(recording));
    // As callers, addresses in no mapping are how a cut stack ends, and that has its own warning.
    groups.retain(|group| match group.cause {
        Cause::NoMapping if has_cut_stacks => group.has_many_leaves(),
        _ => group.matters(stacks),
    });
    groups.sort_by_key(|group| Reverse(group.leaf_percent().max(group.frame_percent(stats))));
    groups.iter().map(|group| group.warning(recording)).collect()
}

/// The samples with frames, apart from the scheduler's if there are others. Those always end in the
/// kernel, and can outnumber the samples of CPU time many times over.
fn samples_of_work(recording: &Recording) -> u64 {
    let of_work = recording.events.all().filter(|event| {
        event.stats.has_frames && !event.kind.is_scheduler() && !event.counts_switches
    });
    match of_work.map(|event| event.stats.samples.count).sum() {
        0 => recording.stacks.stats.samples,
        count => recording.stacks.stats.samples.min(count),
    }
}

fn group_by_cause(stacks: &Stacks, samples_of_work: u64) -> Vec<UnnamedFrames<'_>> {
    let runtime = match Runtime::shown_by(stacks)[..] {
        [only] => Some(only),
        _ => None,
    };
    let names_python = stacks.frames().any(|frame| frame.category == Category::Python);
    let mut groups: Vec<UnnamedFrames<'_>> = Vec::new();
    for unknown in stacks.stats.unknown.iter().filter(|unknown| unknown.frames > 0) {
        let library = unknown.library.as_str();
        let cause = match DsoKind::of(library) {
            _ if unknown.category == Category::Kernel => Cause::Kernel,
            _ if library.contains("memfd:doublemapper") || library.ends_with(".dll") => {
                Cause::Runtime(Some(Runtime::DotNet))
            }
            // The user can do nothing about the kernel's own code in a process.
            DsoKind::Vdso => continue,
            DsoKind::NoCode => Cause::NoMapping,
            kind if kind.is_jit() || kind == DsoKind::Anonymous => Cause::Runtime(runtime),
            // The interpreter's own symbols would not tell which Python function runs.
            _ if Runtime::of_library(library) == Some(Runtime::Python) && !names_python => {
                Cause::Runtime(Some(Runtime::Python))
            }
            _ => Cause::Stripped,
        };
        let samples = if cause == Cause::Kernel { stacks.stats.samples } else { samples_of_work };
        match groups.iter_mut().find(|group| group.cause == cause) {
            Some(group) => group.libraries.push(unknown),
            None => groups.push(UnnamedFrames { cause, libraries: vec![unknown], samples }),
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

    fn leaf_percent(&self) -> u64 {
        (self.leaves() * 100 / self.samples).min(100)
    }

    fn frame_percent(&self, stats: &FrameStats) -> u64 {
        self.frames() * 100 / stats.frames
    }

    fn has_many_leaves(&self) -> bool {
        // One sample alone says too little.
        self.leaves() > 1 && self.leaf_percent() >= 25
    }

    fn matters(&self, stacks: &Stacks) -> bool {
        let stats = &stacks.stats;
        let has_many_leaves = self.has_many_leaves();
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

    fn warning(&self, recording: &Recording) -> Warning {
        let stats = &recording.stacks.stats;
        let (leaves, frames) = (self.leaf_percent(), self.frame_percent(stats));
        let mut message = if leaves > frames {
            format!("{leaves}% of the samples end in a frame with no symbol")
        } else {
            format!("{frames}% of the frames have no symbol")
        };
        let libraries = self.main_libraries();
        if libraries != ["[unknown]"] {
            message += &format!(", in {}", some_of(libraries.into_iter().map(printable)));
        }
        let kind = match self.cause {
            Cause::Kernel => WarningKind::KernelSymbols,
            _ => WarningKind::MissingSymbols,
        };
        Warning::new(kind, format!("{message}. {}", self.remedy(recording)))
    }

    fn remedy(&self, recording: &Recording) -> String {
        let other = match self.cause {
            Cause::Kernel => {
                return "The kernel hides its addresses: record and read as root, or set `sysctl \
                        kernel.kptr_restrict=0` first"
                    .into();
            }
            Cause::Stripped => {
                return "A file that is stripped, replaced or absent has none: install its debug \
                        symbols or build it unstripped, and read the recording on the recorded machine"
                    .into();
            }
            Cause::Runtime(Some(Runtime::Python)) if !is_by_record(recording) => {
                return PYTHON_REMEDY.into();
            }
            Cause::Runtime(Some(Runtime::Python)) => "run Python 3.13 or later with `-X perf_jit`",
            Cause::Runtime(Some(Runtime::Node)) => "start Node with `--perf-basic-prof`",
            Cause::Runtime(Some(Runtime::Java)) => "run `jcmd PID Compiler.perfmap` at the end",
            // `perf-gecko record` does not ask these for names.
            Cause::Runtime(Some(Runtime::DotNet)) => {
                return "Run .NET with `DOTNET_PerfMapEnabled=1` and \
                        `DOTNET_EnableWriteXorExecute=0`"
                    .into();
            }
            Cause::Runtime(_) => "have the runtime write a perf map, `/tmp/perf-PID.map`",
            Cause::NoMapping => return remedy(recording, None),
        };
        remedy(recording, Some(other))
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
