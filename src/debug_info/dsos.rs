//! The programs and libraries of a recording: which build each was, and which files here are it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use gimli::UnwindContext;

use super::call_frames::{CallFrames, FrameRule};
use super::elf::{BuildId, CodeLayout};
use super::problem::FileProblem;
use super::provenance::Provenance;
use super::search::{MappedFile, Search, SearchPaths, as_path};
use crate::intern::index_type;
use crate::symbols::{DsoKind, module_name};
use crate::text::lossy;

pub const KERNEL: &[u8] = b"[kernel.kallsyms]";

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
struct Dso {
    path: Vec<u8>,
    kind: DsoKind,
    build_id: Option<BuildId>,
    /// Whether the recording's list has more than one build-id for the path.
    has_several_builds: bool,
    inode: Option<u64>,
    /// The latest process that mapped or ran it.
    pid: Option<i32>,
    /// How many different files were mapped from this path. Only the path's first dso counts them.
    files_at_path: u32,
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
        }
    }
}

pub struct Dsos {
    pub paths: SearchPaths,
    pub provenance: Provenance,
    /// The symbol from which distances in the kernel count, if the recording has its address.
    pub kernel_origin: Option<Vec<u8>>,
    /// The first dso of each path.
    by_name: HashMap<Vec<u8>, DsoId>,
    /// Each file, by the first dso of its path and its identity.
    by_identity: HashMap<(DsoId, FileIdentity), DsoId>,
    dsos: Vec<Dso>,
}

impl Dsos {
    pub fn new(paths: SearchPaths, provenance: Provenance) -> Self {
        Self {
            paths,
            provenance,
            kernel_origin: None,
            by_name: HashMap::from_iter([(KERNEL.to_vec(), Self::kernel())]),
            by_identity: HashMap::default(),
            dsos: vec![Dso::new(KERNEL)],
        }
    }

    pub fn kernel() -> DsoId {
        DsoId::from(0)
    }

    /// Notes an entry of the recording's list of build-ids.
    pub fn add_build_id(&mut self, id: DsoId, build_id: BuildId) {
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

    /// The first dso of a file that a process has mapped. It is a program or a library even if its
    /// name is `vmlinux`, as that of User-Mode Linux is.
    pub fn id_of_user_file(&mut self, path: &[u8]) -> DsoId {
        if matches!(DsoKind::of(&lossy(path)), DsoKind::Vdso | DsoKind::Jitted) {
            return self.id(path);
        }
        *self.by_name.entry(path.into()).or_insert_with(|| {
            self.dsos.push(Dso { kind: DsoKind::File, ..Dso::new(path) });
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
            let mut another = Dso { kind: original.kind, ..Dso::new(&original.path) };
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

    /// Decides which files on this machine belong to the dso. Without a build-id that depends on
    /// the time, so this is due when the first sample lands in it.
    pub fn files(&self, id: DsoId) -> Arc<DsoFiles> {
        let (dso, paths, provenance) = (&self.dsos[id.index()], &self.paths, &self.provenance);
        let build_id = dso.build_id.as_ref().filter(|_| !dso.has_several_builds);
        let file =
            MappedFile { path: as_path(&dso.path), build_id, inode: dso.inode, pid: dso.pid };
        let kernel_id = self.dsos[Self::kernel().index()].build_id.as_ref();
        let runs_here = || provenance.runs_recorded_kernel(kernel_id);
        let search = match dso.kind {
            DsoKind::Kernel => Ok(paths.for_kernel(provenance.kernel_release.as_deref(), build_id)),
            DsoKind::Vdso => Ok(paths.for_vdso(build_id, dso.path == b"[vdso]" && runs_here())),
            _ if !dso.path.starts_with(b"/") => Err(FileProblem::Missing),
            // These are written after the recording, under names that are not used twice.
            DsoKind::Jitted => paths.for_file(file, None),
            DsoKind::File | DsoKind::KernelModule => paths.for_file(file, Some(provenance)),
            _ => Err(FileProblem::Missing),
        };
        let is_in_kernel = dso.kind.is_in_kernel();
        Arc::new(DsoFiles {
            path: dso.path.clone(),
            kind: dso.kind,
            has_build_id: if is_in_kernel { kernel_id } else { build_id }.is_some(),
            search: match search {
                Err(_) if dso.has_several_builds => Err(FileProblem::SeveralBuilds),
                search => search,
            },
            kernel: is_in_kernel.then(|| self.kernel_files(kernel_id, runs_here())),
            layout: OnceLock::new(),
            call_frames: Default::default(),
        })
    }

    fn kernel_files(&self, build_id: Option<&BuildId>, runs_here: bool) -> KernelFiles {
        const KALLSYMS: &str = "/proc/kallsyms";
        let (paths, origin) = (&self.paths, self.kernel_origin.clone());
        let mut kallsyms = Vec::new();
        // Without an origin, only the addresses of the recorded boot itself are of use.
        if origin.is_some() {
            kallsyms.extend(paths.in_cache(build_id, "kallsyms"));
        }
        if paths.symfs.is_some() {
            kallsyms.push(paths.local(KALLSYMS));
        }
        // If no build-id proves that they are the same, the user's vmlinux outranks this kernel.
        let is_overruled = paths.vmlinux.is_some() && build_id.is_none();
        if runs_here && !is_overruled && (origin.is_some() || self.provenance.is_of_this_boot()) {
            kallsyms.push(KALLSYMS.into());
        }
        kallsyms.retain(|path| path.is_file());
        let kallsyms = paths.kallsyms.clone().map_or(kallsyms, |given| vec![given]);
        KernelFiles { kallsyms, origin, runs_here }
    }
}

/// Where the names of the recorded kernel and of its modules are, apart from their ELF files.
pub struct KernelFiles {
    /// The lists of symbols that can be trusted, the quickest to read first.
    pub kallsyms: Vec<PathBuf>,
    /// As [`Dsos::kernel_origin`].
    pub origin: Option<Vec<u8>>,
    pub runs_here: bool,
}

/// What this machine has of one dso. The thread that unwinds and the one that names share it.
pub struct DsoFiles {
    pub path: Vec<u8>,
    pub kind: DsoKind,
    /// For a module, this is about the kernel.
    pub has_build_id: bool,
    search: Result<Search, FileProblem>,
    /// Set for the kernel and for its modules.
    pub kernel: Option<KernelFiles>,
    layout: OnceLock<Result<CodeLayout, FileProblem>>,
    /// `.eh_frame`, and for the code that it lacks, `.debug_frame`.
    call_frames: [OnceLock<Option<CallFrames>>; 2],
}

impl DsoFiles {
    pub fn search(&self) -> Result<&Search, FileProblem> {
        self.search.as_ref().map_err(|problem| *problem)
    }

    /// This fails unless the recorded build of the program itself is here.
    pub fn layout(&self) -> Result<&CodeLayout, FileProblem> {
        let layout = self.layout.get_or_init(|| self.search()?.find(|elf| elf.code_layout()));
        layout.as_ref().map_err(|problem| *problem)
    }

    /// How to find the caller of the instruction at `offset` of the file.
    pub fn frame_rule(&self, offset: u64, scratch: &mut UnwindContext<usize>) -> Option<FrameRule> {
        let address = self.layout().ok()?.address_of(offset)?;
        self.call_frames().find_map(|section| section.rule_at(address, scratch))
    }

    /// The start of the function at `address`, which even a stripped program knows.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        self.call_frames().find_map(|section| section.function_start(address))
    }

    fn call_frames(&self) -> impl Iterator<Item = &CallFrames> {
        self.call_frames.iter().zip([".eh_frame", ".debug_frame"]).filter_map(|(section, name)| {
            let read = || self.search().ok()?.find_with(name, |it| CallFrames::read(it, name)).ok();
            section.get_or_init(read).as_ref()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_and_its_modules_are_known_by_all_their_names() {
        let mut dsos = Dsos::new(SearchPaths::default(), Provenance::default());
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
            let mut dsos = Dsos::new(SearchPaths::default(), Provenance::default());
            let id = dsos.id(b"/no/such/app");
            for hex in ["1234", second] {
                dsos.add_build_id(id, BuildId::from_hex(hex.as_bytes()).unwrap());
            }
            assert_eq!(dsos.files(id).layout().err(), Some(problem));
        }
    }
}
