//! Rewrites the call chains of samples. Each distinct frame is looked up only once.

use std::ops::Range;

use foldhash::HashMap;

use super::debug_file::{Place, SourceFrame};
use super::dsos::{DsoId, Dsos, FileIdentity};
use super::elf::BuildId;
use super::mappings::{Mapping, Mappings};
use super::origin::OwnedDeclaration;
use super::problem::FileProblem;
use super::recent::RecentChains;
use super::symtab::PAGE_OFFSET;
use super::unwinding::{AddressKind, ChainWalk, CodeKind, Unwinder, Unwinding};
use crate::diagnostics::Warning;
use crate::record::{
    Frame, HeaderField, Location, MemoryMap, RawFrame, Record, RecordKind, Sample, SideBand,
    SymbolId, SymbolTable,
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
}

/// The part of a frame's address that is the same in every process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Position {
    InSymbol {
        offset: u32,
        page_offset: u16,
    },
    /// An offset into the file, for a frame without a symbol.
    InFile(u32),
    /// The frame stays as perf printed it.
    Unknown,
}

/// What one printed frame becomes.
#[derive(Clone)]
struct Expansion {
    /// A range of [`DebugInfo::expanded`].
    frames: Range<u32>,
    /// Why the frame has no inlined functions and no line.
    problem: Option<FileProblem>,
}

/// What is the same for all frames that have one symbol and one path.
#[derive(Clone, Copy)]
struct SymbolInfo {
    /// The first dso of the path.
    path: DsoId,
    code: CodeKind,
}

/// Stands between the reader and the collector. It gives each sample the call chain that perf would
/// have printed with inlined frames and `-F +srcline`.
pub struct DebugInfo {
    dsos: Dsos,
    mappings: Mappings,
    unwinding: Unwinding,
    /// False under `--no-inline`, where perf's names are only checked.
    adds_frames: bool,
    /// The reader's table, to which the ids in `symbol_infos` and `expansions` belong.
    table_id: u64,
    symbol_infos: Vec<Option<SymbolInfo>>,
    expansions: HashMap<ExpansionKey, Expansion>,
    /// The frames of all expansions, end to end. Their names are in `symbols`.
    expanded: Vec<RawFrame>,
    symbols: SymbolTable,
    /// The call chain of the latest sample.
    callchain: Vec<RawFrame>,
    recent: RecentChains,
    /// A buffer for [`RecentChain::complete`](super::recent::RecentChain::complete).
    copyable_starts: Vec<usize>,
    sample_count: u64,
    /// The number of the last sample that [`Mappings::note_chain_frame`] was shown.
    latest_noted_chain: u64,
}

impl DebugInfo {
    pub fn new(dsos: Dsos, unwinding: Unwinding, adds_frames: bool) -> Self {
        Self {
            dsos,
            mappings: Mappings::default(),
            unwinding,
            adds_frames,
            table_id: 0,
            symbol_infos: Vec::new(),
            expansions: HashMap::default(),
            expanded: Vec::new(),
            symbols: SymbolTable::default(),
            callchain: Vec::new(),
            recent: RecentChains::default(),
            copyable_starts: Vec::new(),
            sample_count: 0,
            latest_noted_chain: 0,
        }
    }

    /// Gives a sample its inlined frames and source lines, and learns from the other records.
    pub fn expand<'a>(&'a mut self, record: &mut Record<'a>) {
        match &mut record.kind {
            // perf was not asked for its stack, because it lies outside `--time`.
            RecordKind::Sample(sample)
                if sample.callchain.is_empty() && !sample.has_empty_chain => {}
            // A hardware trace's stack is built from its calls and returns.
            RecordKind::Sample(sample) if sample.branch.is_none() => {
                self.expand_callchain(sample);
                (sample.callchain, sample.symbols) = (&self.callchain, &self.symbols);
            }
            RecordKind::Header(HeaderField::Host(host)) => self.dsos.provenance.set_host(host),
            RecordKind::Header(HeaderField::Kernel(release)) => {
                self.dsos.provenance.kernel_release = Some(lossy(release).into());
            }
            RecordKind::SideBand { what, sample_id, .. } => match *what {
                SideBand::Mmap { path, build_id, map } => self.map(path, build_id, map),
                SideBand::Comm { pid, is_exec: true, .. } => {
                    self.mappings.exec(pid);
                    self.recent.forget();
                }
                // This is a new process, and not only a thread. The record is its parent's.
                SideBand::Fork { pid, tid, .. } if pid == tid => {
                    self.mappings.fork(sample_id.pid.unwrap_or(pid), pid);
                    self.recent.forget();
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.dsos.warnings(self.sample_count)
    }

    fn map(&mut self, path: &[u8], build_id: &[u8], map: MemoryMap) {
        let kind = DsoKind::of(&lossy(path));
        let is_users_code = kind == DsoKind::File && map.is_executable;
        if !is_users_code && !kind.is_in_kernel() {
            return;
        }
        self.recent.forget();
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
            self.expanded.clear();
            self.recent.forget();
            self.symbols = SymbolTable::default();
        }
        self.callchain.clear();
        self.sample_count += 1;
        self.dsos.provenance.sample_time = sample.time_ns();

        let unwinder = self.unwinding.unwinder(sample.event);
        if unwinder == Unwinder::Dwarf && sample.has_empty_chain {
            for mapping in self.mappings.of(sample.pid()) {
                self.dsos.count_not_unwound(mapping.dso, self.sample_count);
            }
        }
        let mut walk = ChainWalk::new(sample.event, unwinder);
        let mut is_callee_inlined = false;
        let mut callee = None;
        let known_callers = self.recent.of(sample).match_callers(sample.callchain);
        let new_frames = &sample.callchain[..sample.callchain.len() - known_callers];
        self.copyable_starts.clear();
        for (depth, &frame) in new_frames.iter().enumerate() {
            let (dso, code) = self.dso_and_code(frame, sample);
            // A user frame that called user code expands alike in every chain, so the next
            // sample can copy it.
            let mut is_copyable =
                callee.replace(code) == Some(CodeKind::User) && code == CodeKind::User;
            let kind = walk.next(code, frame.offset());
            // perf expands frames itself if the user passes it `--inline`.
            let is_expanded = frame.is_inlined() || is_callee_inlined;
            is_callee_inlined = frame.is_inlined();
            // Code from a JIT has countless addresses, and all in one function expand alike.
            let can_look_up = self.adds_frames && self.dsos.has_file(dso);
            let position = if !can_look_up || is_expanded || kind == AddressKind::Function {
                Position::Unknown
            } else if let Some(offset) = frame.offset() {
                Position::InSymbol { offset, page_offset: (frame.address & PAGE_OFFSET) as u16 }
            } else if self.dsos.has_debug_file(dso) {
                is_copyable = false;
                self.position_in_file(frame, dso, sample)
            } else {
                Position::Unknown
            };
            let key = ExpansionKey { symbol: frame.symbol, dso, position, kind };
            let Expansion { frames, problem } = match self.expansions.get(&key) {
                Some(known) => known.clone(),
                None => self.look_up(key, frame, sample),
            };
            match problem {
                Some(problem) if depth == 0 || problem.affects_names() => {
                    self.dsos.count_problem(dso, problem, self.sample_count);
                    is_copyable = false;
                }
                None if depth == 0 => self.dsos.count_described(dso),
                _ => {}
            }
            if is_copyable {
                self.copyable_starts.push(self.callchain.len());
            } else {
                self.copyable_starts.clear();
            }
            let expanded = &self.expanded[frames.start as usize..frames.end as usize];
            self.callchain.extend(expanded.iter().map(|&function| {
                let mut function = function;
                function.address = frame.address;
                function.mark_inlined_if(frame.is_inlined());
                function
            }));
        }
        self.recent.of(sample).complete(
            sample.callchain,
            &mut self.callchain,
            &self.copyable_starts,
        );
    }

    /// The file that a frame is in, and what kind of code it runs.
    fn dso_and_code(&mut self, raw: RawFrame, sample: &Sample<'_>) -> (DsoId, CodeKind) {
        let index = raw.symbol.index();
        if index >= self.symbol_infos.len() {
            self.symbol_infos.resize(index + 1, None);
        }
        let SymbolInfo { path, code } = *self.symbol_infos[index].get_or_insert_with(|| {
            let frame = sample.symbols.frame(raw);
            let path = self.dsos.id(frame.dso.unwrap_or_default());
            let is_kernel = frame.dso.is_some() && self.dsos.kind(path).is_in_kernel();
            let code = if is_kernel || is_kernel_address(frame.address) {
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

    /// Where in its file a frame without a symbol is.
    fn position_in_file(&mut self, frame: RawFrame, dso: DsoId, sample: &Sample<'_>) -> Position {
        // Any frame of the chain may be the one that shows how this perf prints addresses.
        if sample.has_chain && self.latest_noted_chain != self.sample_count {
            self.latest_noted_chain = self.sample_count;
            for &frame in sample.callchain {
                let (dso, _) = self.dso_and_code(frame, sample);
                self.mappings.note_chain_frame(sample.pid(), dso, frame.address);
            }
        }
        let offset = self.mappings.file_offset(sample.pid(), dso, frame.address, sample.has_chain);
        offset.and_then(|offset| offset.try_into().ok()).map_or(Position::Unknown, Position::InFile)
    }

    /// Expands a frame that is seen for the first time, and keeps the result.
    #[cold]
    fn look_up(&mut self, key: ExpansionKey, raw: RawFrame, sample: &Sample<'_>) -> Expansion {
        let printed = sample.symbols.frame(raw);
        let dso = printed.dso.unwrap_or_default();
        let found = self.dsos.check_name(key.dso, dso, printed.symbol.is_some()).and_then(|()| {
            if !self.adds_frames {
                return Ok(Vec::new());
            }
            let place = place(key.position, printed, self.dsos.kind(key.dso));
            self.dsos.frames(key.dso, place, key.kind == AddressKind::ReturnAddress)
        });
        let problem = found.as_ref().err().copied();
        let mut frames = found.unwrap_or_default();
        if problem == Some(FileProblem::OtherKernel) {
            // perf has put another kernel's names on these addresses.
            frames.push(SourceFrame::default());
        } else if frames.is_empty() {
            let name = printed.symbol.unwrap_or_default().to_vec();
            let source = sample.symbols.source_line(raw);
            frames.push(SourceFrame { name, source, declaration: None });
        }

        let start = self.expanded.len() as u32;
        for (index, SourceFrame { name, source, declaration }) in frames.iter().enumerate() {
            let inlined = index + 1 < frames.len();
            let location =
                Location { address: raw.address, symbol: name, offset: None, dso, inlined };
            let declaration = declaration.as_ref().map(OwnedDeclaration::as_ref);
            let line_kind = raw.line_kind();
            self.expanded.push(self.symbols.described_frame(
                location,
                line_kind,
                *source,
                declaration,
            ));
        }
        let expansion = Expansion { frames: start..self.expanded.len() as u32, problem };
        self.expansions.insert(key, expansion.clone());
        expansion
    }
}

fn place(position: Position, printed: Frame<'_>, dso: DsoKind) -> Option<Place<'_>> {
    match (position, printed.symbol) {
        // perf makes up the symbols of the PLT.
        (Position::InSymbol { offset, page_offset }, Some(symbol))
            if !symbol.ends_with(b"@plt") =>
        {
            let is_paged = matches!(dso, DsoKind::File | DsoKind::Kernel);
            let page_offset = if is_paged { Some(page_offset.into()) } else { None };
            Some(Place::InSymbol { symbol, offset: offset.into(), page_offset })
        }
        (Position::InFile(offset), None) => Some(Place::InFile(offset.into())),
        _ => None,
    }
}
