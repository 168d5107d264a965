//! Checks and completes the call chains that `perf script` has printed for a perf.data.
//!
//! perf finds inlined functions and lines by asking `addr2line` about one address at a time, which
//! takes far longer than all its other work. So it prints only the real functions, and the rest is
//! added here. Each distinct frame is looked up only once.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::chain_walk::{AddressKind, ChainWalk, CodeKind, Unwinder};
use super::dsos::{DsoId, Dsos, FileIdentity};
use super::elf::BuildId;
use super::problem::FileProblem;
use super::symbolizer::{Detail, Expansion, Lack, Place, Symbolizer};
use super::symtab::PAGE_OFFSET;
use crate::diagnostics::Warning;
use crate::record::{
    EventKind, EventName, Location, MemoryMap, RawFrame, Record, RecordKind, Sample, SideBand,
    SymbolId,
};
use crate::symbols::{DsoKind, is_kernel_address};
use crate::text::lossy;

/// All that an expansion depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ExpansionKey {
    symbol: SymbolId,
    dso: DsoId,
    position: Position,
    kind: AddressKind,
    is_inlined: bool,
}

/// The part of a frame's address that is the same in every process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Position {
    InSymbol {
        offset: u32,
        page_offset: u16,
    },
    /// An offset into the file, for a frame without a symbol.
    InFile(u64),
    /// The frame stays as perf printed it.
    Unknown,
}

/// What is the same for all frames that have one symbol and one path.
#[derive(Clone, Copy)]
struct SymbolInfo {
    /// The first dso of the path.
    path: DsoId,
    code: CodeKind,
}

/// Stands between the reader of perf's text and the collector.
pub struct PrintedFrames {
    dsos: Dsos,
    symbolizer: Symbolizer,
    mappings: Mappings,
    /// The name and the unwinder of each event that has call chains.
    unwinders: Vec<(Vec<u8>, Unwinder)>,
    /// Whether perf was told where the kernel's names are. It then ignores the running kernel.
    has_kernel_symbols: bool,
    /// The reader's table, to which the ids in `symbol_infos` and `expansions` belong.
    table_id: u64,
    symbol_infos: Vec<Option<SymbolInfo>>,
    expansions: HashMap<ExpansionKey, Expansion>,
}

impl PrintedFrames {
    pub fn new(
        dsos: Dsos,
        detail: Detail,
        unwinders: Vec<(Vec<u8>, Unwinder)>,
        has_kernel_symbols: bool,
    ) -> Self {
        Self {
            dsos,
            symbolizer: Symbolizer::new(detail),
            mappings: Mappings::default(),
            unwinders,
            has_kernel_symbols,
            table_id: 0,
            symbol_infos: Vec::new(),
            expansions: HashMap::default(),
        }
    }

    /// Gives a sample its inlined frames and source lines, and learns from the other records.
    pub fn expand<'a>(&'a mut self, record: &mut Record<'a>) {
        match &mut record.kind {
            // A hardware trace's stack is built from its calls and returns.
            RecordKind::Sample(sample) if sample.branch.is_none() => {
                self.expand_callchain(sample);
                sample.callchain = &self.symbolizer.callchain;
                sample.symbols = &self.symbolizer.symbols;
            }
            RecordKind::SideBand { what, sample_id, .. } => match *what {
                SideBand::Mmap { path, build_id, map } => self.map(path, build_id, map),
                SideBand::Comm { pid, is_exec: true, .. } => self.mappings.exec(pid),
                // This is a new process, and not only a thread. The record is its parent's.
                SideBand::Fork { pid, tid, .. } if pid == tid => {
                    self.mappings.fork(sample_id.pid.unwrap_or(pid), pid);
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.symbolizer.warnings(&self.dsos.provenance, &self.dsos.paths)
    }

    fn map(&mut self, path: &[u8], build_id: &[u8], map: MemoryMap) {
        let kind = DsoKind::of(&lossy(path));
        let is_users_code = kind == DsoKind::File && map.is_executable;
        if !is_users_code && !kind.is_in_kernel() {
            return;
        }
        let build_id = BuildId::from_hex(build_id).map(FileIdentity::BuildId);
        let identity = build_id.or(map.inode.map(FileIdentity::Inode));
        let path = self.dsos.id(path);
        let dso = self.dsos.mapped(path, identity, map.pid);
        if is_users_code {
            let addresses = map.start..map.start.saturating_add(map.length);
            self.mappings
                .map(map.pid, Mapping { path, dso, addresses, file_offset: map.file_offset });
        }
    }

    fn expand_callchain(&mut self, sample: &Sample<'_>) {
        // The reader starts a new table to keep its memory bounded, and ours follows.
        if self.table_id != sample.symbols.table_id() {
            self.table_id = sample.symbols.table_id();
            self.symbol_infos.clear();
            self.expansions.clear();
            self.symbolizer.forget_expansions();
        }
        self.symbolizer.start_sample();
        self.dsos.provenance.sample_time = sample.time_ns();

        // An event that perf prints under another name is taken to be like the first.
        let named = self.unwinders.iter().find(|(name, _)| name == sample.event);
        let unwinder = named.or(self.unwinders.first()).map(|it| it.1).unwrap_or_default();
        if unwinder == Unwinder::Dwarf && sample.has_empty_chain {
            self.blame_missing_files(sample.pid());
        }
        let event = EventKind::of(EventName::parse(sample.event), sample.payload);
        let mut walk = ChainWalk::new(event, unwinder);
        let (mut is_callee_inlined, mut has_noted_chain) = (false, !sample.has_chain);
        for &frame in sample.callchain {
            let (dso, code) = self.dso_and_code(frame, sample);
            let kind = walk.next(code, || frame.offset() == Some(0));
            // perf expands frames itself if the user passes it `--inline`.
            let is_expanded = frame.is_inlined() || is_callee_inlined;
            is_callee_inlined = frame.is_inlined();
            // Code from a JIT has countless addresses, and all in one function expand alike.
            let dso_kind = self.dsos.kind(dso);
            let has_file = frame.has_dso() && dso_kind.has_elf_file();
            let position = if !has_file || is_expanded || kind == AddressKind::Function {
                Position::Unknown
            } else if let Some(offset) = frame.offset() {
                Position::InSymbol { offset, page_offset: (frame.address & PAGE_OFFSET) as u16 }
            } else if dso_kind == DsoKind::File {
                if !std::mem::replace(&mut has_noted_chain, true) {
                    self.note_chain(sample);
                }
                (self.mappings.file_offset(sample.pid(), dso, frame.address, sample.has_chain))
                    .map_or(Position::Unknown, Position::InFile)
            } else {
                Position::Unknown
            };
            let is_inlined = frame.is_inlined();
            let key = ExpansionKey { symbol: frame.symbol, dso, position, kind, is_inlined };
            let expansion = match self.expansions.get(&key) {
                Some(known) => known.clone(),
                None => self.look_up(key, frame, sample),
            };
            let first = self.symbolizer.callchain.len();
            self.symbolizer.push(&expansion);
            self.symbolizer.callchain[first..].iter_mut().for_each(|it| it.address = frame.address);
        }
    }

    /// perf prints no frame at all if it lacks the file that it would have to unwind first.
    fn blame_missing_files(&mut self, pid: Option<i32>) {
        for &Mapping { dso, .. } in self.mappings.of(pid) {
            self.symbolizer.add_dso(dso, || self.dsos.files(dso));
            if let Err(problem) = self.symbolizer.files(dso).layout() {
                self.symbolizer.count(dso, Some(Lack::Name(problem)));
            }
        }
    }

    /// The file that a frame is in, and what kind of code it runs.
    fn dso_and_code(&mut self, raw: RawFrame, sample: &Sample<'_>) -> (DsoId, CodeKind) {
        let index = raw.symbol.index();
        if index >= self.symbol_infos.len() {
            self.symbol_infos.resize(index + 1, None);
        }
        let SymbolInfo { path, code } = *self.symbol_infos[index].get_or_insert_with(|| {
            let frame = sample.symbols.frame(raw);
            let path = self.dsos.id(frame.dso.unwrap_or(b"[unknown]"));
            let code = if self.dsos.kind(path).is_in_kernel() || is_kernel_address(frame.address) {
                CodeKind::of_kernel_function(frame.symbol.unwrap_or_default())
            } else {
                CodeKind::User
            };
            self.dsos.set_pid(self.mappings.dso_at(sample.pid(), path), sample.pid());
            SymbolInfo { path, code }
        });
        if self.dsos.is_path_shared(path) {
            return (self.mappings.dso_at(sample.pid(), path), code);
        }
        (path, code)
    }

    /// Any frame of a chain may be the one that shows how this perf prints addresses.
    fn note_chain(&mut self, sample: &Sample<'_>) {
        for &frame in sample.callchain {
            let (dso, _) = self.dso_and_code(frame, sample);
            self.mappings.note_chain_frame(sample.pid(), dso, frame.address);
        }
    }

    /// Expands a frame that is seen for the first time, and keeps the result.
    #[cold]
    fn look_up(&mut self, key: ExpansionKey, raw: RawFrame, sample: &Sample<'_>) -> Expansion {
        self.symbolizer.add_dso(key.dso, || self.dsos.files(key.dso));
        let printed = sample.symbols.frame(raw);
        let (symbol, dso) = (printed.symbol.unwrap_or_default(), printed.dso.unwrap_or_default());
        let frame =
            Location { address: raw.address, symbol, offset: None, dso, inlined: key.is_inlined };
        let place = match key.position {
            Position::InSymbol { offset, page_offset } if !symbol.is_empty() => {
                let is_paged = matches!(self.dsos.kind(key.dso), DsoKind::File | DsoKind::Kernel);
                let page_offset = is_paged.then_some(page_offset.into());
                Some(Place::InSymbol { symbol, offset: offset.into(), page_offset })
            }
            Position::InFile(offset) if symbol.is_empty() => Some(Place::Offset(offset)),
            _ => None,
        };
        let is_return = key.kind == AddressKind::ReturnAddress;
        let expansion = match (self.doubt(key.dso, frame), place) {
            (Some(problem), _) => self.symbolizer.nameless(key.dso, frame, problem),
            (None, Some(place)) => self.symbolizer.look_up(key.dso, frame, place, is_return),
            (None, None) => self.symbolizer.plain(frame, sample.symbols.source_line(raw)),
        };
        self.expansions.insert(key, expansion.clone());
        expansion
    }

    /// Why perf may have looked for the name of `frame` in another build than the recorded one.
    fn doubt(&self, id: DsoId, frame: Location<'_>) -> Option<FileProblem> {
        let files = self.symbolizer.files(id);
        let Some(kernel) = files.kernel.as_ref().filter(|_| files.kind != DsoKind::Bpf) else {
            let problem = files.search().err().filter(|_| files.kind == DsoKind::File);
            return problem.filter(|problem| problem.casts_doubt_on_names());
        };
        let is_trusted = if files.has_build_id {
            // With a build-id, perf prints true names or none.
            !frame.symbol.is_empty()
        } else {
            // perf looks for a file such as `/boot/vmlinux-RELEASE` before it reads the running kernel.
            let release = self.dsos.provenance.kernel_release.as_ref();
            let is_from_vmlinux = files.kind == DsoKind::Kernel
                && release.is_some_and(|release| lossy(frame.dso).contains(release));
            is_from_vmlinux || self.has_kernel_symbols
        };
        if is_trusted || kernel.runs_here { None } else { Some(FileProblem::OtherKernel) }
    }
}

#[derive(Clone)]
struct Mapping {
    /// The first dso that had the path. It stands for the path in a printed frame.
    path: DsoId,
    dso: DsoId,
    addresses: Range<u64>,
    file_offset: u64,
}

/// Which files each process has mapped, and where. A printed frame names only a path. The mappings
/// tell which file that is where containers have different files at one path, and where in the file
/// a frame without a symbol lies.
#[derive(Default)]
struct Mappings {
    /// A child shares the list of its parent until it changes.
    by_pid: HashMap<i32, Rc<Vec<Mapping>>>,
    /// Whether this perf prints offsets into files in call chains, as 6.1 does. 6.12 prints
    /// addresses in the process.
    chains_have_offsets: bool,
}

impl Mappings {
    fn map(&mut self, pid: i32, new: Mapping) {
        let mappings = Rc::make_mut(self.by_pid.entry(pid).or_default());
        mappings.retain(|old| old.addresses != new.addresses);
        mappings.push(new);
    }

    fn fork(&mut self, parent: i32, child: i32) {
        let inherited = self.by_pid.get(&parent).cloned().unwrap_or_default();
        self.by_pid.insert(child, inherited);
    }

    fn exec(&mut self, pid: i32) {
        self.by_pid.remove(&pid);
    }

    /// The mappings of a process, newest first.
    fn of(&self, pid: Option<i32>) -> impl Iterator<Item = &Mapping> {
        pid.and_then(|pid| self.by_pid.get(&pid)).into_iter().flat_map(|list| list.iter().rev())
    }

    /// The file that the process has at `path`.
    fn dso_at(&self, pid: Option<i32>, path: DsoId) -> DsoId {
        self.of(pid).find(|mapping| mapping.path == path).map_or(path, |mapping| mapping.dso)
    }

    /// Learns from a frame of a call chain whether perf prints offsets. One frame alone may not
    /// tell: in a large program that is not position-independent, a number can be either.
    fn note_chain_frame(&mut self, pid: Option<i32>, dso: DsoId, printed: u64) {
        if !self.chains_have_offsets && self.offset_of_address(pid, dso, printed).is_none() {
            let is_offset = |mapping: &Mapping| {
                let size = mapping.addresses.end - mapping.addresses.start;
                mapping.dso == dso && printed.wrapping_sub(mapping.file_offset) < size
            };
            let found = self.of(pid).any(is_offset);
            self.chains_have_offsets = found;
        }
    }

    /// Where in the file of `dso` a frame lies, for which perf printed the number `printed`.
    fn file_offset(
        &self,
        pid: Option<i32>,
        dso: DsoId,
        printed: u64,
        is_in_chain: bool,
    ) -> Option<u64> {
        if is_in_chain && self.chains_have_offsets {
            return Some(printed);
        }
        self.offset_of_address(pid, dso, printed)
    }

    fn offset_of_address(&self, pid: Option<i32>, dso: DsoId, address: u64) -> Option<u64> {
        let holds = |mapping: &&Mapping| mapping.dso == dso && mapping.addresses.contains(&address);
        let mapping = self.of(pid).find(holds)?;
        mapping.file_offset.checked_add(address - mapping.addresses.start)
    }
}
