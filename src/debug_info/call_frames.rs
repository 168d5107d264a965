//! DWARF's call frame information, in `.eh_frame` or `.debug_frame`.
//!
//! It says for each instruction where the caller's registers are. It also has an entry for each
//! function, so it shows where the functions of a stripped program start.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, Reader, Register,
    RegisterRule, RunTimeEndian, UnwindContext, UnwindSection,
};
use object::{Object, ObjectSection};

use super::elf::{Bytes, Elf};
use super::problem::FileProblem;
use super::ranges::RangeMap;

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

/// How a number follows from the registers of a frame. Registers go by DWARF's numbers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Formula {
    RegisterPlus(u16, i64),
    /// An offset from the canonical frame address, which is the caller's stack pointer.
    FrameAddressPlus(i64),
    /// The bytes of a DWARF expression.
    Expression(Box<[u8]>),
    Unknown,
}

/// Where the caller's value of a register is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SavedRegister {
    pub register: u16,
    pub formula: Formula,
    /// Whether the formula gives the place on the stack, and not the value itself.
    pub is_on_stack: bool,
}

/// How to get from a frame to its caller. Registers that it does not name keep their values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FrameRule {
    pub frame_address: Formula,
    /// The registers that lie on the stack, each with its offset from the frame address. Nearly all
    /// saved registers are of this kind, which needs no formula.
    pub pushed: Box<[(u16, i64)]>,
    pub saved_otherwise: Box<[SavedRegister]>,
    /// Whether the function starts a thread, and so has no return address.
    pub is_outermost: bool,
    /// Whether the "caller" was interrupted by a signal, and made no call.
    pub is_signal_frame: bool,
}

#[derive(Clone, Copy)]
enum Format {
    EhFrame,
    DebugFrame,
}

/// One section of call frame information.
pub struct CallFrames {
    bytes: Bytes,
    format: Format,
    bases: BaseAddresses,
    address_size: u8,
    /// Where in `bytes` each function's entry is.
    functions: RangeMap<usize>,
}

impl CallFrames {
    /// `name` is `.eh_frame` or `.debug_frame`.
    pub fn read(elf: &Elf, name: &str) -> Result<Self, FileProblem> {
        let headers = elf.headers()?;
        let address = headers.section_by_name(name).map_or(0, |section| section.address());
        let format = if name == ".eh_frame" { Format::EhFrame } else { Format::DebugFrame };
        Ok(Self::new(elf.section(name)?, format, address, if headers.is_64() { 8 } else { 4 }))
    }

    /// The `.eh_frame` that a 64-bit runtime has written for one function.
    pub fn of_jit_code(eh_frame: &[u8]) -> Self {
        // Its code is given as a distance backwards, which must not lead below address 0.
        Self::new(Bytes::new(eh_frame.into(), RunTimeEndian::Little), Format::EhFrame, 1 << 32, 8)
    }

    fn new(bytes: Bytes, format: Format, address: u64, address_size: u8) -> Self {
        let bases = BaseAddresses::default().set_eh_frame(address);
        let mut new = Self { bytes, format, bases, address_size, functions: RangeMap::default() };
        new.functions = RangeMap::new(match format {
            Format::EhFrame => new.list_functions(&new.eh_frame()),
            Format::DebugFrame => new.list_functions(&new.debug_frame()),
        });
        new
    }

    /// The start of the function that holds `address`.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        Some(self.functions.at(address).next()?.0.start)
    }

    pub fn first_function(&self) -> Option<u64> {
        Some(self.functions.as_slice().first()?.0.start)
    }

    /// The rule for the instruction at `address`. `scratch` is only room to work in.
    pub fn rule_at(&self, address: u64, scratch: &mut UnwindContext<usize>) -> Option<FrameRule> {
        let (_, entry) = *self.functions.at(address).next()?;
        match self.format {
            Format::EhFrame => self.rule_in(&self.eh_frame(), entry, address, scratch),
            Format::DebugFrame => self.rule_in(&self.debug_frame(), entry, address, scratch),
        }
    }

    fn eh_frame(&self) -> EhFrame<Slice<'_>> {
        let mut section = EhFrame::new(&self.bytes, self.bytes.endian());
        section.set_address_size(self.address_size);
        section
    }

    fn debug_frame(&self) -> DebugFrame<Slice<'_>> {
        let mut section = DebugFrame::new(&self.bytes, self.bytes.endian());
        section.set_address_size(self.address_size);
        section
    }

    /// The entries of `section`, up to its end or to any damage.
    fn list_functions<'a, Section: UnwindSection<Slice<'a>>>(
        &self,
        section: &Section,
    ) -> Vec<(Range<u64>, usize)> {
        let (mut entries, mut functions) = (section.entries(&self.bases), Vec::new());
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(function) = entry
                && let Ok(function) = function.parse(Section::cie_from_offset)
                // The entry of a function that the linker dropped is moved to address 0.
                && function.initial_address() != 0
            {
                functions
                    .push((function.initial_address()..function.end_address(), function.offset()));
            }
        }
        functions
    }

    fn rule_in<'a, Section: UnwindSection<Slice<'a>>>(
        &self,
        section: &Section,
        entry: usize,
        address: u64,
        scratch: &mut UnwindContext<usize>,
    ) -> Option<FrameRule> {
        let function =
            section.fde_from_offset(&self.bases, entry.into(), Section::cie_from_offset).ok()?;
        let row = function.unwind_info_for_address(section, &self.bases, scratch, address).ok()?;
        let expression = |place: &gimli::UnwindExpression<usize>| {
            place
                .get(section)
                .map_or(Formula::Unknown, |it| Formula::Expression(it.0.slice().into()))
        };
        let (mut pushed, mut saved_otherwise) = (Vec::new(), Vec::new());
        for (Register(register), rule) in row.registers().cloned() {
            let (formula, is_on_stack) = match rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => {
                    pushed.push((register, offset));
                    continue;
                }
                RegisterRule::ValOffset(offset) => (Formula::FrameAddressPlus(offset), false),
                RegisterRule::Register(other) => (Formula::RegisterPlus(other.0, 0), false),
                RegisterRule::Expression(place) => (expression(&place), true),
                RegisterRule::ValExpression(place) => (expression(&place), false),
                _ => (Formula::Unknown, false),
            };
            saved_otherwise.push(SavedRegister { register, formula, is_on_stack });
        }
        let return_address = row.register(function.cie().return_address_register());
        Some(FrameRule {
            frame_address: match row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    Formula::RegisterPlus(register.0, *offset)
                }
                CfaRule::Expression(place) => expression(place),
            },
            pushed: pushed.into(),
            saved_otherwise: saved_otherwise.into(),
            is_outermost: matches!(return_address, None | Some(RegisterRule::Undefined)),
            is_signal_frame: function.is_signal_trampoline(),
        })
    }
}
