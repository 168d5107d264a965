//! Pairs each enter on a thread with its exit.

use std::collections::VecDeque;

use super::sink::Sink;
use crate::model::{CallKind, EventId, EventKind, Fields, PerThread, StackId, ThreadId};
use crate::store::{Marker, ResolvedSample, Store};

/// The deepest nesting of probes. Past it, the oldest entry is given up.
const NESTING_LIMIT: usize = 1024;

/// A probe that was entered this often without any return has no return probe.
const MAX_UNPAIRED_ENTRIES: u64 = 10_000;

/// An enter that waits for its exit.
struct OpenCall {
    sample: ResolvedSample,
    syscall: Option<i32>,
    fields: Vec<u8>,
}

/// One thread's open calls. System calls do not nest; probed functions do.
#[derive(Default)]
struct OpenCalls {
    raw_syscall: Option<OpenCall>,
    syscall: Option<OpenCall>,
    probes: VecDeque<OpenCall>,
}

/// Turns samples into markers: intervals where an enter has its exit, and else instants.
#[derive(Default)]
pub struct CallTracker {
    threads: PerThread<OpenCalls>,
    /// The buffer of the last finished call, so that the next needs no new one.
    spare_fields: Vec<u8>,
}

impl OpenCall {
    fn instant(&self) -> Marker<'_> {
        Marker {
            sample: self.sample,
            fields: Fields(&self.fields),
            exit: None,
            syscall: self.syscall,
        }
    }

    /// `enter_event` is the event that is paired with that of `exit`.
    fn is_ended_by(&self, exit: Marker<'_>, enter_event: Option<EventId>) -> bool {
        // `rt_sigreturn` leaves with the number -1.
        let is_same_call = self.syscall == exit.syscall || exit.syscall == Some(-1);
        Some(self.sample.event) == enter_event
            && is_same_call
            && self.sample.time <= exit.sample.time
    }
}

impl OpenCalls {
    /// Adds an enter, and gives the open call that has to make room for it.
    fn push(&mut self, kind: CallKind, call: OpenCall) -> Option<OpenCall> {
        match kind {
            CallKind::RawSyscall => self.raw_syscall.replace(call),
            CallKind::Syscall => self.syscall.replace(call),
            CallKind::Probe => {
                self.probes.push_back(call);
                if self.probes.len() > NESTING_LIMIT { self.probes.pop_front() } else { None }
            }
        }
    }

    /// Takes the open call that an exit may belong to.
    fn pop(&mut self, kind: CallKind, enter_event: Option<EventId>) -> Option<OpenCall> {
        match kind {
            CallKind::RawSyscall => self.raw_syscall.take(),
            CallKind::Syscall => self.syscall.take(),
            CallKind::Probe => {
                let is_entry = |call: &OpenCall| Some(call.sample.event) == enter_event;
                self.probes.remove(self.probes.iter().rposition(is_entry)?)
            }
        }
    }
}

impl CallTracker {
    pub fn sample<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        thread: ThreadId,
        sample: ResolvedSample,
        fields: Fields<'_>,
    ) {
        let event = sink.recording.events.get(sample.event);
        if !event.has_markers {
            return;
        }
        let (kind, paired_event) = (event.kind, event.paired_event);
        let syscall = event.syscall_number(fields);
        let marker = Marker { sample, fields, exit: None, syscall };
        let has_no_return_probe =
            paired_event.is_none() && event.stats.samples.count > MAX_UNPAIRED_ENTRIES;
        match kind {
            // The calls of a pool's threads would get mixed up.
            _ if has_no_return_probe || sink.recording.threads.get(thread).is_pool() => {
                sink.marker(marker)
            }
            EventKind::Enter(kind) => {
                let mut buffer = std::mem::take(&mut self.spare_fields);
                fields.0.clone_into(&mut buffer);
                let call = OpenCall { sample, syscall, fields: buffer };
                if let Some(older) = self.threads.get_mut(thread).push(kind, call) {
                    sink.marker(older.instant());
                    self.spare_fields = older.fields;
                }
            }
            EventKind::Exit(kind) => match self.threads.get_mut(thread).pop(kind, paired_event) {
                Some(call) if call.is_ended_by(marker, paired_event) => {
                    sink.marker(Marker { exit: Some((sample.time, fields)), ..call.instant() });
                    self.spare_fields = call.fields;
                }
                Some(call) => {
                    sink.marker(call.instant());
                    sink.marker(marker);
                }
                None => sink.marker(marker),
            },
            _ => sink.marker(marker),
        }
    }

    /// Makes instants of a thread's open calls, whose exits will not come.
    pub fn close<S: Store>(&mut self, sink: &mut Sink<S>, thread: ThreadId) {
        let OpenCalls { raw_syscall, syscall, probes } = self.threads.take(thread);
        for call in probes.into_iter().chain(raw_syscall).chain(syscall) {
            sink.marker(call.instant());
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let calls = self.threads.values_mut().flat_map(|open| {
            open.probes.iter_mut().chain(&mut open.raw_syscall).chain(&mut open.syscall)
        });
        calls.map(|call| &mut call.sample.stack)
    }
}
