//! Pairs each enter on a thread with its exit.

use std::collections::VecDeque;

use super::{EventId, Fields, Marker, Observation, Pairing, StackId};

/// A probe that has no return probe is entered without end. Past this depth, the oldest entry
/// is given up.
const NESTING_LIMIT: usize = 1024;

/// An enter that waits for its exit.
struct Open {
    seen: Observation,
    syscall: Option<i32>,
    fields: Vec<u8>,
}

/// One thread's unfinished calls. System calls do not nest; probed functions do.
#[derive(Default)]
pub struct Calls {
    raw_syscall: Option<Open>,
    syscall: Option<Open>,
    probes: VecDeque<Open>,
    /// The buffer of the last finished call, so that the next needs no new one.
    spare: Vec<u8>,
}

impl Open {
    fn unmatched(&self) -> Marker<'_> {
        Marker { seen: self.seen, fields: Fields(&self.fields), exit: None, syscall: self.syscall }
    }
}

impl Calls {
    /// Takes one event, and emits the markers that it completes or shows to be unmatched.
    pub fn observe(
        &mut self,
        half: Marker<'_>,
        pairing: Pairing,
        partner: Option<EventId>,
        emit: &mut impl FnMut(Marker<'_>),
    ) {
        let slot = match pairing {
            Pairing::RawSyscallEnter | Pairing::RawSyscallExit => &mut self.raw_syscall,
            _ => &mut self.syscall,
        };
        let mut open = || {
            let mut fields = std::mem::take(&mut self.spare);
            half.fields.0.clone_into(&mut fields);
            Open { seen: half.seen, syscall: half.syscall, fields }
        };
        let finished = match pairing {
            Pairing::None => return emit(half),
            Pairing::RawSyscallEnter | Pairing::SyscallEnter => {
                slot.replace(open()).inspect(|older| emit(older.unmatched()))
            }
            Pairing::ProbeEntry => {
                self.probes.push_back(open());
                let is_full = self.probes.len() > NESTING_LIMIT;
                is_full
                    .then(|| self.probes.pop_front())
                    .flatten()
                    .inspect(|old| emit(old.unmatched()))
            }
            Pairing::RawSyscallExit | Pairing::SyscallExit => {
                close(slot.take(), half, partner, emit)
            }
            Pairing::ProbeReturn => {
                let at = self.probes.iter().rposition(|entry| Some(entry.seen.event) == partner);
                close(at.and_then(|at| self.probes.remove(at)), half, partner, emit)
            }
        };
        if let Some(finished) = finished {
            self.spare = finished.fields;
        }
    }

    /// Emits what is still open, when the thread or the input ends.
    pub fn flush(&mut self, emit: &mut impl FnMut(Marker<'_>)) {
        let Self { raw_syscall, syscall, probes, .. } = std::mem::take(self);
        for open in probes.into_iter().chain(raw_syscall).chain(syscall) {
            emit(open.unmatched());
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let open = self.probes.iter_mut().chain(&mut self.raw_syscall).chain(&mut self.syscall);
        open.map(|open| &mut open.seen.stack)
    }
}

fn close(
    open: Option<Open>,
    exit: Marker<'_>,
    partner: Option<EventId>,
    emit: &mut impl FnMut(Marker<'_>),
) -> Option<Open> {
    let is_match = |open: &Open| {
        // `rt_sigreturn` leaves with the number -1.
        let same_call = open.syscall == exit.syscall || exit.syscall == Some(-1);
        Some(open.seen.event) == partner && same_call && open.seen.time <= exit.seen.time
    };
    match &open {
        Some(open) if is_match(open) => {
            emit(Marker { exit: Some((exit.seen.time, exit.fields)), ..open.unmatched() });
        }
        Some(open) => [open.unmatched(), exit].into_iter().for_each(emit),
        None => emit(exit),
    }
    open
}
