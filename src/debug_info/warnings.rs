//! Counts the samples that each file's problem affects, and warns of the files that matter.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::dsos::{Dso, DsoId, Dsos};
use super::problem::FileProblem;
use super::provenance::is_from_a_package;
use super::search::Search;
use crate::diagnostics::{Warning, WarningKind};
use crate::symbols::DsoKind;
use crate::text::{lossy, plural, printable};

/// A file is named in a warning if it affects at least one in this many samples.
const NOTABLE_SHARE: u64 = 20;

/// How many samples each problem of one dso affects.
#[derive(Default)]
pub struct SampleCounts {
    /// The samples whose leaf was found in the debug information.
    described: u64,
    by_problem: BTreeMap<FileProblem, u64>,
    /// The samples that perf could not unwind while the file was absent.
    not_unwound: u64,
    /// Why no copy of the recorded build is on this machine, if none is.
    absence: OnceCell<Option<FileProblem>>,
    /// The number of the sample that was counted last. Each counts once, however many frames it has.
    latest_sample: u64,
}

impl Dsos {
    /// Counts a sample whose leaf was looked up without a problem.
    pub fn count_described(&mut self, id: DsoId) {
        self.dsos[id.index()].counts.described += 1;
    }

    /// Counts the sample with the number `sample`, unless it was counted for this dso already.
    pub fn count_problem(&mut self, id: DsoId, problem: FileProblem, sample: u64) {
        // A module's names come from the kernel, so one warning covers both.
        let is_kernels = problem.affects_names() && self.kind(id) == DsoKind::KernelModule;
        let counts = &mut self.dsos[if is_kernels { Self::kernel() } else { id }.index()].counts;
        if std::mem::replace(&mut counts.latest_sample, sample) != sample {
            *counts.by_problem.entry(problem).or_default() += 1;
        }
    }

    /// Counts a sample that perf could not unwind, if the absence of this file may be the reason.
    pub fn count_not_unwound(&mut self, id: DsoId, sample: u64) {
        let dso = &self.dsos[id.index()];
        let absence = || self.search(dso).and_then(Search::find_any).err();
        if let Some(FileProblem::Missing | FileProblem::Rebuilt) =
            dso.counts.absence.get_or_init(absence)
        {
            let counts = &mut self.dsos[id.index()].counts;
            if std::mem::replace(&mut counts.latest_sample, sample) != sample {
                counts.not_unwound += 1;
            }
        }
    }

    /// Names the files whose problems affect a notable share of `all` samples.
    pub fn warnings(&self, all: u64) -> Vec<Warning> {
        let is_notable = |samples: u64| samples > 0 && samples * NOTABLE_SHARE >= all;
        let (mut doubtful, mut undescribed, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        let mut warnings = Vec::new();
        for dso in &self.dsos {
            let is_kernel = dso.kind == DsoKind::Kernel;
            let affected = |problem, samples| {
                let path = match &self.paths.vmlinux {
                    Some(vmlinux) if is_kernel => vmlinux.display().to_string(),
                    _ => lossy(&dso.path).into(),
                };
                AffectedFile { path, problem, samples }
            };
            if let Some(&Some(problem)) = dso.counts.absence.get()
                && is_notable(dso.counts.not_unwound)
            {
                absent.push(affected(problem, dso.counts.not_unwound));
            }
            let commonest = dso.counts.by_problem.iter().max_by_key(|(_, samples)| **samples);
            let Some((&problem, &samples)) = commonest else { continue };
            match problem {
                _ if !is_notable(samples) => {}
                FileProblem::Unverified if is_kernel => {
                    warnings.push(unverified_kernel(samples, all));
                }
                FileProblem::OtherKernel => {
                    let release = self.provenance.kernel_release.as_deref();
                    warnings.push(other_kernel(release, samples, all));
                }
                _ if problem.affects_names() => doubtful.push(affected(problem, samples)),
                _ if self.can_user_mend(dso, problem, samples) => {
                    undescribed.push(affected(problem, samples));
                }
                _ => {}
            }
        }
        for files in [&mut doubtful, &mut absent, &mut undescribed] {
            files.sort_by_key(|file| Reverse(file.samples));
        }
        warnings.extend(doubtful_names(&doubtful, all));
        warnings.extend(not_unwound(&absent, all));
        warnings.extend(no_debug_info(&undescribed, all));
        warnings
    }

    /// Whether the user can be expected to act on `problem`. Advice that cannot be followed, and
    /// comes on every run, teaches people to ignore all advice.
    fn can_user_mend(&self, dso: &Dso, problem: FileProblem, samples: u64) -> bool {
        match (dso.kind, problem) {
            // Few people have the kernel's debug information, or miss it.
            (DsoKind::Kernel, _) => self.paths.vmlinux.is_some(),
            (DsoKind::KernelModule, _) | (DsoKind::Jitted, FileProblem::Stripped(_)) => false,
            (_, FileProblem::Stripped(_)) => {
                // A program that was built with `-g` can still hold a static library that was not.
                let is_built_with_debug_info = samples < dso.counts.described
                    || matches!(dso.debug_file.get(), Some(Ok(file)) if file.describes_main());
                !is_built_with_debug_info && !is_from_a_package(&lossy(&dso.path))
            }
            _ => true,
        }
    }
}

/// A file, and the number of samples that its problem affects.
struct AffectedFile {
    path: String,
    problem: FileProblem,
    samples: u64,
}

/// `all` is the number of all samples, here and below.
fn no_debug_info(files: &[AffectedFile], all: u64) -> Option<Warning> {
    let count = plural(files.len() as u64, "file");
    let heading = format!("no inlined frames or source lines for {count}:");
    list(WarningKind::NoDebugInfo, heading, files, all)
}

fn doubtful_names(files: &[AffectedFile], all: u64) -> Option<Warning> {
    let count = plural(files.len() as u64, "file");
    let heading = format!(
        "function names may be wrong, and there are no inlined frames or source lines, for {count} \
         that the recording has no build-id for. perf took the names from this machine:"
    );
    list(WarningKind::DoubtfulNames, heading, files, all)
}

fn not_unwound(files: &[AffectedFile], all: u64) -> Option<Warning> {
    let heading = "some samples have no stack, because perf needs a process's files to unwind it:";
    list(WarningKind::NoCallChains, heading.into(), files, all)
}

fn list(kind: WarningKind, heading: String, files: &[AffectedFile], all: u64) -> Option<Warning> {
    if files.is_empty() {
        return None;
    }
    let mut message = heading;
    for AffectedFile { path, problem, samples } in files {
        let (path, share) = (printable(path), share(*samples, all));
        message += &format!("\n{path} ({share}) {}", problem.cause_and_remedy());
    }
    Some(Warning::new(kind, message))
}

const BRING_KALLSYMS: &str = "Copy /proc/kallsyms from the recorded machine, as root, and pass it \
    with --kallsyms; or use --vmlinux. For a recording with build-ids, `perf archive` brings it too";

/// `release` is what `uname -r` gave on the recorded machine.
fn other_kernel(release: Option<&str>, samples: u64, all: u64) -> Warning {
    let cause = match release {
        Some(release) => {
            format!("its build of Linux {} is not the one that runs here", printable(release))
        }
        None => "it does not say which kernel ran".into(),
    };
    let share = share(samples, all);
    let message = format!(
        "the recording's kernel frames ({share}) have no names, because {cause}. {BRING_KALLSYMS}"
    );
    Warning::new(WarningKind::KernelSymbols, message)
}

fn unverified_kernel(samples: u64, all: u64) -> Warning {
    let message = format!(
        "the names of kernel frames ({}) may be wrong. The recording is from another host and has \
         no build-id, so perf took them from this machine's kernel, which has the same release. \
         {BRING_KALLSYMS}",
        share(samples, all)
    );
    Warning::new(WarningKind::DoubtfulNames, message)
}

fn share(samples: u64, all: u64) -> String {
    format!("{:.0}% of the samples", samples as f64 * 100.0 / all as f64)
}
