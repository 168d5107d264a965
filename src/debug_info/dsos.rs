//! The programs and libraries of a recording: which build each was, and its debug information.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::SystemTime;

use foldhash::HashMap;

use super::debug_file::{DebugFile, Place, SourceFrame};
use super::elf::BuildId;
use super::problem::{self, AffectedFile, FileProblem};
use super::provenance::{Provenance, is_from_a_package};
use super::search::{MappedFile, Search, SearchPaths, as_path};
use crate::diagnostics::Warning;
use crate::intern::index_type;
use crate::symbols::{DsoKind, module_name};
use crate::text::lossy;

const KERNEL: &[u8] = b"[kernel.kallsyms]";

/// A file is named in a warning if it affects at least one in this many samples.
const NOTABLE_SHARE: u64 = 20;

index_type! {
    /// A dso, in [`Dsos`].
    DsoId
}

/// The part of a mapping's record that tells one file from another at the same path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum FileIdentity {
    BuildId(BuildId),
    Inode(u64),
}

struct Dso {
    path: Vec<u8>,
    kind: DsoKind,
    build_id: Option<BuildId>,
    has_several_builds: bool,
    inode: Option<u64>,
    /// The latest process that mapped or ran it.
    pid: Option<i32>,
    /// How many different files were mapped from this path. Only the path's first dso counts them.
    files_at_path: u32,
    search: OnceCell<Result<Search, FileProblem>>,
    debug_file: OnceCell<Result<DebugFile, FileProblem>>,
    /// Why no copy of the recorded build is on this machine, if none is.
    absence: OnceCell<Option<FileProblem>>,
    counts: SampleCounts,
}

#[derive(Default)]
struct SampleCounts {
    /// The samples whose leaf was found in the debug information.
    described: u64,
    by_problem: BTreeMap<FileProblem, u64>,
    /// The samples that perf could not unwind while the file was absent.
    not_unwound: u64,
    /// The number of the sample that was counted last. Each counts once, however many frames it has.
    latest_sample: u64,
}

impl Dso {
    fn new(path: &[u8]) -> Self {
        Self {
            path: path.to_vec(),
            kind: DsoKind::of(&lossy(path)),
            build_id: None,
            has_several_builds: false,
            inode: None,
            pid: None,
            files_at_path: 0,
            search: OnceCell::new(),
            debug_file: OnceCell::new(),
            absence: OnceCell::new(),
            counts: SampleCounts::default(),
        }
    }

    fn has_file(&self) -> bool {
        match self.kind {
            DsoKind::Kernel | DsoKind::KernelModule => true,
            DsoKind::File | DsoKind::Jitted => self.path.starts_with(b"/"),
            _ => false,
        }
    }
}

pub struct Dsos {
    paths: SearchPaths,
    pub provenance: Provenance,
    /// The first dso of each path.
    by_name: HashMap<Vec<u8>, DsoId>,
    /// Each file, by the first dso of its path and its identity.
    by_identity: HashMap<(DsoId, FileIdentity), DsoId>,
    dsos: Vec<Dso>,
}

impl Dsos {
    /// `written_at` is when the perf.data was last written, if that is known.
    pub fn new(paths: SearchPaths, written_at: Option<SystemTime>) -> Self {
        Self {
            paths,
            provenance: Provenance { written_at, ..Provenance::default() },
            by_name: HashMap::from_iter([(KERNEL.to_vec(), Self::kernel())]),
            by_identity: HashMap::default(),
            dsos: vec![Dso::new(KERNEL)],
        }
    }

    fn kernel() -> DsoId {
        DsoId::from(0)
    }

    /// Notes an entry of the recording's list of build-ids.
    pub fn add_build_id(&mut self, path: &[u8], hex: &[u8]) {
        let Some(build_id) = BuildId::from_hex(hex) else { return };
        let id = self.id(path);
        let dso = &mut self.dsos[id.index()];
        dso.has_several_builds |= !dso.build_id.get_or_insert(build_id.clone()).matches(&build_id);
    }

    /// The first dso that perf calls `printed`. The kernel and its modules go by several names.
    pub fn id(&mut self, printed: &[u8]) -> DsoId {
        let name = match DsoKind::of(&lossy(printed)) {
            DsoKind::Kernel => KERNEL.to_vec(),
            DsoKind::KernelModule => module_name(&lossy(printed)).into(),
            _ => printed.to_vec(),
        };
        *self.by_name.entry(name).or_insert_with(|| {
            self.dsos.push(Dso::new(printed));
            (self.dsos.len() - 1).into()
        })
    }

    /// The dso of the file that the process `pid` mapped from the path of `first`.
    pub fn mapped(&mut self, first: DsoId, identity: Option<FileIdentity>, pid: i32) -> DsoId {
        let id = match identity {
            None => first,
            Some(identity) => {
                let key = (first, identity);
                let known = self.by_identity.get(&key).copied();
                let id = known.unwrap_or_else(|| self.add_file(first, key.1.clone()));
                self.by_identity.insert(key, id);
                id
            }
        };
        self.dsos[id.index()].pid = Some(pid);
        id
    }

    fn add_file(&mut self, first: DsoId, identity: FileIdentity) -> DsoId {
        let original = &mut self.dsos[first.index()];
        original.files_at_path += 1;
        let mut id = first;
        if original.files_at_path > 1 {
            let mut another = Dso::new(&original.path);
            // The list of build-ids goes by path, so it holds for all files there.
            if original.inode.is_some() {
                another.build_id = original.build_id.clone();
                another.has_several_builds = original.has_several_builds;
            }
            id = self.dsos.len().into();
            self.dsos.push(another);
        }
        let dso = &mut self.dsos[id.index()];
        match identity {
            FileIdentity::BuildId(build_id) => dso.build_id = Some(build_id),
            FileIdentity::Inode(inode) => dso.inode = Some(inode),
        }
        id
    }

    /// Notes that the process `pid` runs code of the dso, so that its container can be searched.
    pub fn set_pid(&mut self, id: DsoId, pid: Option<i32>) {
        self.dsos[id.index()].pid = pid;
    }

    pub fn kind(&self, id: DsoId) -> DsoKind {
        self.dsos[id.index()].kind
    }

    /// Whether different files were mapped from the path of `first`.
    pub fn is_path_shared(&self, first: DsoId) -> bool {
        self.dsos[first.index()].files_at_path > 1
    }

    /// Fails if the name that perf printed for a frame, or its lack of one, is owed to a local file
    /// or kernel that may not be the recorded one. `printed_dso` is what perf called the dso.
    pub fn check_name(
        &self,
        id: DsoId,
        printed_dso: &[u8],
        has_name: bool,
    ) -> Result<(), FileProblem> {
        let dso = &self.dsos[id.index()];
        match dso.kind {
            DsoKind::Kernel | DsoKind::KernelModule => self.check_kernel(printed_dso, has_name),
            DsoKind::File if dso.has_file() => match self.search(dso) {
                Err(problem) if problem.affects_names() => Err(problem),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn check_kernel(&self, printed_dso: &[u8], has_name: bool) -> Result<(), FileProblem> {
        let provenance = &self.provenance;
        // With a build-id, perf prints true names or none.
        if let Some(recorded) = &self.dsos[Self::kernel().index()].build_id {
            let is_explained = has_name || recorded.may_be_running_kernel();
            return if is_explained { Ok(()) } else { Err(FileProblem::OtherKernel) };
        }
        // perf looks for a file such as `/boot/vmlinux-RELEASE` before it reads the running kernel.
        let is_from_vmlinux = DsoKind::of(&lossy(printed_dso)) == DsoKind::Kernel
            && provenance.kernel_release.as_ref().is_some_and(|r| lossy(printed_dso).contains(r));
        if is_from_vmlinux || self.paths.has_kernel_symbols {
            Ok(())
        } else if !provenance.has_running_kernels_release() {
            Err(FileProblem::OtherKernel)
        } else if provenance.is_from_other_host && has_name {
            Err(FileProblem::Unverified)
        } else {
            Ok(())
        }
    }

    fn search<'a>(&self, dso: &'a Dso) -> Result<&'a Search, FileProblem> {
        let search = dso.search.get_or_init(|| {
            let (path, build_id) = (as_path(&dso.path), dso.build_id.as_ref());
            let file = MappedFile { path, build_id, inode: dso.inode, pid: dso.pid };
            match dso.kind {
                _ if dso.has_several_builds => Err(FileProblem::SeveralBuilds),
                DsoKind::Kernel => {
                    Ok(self.paths.for_kernel(self.provenance.kernel_release.as_deref(), build_id))
                }
                // These are written after the recording, under names that are not used twice.
                DsoKind::Jitted => self.paths.for_file(file, None),
                _ => self.paths.for_file(file, Some(&self.provenance)),
            }
        });
        search.as_ref().map_err(|problem| *problem)
    }

    fn debug_file<'a>(&self, dso: &'a Dso) -> Result<&'a DebugFile, FileProblem> {
        let loaded = dso.debug_file.get_or_init(|| DebugFile::load(self.search(dso)?));
        loaded.as_ref().map_err(|problem| *problem)
    }

    /// Whether the dso has a debug file, which may name the frames that perf could not.
    pub fn has_debug_file(&self, id: DsoId) -> bool {
        let dso = &self.dsos[id.index()];
        dso.kind == DsoKind::File && dso.has_file() && self.debug_file(dso).is_ok()
    }

    /// The functions at `place`, innermost first. There are none if the dso is no file, or if the
    /// frame has no `place`.
    pub fn frames(
        &self,
        id: DsoId,
        place: Option<Place<'_>>,
        is_return: bool,
    ) -> Result<Vec<SourceFrame<'_>>, FileProblem> {
        let dso = &self.dsos[id.index()];
        if !dso.has_file() {
            return Ok(Vec::new());
        }
        let debug_file = self.debug_file(dso).map_err(|problem| match dso.kind {
            // A module's names come from the kernel, whatever has become of its file.
            DsoKind::KernelModule => FileProblem::Missing,
            _ => problem,
        })?;
        let Some(place) = place else { return Ok(Vec::new()) };
        let mut frames = debug_file.frames(place, is_return)?;
        if dso.kind == DsoKind::Jitted {
            // A runtime puts the place into the name. Its first line may be of an inlined function.
            frames.iter_mut().for_each(|frame| frame.declaration = None);
        }
        // Without a build-id, the symbols are the last sign that this is the recorded build.
        if frames.is_empty() && dso.build_id.is_none() && matches!(place, Place::InSymbol { .. }) {
            return Err(FileProblem::Rebuilt);
        }
        Ok(frames)
    }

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
        if let Some(FileProblem::Missing | FileProblem::Rebuilt) = dso.absence.get_or_init(absence)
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
            if let Some(&Some(problem)) = dso.absence.get()
                && is_notable(dso.counts.not_unwound)
            {
                absent.push(affected(problem, dso.counts.not_unwound));
            }
            let commonest = dso.counts.by_problem.iter().max_by_key(|(_, samples)| **samples);
            let Some((&problem, &samples)) = commonest else { continue };
            match problem {
                _ if !is_notable(samples) => {}
                FileProblem::Unverified if is_kernel => {
                    warnings.push(problem::unverified_kernel(samples, all));
                }
                FileProblem::OtherKernel => {
                    let release = self.provenance.kernel_release.as_deref();
                    warnings.push(problem::other_kernel(release, samples, all));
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
        warnings.extend(problem::doubtful_names(&doubtful, all));
        warnings.extend(problem::not_unwound(&absent, all));
        warnings.extend(problem::no_debug_info(&undescribed, all));
        warnings
    }

    /// Advice that cannot be followed, and comes on every run, teaches people to ignore all advice.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_and_its_modules_are_known_by_all_their_names() {
        let mut dsos = Dsos::new(SearchPaths::default(), None);
        let mut id = |name: &str| dsos.id(name.as_bytes());
        assert_eq!(id("/usr/lib/debug/boot/vmlinux-6.1.0"), id("[kernel.kallsyms]"));
        assert_eq!(id("[kernel.kallsyms]_text"), id("[kernel.kallsyms]"));
        assert_eq!(id("/lib/modules/6.1.0/kernel/nf-nat.ko.xz"), id("[nf_nat]"));
        assert_ne!(id("/opt/a/app"), id("/opt/b/app"));
    }

    #[test]
    fn a_path_with_two_build_ids_is_not_looked_up() {
        for (second, problem) in
            [("1234", FileProblem::Missing), ("5678", FileProblem::SeveralBuilds)]
        {
            let mut dsos = Dsos::new(SearchPaths::default(), None);
            dsos.add_build_id(b"/no/such/app", b"1234");
            dsos.add_build_id(b"/no/such/app", second.as_bytes());
            let id = dsos.id(b"/no/such/app");
            assert_eq!(dsos.frames(id, None, false).err(), Some(problem));
        }
    }
}
