//! Turns a sample's addresses into *places*, which are the same in every process: an offset in a
//! file, or an instruction of a JIT's function.
//!
//! Each distinct place gets a number, so that its unwinding rule and its name are found only once.

use std::sync::Arc;

use foldhash::HashMap;
use gimli::UnwindContext;
use linux_perf_event_reader::constants::{
    PERF_CONTEXT_KERNEL, PERF_CONTEXT_MAX, PERF_CONTEXT_USER,
};
use linux_perf_event_reader::{CpuMode, Regs, SampleRecord};

use super::processes::{AddressSpace, Code, Processes, perf_map_path};
use super::unwind::{I386, StackWalk, Step, X86_64, instruction_pointer};
use crate::debug_info::{Detail, DsoFiles, DsoId, Dsos, FrameRule, Unnamed};
use crate::intern::Values;
use crate::symbols::is_kernel_address;

/// perf ends a stack that it could not unwind to its start with this address, and so do we.
const LOST_CALLERS: u64 = u64::MAX;

/// How many addresses are remembered. They take half of a core's second-level cache.
const RECENT_ADDRESSES: usize = 1 << 15;

/// A frame of a sample: the number of its place, and in the lowest bit whether the address is known
/// to be that of an instruction. Otherwise it may be the one after a call.
#[derive(Clone, Copy)]
pub struct PlacedFrame(u32);

impl PlacedFrame {
    fn new(place: u32, is_exact: bool) -> Self {
        Self(place * 2 + u32::from(is_exact))
    }

    pub fn place(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_exact(self) -> bool {
        self.0 % 2 == 1
    }
}

/// A place, as it is told to the thread that names it.
pub struct NewPlace {
    /// The address that is shown for it.
    pub address: u64,
    pub code: PlacedCode,
}

pub enum PlacedCode {
    InDso {
        id: DsoId,
        files: Arc<DsoFiles>,
        offset: u64,
    },
    /// Compiled code, or an address in no mapping. What is not known of it is empty.
    Named {
        name: Vec<u8>,
        dso: Vec<u8>,
        line: Option<(Vec<u8>, u32)>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    InDso {
        id: DsoId,
        offset: u64,
    },
    /// `list` is an index into [`Processes::jit_code`].
    InJitFunction {
        list: u32,
        function: u32,
        address: u64,
    },
    UnnamedJitCode {
        pid: i32,
        address: u64,
    },
    Unmapped {
        address: u64,
    },
}

pub struct Places {
    pub processes: Processes,
    detail: Detail,
    places: Values<Place>,
    /// Spares nearly every frame the search of the mappings, and of a JIT's functions.
    recent: Vec<RecentAddress>,
    /// The places that have been numbered since this was last emptied.
    pub new_places: Vec<NewPlace>,
    /// By the dsos' ids.
    files: Vec<Option<Arc<DsoFiles>>>,
    /// For each [`PlacedFrame`], an index into `rules` once it is known.
    rule_of_frame: Vec<Option<u32>>,
    /// A program has thousands of places, but few distinct rules.
    rules: Vec<Option<FrameRule>>,
    rule_indices: HashMap<Option<FrameRule>, u32>,
    scratch: UnwindContext<usize>,
    /// Whether each of [`Processes::jit_code`] has been read as far as the samples need.
    is_jit_code_current: Vec<bool>,
    is_jit_code_growing: bool,
}

/// An address, and the number of the place that it stood for.
#[derive(Clone, Copy, Default)]
struct RecentAddress {
    address: u64,
    /// Twice the version of its address space, plus 1 if it was a return address.
    meaning: u32,
    place: u32,
}

/// What all addresses of one sample are looked up with.
#[derive(Clone, Copy)]
struct Context {
    pid: i32,
    time: Option<u64>,
    /// Whose the addresses at hand are, and the version of that address space. It is 0 for none.
    mode: CpuMode,
    version: u32,
}

impl Places {
    pub fn new(processes: Processes, detail: Detail) -> Self {
        Self {
            processes,
            detail,
            places: Values::default(),
            recent: vec![RecentAddress::default(); RECENT_ADDRESSES],
            new_places: Vec::new(),
            files: Vec::new(),
            rule_of_frame: Vec::new(),
            rules: Vec::new(),
            rule_indices: HashMap::default(),
            scratch: UnwindContext::new(),
            is_jit_code_current: Vec::new(),
            is_jit_code_growing: false,
        }
    }

    /// A runtime that is still running adds to its lists, so they are read again when next needed.
    pub fn expect_new_jit_code(&mut self) {
        self.is_jit_code_growing = true;
        if !self.is_jit_code_current.is_empty() {
            self.is_jit_code_current.clear();
            self.recent.fill(RecentAddress::default());
        }
    }

    /// Appends the frames of `sample` to `out`, leaf first.
    pub fn add_frames(&mut self, sample: &SampleRecord<'_>, out: &mut Vec<PlacedFrame>) {
        self.processes.dsos.provenance.sample_time = sample.timestamp;
        let (mut context, start) = (self.context(sample, sample.cpu_mode), out.len());
        // Markers among the addresses say whose the next ones are.
        let mut is_return = false;
        let chain = sample.callchain.iter();
        for address in chain.flat_map(|chain| (0..chain.len()).filter_map(|at| chain.get(at))) {
            let mode = match address {
                PERF_CONTEXT_KERNEL => CpuMode::Kernel,
                PERF_CONTEXT_USER => CpuMode::User,
                // This is a guest's marker, or a false frame pointer has led to a number such as -1.
                // perf drops the whole chain for that, with the frames that are right.
                PERF_CONTEXT_MAX.. => CpuMode::Unknown,
                _ if context.mode == CpuMode::Unknown => continue,
                _ => {
                    let place =
                        self.number(context, address, std::mem::replace(&mut is_return, true));
                    out.push(PlacedFrame::new(place, false));
                    continue;
                }
            };
            (context, is_return) = (self.context(sample, mode), false);
        }
        if let (Some(registers), Some((copy, used))) = (&sample.user_regs, &sample.user_stack) {
            let (context, copy) = (self.context(sample, CpuMode::User), copy.as_slice());
            self.unwind(context, registers, copy.get(..*used as usize).unwrap_or(&copy), out);
        }
        if let Some(address) = sample.ip.filter(|_| out.len() == start) {
            let context = self.context(sample, sample.cpu_mode);
            out.push(PlacedFrame::new(self.number(context, address, false), false));
        }
    }

    fn context(&self, sample: &SampleRecord<'_>, mode: CpuMode) -> Context {
        let pid = sample.pid.unwrap_or(-1);
        let version = self.space(pid, mode).map_or(0, |space| space.version);
        Context { pid, time: sample.timestamp, mode, version }
    }

    fn space(&self, pid: i32, mode: CpuMode) -> Option<&AddressSpace> {
        match mode {
            CpuMode::User => self.processes.space(pid),
            CpuMode::Kernel => Some(&self.processes.kernel),
            _ => None,
        }
    }

    fn unwind(
        &mut self,
        context: Context,
        registers: &Regs<'_>,
        stack: &[u8],
        out: &mut Vec<PlacedFrame>,
    ) {
        // A worker thread of the kernel's can have registers, but they are all 0.
        let Some(leaf @ 1..) = instruction_pointer(registers) else { return };
        let place = self.number(context, leaf, false);
        let is_32_bit = match self.places.as_slice()[place as usize] {
            Place::InDso { id, .. } if leaf >> 32 == 0 => {
                let files = self.files(id);
                files.layout().map_or(files.path == b"[vdso32]", |layout| !layout.is_64_bit)
            }
            _ => false,
        };
        let mut walk = StackWalk::new(if is_32_bit { &I386 } else { &X86_64 }, registers, stack);
        // Whether the leaf comes after a call depends on how the kernel was entered. Its rule does not.
        out.push(PlacedFrame::new(place, false));
        let mut frame = PlacedFrame::new(place, true);
        // Nearly every frame takes some of the stack, so more frames than this mean a circle.
        for _ in 0..stack.len() / 4 + 1 {
            let is_return = match walk.step(self.rule(frame)) {
                Step::Caller { is_return } => is_return,
                Step::Start => return,
                Step::Lost => break,
            };
            frame = PlacedFrame::new(self.number(context, walk.address(), is_return), !is_return);
            if let Place::Unmapped { .. } = self.places.as_slice()[frame.place()] {
                break;
            }
            out.push(frame);
        }
        out.push(PlacedFrame::new(
            self.intern(Place::Unmapped { address: LOST_CALLERS }, 0),
            false,
        ));
    }

    /// The number of the place at `address`.
    #[inline]
    fn number(&mut self, context: Context, address: u64, is_return: bool) -> u32 {
        let meaning = context.version << 1 | u32::from(is_return);
        // Multiplying by a large odd number mixes all bits into the upper ones.
        let hash = (address ^ u64::from(meaning) << 48).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> (64 - RECENT_ADDRESSES.ilog2())) as usize;
        let recent = self.recent[slot];
        if (recent.address, recent.meaning) == (address, meaning) && context.version > 0 {
            return recent.place;
        }
        let (place, is_lasting) = self.place(context, address, is_return);
        let place = self.intern(place, address);
        if is_lasting {
            self.recent[slot] = RecentAddress { address, meaning, place };
        }
        place
    }

    /// Also gives whether the address keeps this meaning as long as its space keeps its version.
    /// `is_return` matters only for a JIT, whose functions are told apart here.
    #[inline(never)]
    fn place(&mut self, context: Context, address: u64, is_return: bool) -> (Place, bool) {
        // A chain that has gone astray can have other addresses in each sample. They are all shown
        // alike, so they need only one place.
        let has_addresses = self.detail.unnamed == Unnamed::Address;
        let or_any = |any| if has_addresses { address } else { any };
        let in_dso = |id, origin| (Place::InDso { id, offset: address.wrapping_sub(origin) }, true);
        match self.space(context.pid, context.mode).and_then(|space| space.at(address)) {
            Some(Code::Dso { id, origin }) => {
                // The process that mapped the file last may be gone, and its container's root with it.
                self.processes.dsos.set_pid(id, Some(context.pid));
                in_dso(id, origin)
            }
            Some(Code::Jit { pid, name }) => {
                let call = address.saturating_sub(is_return.into());
                let mut owners = [context.pid, pid].into_iter();
                owners.find_map(|pid| self.jit_place(pid, call, context.time)).unwrap_or(match name
                {
                    Some(id) => (Place::InDso { id, offset: or_any(0) }, true),
                    None => (Place::UnnamedJitCode { pid, address: or_any(0) }, true),
                })
            }
            // The kernel's own mapping leaves out its `.init.text`, where the idle task starts.
            None if context.mode == CpuMode::Kernel && address >= self.processes.kernel_origin => {
                in_dso(Dsos::kernel(), self.processes.kernel_origin)
            }
            None if is_kernel_address(address) => {
                (Place::Unmapped { address: or_any(LOST_CALLERS - 1) }, false)
            }
            None => (Place::Unmapped { address: or_any(0) }, false),
        }
    }

    fn jit_place(&mut self, pid: i32, address: u64, time: Option<u64>) -> Option<(Place, bool)> {
        let lists = self.processes.jit_lists(pid);
        self.is_jit_code_current.resize(self.processes.jit_code.len(), false);
        lists.into_iter().flatten().find_map(|list| {
            let code = &mut self.processes.jit_code[list];
            if !std::mem::replace(&mut self.is_jit_code_current[list], true) {
                code.catch_up(self.is_jit_code_growing);
            }
            let (function, is_last) = code.function_at(address, time)?;
            Some((Place::InJitFunction { list: list as u32, function, address }, is_last))
        })
    }

    fn intern(&mut self, place: Place, mapped_at: u64) -> u32 {
        let known = self.places.len();
        let number = self.places.intern(place);
        if number == known {
            self.announce(place, mapped_at);
        }
        number as u32
    }

    #[cold]
    fn announce(&mut self, place: Place, mapped_at: u64) {
        let named = |name: &[u8], dso, line| PlacedCode::Named { name: name.into(), dso, line };
        let (address, code) = match place {
            Place::InDso { id, offset } => {
                let files = Arc::clone(self.files(id));
                let address = if files.kind.is_in_kernel() { mapped_at } else { offset };
                (address, PlacedCode::InDso { id, files, offset })
            }
            Place::InJitFunction { list, function, address } => {
                let code = &self.processes.jit_code[list as usize];
                let line =
                    if self.detail.has_lines { code.line_at(function, address) } else { None };
                (address, named(code.name(function), b"[jit]".into(), line))
            }
            Place::UnnamedJitCode { pid, address } => {
                (address, named(b"", perf_map_path(pid), None))
            }
            Place::Unmapped { address } => (address, named(b"", Vec::new(), None)),
        };
        self.new_places.push(NewPlace { address, code });
    }

    fn files(&mut self, id: DsoId) -> &Arc<DsoFiles> {
        self.files.resize(self.files.len().max(id.index() + 1), None);
        self.files[id.index()].get_or_insert_with(|| self.processes.dsos.files(id))
    }

    /// How to find the caller of `frame`.
    #[inline]
    fn rule(&mut self, frame: PlacedFrame) -> Option<&FrameRule> {
        let known = self.rule_of_frame.get(frame.0 as usize).copied().flatten();
        let index = known.unwrap_or_else(|| self.add_rule(frame));
        self.rules[index as usize].as_ref()
    }

    #[cold]
    fn add_rule(&mut self, frame: PlacedFrame) -> u32 {
        let rule = match self.places.as_slice()[frame.place()] {
            Place::InDso { id, offset } => {
                // A call can be the last instruction of its function.
                let offset = offset.saturating_sub((!frame.is_exact()).into());
                Arc::clone(self.files(id)).frame_rule(offset, &mut self.scratch)
            }
            Place::InJitFunction { list, function, address } => self.processes.jit_code
                [list as usize]
                .frame_rule(function, address, &mut self.scratch),
            Place::UnnamedJitCode { .. } | Place::Unmapped { .. } => None,
        };
        let index = *self.rule_indices.entry(rule).or_insert_with_key(|rule| {
            self.rules.push(rule.clone());
            self.rules.len() as u32 - 1
        });
        self.rule_of_frame.resize(self.places.len() * 2, None);
        self.rule_of_frame[frame.0 as usize] = Some(index);
        index
    }
}
