//! Rewrites call chains, and looks up each distinct frame only once.

use std::ops::Range;

use foldhash::HashMap;

use super::debug_file::{Place, SourceFrame};
use super::dsos::{DsoId, Dsos};
use super::problem::FileProblem;
use super::symtab::PAGE_OFFSET;
use super::unwinding::{Unwinding, is_interrupt_entry};
use crate::diagnostics::Warning;
use crate::record::{
    Content, HeaderField, Location, RawFrame, Record, Sample, SideBand, SymbolId, SymbolTable,
};

/// What an expansion depends on. The rest of the address differs from process to process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    symbol: SymbolId,
    offset: Option<u32>,
    page_offset: u16,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// The address of the instruction that ran.
    Instruction,
    ReturnAddress,
    /// perf has expanded the frame itself, because the user passed it `--inline`.
    Expanded,
}

/// What one printed frame becomes.
#[derive(Clone)]
struct Expansion {
    /// A range of [`DebugInfo::expanded`].
    frames: Range<u32>,
    /// Why the frame stays as it was printed.
    problem: Option<FileProblem>,
}

/// What is the same for all frames in a symbol.
#[derive(Clone, Copy)]
struct SymbolFacts {
    dso: DsoId,
    is_kernel: bool,
    is_interrupt_entry: bool,
}

/// Stands between the reader and the collector. It gives each sample the call chain that perf would
/// have printed with inlined frames and `-F +srcline`.
pub struct DebugInfo {
    dsos: Dsos,
    unwinding: Unwinding,
    /// The reader's table, to which the ids in `facts` and `expansions` belong.
    table_id: u64,
    facts: Vec<Option<SymbolFacts>>,
    expansions: HashMap<Key, Expansion>,
    /// The frames of all expansions, end to end. Their names are in `symbols`.
    expanded: Vec<RawFrame>,
    symbols: SymbolTable,
    /// The call chain of the latest sample.
    callchain: Vec<RawFrame>,
    sample_count: u64,
}

impl DebugInfo {
    pub fn new(dsos: Dsos, unwinding: Unwinding) -> Self {
        Self {
            dsos,
            unwinding,
            table_id: 0,
            facts: Vec::new(),
            expansions: HashMap::default(),
            expanded: Vec::new(),
            symbols: SymbolTable::default(),
            callchain: Vec::new(),
            sample_count: 0,
        }
    }

    /// The same record, with inlined frames and source lines if it is a sample.
    pub fn expand<'a>(&'a mut self, mut record: Record<'a>) -> Record<'a> {
        match &mut record.content {
            // A hardware trace's stack is built from its calls and returns.
            Content::Sample(sample) if sample.branch.is_none() => {
                self.expand_callchain(sample);
                (sample.callchain, sample.symbols) = (&self.callchain, &self.symbols);
            }
            Content::Header(HeaderField::Host(host)) => self.dsos.provenance.set_host(host),
            Content::Header(HeaderField::Kernel(release)) => self.dsos.set_kernel_release(release),
            Content::SideBand { what: SideBand::Mmap { path, build_id }, .. } => {
                let undoes_answers = self.dsos.set_build_id(path, build_id);
                if undoes_answers {
                    self.forget();
                }
            }
            _ => {}
        }
        record
    }

    pub fn warnings(&self) -> Vec<Warning> {
        Vec::from_iter(self.dsos.warning(self.sample_count))
    }

    fn forget(&mut self) {
        self.facts.clear();
        self.expansions.clear();
        self.expanded.clear();
        self.symbols = SymbolTable::default();
    }

    fn expand_callchain(&mut self, sample: &Sample<'_>) {
        // The reader starts a new table to keep its memory bounded, and ours follows.
        if self.table_id != sample.symbols.table_id() {
            self.table_id = sample.symbols.table_id();
            self.forget();
        }
        self.callchain.clear();
        self.sample_count += 1;
        self.dsos.provenance.sample_time = sample.time_ns();

        let has_user_returns = self.unwinding.has_return_addresses(sample.event);
        let mut callee: Option<(RawFrame, SymbolFacts)> = None;
        for &frame in sample.callchain {
            let facts = self.facts(frame, sample.symbols);
            let role = match callee {
                _ if frame.is_inlined() || callee.is_some_and(|(raw, _)| raw.is_inlined()) => {
                    Role::Expanded
                }
                Some((_, callee)) if facts.is_kernel && !callee.is_interrupt_entry => {
                    Role::ReturnAddress
                }
                // The first user frame under the kernel's is where the thread was interrupted.
                Some((_, callee)) if !facts.is_kernel && !callee.is_kernel && has_user_returns => {
                    Role::ReturnAddress
                }
                _ => Role::Instruction,
            };
            let Expansion { frames, problem } =
                self.expansion(frame, facts.dso, role, sample.symbols);
            if let (Some(problem), None) = (problem, callee) {
                self.dsos.count_unexpanded(facts.dso, problem);
            }
            let expanded = &self.expanded[frames.start as usize..frames.end as usize];
            self.callchain.extend(expanded.iter().map(|&function| {
                let mut function = function;
                function.address = frame.address;
                function.mark_inlined_if(frame.is_inlined());
                function
            }));
            callee = Some((frame, facts));
        }
    }

    fn facts(&mut self, raw: RawFrame, printed: &SymbolTable) -> SymbolFacts {
        let index = raw.symbol.index();
        if index >= self.facts.len() {
            self.facts.resize(index + 1, None);
        }
        *self.facts[index].get_or_insert_with(|| {
            let frame = printed.frame(raw);
            let dso = self.dsos.id(frame.dso.unwrap_or_default());
            let is_kernel = frame.address >> 63 == 1 || self.dsos.is_kernel(dso);
            let is_interrupt_entry = is_kernel && frame.symbol.is_some_and(is_interrupt_entry);
            SymbolFacts { dso, is_kernel, is_interrupt_entry }
        })
    }

    fn expansion(
        &mut self,
        raw: RawFrame,
        dso: DsoId,
        role: Role,
        printed: &SymbolTable,
    ) -> Expansion {
        // Frames without a symbol are all alike.
        let page_offset = raw.offset().map_or(0, |_| (raw.address & PAGE_OFFSET) as u16);
        let key = Key { symbol: raw.symbol, offset: raw.offset(), page_offset, role };
        if let Some(known) = self.expansions.get(&key) {
            return known.clone();
        }
        let expansion = self.look_up(raw, dso, role, printed);
        self.expansions.insert(key, expansion.clone());
        expansion
    }

    #[cold]
    fn look_up(
        &mut self,
        raw: RawFrame,
        dso: DsoId,
        role: Role,
        printed: &SymbolTable,
    ) -> Expansion {
        let frame = printed.frame(raw);
        let offset = raw.offset().map(u64::from);
        let place = frame.symbol.zip(offset).filter(|_| role != Role::Expanded);
        let place = place.map(|(symbol, offset)| Place {
            symbol,
            offset,
            page_offset: Some(raw.address & PAGE_OFFSET),
            is_return: role == Role::ReturnAddress,
        });
        let found = self.dsos.functions(dso, place);
        let problem = found.as_ref().err().copied();
        let mut functions = found.unwrap_or_default();
        if functions.is_empty() {
            let name = frame.symbol.unwrap_or_default().to_vec();
            functions.push(SourceFrame { name, source: printed.source_line(raw) });
        }

        let start = self.expanded.len() as u32;
        for (index, SourceFrame { name, source }) in functions.iter().enumerate() {
            let location = Location {
                address: raw.address,
                symbol: name,
                offset,
                dso: frame.dso.unwrap_or_default(),
                inlined: index + 1 < functions.len(),
            };
            let function = self.symbols.raw_frame(location, raw.line_kind());
            let with_line = source.map(|source| self.symbols.with_source_line(function, source));
            self.expanded.push(with_line.unwrap_or(function));
        }
        Expansion { frames: start..self.expanded.len() as u32, problem }
    }
}
