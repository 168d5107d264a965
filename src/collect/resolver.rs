//! Turns the frames that perf printed into the model's frames.
//!
//! Working out a frame's name, library and category is slow, and the same few thousand frames come
//! millions of times. So the result is cached for each distinct printed frame.

use std::num::NonZeroU32;

use foldhash::HashMap;

use crate::filter::Patterns;
use crate::model::{FrameId, Recording, StackId, Stacks};
use crate::record::{Declaration, Frame, RawFrame, SymbolId, SymbolTable};
use crate::symbols::{
    Category, DsoKind, KernelEntry, Marks, Namer, Naming, Owner, ScriptFunction, Symbol, file_name,
    glibc_library, is_kernel_address, is_kernel_code, is_toolchain_source, is_trampoline,
    library_stem, redact, with_full_label,
};
use crate::text::lossy;

/// A frame is judged by at most this many on either side, so that a huge chain takes linear time.
const NEIGHBOURS: usize = 128;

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

/// Whether the symbol that perf printed is that of the frame's function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    AsPrinted,
    Wrong,
}

/// All that decides a printed frame's [`FrameList`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CacheKey {
    /// Stands for the symbol, the dso and the source line.
    symbol: SymbolId,
    name: Name,
    inlined: bool,
    /// perf prints no dso for an inlined frame, so it gets that of this other frame.
    lender: Option<SymbolId>,
    /// Set where `--addresses` names an unknown frame after its address.
    address: Option<u64>,
    /// Whether the frame has a kernel address and no name, but calls user code. The kernel never
    /// does that. An unwinder that ran out of stack has taken some other number for an address.
    is_false_address: bool,
}

#[derive(Default)]
pub struct Resolver {
    namer: Namer,
    /// Whether names lose what is new in each run of a program, so that runs can share their stacks.
    pub drops_run_numbers: bool,
    /// The [`SymbolTable`] whose ids the caches below are keyed by.
    table_id: u64,
    /// The cache for frames whose result depends on nothing but their own text, indexed by
    /// [`slot`]. It spares nearly every frame a hash lookup.
    by_symbol: Vec<Option<FrameList>>,
    /// The cache for the other frames.
    by_key: HashMap<CacheKey, FrameList>,
    extras: Vec<Extra>,
    declarations: Declarations,
    /// The path of the C library, from the latest new frame in it.
    libc: Option<String>,
}

/// A frame in its call chain.
#[derive(Clone, Copy)]
struct Position<'a> {
    /// Leaf first.
    callchain: &'a [RawFrame],
    index: usize,
    /// The nearest caller that is a frame of its own on the machine's stack.
    host: Option<&'a RawFrame>,
    symbols: &'a SymbolTable,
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
        let (mut stack, mut host) = (root, None::<&RawFrame>);
        for (index, raw) in callchain.iter().enumerate().rev() {
            let position = Position { callchain, index, host, symbols };
            let frames = match self.by_symbol.get(slot(raw)) {
                _ if raw.offset() == Some(0) && position.is_past_its_caller() => {
                    // What was inlined at that address is not on the stack either.
                    if host.is_some_and(|host| host.address == raw.address) {
                        continue;
                    }
                    self.resolve(recording, position, Name::Wrong)
                }
                Some(&Some(frames)) => frames,
                _ => self.resolve(recording, position, Name::AsPrinted),
            };
            if !raw.is_inlined() || host.is_none_or(|host| host.address != raw.address) {
                host = Some(raw);
            }
            let stacks = &mut recording.stacks;
            stack = stacks.push(stack, frames.first);
            let Some(extra) = frames.extra else { continue };
            let Extra { inlined, unknown_index } = &self.extras[extra.get() as usize - 1];
            stack = inlined.iter().fold(stack, |caller, &frame| stacks.push(caller, frame));
            if let Some(unknown_index) = *unknown_index {
                let unknown = &mut stacks.stats.unknown[unknown_index];
                unknown.frames += 1;
                unknown.leaves += u64::from(index == 0);
            }
        }
        let stacks = &mut recording.stacks;
        stacks.stats.samples += u64::from(!callchain.is_empty());
        stacks.stats.frames += callchain.len() as u64;
        if let [_, .., outermost] = callchain {
            stacks.stats.failed_unwinds += u64::from(outermost.address == u64::MAX);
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
            _ => {
                let callchain = std::slice::from_ref(raw);
                self.resolve(
                    recording,
                    Position { callchain, index: 0, host: None, symbols },
                    Name::AsPrinted,
                )
            }
        };
        recording.stacks.without_line(frames.first)
    }

    /// Handles a frame that is not in `by_symbol`.
    #[cold]
    fn resolve(
        &mut self,
        recording: &mut Recording,
        position: Position<'_>,
        name: Name,
    ) -> FrameList {
        let Position { callchain, index, symbols, .. } = position;
        let (raw, naming) = (&callchain[index], self.namer.naming);
        let (frame, source) = match (symbols.frame(*raw), name) {
            (frame, Name::AsPrinted) => (frame, symbols.source_line(*raw)),
            (Frame { address, dso, .. }, Name::Wrong) => {
                (Frame { address, dso, ..Frame::default() }, None)
            }
        };
        let host = position.host.filter(|host| host.address == raw.address);
        let needs_dso = raw.is_inlined() && frame.dso.is_none();
        let lender = if needs_dso { position.lender(host.unwrap_or(raw)) } else { None };
        let may_be_false_address =
            frame.symbol.is_none() && frame.dso.is_none() && is_kernel_address(raw.address);
        let key = CacheKey {
            is_false_address: may_be_false_address && position.calls_user_code(),
            symbol: raw.symbol,
            name,
            inlined: raw.is_inlined(),
            lender: lender.map(|lender| lender.symbol),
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
        let lent_dso =
            lender.and_then(|lender| self.dso_of_lender(symbols.frame(*lender), position));
        let dso = frame.dso.or(lent_dso.as_deref());
        if let Some(libc) = frame.dso.map(lossy).filter(|dso| library_stem(dso) == "libc") {
            self.libc = Some(libc.into());
        }
        let declaration = frame.symbol.and_then(|_| self.declarations.of(*raw, symbols));
        // Where perf finds no name for an inlined function, it repeats the host's, address and all.
        // Only the file then tells that this is, say, `std::accumulate` and not the user's code.
        let is_systems_header =
            host.is_some() && frame.file.is_some_and(|file| is_toolchain_source(&lossy(file)));
        let (mut first, mut inlined, mut unknown_index) = (None, Vec::new(), None);
        self.namer.describe(Frame { dso, ..frame }, source, |symbol| {
            let category = if key.is_false_address { Category::User } else { symbol.category };
            let marks = marks(patterns, Frame { dso, ..frame }, &Symbol { declaration, ..symbol });
            let declaration = match declaration {
                Some(it) if naming.redact => {
                    Some(Declaration { file: redact::path(it.file), ..it })
                }
                other => other,
            };
            let owner = match symbol.owner {
                _ if key.is_false_address => Owner::Unknown,
                Owner::User if is_systems_header => Owner::System,
                owner => owner,
            };
            let stable = if self.drops_run_numbers { symbol.without_run_numbers() } else { None };
            let (name, library) =
                stable.as_ref().map_or((symbol.name, symbol.library), |it| (&it.0, &it.1));
            let symbol = Symbol { name, library, owner, marks, declaration, category, ..symbol };
            let frame = stacks.intern_frame(&symbol);
            stacks.note_program(frame, dso);
            // The advice on missing symbols would not help a frame whose name was wrong.
            if symbol.is_unknown && key.name == Name::AsPrinted {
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
        if needs_dso || name == Name::Wrong || may_be_false_address || key.address.is_some() {
            self.by_key.insert(key, frames);
        } else {
            self.by_symbol.resize(self.by_symbol.len().max(slot(raw) + 1), None);
            self.by_symbol[slot(raw)] = Some(frames);
        }
        frames
    }

    /// The dso that `lender` has, or else the library of glibc that its name belongs to.
    fn dso_of_lender(&self, lender: Frame<'_>, position: Position<'_>) -> Option<Vec<u8>> {
        if let Some(dso) = lender.dso {
            return Some(dso.into());
        }
        let stem = glibc_library(&lossy(lender.symbol?))?;
        let dsos = position.callchain.iter().filter_map(|&raw| position.symbols.frame(raw).dso);
        let in_chain = dsos.map(lossy).find(|dso| library_stem(dso) == "libc");
        let libc = in_chain.as_deref().or(self.libc.as_deref()).unwrap_or("libc.so.6");
        // glibc's libraries lie side by side, and have the same version.
        let (folder, file) = libc.split_at(libc.len() - file_name(libc).len());
        Some([folder, &file.replacen("libc", stem, 1)].concat().into())
    }
}

impl<'a> Position<'a> {
    /// The frame that tells the library of an inlined one. `host` is the outermost at its address.
    ///
    /// perf calls that inlined too if its symbol has another name than its debug information, as an
    /// alias or `parse.isra.0` has. Unless the name is glibc's, the frame of the chain with the
    /// nearest address then stands in. Such a copy is local to its file, and so is its caller.
    fn lender(self, host: &'a RawFrame) -> Option<&'a RawFrame> {
        let is_in_kernel = is_kernel_address(host.address);
        let name = || self.symbols.frame(*host).symbol.map(lossy).unwrap_or_default();
        if !host.is_inlined()
            || host.has_dso()
            || (!is_in_kernel && glibc_library(&name()).is_some())
        {
            return Some(host);
        }
        let others = self.callchain[self.index.saturating_sub(NEIGHBOURS)..]
            .iter()
            .take(2 * NEIGHBOURS)
            .filter(|other| other.has_dso() && is_kernel_address(other.address) == is_in_kernel);
        others.min_by_key(|other| other.address.abs_diff(host.address))
    }

    /// Whether a frame at `+0x0` is a return address that belongs to the function before it. A call
    /// that never returns can be a function's last instruction, and no call ends at a first one.
    #[cold]
    fn is_past_its_caller(self) -> bool {
        let (raw, callees) = (self.callchain[self.index], &self.callchain[..self.index]);
        // Text that another tool wrote can have 0 for every offset.
        let ends = [self.callchain.first(), self.callchain.last()];
        if ends.into_iter().flatten().all(|end| end.offset() == Some(0)) {
            return false;
        }
        let Some(&callee) =
            callees.iter().rev().take(NEIGHBOURS).find(|callee| callee.address != raw.address)
        else {
            return false;
        };
        // An interrupt, a fault or a signal can stop a function at its first instruction.
        let is_ordinary = |frame: Frame<'_>| {
            let is_jit = frame.dso.is_some_and(|dso| DsoKind::of(&lossy(dso)).is_jit());
            !is_kernel_code(frame)
                && !is_jit
                && !is_trampoline(&lossy(frame.symbol.unwrap_or_default()))
        };
        !is_kernel_address(callee.address)
            && [callee, raw].map(|raw| self.symbols.frame(raw)).into_iter().all(is_ordinary)
    }

    fn calls_user_code(self) -> bool {
        // Some versions of perf print the kernel's addresses as offsets, so a low one is not enough.
        let callees = self.callchain[..self.index].iter().rev();
        let mut low = callees.filter(|raw| !is_kernel_address(raw.address));
        low.any(|&raw| !is_kernel_code(self.symbols.frame(raw)))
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

const SOURCE_EXTENSIONS: [&str; 6] = [".c", ".cc", ".cpp", ".cxx", ".m", ".mm"];

/// One function's code in a dso.
#[derive(PartialEq, Eq, Hash)]
struct SymbolStart {
    dso: Vec<u8>,
    symbol: Vec<u8>,
    /// The low bits of its first address, which are the same in every process.
    page_offset: u64,
}

/// Finds where a frame's function is declared, so that functions of one name stay apart.
///
/// Debug information says so exactly. Text that was printed with `-F +srcline` has a file, which is
/// enough for the static functions of C and C++. But that file is not always the function's own:
/// where perf does not show inlined frames, it is the file of whatever was inlined at that address.
/// So headers do not count, and a function keeps the first source file that it was seen with.
#[derive(Default)]
struct Declarations {
    by_start: HashMap<SymbolStart, String>,
}

impl Declarations {
    /// What tells the function of `raw` from others of its name, if anything does.
    fn of<'a>(&'a mut self, raw: RawFrame, symbols: &'a SymbolTable) -> Option<Declaration<'a>> {
        symbols.declaration(raw).or_else(|| self.of_printed_line(symbols.frame(raw)))
    }

    fn of_printed_line<'a>(&'a mut self, frame: Frame<'a>) -> Option<Declaration<'a>> {
        let (printed, symbol) = (frame.file?, frame.symbol?);
        let is_source = SOURCE_EXTENSIONS.iter().any(|end| printed.ends_with(end.as_bytes()));
        let file = match frame.offset {
            // An inlined frame has the offset of the function around it.
            Some(offset) if !frame.inlined => {
                let (dso, symbol) = (frame.dso?.to_vec(), symbol.to_vec());
                let page_offset = frame.address.wrapping_sub(offset) & 0xfff;
                let start = SymbolStart { dso, symbol, page_offset };
                if is_source {
                    self.by_start.entry(start).or_insert_with(|| lossy(printed).into())
                } else {
                    self.by_start.get(&start)?.as_str()
                }
            }
            _ if is_source => str::from_utf8(printed).ok()?,
            _ => return None,
        };
        Some(Declaration { file, ..Declaration::default() })
    }
}

/// Moves the kernel frames of an idle task's stack to the Idle category, from the root up to the
/// first sign of work, such as the entry of an interrupt. The idle task does nothing but idle, so
/// no list of its functions is needed.
///
/// `path` is scratch space, and is left empty.
pub fn with_idle_loop(stacks: &mut Stacks, mut stack: StackId, path: &mut Vec<FrameId>) -> StackId {
    while stack != StackId::EMPTY {
        path.push(stacks.leaf(stack));
        stack = stacks.caller(stack);
    }
    let mut is_working = false;
    while let Some(id) = path.pop() {
        let frame = stacks.frame(id);
        // perf also prints 0 for a thread outside its pid namespace, which can be in user code.
        let is_user_code = frame.category == Category::User && !frame.is_unknown;
        is_working |= is_user_code || frame.kernel_entry != KernelEntry::None;
        let is_idle = !is_working && frame.category == Category::Kernel;
        let id = if is_idle { stacks.as_idle(id) } else { id };
        stack = stacks.push(stack, id);
    }
    stack
}

#[cfg(test)]
mod tests {
    use super::*;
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
