//! The folders from which source may be read.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

/// A search by name looks at no more entries than this, the nearest to the roots first.
const SEARCH_LIMIT: usize = 200_000;

/// All with their links resolved.
pub struct Roots {
    /// Those of `--source-dir`.
    named: Vec<PathBuf>,
    current: Option<PathBuf>,
}

impl Roots {
    pub fn new(folders: &[PathBuf]) -> Self {
        let named = folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        Self { named, current: Path::new(".").canonicalize().ok() }
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.named.iter().chain(&self.current)
    }

    pub fn is_in_named(&self, path: &Path) -> bool {
        self.named.iter().any(|root| path.starts_with(root))
    }

    /// `path` with its links resolved, if that is a regular file beneath a root.
    pub fn admit(&self, path: &Path) -> Option<PathBuf> {
        let path =
            path.canonicalize().ok().filter(|path| path.is_file() && !is_kernel_tree(path))?;
        self.all().any(|root| path.starts_with(root)).then_some(path)
    }

    /// The files beneath the roots that have one of these `names`. Hidden folders are left out.
    pub fn search(&self, names: &HashSet<&OsStr>) -> Vec<PathBuf> {
        let (mut found, mut budget) = (Vec::new(), SEARCH_LIMIT);
        let mut folders: VecDeque<_> = self.all().cloned().collect();
        while let Some(folder) = folders.pop_front().filter(|_| budget > 0) {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                budget = budget.saturating_sub(1);
                let name = entry.file_name();
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    found.extend(names.contains(&*name).then(|| entry.path()));
                } else if !name.as_encoded_bytes().starts_with(b".")
                    && !is_kernel_tree(&entry.path())
                {
                    folders.push_back(entry.path());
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
