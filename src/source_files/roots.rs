//! The folders from which source may be read, called roots: the current one and each `--source-dir`.
//! Also, which file in them a recorded path means, although that may be another machine's.
//!
//! A checkout has the same layout wherever it is. So `/build/net/util.c` is sought as
//! `build/net/util.c`, `net/util.c` and `util.c` in each root, and not in any folder further down,
//! where a file of that name may well be another project's.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use super::problem::SourceProblem;

/// The endings of the languages whose files can appear in debug information or in a perf map.
/// Shell scripts and formats for data, such as `.json` and `.yml`, are left out on purpose.
const SOURCE_ENDINGS: &str = "\
    c h cc cp cpp cxx c++ hh hpp hxx h++ tcc tpp ipp inl inc ixx cppm cu cuh m mm s asm y l \
    rs go zig d nim swift odin v cr adb ads pas pp f for f77 f90 f95 f03 f08 hs ml mli \
    java kt kts scala groovy clj cljc cs fs vb dart jl erl ex exs lisp scm rkt \
    js mjs cjs jsx ts mts cts tsx vue svelte py pyx pxd pxi rb php lua pl pm r";

/// The folders in which toolchains keep the packages that a program depends on.
const PACKAGE_FOLDERS: [&str; 4] =
    ["/registry/src/", "/node_modules/", "/site-packages/", "/pkg/mod/"];

/// Packages and the system have files called `src/lib.rs` too, so their paths must share so many
/// names with a local one.
const NAMES_OF_FOREIGN_FILE: usize = 3;

/// A search by name looks at no more entries than this, the nearest to the roots first.
const SEARCH_LIMIT: usize = 200_000;

/// The allowed folders, with their symbolic links resolved.
pub struct AllowedFolders {
    /// The folders that the user named with `--source-dir`.
    named: Vec<PathBuf>,
    current: Option<PathBuf>,
    /// The source files beneath the roots, by their names, once any had to be searched for.
    by_name: OnceCell<HashMap<OsString, Vec<PathBuf>>>,
}

/// The local file for a recorded path.
pub struct FoundFile {
    /// With symbolic links resolved.
    pub path: PathBuf,
    /// How many names its path shares with the end of the recorded one.
    pub shared_names: usize,
}

impl AllowedFolders {
    /// `folders` and the current folder.
    pub fn new(folders: &[PathBuf]) -> Self {
        let real = |folder: &PathBuf| folder.canonicalize().ok();
        let named = folders.iter().filter_map(real).collect();
        Self { named, current: real(&".".into()), by_name: OnceCell::new() }
    }

    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.named.iter().chain(&self.current)
    }

    /// The file that `recorded` means. `is_system` says that its code is the system's or a standard
    /// library's. The user's folder does not hold that, so it is sought only in a `--source-dir`.
    pub fn find(&self, recorded: &Path, is_system: bool) -> Result<FoundFile, SourceProblem> {
        let names: Vec<_> = names_from_end(recorded).collect();
        // If this machine has the path, a file elsewhere is another file, unless the user says not.
        let is_here = recorded.is_absolute() && recorded.exists();
        if is_here {
            match self.admit(recorded) {
                Err(SourceProblem::NotFound) => {}
                found => return Ok(FoundFile { path: found?, shared_names: usize::MAX }),
            }
        }
        let roots: Vec<_> =
            if is_system || is_here { self.named.iter().collect() } else { self.all().collect() };
        let is_foreign = is_system
            || PACKAGE_FOLDERS.iter().any(|folder| recorded.to_string_lossy().contains(folder));
        let fewest_names = if is_foreign { names.len().clamp(2, NAMES_OF_FOREIGN_FILE) } else { 1 };

        // perf leaves out the folders unless it is given `--full-source-path`. So a file of that name
        // directly in a root is no more likely than one further down.
        let is_bare_name = recorded.components().count() == 1;
        let mut problem = SourceProblem::NotFound;
        for shared_names in (fewest_names..=names.len()).rev() {
            let end: PathBuf = names[..shared_names].iter().rev().collect();
            match self.only_file(roots.iter().map(|root| root.join(&end))) {
                Ok(_) if is_bare_name => {}
                Ok(path) => return Ok(FoundFile { path, shared_names }),
                Err(SourceProblem::Ambiguous) => return Err(SourceProblem::Ambiguous),
                Err(other) => problem = problem.max(other),
            }
        }
        // A relative path does not say where it starts, and for a `--source-dir` the user vouches.
        let may_search = !is_foreign && (recorded.is_relative() || !self.named.is_empty());
        let Some(&name) = names.first().filter(|_| may_search) else { return Err(problem) };
        let namesakes = self.by_name.get_or_init(|| self.search()).get(name);
        let whole: PathBuf = names.iter().rev().collect();
        let fits = |file: &&PathBuf| match recorded.is_relative() {
            true => file.ends_with(&whole),
            false => self.is_in_named(file),
        };
        let found = self.only_file(namesakes.into_iter().flatten().filter(fits).cloned());
        Ok(FoundFile { path: found.map_err(|other| problem.max(other))?, shared_names: 0 })
    }

    /// The one file among `paths` that may be read.
    fn only_file(&self, paths: impl Iterator<Item = PathBuf>) -> Result<PathBuf, SourceProblem> {
        let mut result = Err(SourceProblem::NotFound);
        for found in paths.map(|path| self.admit(&path)) {
            match (&result, found) {
                (Ok(earlier), Ok(file)) if *earlier != file => {
                    return Err(SourceProblem::Ambiguous);
                }
                (Ok(_), _) | (_, Err(SourceProblem::NotFound)) => {}
                (Err(_), found) => result = found,
            }
        }
        result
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
    fn admit(&self, path: &Path) -> Result<PathBuf, SourceProblem> {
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

    /// The source files beneath the roots, by their names. Hidden folders are left out.
    fn search(&self) -> HashMap<OsString, Vec<PathBuf>> {
        let (mut found, mut entries_seen) = (HashMap::<_, Vec<_>>::default(), 0);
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
                } else if is_source(&entry.path()) {
                    found.entry(name).or_default().push(entry.path());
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

/// Whether `path` names a source file. Hidden files, such as `.secrets.py`, never count.
pub fn is_source(path: &Path) -> bool {
    if path.file_name().is_none_or(is_hidden) {
        return false;
    }
    match path.extension() {
        Some(ending) => SOURCE_ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)),
        // The headers of the C++ standard library, such as `vector`, have no ending.
        None => path.to_string_lossy().contains("/include/c++/"),
    }
}

/// Whether the name of a file or folder starts with a dot.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The names in a path from the last one back to any `..`: `a.c` and `src` for `build/../src/a.c`.
pub fn names_from_end(path: &Path) -> impl Iterator<Item = &OsStr> {
    path.components().rev().map_while(|component| match component {
        Component::Normal(name) => Some(name),
        _ => None,
    })
}
