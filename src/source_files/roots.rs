//! The folders from which source may be read, called roots: the current one and each `--source-dir`.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::file_kind::{is_hidden, is_source};
use super::problem::SourceProblem;

/// A search by name looks at no more entries than this, the nearest to the roots first.
const SEARCH_LIMIT: usize = 200_000;

/// The allowed folders, with their symbolic links resolved.
pub struct AllowedFolders {
    /// The folders that the user named with `--source-dir`.
    named: Vec<PathBuf>,
    current: Option<PathBuf>,
}

impl AllowedFolders {
    /// `folders` and the current folder.
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { current: Path::new(".").canonicalize().ok(), ..Self::only(folders) }
    }

    pub fn only(folders: &[PathBuf]) -> Self {
        let named = folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        Self { named, current: None }
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.named.iter().chain(&self.current)
    }

    /// Whether `path` lies beneath a `--source-dir`.
    pub fn is_in_named(&self, path: &Path) -> bool {
        self.named.iter().any(|root| path.starts_with(root))
    }

    /// Gives the real path of a file that may be read. Every file passes through here.
    ///
    /// The rules apply after `..` and symbolic links are resolved, so a link called `a.c` does not
    /// open the way to `.env`. Only the part beneath the root must not be hidden, which lets
    /// `--source-dir ~/.cargo` work.
    pub fn admit(&self, path: &Path) -> Result<PathBuf, SourceProblem> {
        let path = path.canonicalize().map_err(|_| SourceProblem::NotFound)?;
        let beneath_roots: Vec<_> =
            self.all().filter_map(|root| path.strip_prefix(root).ok()).collect();
        if beneath_roots.is_empty() || !path.is_file() || is_kernel_tree(&path) {
            return Err(SourceProblem::NotFound);
        }
        if !is_source(&path) {
            return Err(SourceProblem::NotSource);
        }
        if beneath_roots.iter().all(|relative| relative.iter().any(is_hidden)) {
            return Err(SourceProblem::InHiddenFolder);
        }
        Ok(path)
    }

    /// The files beneath the roots that have one of these `names`. Hidden folders are left out.
    pub fn search(&self, names: &HashSet<&OsStr>) -> Vec<PathBuf> {
        let (mut found, mut entries_seen) = (Vec::new(), 0);
        let mut folders: VecDeque<_> = self.all().cloned().collect();
        while entries_seen < SEARCH_LIMIT
            && let Some(folder) = folders.pop_front()
        {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                entries_seen += 1;
                let name = entry.file_name();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if !is_hidden(&name) && !is_kernel_tree(&entry.path()) {
                        folders.push_back(entry.path());
                    }
                } else if names.contains(&*name) {
                    found.push(entry.path());
                }
            }
        }
        found
    }
}

/// These lie beneath the current folder if that is `/`, and hold no files in the usual sense.
fn is_kernel_tree(path: &Path) -> bool {
    ["/proc", "/sys"].iter().any(|tree| path.starts_with(tree))
}
