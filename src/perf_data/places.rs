//! Turns a sample's addresses into *places*, which are the same in every process: an offset in a
//! file, or an instruction of a JIT's function.
//!
//! Each distinct place gets a number, so that its unwinding rule and its name are found only once.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use gimli::UnwindContext;
use linux_perf_event_reader::constants::{
    PERF_CONTEXT_KERNEL, PERF_CONTEXT_MAX, PERF_CONTEXT_USER,
};
use linux_perf_event_reader::{CpuMode, Regs, SampleRecord};

use super::processes::{AddressSpace, Code, Processes, perf_map_path};
use super::unwind::{I386, StackWalk, Step, X86_64, instruction_pointer};
use crate::debug_info::{Detail, DsoFiles, DsoId, Dsos, FrameRule};
use crate::symbols::is_kernel_address;

/// perf ends a stack that it could not unwind to its start with this address, and so do we.
const LOST_CALLERS: u64 = u64::MAX;

/// A frame of a sample: the number of its place, and in the lowest bit whether the address is known
/// to be that of an instruction. Otherwise it may be the one after a call.
#[derive(Clone, Copy)]
pub struct PlacedFrame(u32);

impl PlacedFrame {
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
    numbers: HashMap<Place, u32>,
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
}

/// What all addresses of one sample are looked up with.
struct Context {
    pid: i32,
    time: Option<u64>,
    space: Option<Rc<AddressSpace>>,
    /// The next frame is mostly in the same mapping as the last.
    latest: Option<(Range<u64>, Code)>,
}

impl Context {
    #[inline]
    fn code_at(&mut self, address: u64) -> Option<Code> {
        if !self.latest.as_ref().is_some_and(|(addresses, _)| addresses.contains(&address)) {
            self.latest = self.space.as_ref()?.at(address);
        }
        Some(self.latest.as_ref()?.1)
    }
}

impl Places {
    pub fn new(processes: Processes, detail: Detail) -> Self {
        Self {
            processes,
            detail,
            numbers: HashMap::default(),
            new_places: Vec::new(),
            files: Vec::new(),
            rule_of_frame: Vec::new(),
            rules: Vec::new(),
            rule_indices: HashMap::default(),
            scratch: UnwindContext::new(),
            is_jit_code_current: Vec::new(),
        }
    }

    /// A runtime that is still running adds to its lists, so they are read again when next needed.
    pub fn expect_new_jit_code(&mut self) {
        self.is_jit_code_current.clear();
    }

    /// Appends the frames of `sample` to `out`, leaf first.
    pub fn add_frames(&mut self, sample: &SampleRecord<'_>, out: &mut Vec<PlacedFrame>) {
        let (pid, time, start) = (sample.pid.unwrap_or(-1), sample.timestamp, out.len());
        self.processes.dsos.provenance.sample_time = time;
        let context = &mut Context { pid, time, space: self.processes.space(pid), latest: None };

        // Markers among the addresses say whose the next ones are.
        let (mut mode, mut is_first) = (sample.cpu_mode, true);
        for index in 0..sample.callchain.map_or(0, |chain| chain.len()) {
            match sample.callchain.and_then(|chain| chain.get(index)).unwrap_or(0) {
                PERF_CONTEXT_KERNEL => (mode, is_first) = (CpuMode::Kernel, true),
                PERF_CONTEXT_USER => (mode, is_first) = (CpuMode::User, true),
                // This is a guest's marker, or a false frame pointer has led to a number such as -1.
                // perf drops the whole chain for that, with the frames that are right.
                PERF_CONTEXT_MAX.. => mode = CpuMode::Unknown,
                _ if mode == CpuMode::Unknown => {}
                address => {
                    let place = self.place(context, mode, address, !std::mem::take(&mut is_first));
                    out.push(self.frame(place, address, false));
                }
            }
        }
        if let (Some(registers), Some((copy, used))) = (&sample.user_regs, &sample.user_stack) {
            let copy = copy.as_slice();
            self.unwind(context, registers, copy.get(..*used as usize).unwrap_or(&copy), out);
        }
        if let Some(address) = sample.ip.filter(|_| out.len() == start) {
            let place = self.place(context, sample.cpu_mode, address, false);
            out.push(self.frame(place, address, false));
        }
    }

    fn unwind(
        &mut self,
        context: &mut Context,
        registers: &Regs<'_>,
        stack: &[u8],
        out: &mut Vec<PlacedFrame>,
    ) {
        // A worker thread of the kernel's can have registers, but they are all 0.
        let Some(leaf @ 1..) = instruction_pointer(registers) else { return };
        let is_32_bit = match context.code_at(leaf) {
            Some(Code::Dso { id, .. }) if leaf >> 32 == 0 => {
                let files = self.files(id);
                files.layout().map_or(files.path == b"[vdso32]", |layout| !layout.is_64_bit)
            }
            _ => false,
        };
        let mut walk = StackWalk::new(if is_32_bit { &I386 } else { &X86_64 }, registers, stack);
        let mut is_return = false;
        // Nearly every frame takes some of the stack, so more frames than this mean a circle.
        for depth in 0..stack.len() / 4 + 2 {
            let address = walk.address();
            let place = self.place(context, CpuMode::User, address, is_return);
            if depth > 0 && matches!(place, Place::Unmapped { .. }) {
                break;
            }
            // Whether the leaf comes after a call depends on how the kernel was entered.
            let frame = self.frame(place, address, depth > 0 && !is_return);
            out.push(frame);
            match walk.step(self.rule(place, PlacedFrame(frame.0 | u32::from(!is_return)))) {
                Step::Caller { is_return: is_after_call } => is_return = is_after_call,
                Step::Start => return,
                Step::Lost => break,
            }
        }
        out.push(self.frame(Place::Unmapped { address: LOST_CALLERS }, LOST_CALLERS, false));
    }

    /// `is_return` matters only for a JIT, whose functions are told apart here.
    #[inline]
    fn place(
        &mut self,
        context: &mut Context,
        mode: CpuMode,
        address: u64,
        is_return: bool,
    ) -> Place {
        let code = match mode {
            CpuMode::User => context.code_at(address),
            CpuMode::Kernel => {
                self.processes.kernel.at(address).map(|(_, code)| code).or_else(|| {
                    // The kernel's own mapping leaves out its `.init.text`, where the idle task starts.
                    let origin = self.processes.kernel_origin;
                    (address >= origin).then_some(Code::Dso { id: Dsos::kernel(), origin })
                })
            }
            _ => None,
        };
        // A chain that has gone astray can have other addresses in each sample. They are all shown
        // alike, so they need only one place.
        let has_addresses = self.detail.has_addresses;
        let or_any = |any| if has_addresses { address } else { any };
        match code {
            Some(Code::Dso { id, origin }) => {
                Place::InDso { id, offset: address.wrapping_sub(origin) }
            }
            Some(Code::Jit { pid, name }) => {
                let call = address.saturating_sub(is_return.into());
                let found = self.jit_place(context.pid, call, context.time);
                let of_parent = || {
                    if pid == context.pid { None } else { self.jit_place(pid, call, context.time) }
                };
                found.or_else(of_parent).unwrap_or(match name {
                    Some(id) => Place::InDso { id, offset: or_any(0) },
                    None => Place::UnnamedJitCode { pid, address: or_any(0) },
                })
            }
            None if is_kernel_address(address) => {
                Place::Unmapped { address: or_any(LOST_CALLERS - 1) }
            }
            None => Place::Unmapped { address: or_any(0) },
        }
    }

    fn jit_place(&mut self, pid: i32, address: u64, time: Option<u64>) -> Option<Place> {
        let lists = self.processes.jit_lists(pid);
        self.is_jit_code_current.resize(self.processes.jit_code.len(), false);
        lists.into_iter().flatten().find_map(|list| {
            let code = &mut self.processes.jit_code[list];
            if !std::mem::replace(&mut self.is_jit_code_current[list], true) {
                code.catch_up();
            }
            let function = code.function_at(address, time)?;
            Some(Place::InJitFunction { list: list as u32, function, address })
        })
    }

    #[inline]
    fn frame(&mut self, place: Place, address: u64, is_exact: bool) -> PlacedFrame {
        let number = self.numbers.get(&place).copied().unwrap_or_else(|| self.add(place, address));
        PlacedFrame(number * 2 + u32::from(is_exact))
    }

    #[cold]
    fn add(&mut self, place: Place, mapped_at: u64) -> u32 {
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
        let number = self.numbers.len() as u32;
        self.numbers.insert(place, number);
        number
    }

    fn files(&mut self, id: DsoId) -> &Arc<DsoFiles> {
        self.files.resize(self.files.len().max(id.index() + 1), None);
        self.files[id.index()].get_or_insert_with(|| self.processes.dsos.files(id))
    }

    /// How to find the caller of `frame`, which is at `place`.
    #[inline]
    fn rule(&mut self, place: Place, frame: PlacedFrame) -> Option<&FrameRule> {
        let known = self.rule_of_frame.get(frame.0 as usize).copied().flatten();
        let index = known.unwrap_or_else(|| self.add_rule(place, frame));
        self.rules[index as usize].as_ref()
    }

    #[cold]
    fn add_rule(&mut self, place: Place, frame: PlacedFrame) -> u32 {
        let rule = match place {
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
        self.rule_of_frame.resize(self.numbers.len() * 2, None);
        self.rule_of_frame[frame.0 as usize] = Some(index);
        index
    }
}
