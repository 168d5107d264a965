//! Pairs each enter on a thread with its exit.
//!
//! All samples are paired, selected or not, so that a filter cannot join two calls. A call is
//! selected by its enter.

use std::collections::VecDeque;

use super::context::{SampleContext, Selection};
use super::sink::{CallTime, Sink};
use crate::model::{EventId, Fields, PerThread, StackId, Syscall, ThreadId};
use crate::record::{CallKind, EventKind};
use crate::store::{Marker, ResolvedSample, Store};

/// The deepest nesting of probes. Past it, the oldest entry is given up.
const NESTING_LIMIT: usize = 1024;

/// A probe that was entered this often without any return has no return probe.
const MAX_UNPAIRED_ENTRIES: u64 = 10_000;

/// An enter that waits for its exit.
struct OpenCall {
    sample: ResolvedSample,
    syscall: Option<Syscall>,
    fields: Vec<u8>,
    selection: Selection,
    /// Whether it also passed `--focus` and `--ignore`.
    is_kept: bool,
    /// The thread's [`OpenCalls::counted_time`] when it was entered.
    counted_before: u64,
    /// The other event that reports this system call. If that is timed, this one is not.
    twin: Option<EventId>,
}

/// One thread's open calls. System calls do not nest; probed functions do.
#[derive(Default)]
struct OpenCalls {
    raw_syscall: Option<OpenCall>,
    syscall: Option<OpenCall>,
    probes: VecDeque<OpenCall>,
    /// The time that has been given to finished calls. A call does not get again what the calls
    /// within it got.
    counted_time: u64,
}

/// Turns samples into markers: intervals where an enter has its exit, and else instants.
#[derive(Default)]
pub struct CallTracker {
    threads: PerThread<Option<Box<OpenCalls>>>,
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
        let number = |syscall: Option<Syscall>| syscall.map(|syscall| syscall.number);
        // `rt_sigreturn` leaves with the number -1.
        let is_same_call = [number(self.syscall), Some(-1)].contains(&number(exit.syscall));
        Some(self.sample.event) == enter_event
            && is_same_call
            && self.sample.time <= exit.sample.time
    }

    /// Passes it on as an instant, because its exit will not come.
    fn give_up<S: Store>(&self, sink: &mut Sink<S>, thread: ThreadId) {
        if self.is_kept {
            sink.call(thread, self.instant(), CallTime::Unknown);
        }
    }
}

impl OpenCalls {
    /// Adds an enter, and gives the open call that has to make room for it.
    fn push(&mut self, kind: CallKind, mut call: OpenCall) -> Option<OpenCall> {
        call.counted_before = self.counted_time;
        match kind {
            CallKind::RawSyscall => {
                self.syscall.iter_mut().for_each(|named| named.twin = Some(call.sample.event));
                self.raw_syscall.replace(call)
            }
            CallKind::Syscall => {
                call.twin = self.raw_syscall.as_ref().map(|raw| raw.sample.event);
                self.syscall.replace(call)
            }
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

    /// The time of a call that ends at `end`. `None` stands for text without times.
    fn time<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        call: &OpenCall,
        end: Option<u64>,
    ) -> CallTime {
        let events = &sink.recording().events;
        let is_timed = |id| {
            let (event, settings) = (events.get(id), sink.settings());
            event.paired_event.is_some()
                && settings.weight.times_calls(settings.event.as_deref(), event)
        };
        let Some(end) = end.filter(|_| is_timed(call.sample.event)) else {
            return CallTime::Unknown;
        };
        if call.twin.is_some_and(is_timed) {
            return CallTime::CountedElsewhere;
        }
        // Until its first exit, a raw event is not known to have any.
        if let Some(raw) = self.raw_syscall.as_mut().filter(|_| call.twin.is_some()) {
            raw.twin = Some(call.sample.event);
        }
        let own = (end - call.sample.time).saturating_sub(self.counted_time - call.counted_before);
        self.counted_time = self.counted_time.saturating_add(own);
        if call.selection == Selection::Selected {
            sink.count_call_time(call.sample, own);
        }
        CallTime::Own(own)
    }

    fn all(&self) -> impl Iterator<Item = &OpenCall> {
        self.probes.iter().chain(&self.raw_syscall).chain(&self.syscall)
    }
}

impl CallTracker {
    /// Takes any sample. `is_kept` says whether it passed all filters.
    pub fn sample<S: Store>(
        &mut self,
        sink: &mut Sink<S>,
        sample: &SampleContext<'_>,
        is_kept: bool,
    ) {
        let SampleContext { resolved: sample, thread, has_time, fields, selection, .. } = *sample;
        let event = sink.recording().events.get(sample.event);
        if !event.has_markers {
            return;
        }
        let paired_event = event.paired_event;
        let syscall = event.syscall_number(fields).map(|number| Syscall {
            number,
            is_compat: sink.recording().stacks.is_in_compat_syscall(sample.stack),
        });
        let marker = Marker { sample, fields, exit: None, syscall };
        // The calls of a pool's threads would get mixed up.
        let can_pair = (paired_event.is_some() || event.seen <= MAX_UNPAIRED_ENTRIES)
            && !sink.recording().threads.get(thread).is_pool();
        match event.kind {
            EventKind::Enter(kind) => {
                let mut buffer = std::mem::take(&mut self.spare_fields);
                fields.0.clone_into(&mut buffer);
                let (fields, counted_before, twin) = (buffer, 0, None);
                let call =
                    OpenCall { sample, syscall, fields, selection, is_kept, counted_before, twin };
                let unpaired =
                    if can_pair { self.open_calls(thread).push(kind, call) } else { Some(call) };
                if let Some(call) = unpaired {
                    call.give_up(sink, thread);
                    self.spare_fields = call.fields;
                }
                return;
            }
            EventKind::Exit(kind) if can_pair => {
                let open = self.open_calls(thread);
                match open.pop(kind, paired_event) {
                    Some(call) if call.is_ended_by(marker, paired_event) => {
                        let time = open.time(sink, &call, has_time.then_some(sample.time));
                        if call.is_kept {
                            let whole =
                                Marker { exit: Some((sample.time, fields)), ..call.instant() };
                            sink.call(thread, whole, time);
                        }
                        self.spare_fields = call.fields;
                        return;
                    }
                    Some(call) => call.give_up(sink, thread),
                    None => {}
                }
            }
            _ => {}
        }
        if is_kept {
            sink.marker(marker);
        }
    }

    fn open_calls(&mut self, thread: ThreadId) -> &mut OpenCalls {
        self.threads.get_mut(thread).get_or_insert_default()
    }

    /// Makes instants of a thread's open calls, whose exits will not come.
    pub fn close<S: Store>(&mut self, sink: &mut Sink<S>, thread: ThreadId) {
        if let Some(open) = self.threads.take(thread) {
            open.all().for_each(|call| call.give_up(sink, thread));
        }
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let calls = self.threads.values_mut().flatten().flat_map(|open| {
            open.probes.iter_mut().chain(&mut open.raw_syscall).chain(&mut open.syscall)
        });
        calls.map(|call| &mut call.sample.stack)
    }
}
