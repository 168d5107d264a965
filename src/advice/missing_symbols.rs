//! Finds out why frames have no symbol, where that affects a large share of the samples.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::remedy::{PYTHON_REMEDY, Runtime, is_by_record, remedy};
use crate::diagnostics::{Warning, WarningKind};
use crate::model::{Recording, Stacks, UnknownFrames};
use crate::symbols::{Category, DsoKind};
use crate::text::{printable, some_of};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The runtime was not asked to name the code that it compiles or interprets. `None` if the
    /// recording shows no runtime that we know, or several.
    Runtime(Option<Runtime>),
    /// perf knows the file, but found no symbol in it.
    Stripped,
    /// perf knows no file at the address.
    NoMapping,
    /// The kernel hides its addresses.
    Kernel,
}

/// One warning for each cause that matters.
pub fn warnings(recording: &Recording) -> Vec<Warning> {
    let groups = group_by_cause(&recording.stacks).into_iter();
    groups.filter_map(|(cause, libraries)| warning(recording, cause, libraries)).collect()
}

fn group_by_cause(stacks: &Stacks) -> BTreeMap<Cause, Vec<&UnknownFrames>> {
    let runtimes = Runtime::shown_by(stacks);
    let runtime = runtimes.first().copied().filter(|_| runtimes.len() == 1);
    let names_python = stacks.frames().any(|frame| frame.category == Category::Python);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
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
        groups.entry(cause).or_default().push(unknown);
    }
    groups
}

fn warning(
    recording: &Recording,
    cause: Cause,
    mut libraries: Vec<&UnknownFrames>,
) -> Option<Warning> {
    let (stacks, stats) = (&recording.stacks, &recording.stacks.stats);
    let samples = if cause == Cause::Kernel { stats.samples } else { samples_of_work(recording) };
    let leaves: u64 = libraries.iter().map(|library| library.leaves).sum();
    let frames: u64 = libraries.iter().map(|library| library.frames).sum();
    // Python has few frames among the interpreter's many, and they are never the leaf. But if none
    // of them has a name, the user's whole program is missing.
    let lacks_whole_program = matches!(cause, Cause::Runtime(_))
        && frames * 2 > stats.samples.max(2)
        && !stacks.frames().any(|frame| frame.category.is_jit() && !frame.is_unknown);
    // One sample alone says too little. As callers, addresses in no mapping are only how a stack ends.
    let mut message = if leaves > 1 && leaves * 4 >= samples {
        format!(
            "{}% of the samples end in a frame with no symbol",
            leaves * 100 / samples.max(leaves)
        )
    } else if (frames * 3 > stats.frames && cause != Cause::NoMapping) || lacks_whole_program {
        format!("{}% of the frames have no symbol", frames * 100 / stats.frames)
    } else {
        return None;
    };
    if cause != Cause::NoMapping {
        libraries.sort_by_key(|one| (Reverse(one.frames + one.leaves), &one.library));
        let names = libraries.iter().take(3).map(|one| printable(&one.library));
        message += &format!(", in {}", some_of(names));
    }
    let kind = if cause == Cause::Kernel {
        WarningKind::KernelSymbols
    } else {
        WarningKind::MissingSymbols
    };
    Some(Warning::new(kind, format!("{message}. {}", remedy_for(cause, recording))))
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

fn remedy_for(cause: Cause, recording: &Recording) -> String {
    let record_or = |other| remedy(recording, Some(other));
    match cause {
        Cause::Kernel => "The kernel hides its addresses: record and read as root, or set `sysctl \
                          kernel.kptr_restrict=0` first"
            .into(),
        Cause::Stripped => "A file that is stripped, replaced or absent has none: install its debug \
                            symbols or build it unstripped, and read the recording on the recorded machine"
            .into(),
        Cause::NoMapping => remedy(recording, None),
        Cause::Runtime(Some(Runtime::Python)) if !is_by_record(recording) => PYTHON_REMEDY.into(),
        Cause::Runtime(Some(Runtime::Python)) => record_or("run Python 3.13 or later with `-X perf_jit`"),
        Cause::Runtime(Some(Runtime::Node)) => record_or("start Node with `--perf-basic-prof`"),
        Cause::Runtime(Some(Runtime::Java)) => record_or("run `jcmd PID Compiler.perfmap` at the end"),
        // `perf-gecko record` does not ask the others for names.
        Cause::Runtime(Some(Runtime::DotNet)) => {
            "Run .NET with `DOTNET_PerfMapEnabled=1` and `DOTNET_EnableWriteXorExecute=0`".into()
        }
        Cause::Runtime(_) => "Have the runtime write a perf map, `/tmp/perf-PID.map`".into(),
    }
}
