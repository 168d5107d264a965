//! Finds the callers in the copy of a stack that `perf record --call-graph dwarf` took, on x86.

use gimli::{Encoding, EndianSlice, EvaluationResult, Expression, Format, Location, Value};
use linux_perf_event_reader::Regs;

use crate::debug_info::{Formula, FrameRule};

/// The registers of an architecture, by their numbers in DWARF.
pub struct Abi {
    /// perf's number for each. The last is the instruction pointer.
    perf_numbers: &'static [u8],
    stack_pointer: usize,
    frame_pointer: usize,
    word_size: u8,
}

pub const X86_64: Abi = Abi {
    perf_numbers: &[0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8],
    stack_pointer: 7,
    frame_pointer: 6,
    word_size: 8,
};

/// For a 32-bit program under a 64-bit kernel.
pub const I386: Abi = Abi {
    perf_numbers: &[0, 2, 3, 1, 7, 6, 4, 5, 8],
    stack_pointer: 4,
    frame_pointer: 5,
    word_size: 4,
};

/// A register has no value if it was saved beyond the copy. That ends the stack only if a later
/// frame needs it.
type Registers = [Option<u64>; X86_64.perf_numbers.len()];

/// What lies outside a frame.
pub enum Step {
    /// Its caller, which [`StackWalk`] is now at. `is_return` is false if a signal interrupted it.
    Caller { is_return: bool },
    /// Nothing: the thread started here.
    Start,
    /// Frames that cannot be found, mostly because the copy ends.
    Lost,
}

/// The state of a thread as it was in one of its frames, from the innermost outwards.
pub struct StackWalk<'a> {
    abi: &'a Abi,
    registers: Registers,
    stack: &'a [u8],
    /// The address of the first byte of `stack`.
    stack_start: u64,
}

/// The address of the instruction that ran.
pub fn instruction_pointer(registers: &Regs<'_>) -> Option<u64> {
    registers.get((*X86_64.perf_numbers.last()?).into())
}

impl<'a> StackWalk<'a> {
    pub fn new(abi: &'a Abi, recorded: &Regs<'_>, stack: &'a [u8]) -> Self {
        let mut registers = Registers::default();
        for (register, &number) in registers.iter_mut().zip(abi.perf_numbers) {
            *register = recorded.get(number.into());
        }
        Self { abi, registers, stack, stack_start: registers[abi.stack_pointer].unwrap_or(0) }
    }

    /// Where in its code the frame is.
    pub fn address(&self) -> u64 {
        self.registers[self.abi.perf_numbers.len() - 1].unwrap_or(0)
    }

    /// Moves to the caller. Code without a `rule`, such as a JIT's, is taken to have a frame pointer.
    pub fn step(&mut self, rule: Option<&FrameRule>) -> Step {
        let Abi { stack_pointer, frame_pointer, .. } = *self.abi;
        let return_address = self.abi.perf_numbers.len() - 1;
        let [callee_stack, callee_frame, callee_address] =
            [stack_pointer, frame_pointer, return_address].map(|register| self.registers[register]);
        match (rule, callee_frame) {
            (Some(FrameRule { is_outermost: true, .. }), _) | (None, Some(0)) => {
                return Step::Start;
            }
            (Some(rule), _) => self.apply(rule),
            (None, Some(frame)) => {
                let word_size = self.abi.word_size.into();
                self.registers[frame_pointer] = self.word_at(frame);
                self.registers[return_address] = self.word_at(frame.wrapping_add(word_size));
                self.registers[stack_pointer] = frame.checked_add(2 * word_size);
            }
            (None, None) => return Step::Lost,
        }
        // A register that the epilogue has restored already still counts as saved. Its place is then
        // below the stack pointer, where the copy starts.
        if callee_stack == Some(self.stack_start) {
            self.registers[frame_pointer] = self.registers[frame_pointer].or(callee_frame);
        }

        // A caller lies further up the stack, but for one that keeps its return address in a register.
        let (stack, address) = (self.registers[stack_pointer], self.registers[return_address]);
        let is_outwards =
            stack > callee_stack || (stack == callee_stack && address != callee_address);
        let is_signal_frame = rule.is_some_and(|rule| rule.is_signal_frame);
        match address {
            Some(0) => Step::Start,
            Some(_) if is_outwards || is_signal_frame => {
                Step::Caller { is_return: !is_signal_frame }
            }
            _ => Step::Lost,
        }
    }

    fn apply(&mut self, rule: &FrameRule) {
        // Formulas refer to the callee's registers, so all are worked out before any is changed.
        let frame_address = self.evaluate(&rule.frame_address, None);
        let mut values = Vec::new();
        for saved in &rule.saved_otherwise {
            let value = self.evaluate(&saved.formula, frame_address);
            let value =
                if saved.is_on_stack { value.and_then(|at| self.word_at(at)) } else { value };
            values.push((saved.register, value));
        }
        self.registers[self.abi.stack_pointer] = frame_address;
        for &(register, offset) in &rule.pushed {
            self.set(
                register,
                frame_address.and_then(|at| self.word_at(at.wrapping_add_signed(offset))),
            );
        }
        values.into_iter().for_each(|(register, value)| self.set(register, value));
    }

    /// No caller is found by the vector registers, so those are not kept.
    fn set(&mut self, register: u16, value: Option<u64>) {
        if let Some(register) = self.registers.get_mut(usize::from(register)) {
            *register = value;
        }
    }

    #[inline]
    fn word_at(&self, address: u64) -> Option<u64> {
        let bytes =
            self.stack.get(usize::try_from(address.checked_sub(self.stack_start)?).ok()?..)?;
        match self.abi.word_size {
            8 => Some(u64::from_le_bytes(*bytes.first_chunk()?)),
            _ => Some(u32::from_le_bytes(*bytes.first_chunk()?).into()),
        }
    }

    #[inline]
    fn evaluate(&self, formula: &Formula, frame_address: Option<u64>) -> Option<u64> {
        match formula {
            Formula::FrameAddressPlus(offset) => frame_address?.checked_add_signed(*offset),
            Formula::RegisterPlus(register, offset) => {
                self.register(*register)?.checked_add_signed(*offset)
            }
            Formula::Expression(bytes) => self.evaluate_expression(bytes, frame_address),
            Formula::Unknown => None,
        }
    }

    fn register(&self, number: u16) -> Option<u64> {
        *self.registers.get(usize::from(number))?
    }

    /// Signal frames, the PLT and functions that realign the stack are described by expressions.
    #[cold]
    fn evaluate_expression(&self, bytes: &[u8], frame_address: Option<u64>) -> Option<u64> {
        let encoding =
            Encoding { address_size: self.abi.word_size, format: Format::Dwarf32, version: 4 };
        let mut evaluation =
            Expression(EndianSlice::new(bytes, gimli::LittleEndian)).evaluation(encoding);
        // An expression can jump backwards, so a damaged one need not end.
        evaluation.set_max_iterations(100);
        if let Some(frame_address) = frame_address {
            evaluation.set_initial_value(frame_address);
        }
        let mut state = evaluation.evaluate().ok()?;
        loop {
            state = match state {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresMemory { address, .. } => {
                    evaluation.resume_with_memory(Value::Generic(self.word_at(address)?)).ok()?
                }
                EvaluationResult::RequiresRegister { register, .. } => evaluation
                    .resume_with_register(Value::Generic(self.register(register.0)?))
                    .ok()?,
                _ => return None,
            };
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } => Some(address),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_that_outruns_its_copy_is_not_taken_for_whole() {
        // At address 100 lies a frame whose caller's frame is at `next`, and which returns to 7.
        let second_step = |next: u64| {
            let stack = [next, 7].map(u64::to_le_bytes).concat();
            let mut registers = [Some(1); X86_64.perf_numbers.len()];
            (registers[X86_64.stack_pointer], registers[X86_64.frame_pointer]) =
                (Some(100), Some(100));
            let mut walk = StackWalk { abi: &X86_64, registers, stack: &stack, stack_start: 100 };
            assert!(
                matches!(walk.step(None), Step::Caller { is_return: true }) && walk.address() == 7
            );
            walk.step(None)
        };
        assert!(matches!(second_step(0), Step::Start));
        assert!(matches!(second_step(200), Step::Lost));
    }
}
