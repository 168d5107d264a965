//! The programs and libraries of a recording: which build each was, and its debug information.

use std::cell::OnceCell;
use std::time::SystemTime;

use foldhash::HashMap;

use super::debug_file::{DebugFile, Place, SourceFrame};
use super::elf::BuildId;
use super::problem::FileProblem;
use super::provenance::Provenance;
use super::search::{MappedFile, Search, SearchPaths, as_path};
use super::warnings::SampleCounts;
use crate::intern::index_type;
use crate::symbols::{DsoKind, module_name};
use crate::text::lossy;

const KERNEL: &[u8] = b"[kernel.kallsyms]";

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

/// One file. Where containers have different files at a path, that path has a dso for each.
pub(super) struct Dso {
    pub path: Vec<u8>,
    pub kind: DsoKind,
    build_id: Option<BuildId>,
    /// Whether the recording's list has more than one build-id for the path.
    has_several_builds: bool,
    inode: Option<u64>,
    /// The latest process that mapped or ran it.
    pid: Option<i32>,
    /// How many different files were mapped from this path. Only the path's first dso counts them.
    files_at_path: u32,
    search: OnceCell<Result<Search, FileProblem>>,
    pub debug_file: OnceCell<Result<DebugFile, FileProblem>>,
    pub counts: SampleCounts,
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
    pub(super) paths: SearchPaths,
    pub provenance: Provenance,
    /// The first dso of each path.
    by_name: HashMap<Vec<u8>, DsoId>,
    /// Each file, by the first dso of its path and its identity.
    by_identity: HashMap<(DsoId, FileIdentity), DsoId>,
    pub(super) dsos: Vec<Dso>,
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

    pub fn kernel() -> DsoId {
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
        let mut id = first;
        if let Some(identity) = identity {
            let key = (first, identity.clone());
            let known = self.by_identity.get(&key).copied();
            id = known.unwrap_or_else(|| self.add_file(first, identity));
            self.by_identity.insert(key, id);
        }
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

    /// Fails if perf looked for a frame's name in a local file or kernel that may not be the recorded
    /// one. `printed_dso` is what perf called the dso, and `has_name` says whether it found a name.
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

    pub(super) fn search<'a>(&self, dso: &'a Dso) -> Result<&'a Search, FileProblem> {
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

    pub fn has_file(&self, id: DsoId) -> bool {
        self.dsos[id.index()].has_file()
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
            // perf names a module's frames from the kernel, so a doubt about the file does not
            // make those names doubtful.
            DsoKind::KernelModule => FileProblem::Missing,
            _ => problem,
        })?;
        let Some(place) = place else { return Ok(Vec::new()) };
        let mut frames = debug_file.frames(place, is_return)?;
        if dso.kind == DsoKind::Jitted {
            // A runtime puts a function's file into its name, so there are no namesakes.
            frames.iter_mut().for_each(|frame| frame.declaration = None);
        }
        // A file that lacks the symbol which perf printed is another build than the one perf read.
        if frames.is_empty() && dso.build_id.is_none() && matches!(place, Place::InSymbol { .. }) {
            return Err(FileProblem::Rebuilt);
        }
        Ok(frames)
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
