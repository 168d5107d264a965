//! Where the debug information of a build may be, and which of those files belong to that build.

use std::env;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::elf::{BuildId, Elf};
use super::problem::FileProblem;
use super::provenance::{Provenance, changed_at, has_inode, is_from_a_package};

const SYSTEM_DEBUG: &str = "/usr/lib/debug";

/// As a candidate of a search, this stands for the vDSO of this process.
const OWN_VDSO: &str = "[vdso]";

/// The places that perf looks in too.
#[derive(Clone, Default)]
pub struct SearchPaths {
    /// A copy of the recorded machine's files, as given with `--symfs`.
    pub symfs: Option<PathBuf>,
    pub vmlinux: Option<PathBuf>,
    pub kallsyms: Option<PathBuf>,
    /// perf's cache, `~/.debug` by default.
    pub buildid_dir: Option<PathBuf>,
    /// Where debuginfod's clients keep what they have fetched.
    pub debuginfod_caches: Vec<PathBuf>,
}

/// The folder where `perf record` keeps a copy of each file that was hit: `buildid.dir` of the
/// user's `perf config`, or else `~/.debug`.
pub fn buildid_dir() -> Option<PathBuf> {
    let configs = match env::var_os("PERF_CONFIG") {
        Some(only) => vec![only.into()],
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".perfconfig"))),
    };
    let mut configs = configs.into_iter().chain(["/etc/perfconfig".into()]);
    let set = configs.find_map(|path| {
        let config = std::fs::read_to_string(path).ok()?;
        let section = config.split_once("[buildid]")?.1.lines();
        let mut settings = section.take_while(|line| !line.trim_start().starts_with('['));
        settings.find_map(|line| {
            let (key, value) = line.split_once('=')?;
            (key.trim() == "dir").then(|| value.trim().trim_matches('"').into())
        })
    });
    set.or_else(|| Some(env::home_dir()?.join(".debug")))
}

/// The folders in which a debuginfod client such as gdb may keep its files.
pub fn debuginfod_caches() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let caches = [
        variable("DEBUGINFOD_CACHE_PATH"),
        variable("XDG_CACHE_HOME").map(|cache| cache.join("debuginfod_client")),
        env::home_dir().map(|home| home.join(".cache/debuginfod_client")),
        env::home_dir().map(|home| home.join(".debuginfod_client_cache")),
    ];
    caches.into_iter().flatten().collect()
}

/// What the recording says about a program or library.
#[derive(Clone, Copy)]
pub struct MappedFile<'a> {
    pub path: &'a Path,
    pub build_id: Option<&'a BuildId>,
    pub inode: Option<u64>,
    /// A process that ran it.
    pub pid: Option<i32>,
}

impl SearchPaths {
    /// Where the recorded machine's `path` is on this one.
    pub fn local(&self, path: impl AsRef<Path>) -> PathBuf {
        match &self.symfs {
            Some(root) => inside(root, path.as_ref()),
            None => path.as_ref().into(),
        }
    }

    /// The files that are kept under a build-id, debug files first.
    fn cached(&self, id: &BuildId) -> Vec<PathBuf> {
        let entry = id.cache_entry();
        let mut paths = vec![self.local(format!("{SYSTEM_DEBUG}/{entry}.debug"))];
        if let Some(cache) = &self.buildid_dir {
            let entry = cache.join(entry);
            // Before perf 4.8, the entry was the file itself.
            paths.extend([entry.join("debug"), entry.join("elf"), entry]);
        }
        for cache in &self.debuginfod_caches {
            paths
                .extend(["debuginfo", "executable"].map(|name| cache.join(id.as_str()).join(name)));
        }
        paths
    }

    /// The file `name` that perf's cache keeps for the build `id`.
    pub fn in_cache(&self, id: Option<&BuildId>, name: &str) -> Option<PathBuf> {
        Some(self.buildid_dir.as_ref()?.join(id?.cache_entry()).join(name))
    }

    /// The copies of a vDSO. Without a build-id, ours can stand in if `may_be_ours`.
    pub fn for_vdso(&self, build_id: Option<&BuildId>, may_be_ours: bool) -> Search {
        let mut paths = Vec::from_iter(self.in_cache(build_id, "vdso"));
        if build_id.is_some() || may_be_ours {
            paths.push(OWN_VDSO.into());
        }
        let build_id = build_id.cloned();
        Search {
            root: self.clone(),
            path: PathBuf::new(),
            build_id,
            paths,
            link_folders: Vec::new(),
        }
    }

    /// The files that may describe `file`. Where the recording has no build-id for it, the file at
    /// its path supplies one, if `provenance` allows that it is the one that ran.
    pub fn for_file(
        &self,
        file: MappedFile<'_>,
        provenance: Option<&Provenance>,
    ) -> Result<Search, FileProblem> {
        let container = self.container_of(file);
        let root = container.as_ref().unwrap_or(self);
        let local = root.local(file.path);
        let mut build_id = file.build_id.cloned();
        if build_id.is_none() {
            build_id = Elf::open(&local)?.build_id;
            // The user vouches for the files under `--symfs`, which are as new as their copying.
            if let (Some(provenance), None) = (provenance, &self.symfs) {
                let metadata = local.metadata().map_err(|_| FileProblem::Missing)?;
                // Package managers replace a file with a new one. And perf's cache has a file under
                // the build-id that it had when it was linked there.
                let may_be_overwritten = !is_from_a_package(&file.path.to_string_lossy())
                    && !self.is_in_cache(&metadata, &build_id);
                provenance.check(
                    &metadata,
                    file.inode,
                    changed_at(&metadata, may_be_overwritten),
                )?;
            }
        }

        let (mut paths, mut link_folders) = (vec![local.clone()], Vec::new());
        // A container's debug files can be in the container, or on the host.
        for root in container.iter().chain([self]) {
            let folders = root.debug_folders(folder_of(file.path));
            if let (Some(id), Some(name)) = (&build_id, file.path.file_name()) {
                paths.extend(root.cached(id));
                for beside in folders.iter().map(|folder| folder.join(name)) {
                    paths.extend([with_suffix(&beside, ".debug"), beside]);
                }
            }
            link_folders.extend(folders);
        }
        Ok(Search { root: root.clone(), path: file.path.into(), build_id, paths, link_folders })
    }

    /// Where the debug files of the programs in `folder` may be.
    fn debug_folders(&self, folder: &Path) -> Vec<PathBuf> {
        let system = Path::new(SYSTEM_DEBUG);
        let mut folders = vec![folder.into(), folder.join(".debug"), inside(system, folder)];
        // Where `/lib` is a link to `/usr/lib`, a debug package may still use the old path.
        folders.extend(folder.strip_prefix("/usr").map(|rest| system.join(rest)));
        folders.into_iter().map(|folder| self.local(folder)).collect()
    }

    /// These paths as seen from the container of a process that still runs, if `file` is in one.
    fn container_of(&self, file: MappedFile<'_>) -> Option<Self> {
        let root = PathBuf::from(format!("/proc/{}/root", file.pid?));
        let theirs = inside(&root, file.path).metadata().ok()?;
        let is_ours_too = file.path.metadata().is_ok_and(|ours| is_same_file(&ours, &theirs));
        // The pid may belong to another process by now.
        let is_recorded = file.inode.is_none_or(|inode| has_inode(&theirs, inode));
        if self.symfs.is_some() || is_ours_too || !is_recorded {
            return None;
        }
        Some(Self { symfs: Some(root), ..self.clone() })
    }

    /// Whether perf's cache has a hard link to `file`.
    fn is_in_cache(&self, file: &Metadata, build_id: &Option<BuildId>) -> bool {
        let cached = self.in_cache(build_id.as_ref(), "elf").and_then(|path| path.metadata().ok());
        cached.is_some_and(|cached| is_same_file(&cached, file))
    }

    /// The files that may describe the kernel whose `uname -r` is `release`.
    pub fn for_kernel(&self, release: Option<&str>, recorded: Option<&BuildId>) -> Search {
        let mut paths =
            Vec::from_iter(self.vmlinux.iter().flat_map(|path| [self.local(path), path.clone()]));
        if let Some(id) = recorded {
            paths.extend(self.cached(id));
            paths.extend([self.local("vmlinux"), self.local("/boot/vmlinux")]);
        }
        if let Some(release) = release {
            let usual = [
                format!("{SYSTEM_DEBUG}/boot/vmlinux-{release}"),
                format!("{SYSTEM_DEBUG}/boot/vmlinux-{release}.debug"),
                format!("{SYSTEM_DEBUG}/lib/modules/{release}/vmlinux"),
                format!("/boot/vmlinux-{release}"),
                format!("/lib/modules/{release}/build/vmlinux"),
            ];
            paths.extend(usual.map(|path| self.local(path)));
        }
        Search {
            root: self.clone(),
            path: self.vmlinux.clone().unwrap_or_default(),
            build_id: recorded.cloned(),
            paths,
            link_folders: Vec::new(),
        }
    }
}

/// The candidates for one dso's debug file.
pub struct Search {
    /// The paths as the dso's process saw them.
    root: SearchPaths,
    /// The dso's path on the recorded machine.
    path: PathBuf,
    /// If this is known, a file with another or with none is not the dso's.
    build_id: Option<BuildId>,
    paths: Vec<PathBuf>,
    /// Where the files that `.gnu_debuglink` names may be.
    link_folders: Vec<PathBuf>,
}

impl Search {
    /// Gives what `use_file` makes of the first file of this build that it accepts. If there is
    /// none, it gives the problem that says the most.
    pub fn find<T>(
        &self,
        mut use_file: impl FnMut(Elf) -> Result<T, FileProblem>,
    ) -> Result<T, FileProblem> {
        let mut most_telling = FileProblem::Missing;
        for path in &self.paths {
            match self.open(path).and_then(&mut use_file) {
                Ok(found) => return Ok(found),
                Err(problem) => most_telling = most_telling.max(problem),
            }
        }
        Err(most_telling)
    }

    /// The program or library itself, as opposed to its debug file.
    pub fn program(&self) -> Result<Elf, FileProblem> {
        self.find(|elf| elf.code_layout().map(|_| elf))
    }

    /// Loads the first file that has a sound `section`. The first that exists is often a stripped
    /// copy.
    pub fn find_with<T>(
        &self,
        section: &str,
        mut load: impl FnMut(&Elf) -> Result<T, FileProblem>,
    ) -> Result<T, FileProblem> {
        self.find(|elf| {
            if elf.has_section(section) {
                return load(&elf);
            }
            let linked = self.follow_link(&elf, section);
            load(&linked.ok_or_else(|| FileProblem::Stripped(elf.toolchain()))?)
        })
    }

    /// dwz's file `name`, to which `debug_file` refers.
    pub fn supplement(&self, debug_file: &Elf, name: &[u8], id: &BuildId) -> Option<Elf> {
        let (name, folder) = (as_path(name), folder_of(&self.path));
        // A relative name starts from the debug file's real place, not from a link to it.
        let real = debug_file.path.canonicalize().unwrap_or_else(|_| debug_file.path.clone());
        let mut paths = vec![folder_of(&real).join(name)];
        paths.extend(
            [folder.join(name), folder.join(".debug").join(name)].map(|p| self.root.local(p)),
        );
        paths.extend(self.root.cached(id));
        paths.iter().filter_map(|path| Elf::open(path).ok()).find(|elf| elf.is_supplement(id))
    }

    /// Where the split DWARF that belongs to `debug_file` may be.
    pub fn split_files(&self, debug_file: &Elf) -> SplitFiles {
        let local = self.root.local(&self.path);
        let unlinked = debug_file.path.with_extension("");
        SplitFiles {
            packages: [&local, &debug_file.path, &unlinked].map(|path| with_suffix(path, ".dwp")),
            folder: folder_of(&local).into(),
            symfs: self.root.symfs.clone(),
        }
    }

    fn open(&self, path: &Path) -> Result<Elf, FileProblem> {
        let elf = if path == Path::new(OWN_VDSO) { Elf::own_vdso() } else { Elf::open(path) }?;
        let is_this_build = self.build_id.as_ref().is_none_or(|id| elf.is_build(id));
        if is_this_build { Ok(elf) } else { Err(FileProblem::Rebuilt) }
    }

    /// A link can bear the program's own name, or that of a later build's debug file.
    fn follow_link(&self, stripped: &Elf, section: &str) -> Option<Elf> {
        let (name, crc) = stripped.debug_link()?;
        let is_same_build = |linked: &Elf| match (&stripped.build_id, &linked.build_id) {
            (Some(id), Some(_)) => linked.is_build(id),
            _ => linked.crc().is_ok_and(|sum| sum == crc),
        };
        let paths = self.link_folders.iter().map(|folder| folder.join(as_path(name)));
        paths
            .filter_map(|path| Elf::open(&path).ok())
            .find(|elf| elf.has_section(section) && is_same_build(elf))
    }
}

/// Where `-gsplit-dwarf` may have left the rest. Each unit in these files has an id to check.
pub struct SplitFiles {
    pub packages: [PathBuf; 3],
    /// The dso's own folder.
    folder: PathBuf,
    symfs: Option<PathBuf>,
}

impl SplitFiles {
    /// The places of the `.dwo` file `name`, which the compiler wrote while it ran in `comp_dir`.
    pub fn objects(&self, comp_dir: &[u8], name: &[u8]) -> Vec<PathBuf> {
        let name = as_path(name);
        let written = as_path(comp_dir).join(name);
        let mut paths = Vec::from_iter(self.symfs.as_ref().map(|root| inside(root, &written)));
        paths.extend([written, self.folder.join(name)]);
        paths.extend(name.file_name().map(|name| self.folder.join(name)));
        paths
    }
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    one.dev() == other.dev() && one.ino() == other.ino()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `Path::join` would drop `root` before an absolute path.
fn inside(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
