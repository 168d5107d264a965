//! Where the debug information of a build may be, and which of those files belong to that build.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::elf::{BuildId, Elf};
use super::problem::FileProblem;
use super::provenance::Provenance;

const SYSTEM_DEBUG: &str = "/usr/lib/debug";

/// The places that perf looks in too.
#[derive(Default)]
pub struct SearchPaths {
    /// A copy of the recorded machine's files, as given with `--symfs`.
    pub symfs: Option<PathBuf>,
    pub vmlinux: Option<PathBuf>,
    /// perf's cache, `~/.debug` by default.
    pub buildid_dir: Option<PathBuf>,
}

impl SearchPaths {
    /// Where the recorded machine's `path` is on this one.
    fn local(&self, path: impl AsRef<Path>) -> PathBuf {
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
        let fetched = format!(".cache/debuginfod_client/{}/debuginfo", id.as_str());
        paths.extend(std::env::home_dir().map(|home| home.join(fetched)));
        paths
    }

    /// The files that may describe the program or library at `path`. `recorded` is its build-id,
    /// if the recording has that.
    pub fn for_dso(
        &self,
        path: &Path,
        recorded: Option<&BuildId>,
        provenance: &Provenance,
    ) -> Result<Search, FileProblem> {
        let local = self.local(path);
        let build_id = match recorded {
            Some(id) => Some(id.clone()),
            None => self.unchanged(&local, provenance)?.build_id,
        };
        let in_system = |path: &Path| self.local(inside(Path::new(SYSTEM_DEBUG), path));
        let mut paths = vec![local.clone()];
        if let Some(id) = &build_id {
            paths.extend(self.cached(id));
            paths.extend([with_suffix(&in_system(path), ".debug"), in_system(path)]);
        }
        let folder = folder_of(&local);
        let link_folders = vec![folder.into(), folder.join(".debug"), in_system(folder_of(path))];
        Ok(Search { build_id, paths, link_folders })
    }

    /// The file at `path`, which perf used for lack of a build-id, if it can be the one that ran.
    fn unchanged(&self, path: &Path, provenance: &Provenance) -> Result<Elf, FileProblem> {
        let elf = Elf::open(path)?;
        // The files under `--symfs` are copies, and as new as the copying.
        if self.symfs.is_none() {
            provenance.check(
                path.metadata()
                    .and_then(|file| file.modified())
                    .map_err(|_| FileProblem::Missing)?,
            )?;
        }
        Ok(elf)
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
        Search { build_id: recorded.cloned(), paths, link_folders: Vec::new() }
    }

    /// dwz's file `name`, to which `debug_file` of the dso at `path` refers.
    pub fn supplement(
        &self,
        debug_file: &Elf,
        path: &Path,
        name: &[u8],
        id: &BuildId,
    ) -> Option<Elf> {
        let name = as_path(name);
        // A relative name starts from the debug file's real place, not from a link to it.
        let real = debug_file.path.canonicalize().ok()?;
        let beside = folder_of(path);
        let named =
            [beside.join(name), beside.join(".debug").join(name)].map(|path| self.local(path));
        let paths = [folder_of(&real).join(name)].into_iter().chain(named).chain(self.cached(id));
        paths.filter_map(|path| Elf::open(&path).ok()).find(|elf| elf.is_supplement(id))
    }

    /// Where the split DWARF of the dso at `path` may be.
    pub fn split_files(&self, debug_file: &Elf, path: &Path) -> SplitFiles {
        let local = self.local(path);
        let unlinked = debug_file.path.with_extension("");
        SplitFiles {
            packages: [&local, &debug_file.path, &unlinked].map(|path| with_suffix(path, ".dwp")),
            folder: folder_of(&local).into(),
            symfs: self.symfs.clone(),
        }
    }
}

/// The candidates for one dso's debug file.
pub struct Search {
    /// If this is known, a file with another or with none is not the dso's.
    build_id: Option<BuildId>,
    paths: Vec<PathBuf>,
    /// Where the files that `.gnu_debuglink` names may be.
    link_folders: Vec<PathBuf>,
}

impl Search {
    /// Loads the first file of this build that has sound debug information. The first that exists
    /// is often a stripped copy.
    pub fn load<T>(&self, load: impl Fn(&Elf) -> Result<T, FileProblem>) -> Result<T, FileProblem> {
        let mut worst = FileProblem::Missing;
        for path in &self.paths {
            let loaded = self.open(path).and_then(|elf| match elf.has_dwarf() {
                true => load(&elf),
                false => load(&self.follow_link(&elf).ok_or(FileProblem::Stripped)?),
            });
            match loaded {
                Ok(loaded) => return Ok(loaded),
                Err(problem) => worst = worst.max(problem),
            }
        }
        Err(worst)
    }

    fn open(&self, path: &Path) -> Result<Elf, FileProblem> {
        let elf = Elf::open(path)?;
        let is_this_build = self.build_id.as_ref().is_none_or(|id| elf.is_build(id));
        if is_this_build { Ok(elf) } else { Err(FileProblem::Rebuilt) }
    }

    /// A link can bear the program's own name, or that of a later build's debug file.
    fn follow_link(&self, stripped: &Elf) -> Option<Elf> {
        let (name, crc) = stripped.debug_link()?;
        let is_same_build = |linked: &Elf| match (&stripped.build_id, &linked.build_id) {
            (Some(id), Some(_)) => linked.is_build(id),
            _ => linked.crc().is_ok_and(|sum| sum == crc),
        };
        let paths = self.link_folders.iter().map(|folder| folder.join(as_path(name)));
        paths
            .filter_map(|path| Elf::open(&path).ok())
            .find(|elf| elf.has_dwarf() && is_same_build(elf))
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
