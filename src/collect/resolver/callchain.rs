//! Turns the frames that perf printed into the model's frames.
//!
//! Working out a frame's name, library and category is slow, and the same few thousand frames come
//! millions of times. So the result is cached for each distinct printed frame.

use std::num::NonZeroU32;

use foldhash::HashMap;

use super::namesakes::Declarations;
use super::order::count_order;
use crate::filter::Patterns;
use crate::model::{FrameId, Recording, StackId};
use crate::record::{Declaration, Frame, RawFrame, SymbolId, SymbolTable};
use crate::symbols::{
    Category, Marks, Namer, Naming, Owner, ScriptFunction, Symbol, is_kernel_address,
    is_kernel_code, is_toolchain_source, redact, with_full_label,
};
use crate::text::lossy;

/// The model's frames for one printed frame, outermost first. There are several only where a Java
/// agent names a chain of inlined methods. This is read for every frame of every sample, so it is
/// kept small, and what is rarely needed is in an [`Extra`].
#[derive(Clone, Copy)]
struct FrameList {
    first: FrameId,
    /// Its place in [`Resolver::extras`], counted from 1.
    extra: Option<NonZeroU32>,
}

/// The rarely needed part of a [`FrameList`].
struct Extra {
    /// The frames after the first.
    inlined: Vec<FrameId>,
    /// For a frame without a symbol, where `FrameStats::unknown` counts it.
    unknown_index: Option<usize>,
}

/// All that decides a printed frame's [`FrameList`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CacheKey {
    /// Stands for the symbol, the dso and the source line.
    symbol: SymbolId,
    inlined: bool,
    /// perf prints no dso for an inlined frame, so it gets that of the real frame at its address.
    host: Option<SymbolId>,
    /// Set where `--addresses` names an unknown frame after its address.
    address: Option<u64>,
    /// Whether the frame has a kernel address and no name, but calls user code. The kernel never
    /// does that. An unwinder that ran out of stack has taken some other number for an address.
    is_false_address: bool,
}

#[derive(Default)]
pub struct Resolver {
    namer: Namer,
    /// The [`SymbolTable`] whose ids the caches below are keyed by.
    table_id: u64,
    /// The cache for frames whose result depends on nothing but their own text, indexed by
    /// [`slot`]. It spares nearly every frame a hash lookup.
    by_symbol: Vec<Option<FrameList>>,
    /// The cache for the other frames.
    by_key: HashMap<CacheKey, FrameList>,
    extras: Vec<Extra>,
    declarations: Declarations,
}

/// The place of `raw` in [`Resolver::by_symbol`].
fn slot(raw: &RawFrame) -> usize {
    raw.symbol.index() * 2 + usize::from(raw.is_inlined())
}

impl Resolver {
    pub fn new(naming: Naming) -> Self {
        Self { namer: Namer::new(naming), ..Self::default() }
    }

    /// Empties the caches, which is due whenever frames or symbols are renumbered.
    pub fn forget(&mut self) {
        self.by_symbol.clear();
        self.by_key.clear();
        self.extras.clear();
    }

    fn use_table(&mut self, symbols: &SymbolTable) {
        if self.table_id != symbols.table_id() {
            self.table_id = symbols.table_id();
            self.forget();
        }
    }

    /// Puts `callchain`, which is leaf first, on top of `root`.
    pub fn stack(
        &mut self,
        recording: &mut Recording,
        root: StackId,
        callchain: &[RawFrame],
        symbols: &SymbolTable,
    ) -> StackId {
        self.use_table(symbols);
        let (mut stack, mut host) = (root, None);
        let mut callees = callchain;
        while let [rest @ .., raw] = callees {
            callees = rest;
            let frames = match self.by_symbol.get(slot(raw)) {
                Some(&Some(frames)) => frames,
                _ => self.resolve(recording, raw, host, callees, symbols),
            };
            let stacks = &mut recording.stacks;
            host = if raw.is_inlined() { host } else { Some(raw) };
            stack = stacks.push(stack, frames.first);
            let Some(extra) = frames.extra else { continue };
            let Extra { inlined, unknown_index } = &self.extras[extra.get() as usize - 1];
            stack = inlined.iter().fold(stack, |caller, &frame| stacks.push(caller, frame));
            if let Some(index) = *unknown_index {
                let unknown = &mut stacks.stats.unknown[index];
                unknown.frames += 1;
                unknown.leaves += u64::from(callees.is_empty());
            }
        }
        let stacks = &mut recording.stacks;
        stacks.stats.samples += u64::from(!callchain.is_empty());
        stacks.stats.frames += callchain.len() as u64;
        if let [_, .., outermost] = callchain {
            stacks.stats.failed_unwinds += u64::from(outermost.address == u64::MAX);
            count_order(stacks, stack);
        }
        stack
    }

    /// The frame for one end of a branch. It has no source line, so that two ends in one function
    /// are equal.
    pub fn frame(
        &mut self,
        recording: &mut Recording,
        raw: &RawFrame,
        symbols: &SymbolTable,
    ) -> FrameId {
        self.use_table(symbols);
        let frames = match self.by_symbol.get(slot(raw)) {
            Some(&Some(frames)) => frames,
            _ => self.resolve(recording, raw, None, &[], symbols),
        };
        recording.stacks.without_line(frames.first)
    }

    /// Handles a frame that is not in `by_symbol`. `host` is its nearest caller that is not inlined.
    #[cold]
    fn resolve(
        &mut self,
        recording: &mut Recording,
        raw: &RawFrame,
        host: Option<&RawFrame>,
        callees: &[RawFrame],
        symbols: &SymbolTable,
    ) -> FrameList {
        let (frame, naming) = (symbols.frame(*raw), self.namer.naming);
        // Where perf finds no name for an inlined function, it repeats the host's, address and all.
        // Only the file then tells that this is, say, `std::accumulate` and not the user's code.
        let is_systems_header = host.is_some_and(|host| host.address == raw.address)
            && frame.file.is_some_and(|file| is_toolchain_source(&lossy(file)));
        let needs_host = raw.is_inlined() && frame.dso.is_none();
        let host = host.filter(|host| needs_host && host.address == raw.address);
        let may_be_false_address =
            frame.symbol.is_none() && frame.dso.is_none() && is_kernel_address(raw.address);
        let key = CacheKey {
            is_false_address: may_be_false_address && has_user_code(callees, symbols),
            symbol: raw.symbol,
            inlined: raw.is_inlined(),
            host: host.map(|host| host.symbol),
            address: if naming.addresses && frame.symbol.is_none() {
                Some(raw.address)
            } else {
                None
            },
        };
        if let Some(&frames) = self.by_key.get(&key) {
            return frames;
        }

        let Recording { stacks, patterns, .. } = recording;
        let declaration = self.declarations.of(*raw, symbols);
        let dso = frame.dso.or_else(|| symbols.frame(*host?).dso);
        let (mut first, mut inlined, mut unknown_index) = (None, Vec::new(), None);
        self.namer.describe(Frame { dso, ..frame }, symbols.source_line(*raw), |symbol| {
            let category = if key.is_false_address { Category::User } else { symbol.category };
            let marks = marks(patterns, Frame { dso, ..frame }, &Symbol { declaration, ..symbol });
            let declaration = match declaration {
                Some(it) if naming.redact => {
                    Some(Declaration { file: redact::path(it.file), ..it })
                }
                other => other,
            };
            let owner = match symbol.owner {
                Owner::User if is_systems_header => Owner::System,
                owner => owner,
            };
            let frame =
                stacks.intern_frame(&Symbol { owner, marks, declaration, category, ..symbol });
            if symbol.is_unknown {
                unknown_index = Some(stacks.stats.unknown_index(symbol.library, category));
            }
            match first {
                None => first = Some(frame),
                Some(_) => inlined.push(frame),
            }
        });
        let mut frames = FrameList { first: first.unwrap_or_default(), extra: None };
        if !inlined.is_empty() || unknown_index.is_some() {
            self.extras.push(Extra { inlined, unknown_index });
            frames.extra = NonZeroU32::new(self.extras.len() as u32);
        }
        if needs_host || may_be_false_address || key.address.is_some() {
            self.by_key.insert(key, frames);
        } else {
            self.by_symbol.resize(self.by_symbol.len().max(slot(raw) + 1), None);
            self.by_symbol[slot(raw)] = Some(frames);
        }
        frames
    }
}

/// The options that name `symbol`, which is one of the functions of the printed `frame`. The paths
/// are those that perf printed, so the answer is the same whether or not the result shows source
/// lines or folders.
fn marks(patterns: &mut Patterns, frame: Frame<'_>, symbol: &Symbol<'_>) -> Marks {
    if patterns.is_empty() {
        return Marks::default();
    }
    let (dso, source) = (frame.dso.map(lossy), frame.file.map(lossy));
    let script = ScriptFunction::of(symbol.name, symbol.category).and_then(|it| it.file);
    let library = dso.as_ref().map(|_| symbol.library);
    let files = [library, dso.as_deref(), source.as_deref(), script.as_deref()];
    let files: Vec<_> = files.into_iter().flatten().collect();
    let labelled = symbol.declaration.map(|place| with_full_label(symbol.name, place));
    patterns.marks(labelled.as_deref().unwrap_or(symbol.name), &files)
}

fn has_user_code(callees: &[RawFrame], symbols: &SymbolTable) -> bool {
    // Some versions of perf print the kernel's addresses as offsets, so a low one is not enough.
    let mut low = callees.iter().rev().filter(|raw| !is_kernel_address(raw.address));
    low.any(|&raw| !is_kernel_code(symbols.frame(raw)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stacks;
    use crate::record::{FrameLineKind, Location, SourceLine};

    /// Resolves samples of one frame each: a name, a dso, whether it is inlined, a file and a line.
    fn resolve(
        naming: Naming,
        samples: &[(&str, &str, bool, &str, u32)],
    ) -> (Stacks, Vec<StackId>) {
        let (mut recording, mut symbols) = (Recording::new(false), SymbolTable::default());
        let mut resolver = Resolver::new(naming);
        let ids = samples.iter().map(|&(name, dso, inlined, file, line)| {
            let (symbol, dso) = (name.as_bytes(), dso.as_bytes());
            let location = Location { address: 1, symbol, offset: None, dso, inlined };
            let raw = symbols.raw_frame(location, FrameLineKind::Callchain);
            let source = SourceLine { file: file.as_bytes(), line: Some(line) };
            let raw = symbols.with_source_line(raw, source);
            resolver.stack(&mut recording, StackId::EMPTY, &[raw], &symbols)
        });
        let ids = ids.collect();
        (recording.stacks, ids)
    }

    #[test]
    fn lines_split_frames_only_when_asked_for() {
        let samples = [("f", "/app", false, "/src/a.c", 3), ("f", "/app", false, "/src/b.h", 4)];
        let (stacks, ids) = resolve(Naming::default(), &samples);
        assert_eq!((ids[0], stacks.file_count()), (ids[1], 0));

        for (redact, file) in [(false, "/src/b.h"), (true, "b.h")] {
            let (stacks, ids) =
                resolve(Naming { lines: true, redact, ..Naming::default() }, &samples);
            let (first, second) = (stacks.leaf_frame(ids[0]), stacks.leaf_frame(ids[1]));
            assert_eq!(first.function, second.function);
            assert_eq!((first.line, second.line), (Some(3), Some(4)));
            assert_eq!(stacks.file(second.file.unwrap()), file);
        }
    }
}
