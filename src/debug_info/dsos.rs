//! The programs and libraries of a recording: which build each was, and its debug information.

use std::collections::BTreeMap;
use std::time::SystemTime;

use foldhash::HashMap;

use super::debug_file::{DebugFile, Place, SourceFrame};
use super::elf::{BuildId, Elf};
use super::problem::{FileProblem, UnexpandedFile, no_debug_info};
use super::provenance::Provenance;
use super::search::{SearchPaths, as_path};
use crate::diagnostics::Warning;
use crate::intern::index_type;
use crate::symbols::{DsoKind, module_name};
use crate::text::lossy;

const KERNEL: &[u8] = b"[kernel.kallsyms]";

/// A file is named in the warning if it holds one in this many samples.
const NOTABLE_SHARE: u64 = 20;

index_type! {
    /// A dso, in [`Dsos`].
    DsoId
}

struct Dso {
    path: Vec<u8>,
    kind: DsoKind,
    build_id: Option<BuildId>,
    /// `None` until a frame in it is looked up.
    debug_file: Option<Result<DebugFile, FileProblem>>,
    /// The samples whose leaf stayed as it was printed, by the reason.
    unexpanded: BTreeMap<FileProblem, u64>,
}

pub struct Dsos {
    paths: SearchPaths,
    pub provenance: Provenance,
    kernel_release: Option<String>,
    by_name: HashMap<Vec<u8>, DsoId>,
    dsos: Vec<Dso>,
}

impl Dsos {
    /// `written_at` is when the perf.data was last written, if that is known.
    pub fn new(paths: SearchPaths, written_at: Option<SystemTime>) -> Self {
        Self {
            paths,
            provenance: Provenance { written_at, ..Provenance::default() },
            kernel_release: None,
            by_name: HashMap::default(),
            dsos: Vec::new(),
        }
    }

    pub fn set_kernel_release(&mut self, release: &[u8]) {
        self.kernel_release = Some(lossy(release).into());
    }

    /// Notes which build of `path` was recorded. Returns whether that undoes earlier answers.
    pub fn set_build_id(&mut self, path: &[u8], hex: &[u8]) -> bool {
        let Some(build_id) = BuildId::from_hex(hex) else { return false };
        let id = self.id(path);
        let dso = &mut self.dsos[id.index()];
        let was_looked_up = dso.debug_file.is_some();
        match &dso.build_id {
            Some(known) if known.matches(&build_id) => return false,
            // A frame names only the path, so it could be in either build.
            Some(_) if matches!(dso.debug_file, Some(Err(FileProblem::SeveralBuilds))) => {
                return false;
            }
            Some(_) => dso.debug_file = Some(Err(FileProblem::SeveralBuilds)),
            None => (dso.build_id, dso.debug_file) = (Some(build_id), None),
        }
        was_looked_up
    }

    /// The dso that perf calls `printed`. The kernel and its modules go by several names.
    pub fn id(&mut self, printed: &[u8]) -> DsoId {
        let kind = DsoKind::of(&lossy(printed));
        let name = match kind {
            DsoKind::Kernel => KERNEL.to_vec(),
            DsoKind::KernelModule => module_name(&lossy(printed)).into(),
            _ => printed.to_vec(),
        };
        *self.by_name.entry(name).or_insert_with(|| {
            let (path, unexpanded) = (printed.to_vec(), BTreeMap::new());
            self.dsos.push(Dso { path, kind, build_id: None, debug_file: None, unexpanded });
            (self.dsos.len() - 1).into()
        })
    }

    pub fn is_kernel(&self, id: DsoId) -> bool {
        matches!(self.dsos[id.index()].kind, DsoKind::Kernel | DsoKind::KernelModule)
    }

    /// The functions at `place`, innermost first. There are none if it is not compiled code, or if
    /// perf knew no symbol there.
    pub fn functions(
        &mut self,
        id: DsoId,
        place: Option<Place<'_>>,
    ) -> Result<Vec<SourceFrame<'_>>, FileProblem> {
        let Dso { path, kind, build_id, debug_file, .. } = &mut self.dsos[id.index()];
        let has_file = match kind {
            DsoKind::Kernel | DsoKind::KernelModule => true,
            DsoKind::File | DsoKind::Jitted => path.starts_with(b"/"),
            _ => false,
        };
        if !has_file {
            return Ok(Vec::new());
        }
        let (paths, path) = (&self.paths, as_path(path));
        let debug_file = debug_file.get_or_insert_with(|| {
            let search = match kind {
                DsoKind::Kernel => {
                    paths.for_kernel(self.kernel_release.as_deref(), build_id.as_ref())
                }
                // These are written after the recording, under names that are not used twice.
                DsoKind::Jitted => {
                    paths.for_dso(path, build_id.as_ref(), &Provenance::default())?
                }
                _ => paths.for_dso(path, build_id.as_ref(), &self.provenance)?,
            };
            search.load(|elf: &Elf| DebugFile::load(elf, path, paths))
        });
        let debug_file = debug_file.as_mut().map_err(|problem| *problem)?;

        // perf makes up the symbols of the PLT.
        let Some(place) = place.filter(|place| !place.symbol.ends_with(b"@plt")) else {
            return Ok(Vec::new());
        };
        let is_paged = matches!(kind, DsoKind::File | DsoKind::Kernel);
        let place = Place { page_offset: place.page_offset.filter(|_| is_paged), ..place };
        match debug_file.functions(place)? {
            // Without a build-id, the symbols are the only sign that this is the recorded build.
            functions if functions.is_empty() && build_id.is_none() => Err(FileProblem::Rebuilt),
            functions => Ok(functions),
        }
    }

    /// Counts a sample whose leaf could not be looked up.
    pub fn count_unexpanded(&mut self, id: DsoId, problem: FileProblem) {
        *self.dsos[id.index()].unexpanded.entry(problem).or_default() += 1;
    }

    /// Names the files that gave nothing for a notable share of all `samples`.
    pub fn warning(&self, samples: u64) -> Option<Warning> {
        // Few people have the kernel's debug information, or miss it.
        let is_expected = |dso: &&Dso| match dso.kind {
            DsoKind::Kernel => self.paths.vmlinux.is_some(),
            kind => kind != DsoKind::KernelModule,
        };
        let notable = self.dsos.iter().filter(is_expected).filter_map(|dso| {
            let (&problem, &count) = dso.unexpanded.iter().max_by_key(|(_, count)| **count)?;
            let path = match &self.paths.vmlinux {
                Some(vmlinux) if dso.kind == DsoKind::Kernel => vmlinux.display().to_string(),
                _ => lossy(&dso.path).into(),
            };
            (count * NOTABLE_SHARE >= samples).then_some(UnexpandedFile {
                path,
                problem,
                samples: count,
            })
        });
        let mut files: Vec<_> = notable.collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.samples));
        no_debug_info(&files, samples)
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
    fn a_path_with_two_builds_is_not_looked_up() {
        let mut dsos = Dsos::new(SearchPaths::default(), None);
        let id = dsos.id(b"/no/such/app");
        assert!(!dsos.set_build_id(b"/no/such/app", b"1234"));
        assert_eq!(dsos.functions(id, None).err(), Some(FileProblem::Missing));
        assert!(!dsos.set_build_id(b"/no/such/app", b"1234"));
        assert!(dsos.set_build_id(b"/no/such/app", b"5678"));
        assert_eq!(dsos.functions(id, None).err(), Some(FileProblem::SeveralBuilds));
    }
}
