//! Turns a place in a dso into the frames that are shown for it, and warns of the files that
//! could not help.

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::dsos::{DsoFiles, DsoId, Dsos, KernelFiles};
use super::dwarf::{DebugFile, SourceFrame};
use super::kallsyms::Kallsyms;
use super::problem::FileProblem;
use super::provenance::{Provenance, is_from_a_package};
use super::search::SearchPaths;
use super::source_function::OwnedDeclaration;
use super::symtab::{FunctionSymbol, Symtab, is_plt_stub};
use crate::diagnostics::{Warning, WarningKind};
use crate::record::{FrameLineKind, Location, RawFrame, SourceLine, SymbolTable};
use crate::symbols::{DsoKind, Naming, module_name};
use crate::text::{lossy, plural, printable};

/// A file is named in a warning if it affects at least one in this many samples.
const NOTABLE_SHARE: u64 = 20;

/// Where in a dso a frame is.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// An offset into the file. In the kernel or a module, it is the distance from their origin.
    Offset(u64),
    /// As perf prints it.
    InSymbol {
        symbol: &'a [u8],
        offset: u64,
        /// The low bits of the address, if the file was mapped in whole pages.
        page_offset: Option<u64>,
    },
}

/// What a frame lacks, and why.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    Name(FileProblem),
    /// Its inlined functions and its line.
    Lines(FileProblem),
}

/// The frames that are shown for one address, innermost first. All but the last were inlined.
#[derive(Clone)]
pub struct Expansion {
    /// A range of [`Symbolizer::expanded`].
    frames: Range<u32>,
    /// Frames that come from no file count as the kernel's, of which nothing is expected.
    dso: DsoId,
    lack: Option<Lack>,
}

/// What the user asked to see of a frame.
#[derive(Clone, Copy)]
pub struct Detail {
    /// False under `--no-inline`.
    pub has_lines: bool,
    pub unnamed: Unnamed,
}

/// What tells frames without a name apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Unnamed {
    Address,
    /// The start of their function, as far as the file knows it.
    FunctionStart,
    /// Only their file does. Addresses mean nothing from one build to the next.
    File,
}

/// A dso, with as much of it as has been needed.
struct LoadedDso {
    files: Arc<DsoFiles>,
    symtab: OnceCell<Symtab>,
    debug_file: OnceCell<Result<DebugFile, FileProblem>>,
    /// The thread that is loading `debug_file`, until that is first needed.
    loader: Cell<Option<JoinHandle<Result<DebugFile, FileProblem>>>>,
    /// The samples whose leaf lacks nothing.
    described: u64,
    /// How many samples lack what.
    lacking: BTreeMap<Lack, u64>,
    /// The number of the sample that was counted last. Each counts once, however many frames it has.
    latest_sample: u64,
}

pub struct Symbolizer {
    detail: Detail,
    /// By their ids.
    dsos: Vec<Option<LoadedDso>>,
    /// One for each of [`KernelFiles::kallsyms`].
    kallsyms: Vec<OnceCell<Kallsyms>>,
    /// The frames of all expansions, end to end. Their names are in `symbols`.
    expanded: Vec<RawFrame>,
    pub symbols: SymbolTable,
    /// The call chain of the latest sample, leaf first.
    pub callchain: Vec<RawFrame>,
    sample_count: u64,
}

impl Symbolizer {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            dsos: Vec::new(),
            kallsyms: Vec::new(),
            expanded: Vec::new(),
            symbols: SymbolTable::default(),
            callchain: Vec::new(),
            sample_count: 0,
        }
    }

    /// Makes a dso known, unless it is. This comes before any other use of its id.
    pub fn add_dso(&mut self, id: DsoId, files: impl FnOnce() -> Arc<DsoFiles>) {
        if self.dsos.len() <= id.index() {
            self.dsos.resize_with(id.index() + 1, || None);
        }
        let dso = self.dsos[id.index()].get_or_insert_with(|| LoadedDso {
            files: files(),
            symtab: OnceCell::new(),
            debug_file: OnceCell::new(),
            loader: Cell::new(None),
            described: 0,
            lacking: BTreeMap::new(),
            latest_sample: 0,
        });
        if let Some(kernel) = &dso.files.kernel {
            let count = kernel.kallsyms.len().max(self.kallsyms.len());
            self.kallsyms.resize_with(count, OnceCell::new);
        }
    }

    /// Starts to load a dso's debug information on another thread. Reading a program's, unpacking
    /// libc's and parsing the kernel's symbols take most of the time for a short recording.
    pub fn load_ahead(&mut self, id: DsoId) {
        let Some(dso) = &mut self.dsos[id.index()] else { return };
        let is_due = self.detail.has_lines && dso.files.kind == DsoKind::File;
        if is_due && dso.debug_file.get().is_none() && dso.loader.get_mut().is_none() {
            let files = Arc::clone(&dso.files);
            let load = move || DebugFile::load(files.search()?);
            dso.loader.set(thread::Builder::new().name("loader".into()).spawn(load).ok());
        }
    }

    pub fn files(&self, id: DsoId) -> &Arc<DsoFiles> {
        &loaded(&self.dsos, id).files
    }

    /// Frees the names and the frames. No earlier [`Expansion`] may be used after this.
    pub fn forget_expansions(&mut self) {
        self.expanded.clear();
        self.symbols = SymbolTable::default();
    }

    /// The function at `offset`, and how far into it that is.
    pub fn symbol_at(&self, id: DsoId, offset: u64) -> Option<(&[u8], u64)> {
        loaded(&self.dsos, id).symbol_at(offset, &self.kallsyms).ok()?
    }

    /// A frame that is shown as it is given.
    pub fn plain(&mut self, frame: Location<'_>, source: Option<SourceLine<'_>>) -> Expansion {
        let frames = [SourceFrame { name: frame.symbol.into(), source, declaration: None }];
        let frames = store(&mut self.expanded, &mut self.symbols, frame, &frames);
        Expansion { frames, dso: Dsos::kernel(), lack: None }
    }

    /// A frame that has no name, or whose name cannot be trusted, because of `problem`.
    pub fn nameless(&mut self, id: DsoId, frame: Location<'_>, problem: FileProblem) -> Expansion {
        let frames = self.plain(Location { symbol: b"", ..frame }, None).frames;
        Expansion { frames, dso: id, lack: Some(Lack::Name(problem)) }
    }

    /// Finds the functions at `place`. `frame` has the address and the dso's name to show.
    /// `is_return` says that the place is the one after a call.
    pub fn look_up(
        &mut self,
        id: DsoId,
        frame: Location<'_>,
        place: Place<'_>,
        is_return: bool,
    ) -> Expansion {
        let dso = loaded(&self.dsos, id);
        let (frames, lack) = dso.frames(place, is_return, &self.kallsyms, self.detail);
        let frames = store(&mut self.expanded, &mut self.symbols, frame, &frames);
        Expansion { frames, dso: id, lack }
    }

    /// Empties [`Self::callchain`] for the next sample.
    pub fn start_sample(&mut self) {
        self.sample_count += 1;
        self.callchain.clear();
    }

    /// Adds the frames of `expansion` to the sample at hand, as the callers of those that it has.
    #[inline]
    pub fn push(&mut self, expansion: &Expansion) {
        let Expansion { frames, dso, lack } = expansion;
        // Only the leaf's line is shown as hot, but any frame's name is missed.
        if self.callchain.is_empty() || matches!(lack, Some(Lack::Name(_))) {
            self.count(*dso, *lack);
        }
        for &frame in &self.expanded[frames.start as usize..frames.end as usize] {
            self.callchain.push(frame);
        }
    }

    /// Notes what the sample at hand lacks in this dso.
    pub fn count(&mut self, id: DsoId, lack: Option<Lack>) {
        let Some(Some(dso)) = self.dsos.get_mut(id.index()) else { return };
        match lack {
            None => dso.described += 1,
            Some(_) if dso.latest_sample == self.sample_count => {}
            Some(lack) => {
                dso.latest_sample = self.sample_count;
                *dso.lacking.entry(lack).or_default() += 1;
            }
        }
    }

    /// Names the files whose problems affect a notable share of the samples.
    pub fn warnings(&self, provenance: &Provenance, paths: &SearchPaths) -> Vec<Warning> {
        let (kernel_release, vmlinux) = (provenance.kernel_release.as_deref(), &paths.vmlinux);
        let mut affected: Vec<_> = (self.dsos.iter().flatten())
            .filter_map(|dso| {
                let (&lack, &samples) = dso.lacking.iter().max_by_key(|(_, samples)| **samples)?;
                (samples * NOTABLE_SHARE >= self.sample_count).then_some((dso, lack, samples))
            })
            .collect();
        affected.sort_by_key(|&(_, _, samples)| Reverse(samples));

        let (mut kernel, mut without_names, mut without_lines) = (None, Vec::new(), Vec::new());
        for (dso, lack, samples) in affected {
            let share = samples as f64 * 100.0 / self.sample_count as f64;
            let share = format!("{share:.0}% of the samples");
            let path = match vmlinux {
                Some(vmlinux) if dso.files.kind == DsoKind::Kernel => {
                    printable(vmlinux.display().to_string())
                }
                _ => printable(&dso.files.path),
            };
            let line = |it: FileProblem| format!("\n{path} ({share}) {}", it.cause_and_remedy());
            match lack {
                Lack::Name(FileProblem::OtherKernel) => {
                    kernel.get_or_insert_with(|| other_kernel(kernel_release, &share));
                }
                Lack::Name(problem) => without_names.push(line(problem)),
                Lack::Lines(problem) if dso.can_user_mend(problem, samples, vmlinux.is_some()) => {
                    without_lines.push(line(problem));
                }
                Lack::Lines(_) => {}
            }
        }
        let lists = [
            (WarningKind::DoubtfulNames, "function names", without_names),
            (WarningKind::NoDebugInfo, "inlined frames or source lines", without_lines),
        ];
        let lists = lists.into_iter().filter(|(_, _, lines)| !lines.is_empty());
        let lists = lists.map(|(kind, what, lines)| {
            let files = plural(lines.len() as u64, "file");
            Warning::new(kind, format!("no {what} for {files}:{}", lines.concat()))
        });
        kernel.into_iter().chain(lists).collect()
    }
}

fn loaded(dsos: &[Option<LoadedDso>], id: DsoId) -> &LoadedDso {
    dsos[id.index()].as_ref().expect("`add_dso` comes first")
}

/// Appends `frames`, which are all at the address of `at`, to `expanded`, and gives where they are.
fn store(
    expanded: &mut Vec<RawFrame>,
    symbols: &mut SymbolTable,
    at: Location<'_>,
    frames: &[SourceFrame<'_>],
) -> Range<u32> {
    let start = expanded.len() as u32;
    for (index, SourceFrame { name, source, declaration }) in frames.iter().enumerate() {
        let inlined = at.inlined || index + 1 < frames.len();
        let location = Location { symbol: name, offset: None, inlined, ..at };
        let declaration = declaration.as_ref().map(OwnedDeclaration::as_ref);
        let line_kind = FrameLineKind::Callchain;
        expanded.push(symbols.described_frame(location, line_kind, *source, declaration));
    }
    start..expanded.len() as u32
}

fn other_kernel(release: Option<&str>, share: &str) -> Warning {
    let cause = match release.map(printable) {
        Some(release) => {
            format!("its build of Linux {release} is not known to be the one that runs here")
        }
        None => "it does not say which kernel ran".into(),
    };
    let message = format!(
        "the recording's kernel frames ({share}) have no names, because {cause}. Copy \
         /proc/kallsyms from the recorded machine, as root, and pass it with --kallsyms; or use \
         --vmlinux. For a recording with build-ids, `perf archive` brings it too"
    );
    Warning::new(WarningKind::KernelSymbols, message)
}

impl LoadedDso {
    fn symtab(&self) -> Result<&Symtab, FileProblem> {
        let search = self.files.search()?;
        Ok(self.symtab.get_or_init(|| Symtab::load(search)))
    }

    fn debug_file(&self) -> Result<&DebugFile, FileProblem> {
        let loaded = self.debug_file.get_or_init(|| match self.loader.take() {
            Some(loader) => loader.join().expect("a panic ends the process"),
            None => DebugFile::load(self.files.search()?),
        });
        loaded.as_ref().map_err(|problem| *problem)
    }

    /// The function at `offset`, and how far into it that is. This fails if the files that could
    /// tell are not here.
    fn symbol_at<'a>(
        &'a self,
        offset: u64,
        kallsyms: &'a [OnceCell<Kallsyms>],
    ) -> Result<Option<(&'a [u8], u64)>, FileProblem> {
        if let Some(kernel) = &self.files.kernel {
            return self.kernel_symbol_at(kernel, offset, kallsyms);
        }
        let Some(address) = self.files.layout()?.address_of(offset) else { return Ok(None) };
        Ok(self.symtab()?.function_at(address).map(|it| (it.name, address - it.start)))
    }

    fn kernel_symbol_at<'a>(
        &'a self,
        kernel: &KernelFiles,
        offset: u64,
        kallsyms: &'a [OnceCell<Kallsyms>],
    ) -> Result<Option<(&'a [u8], u64)>, FileProblem> {
        let is_module = self.files.kind == DsoKind::KernelModule;
        let module = is_module.then(|| module_name(&lossy(&self.files.path)));
        let module = module.as_ref().map(String::as_bytes);
        let mut lists = (kernel.kallsyms.iter().zip(kallsyms)).map(|(path, list)| {
            list.get_or_init(|| Kallsyms::read(path, kernel.origin.as_deref()))
        });
        let knows = |list: &&Kallsyms| list.knows(module);
        // perf's copy can be so old that it has an earlier build of a module.
        if let Some(list) = if is_module { lists.rfind(knows) } else { lists.find(knows) } {
            let symbol = list.function_at(module, offset);
            return Ok(symbol.map(|it| (it.name, offset.wrapping_sub(it.start))));
        }

        let Some(symtab) = self.symtab().ok().filter(|symtab| !symtab.is_empty()) else {
            // If the kernel is this one, `kptr_restrict` hides its names, which is for `advice` to say.
            return if kernel.runs_here { Ok(None) } else { Err(FileProblem::OtherKernel) };
        };
        let address = match &kernel.origin {
            _ if is_module => self.files.layout().ok().and_then(|it| it.address_of(offset)),
            Some(origin) => symtab.start_of(origin, 0, None).and_then(|it| it.checked_add(offset)),
            None => Some(offset),
        };
        Ok(address.and_then(|at| symtab.function_at(at).map(|it| (it.name, at - it.start))))
    }

    /// The functions at `place`, innermost first. There is at least one, though it may have no name.
    fn frames<'a>(
        &'a self,
        place: Place<'_>,
        is_return: bool,
        kallsyms: &[OnceCell<Kallsyms>],
        detail: Detail,
    ) -> (Vec<SourceFrame<'a>>, Option<Lack>) {
        let only = |name: &[u8]| vec![SourceFrame { name: name.into(), ..SourceFrame::default() }];
        // A call can be the last instruction of its function, so a return address is looked up one
        // byte earlier.
        let back = u64::from(is_return);
        let (name, place) = match place {
            Place::InSymbol { symbol, .. } => (symbol, place),
            Place::Offset(offset) => {
                let call = offset.saturating_sub(back);
                let found = match self.symbol_at(call, kallsyms) {
                    // A signal handler returns to the very start of a trampoline.
                    Ok(None) => {
                        self.symbol_at(offset, kallsyms).map(|it| it.filter(|it| it.1 == 0))
                    }
                    found => found.map(|it| it.map(|(name, distance)| (name, distance + back))),
                };
                match found {
                    Ok(Some((symbol, offset))) if self.files.kernel.is_some() => {
                        (symbol, Place::InSymbol { symbol, offset, page_offset: None })
                    }
                    Ok(Some((symbol, _))) => (symbol, place),
                    Ok(None) => {
                        let name = self
                            .unnamed_function_at(call)
                            .filter(|_| detail.unnamed == Unnamed::FunctionStart);
                        return (only(&name.unwrap_or_default()), self.lack_of_lines(detail));
                    }
                    // The vDSO and anonymous memory are no files that the user could bring along.
                    Err(_) if !self.files.kind.has_elf_file() => return (only(b""), None),
                    Err(problem) => return (only(b""), Some(Lack::Name(problem))),
                }
            }
        };
        if !detail.has_lines || is_plt_stub(name) {
            return (only(name), None);
        }
        match self.described_frames(place, back) {
            Ok(frames) if frames.is_empty() => (only(name), None),
            Ok(frames) => (frames, None),
            Err(problem) => (only(name), Some(Lack::Lines(problem))),
        }
    }

    fn lack_of_lines(&self, detail: Detail) -> Option<Lack> {
        if detail.has_lines { self.debug_file().err().map(Lack::Lines) } else { None }
    }

    /// The stand-in for the name of a function that was stripped.
    fn unnamed_function_at(&self, offset: u64) -> Option<Vec<u8>> {
        if self.files.kind != DsoKind::File {
            return None;
        }
        let address = self.files.layout().ok()?.address_of(offset)?;
        Some(Naming::stand_in(self.files.function_start(address)?).into())
    }

    /// What the DWARF has `back` bytes before `place`. It is nothing if the file has no such place.
    fn described_frames(
        &self,
        place: Place<'_>,
        back: u64,
    ) -> Result<Vec<SourceFrame<'_>>, FileProblem> {
        let (debug_file, symtab) = (self.debug_file()?, self.symtab()?);
        let (address, printed) = match place {
            Place::Offset(offset) => {
                (self.files.layout()?.address_of(offset.saturating_sub(back)), None)
            }
            Place::InSymbol { symbol: name, offset, page_offset } => {
                let start = symtab.start_of(name, offset, page_offset);
                // A file that lacks the symbol is another build than the one that perf read.
                if start.is_none() && !self.files.has_build_id {
                    return Err(FileProblem::Rebuilt);
                }
                // A call that ends a function returns to the start of the next, and perf names that.
                let printed = start.filter(|_| offset >= back);
                let address = start.map(|start| (start + offset).saturating_sub(back));
                (address, printed.map(|start| FunctionSymbol { name, start }))
            }
        };
        let Some(address) = address else { return Ok(Vec::new()) };
        let Some(symbol) = printed.or_else(|| symtab.function_at(address)) else {
            return Ok(Vec::new());
        };
        let mut frames = debug_file.frames(symtab, symbol, address)?;
        if self.files.kind == DsoKind::Jitted {
            // A runtime puts a function's file into its name, so there are no namesakes.
            frames.iter_mut().for_each(|frame| frame.declaration = None);
        }
        Ok(frames)
    }

    /// Whether the user can be expected to act on a `problem` that leaves `samples` without lines.
    /// Advice that cannot be followed, and comes on every run, teaches people to ignore all advice.
    fn can_user_mend(&self, problem: FileProblem, samples: u64, has_vmlinux: bool) -> bool {
        match (self.files.kind, problem) {
            // Few people have the kernel's debug information, or miss it.
            (DsoKind::Kernel, _) => has_vmlinux,
            (DsoKind::File, FileProblem::Stripped(_)) => {
                // A program that was built with `-g` can still hold a static library that was not.
                let describes_main = match (self.debug_file(), self.symtab()) {
                    (Ok(debug_file), Ok(symtab)) => debug_file.describes_main(symtab),
                    _ => false,
                };
                let is_built_with_debug_info = samples < self.described || describes_main;
                !is_built_with_debug_info && !is_from_a_package(&lossy(&self.files.path))
            }
            (DsoKind::Jitted, FileProblem::Stripped(_)) => false,
            (kind, _) => matches!(kind, DsoKind::File | DsoKind::Jitted),
        }
    }
}
